"""What the writing tools share: their defaults, and the replies to a change of fields and to a move."""

from pkd.model.entity import Entity
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction


def usual(tx: Transaction, kind: str, field: str, value: str) -> str | None:
    """A tool's own default, where the project's schema allows it and names none itself."""
    schema = tx.catalog.named(kind).fields.get(field)
    if not isinstance(schema, dict):
        return value
    choices = schema.get("enum") or [value, schema.get("default")]
    return next((each for each in (schema.get("default"), value) if each and each in choices), None)


def edited(tx: Transaction, entity: Entity, labels: Json | None = None, /, **fields: object) -> Json:
    """Set the fields and labels that were given, and say which changed."""
    after = tx.update(entity, present(fields), labels=labels)
    updated = [name for name in fields if after.spec.get(name) != entity.spec.get(name)]
    return {"updated": updated + (["metadata.labels"] if after.labels != entity.labels else []), "spec": after.spec}


def moved(tx: Transaction, entity: Entity, to_state: str, note: str | None = None, **fields: object) -> Json:
    after = tx.transition(entity, to_state, note, present(fields))
    return {"from_state": entity.state, "to_state": after.state, "archived": after.path != entity.path}
