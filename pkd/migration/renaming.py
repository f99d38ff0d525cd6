"""rename_entity and rewrite_reference: giving an entity another id, and pointing references elsewhere."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from pkd.index.reader import Row
from pkd.migration.run import MIGRATION, PLANNED, Run
from pkd.model.document import Document
from pkd.model.entity import Entity, with_value
from pkd.model.errors import DuplicateId, InvalidArgument, ValidationFailed
from pkd.model.ids import looks_like_id
from pkd.model.values import Json, at_path
from pkd.rules.bulk import batches
from pkd.rules.transaction import Transaction
from pkd.schema.validate import violations

_FORMER_IDS = ("former_ids", "legacy_id", "old_id", "legacy_model_id")
_AS_IT_WAS_ASKED = ("operations", PLANNED)


def rename_entity(run: Run, operation: Json) -> None:
    rename(run, run.open(operation["id"]), operation["to"])


def rename(run: Run, entity: Entity, new_id: str) -> list[Entity]:
    """Returns the other entities that were rewritten. No guard runs, because no link changes its meaning."""
    tx = run.tx
    if new_id == entity.id:
        with run.event(f"Named the file of {new_id} after it"):
            tx.put(entity, tx.parse(_renamed_path(run, entity, new_id), entity.document))
        return []
    _check_new_id(tx, entity, new_id)
    spellings = [name for name in _spellings(tx, entity.id) if name not in entity.former_ids]
    whole_id = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, spellings))})(?![\w-]|\.(?!md\b)\w)")

    def rewritten(holder: Entity) -> Document:
        document = holder.document.with_data(_with_strings(holder, lambda text: whole_id.sub(new_id, text)))
        return replace(document, tail=whole_id.sub(new_id, document.tail))

    holders = list(run.rewritable(row for row in _holders(tx, spellings) if row.id != entity.id))
    # The files that stay as they are may use a short form, which the new id would not answer to.
    changing = {entity.id, *(holder.id for holder in holders)}
    still_used = [name for name in spellings if name == entity.id or _stated_by(tx, [name]) - changing]
    former = [name for name in (*at_path(entity.metadata, "former_ids"), *still_used) if name != new_id]
    document = rewritten(entity)
    data = with_value(document.data, entity.form.stored_path(("metadata", "id")), new_id)
    data = with_value(data, entity.form.stored_path(("metadata", "former_ids")), former)
    with tx.event("entity.renamed", f"Renamed {entity.id} to {new_id}", new_id, old_id=entity.id, new_id=new_id):
        _put_valid(tx, entity, tx.parse(_renamed_path(run, entity, new_id), document.with_data(data)))
    pairs = [(holder, tx.parse(holder.path, rewritten(holder))) for holder in holders]
    pairs = [(before, after) for before, after in pairs if after.revision != before.revision]
    for some in batches(pairs):
        with run.event(f"Rewrote the references to {new_id}"):
            for before, after in some:
                _put_valid(tx, before, after)
    return [after for _, after in pairs]


def rewrite_reference(run: Run, operation: Json) -> None:
    """Only whole values change: prose about the old entity is still about that one."""
    tx = run.tx
    old_id, new_id = tx.canonical(operation["id"]), tx.row(operation["to"]).id
    spellings = _spellings(tx, old_id)
    holders = run.rewritable(row for row in _holders(tx, spellings) if row.id != old_id)

    def redirected(holder: Entity) -> Json:
        return _with_strings(holder, lambda text: new_id if text in spellings else text)

    for some in batches([holder for holder in holders if redirected(holder) != holder.document.data]):
        with run.event(f"Pointed references at {new_id}"):
            for holder in some:
                current = tx.entity(holder.id)  # a guard of an earlier one may have changed it
                tx.revise(current, current.document, redirected(current))


def _check_new_id(tx: Transaction, entity: Entity, new_id: str) -> None:
    prefix = entity.contract.prefix
    if not looks_like_id(new_id) or ".." in new_id or (prefix and not new_id.startswith(f"{prefix}-")):
        raise InvalidArgument(f"The id of a {entity.contract.name} is {prefix}- and then letters, digits, - or _.")
    if new_id not in entity.former_ids and (taken := tx.find(new_id)) and taken.id != entity.id:
        raise DuplicateId(f"{taken.id} answers to {new_id} already.", "Choose another id.", id=taken.id)
    if new_id.lower() == entity.id.lower():
        raise DuplicateId(f"{entity.id} differs from that only in letter case.", "Choose another id.", id=entity.id)
    if any(copy.location for copy in tx.index.copies(entity.id)):
        problem = f"A pack holds a copy of {entity.id}, which would keep the old id, and packs are never rewritten."
        raise InvalidArgument(problem, "Keep the id.", id=entity.id)


def _renamed_path(run: Run, entity: Entity, new_id: str) -> str:
    folder, _, name = entity.path.rpartition("/")
    path = f"{folder}/{new_id}.md"
    if path == entity.path or name == (entity.contract.file_pattern or "").rpartition("/")[2]:
        return entity.path
    run.require_vacant(path, entity.path)
    return path


def _spellings(tx: Transaction, entity_id: str) -> list[str]:
    """The id first, then the other names that mean this entity alone."""
    return [name for name in dict.fromkeys(tx.names([entity_id])) if tx.canonical(name) == entity_id]


def _stated_by(tx: Transaction, names: list[str]) -> set[str]:
    return {edge.holder for outgoing in (True, False) for edge in tx.index.edges(names, None, outgoing=outgoing)}


def _holders(tx: Transaction, names: list[str]) -> list[Row]:
    """The entities whose files hold one of the names, in a field or in their text."""
    staged = {each.id for each in tx.staged.values() if each and any(name in each.document.text for name in names)}
    return list(filter(None, map(tx.find, sorted(_stated_by(tx, names) | staged))))


def _with_strings(entity: Entity, change: Callable[[str], str]) -> Json:
    """The front matter with its strings changed, except where it records what an id once was."""
    kept = (*_FORMER_IDS, *(_AS_IT_WAS_ASKED if entity.kind == MIGRATION else ()))
    data: Json = _mapped(entity.document.data, change, kept)
    return data


def _mapped(value: Any, change: Callable[[str], str], kept: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: item if key in kept else _mapped(item, change, kept) for key, item in value.items()}
    if isinstance(value, list):
        pairs = ((item, _mapped(item, change, kept)) for item in value)
        return [new for old, new in pairs if new == old or new not in value]  # no id is listed twice
    return change(value) if isinstance(value, str) else value


def _put_valid(tx: Transaction, before: Entity, after: Entity) -> None:
    faulty = {violation.path for violation in violations(before)}
    added = [violation for violation in violations(after) if violation.path not in faulty]
    if added and after.validation_mode == "strict":
        raise ValidationFailed(f"{after.id} would not be valid. {added[0].message}", "Choose another id.", id=after.id)
    tx.put(before, after)
