"""update_field: setting, removing or renaming a field of one entity or of a kind."""

from typing import Any

from pkd.index import census
from pkd.index.reader import Row
from pkd.migration.run import Run
from pkd.model.digests import meaning_of
from pkd.model.entity import Entity, with_value
from pkd.model.errors import InvalidArgument
from pkd.model.forms import FieldPath
from pkd.model.values import Json, as_list, at_path
from pkd.rules.bulk import batches
from pkd.rules.transaction import Transaction


def update_field(run: Run, operation: Json) -> None:
    if "id" in operation:
        entities = [run.open(operation["id"])]
    else:
        entities = list(run.rewritable(_matching(run.tx, operation["kind"], operation.get("where", {}))))
    edits = [(entity, edit) for entity in entities if (edit := _edit(entity, operation))]
    for some in batches(edits):
        with run.event(f"Updated the field {operation['field']}"):
            for entity, edit in some:
                run.tx.update(entity, edit["spec"], list(edit["spec"]), labels=edit["labels"])


def _matching(tx: Transaction, kind: str, where: Json) -> list[Row]:
    contract = tx.catalog.named(kind)
    stored = census.ids_of_kind(tx.index, contract.kind)
    tx.preload(stored)
    rows = filter(None, map(tx.find, sorted({*stored, *tx.staged})))
    return [row for row in rows if tx.is_a(row, [contract.name]) and _fits(tx, row, where)]


def _fits(tx: Transaction, row: Row, where: Json) -> bool:
    """Each field equals or holds one of the values that are given for it."""
    fields = _fields_of(tx.load(row)) if where else {}
    return all(
        any(meaning_of(value) in meaning_of(as_list(wanted)) for value in at_path(fields, ".".join(_path(name))))
        for name, wanted in where.items()
    )


def _edit(entity: Entity, operation: Json) -> Json | None:
    """The spec fields and labels that change, with None for those that go."""
    before, path = _fields_of(entity), _path(operation["field"])
    value = _value_at(before, path)
    after = with_value(before, path, operation.get("value"))
    if "rename_to" in operation and value is not None:
        new_path = _path(operation["rename_to"])
        if _value_at(after, new_path) is not None:
            raise InvalidArgument(f"{entity.id} has {operation['rename_to']} already.", "Unset one of the two first.")
        after = with_value(after, new_path, value)
    edit = {
        part: {key: after[part].get(key) for key in old | after[part] if after[part].get(key) != old.get(key)}
        for part, old in before.items()
    }
    return edit if any(edit.values()) else None


def _fields_of(entity: Entity) -> Json:
    return {"spec": entity.spec, "labels": entity.labels}


def _path(field: str) -> tuple[str, ...]:
    parts = tuple(field.removeprefix("metadata.").split("."))
    if field.startswith("metadata.") and parts[0] != "labels":
        raise InvalidArgument(f"{field} is neither a spec field nor a label.", "rename_entity changes an id.")
    return parts if parts[0] in ("spec", "labels") and parts[1:] else ("spec", *parts)


def _value_at(value: Any, path: FieldPath) -> Any:
    for key in path:
        if value is not None and not isinstance(value, dict):
            raise InvalidArgument(f"{key} would lie inside {value!r:.80}, which is not a mapping.", "Set all of it.")
        value = value.get(key) if value else None
    return value
