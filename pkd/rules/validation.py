"""The rules that every change must keep, whether a tool or a hand made it."""

from pkd.model.contract import Contract
from pkd.model.entity import Entity
from pkd.model.errors import AppendOnly, BrokenFile, DuplicateId, InvalidArgument, ValidationFailed
from pkd.model.values import did_you_mean
from pkd.rules.changeset import ChangeSet
from pkd.rules.references import check_new_references
from pkd.schema.validate import violations

REOPENED = "reopened"  # a detail of the only event that may lead out of a final state


def check_change(changes: ChangeSet, before: Entity | None, after: Entity) -> None:
    if before and before.contract.append_only:
        raise AppendOnly(f"{before.id} is a {before.contract.name}, which never changes.", id=before.id)
    if before and (before.id, before.kind) != (after.id, after.kind):
        raise InvalidArgument("An entity keeps its id and kind.", "Rename it with a migration's rename_entity.")
    if lifecycle := after.contract.lifecycle:
        state = before.state if before else lifecycle.initial
        if after.state != state and not _is_reopening(changes, after):
            lifecycle.check_step(state, after.state)
    check_validity(changes, before, after)
    check_new_references(changes, before, after)


def _is_reopening(changes: ChangeSet, entity: Entity) -> bool:
    return any(entry.subject == entity.id and REOPENED in entry.details for entry in changes.entries[-1:])


def check_validity(changes: ChangeSet, before: Entity | None, after: Entity) -> None:
    """A strict kind takes no new violation. Whatever is let through is a warning."""
    contract, found = after.contract, violations(after)
    old = set(violations(before)) if before and found else set()
    added = [violation for violation in found if violation not in old]
    if added and after.validation_mode == "strict":
        listed = [{"field": violation.field, "message": violation.message} for violation in added]
        problems = " ".join(violation.message for violation in added[:3])
        message, field = f"Not a valid {contract.name}. {problems}", added[0].field
        raise ValidationFailed(message, _remedy(contract, field), field=field, violations=listed)
    changes.warnings += [violation.message for violation in found]
    known = {*contract.fields, *contract.references, *(before.spec if before else ())}
    for name in after.spec.keys() - known:
        if hint := did_you_mean(name, contract.fields, likeness=0.8):
            changes.warnings.append(f"{name} is stored, but is not a field of {contract.name}.{hint}")


def _remedy(contract: Contract, field: str) -> str:
    if contract.is_projects_own:
        return f"Correct the field, or allow the value in {contract.source}."
    if field == "event_type":
        return 'Use a listed type such as milestone; or set LogEntry = "tolerant" under [validation] in pkd.toml.'
    return ValidationFailed.remedy


def check_file_is_sound(changes: ChangeSet, entity_id: str) -> None:
    paths = [
        copy.path for copy in changes.index.copies(entity_id) if not copy.location and copy.path not in changes.files
    ]
    if len(paths) > 1:
        raise DuplicateId(f"{entity_id} is the id of several files: {', '.join(paths)}.", paths=paths)
    for fault in changes.index.file_faults():
        if fault.path in paths:
            raise BrokenFile.at(fault.path, fault.line, fault.message)
