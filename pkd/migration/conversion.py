"""One entity of an older format in today's, with every value that this replaces kept beside it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pkd.model.digests import meaning_of
from pkd.model.entity import Entity, with_value
from pkd.model.errors import PkdError
from pkd.model.forms import API_VERSION
from pkd.model.times import normal_time
from pkd.model.values import Json, as_text
from pkd.rules.bulk import Left
from pkd.schema.validate import violations
from pkd.store.project import Project

OLD_API_VERSION = "processkit.projectious.work/v1"
OLD_SCOPE = "Scope"
REPLACED = "upgraded_from"  # under metadata

_RETIRED = ("Model", "Process", "Metric", "Schedule")
_KEEP = object()

Repair = Callable[[Entity, Any], Any]  # from the value at fault to a better one, None for none, or _KEEP


def _respelled(**spellings: str | None) -> Repair:
    return lambda _, value: spellings.get(as_text(value).lower(), _KEEP)


def _where_missing(source: Callable[[Entity], str | None]) -> Repair:
    return lambda entity, value: (value is None and source(entity)) or _KEEP


# Each is tried only on a field that the schema in force rejects.
_REPAIRS: dict[tuple[str, str], Repair] = {
    ("Note", "body"): _where_missing(lambda note: note.body.strip() or note.title),
    ("Artifact", "name"): _where_missing(lambda artifact: artifact.title),
    ("Artifact", "kind"): _where_missing(lambda _: "other"),
    ("Actor", "type"): _respelled(agent="ai-agent"),
    ("TeamMember", "type"): _respelled(agent="ai-agent"),
    ("WorkItem", "type"): _respelled(feature="story"),
    ("Binding", "scope"): _respelled(permanent=None),  # a Binding without a scope holds everywhere
}


class Conversion(NamedTuple):
    before: Entity
    after: Entity
    changes: list[str]


def converted(project: Project, entity: Entity, *, scopes: bool) -> Conversion | Left:
    def left(reason: str, message: str) -> Left:
        return Left(entity.path, entity.id, reason, message)

    if entity.api_version not in (OLD_API_VERSION, API_VERSION):
        return left("unknown_version", f"pkd does not know the apiVersion {entity.api_version!r:.80}.")
    if entity.kind in _RETIRED:
        return left("retired_kind", f"{entity.kind} has no /v2 form; it stays readable as it is.")
    if not entity.contract.known:
        return left("unknown_kind", f"No schema describes {entity.kind}.")
    data, changes = _edited(entity, scopes and entity.contract.stored_kind == OLD_SCOPE)
    try:
        after = project.parse(entity.path, entity.document.with_data(data).text)
    except PkdError as error:
        return left("uneditable", error.message)
    assert after
    if after.validation_mode == "strict" and (faults := violations(after)):
        return left("invalid", " ".join(fault.message for fault in faults))
    return Conversion(entity, after, changes)


def _edited(entity: Entity, to_container: bool) -> tuple[Json, list[str]]:
    data = entity.document.data
    changes = ["apiVersion: /v1 -> /v2"] if entity.api_version == OLD_API_VERSION else []
    data = with_value(data, entity.form.stored_path(("apiVersion",)), API_VERSION)
    edits = _repairs(entity)
    if to_container:
        data, edits = data | {"kind": "Container"}, edits | _as_container(entity.spec)
        changes.append("kind: Scope -> Container")
    for name, value in edits.items():
        old = entity.spec.get(name)
        data = with_value(data, ("spec", name), value)
        if old is not None and meaning_of(old) != meaning_of(value):
            data = with_value(data, ("metadata", REPLACED, name), old)
        changes.append(f"spec.{name}: " + ("added" if old is None else f"{old} -> {value or 'removed'}"))
    return data, changes


def _repairs(entity: Entity) -> Json:
    faulty = [each.field for each in violations(entity) if (entity.kind, each.field) in _REPAIRS]
    repaired = {field: _REPAIRS[entity.kind, field](entity, entity.spec.get(field)) for field in faulty}
    return {field: value for field, value in repaired.items() if value is not _KEEP}


def _as_container(spec: Json) -> Json:
    times = {name: time for name in ("starts_at", "ends_at") if (time := normal_time(spec.get(name)))}
    return {"kind": "scope"} | ({"scope_type": spec["kind"]} if "kind" in spec else {}) | times
