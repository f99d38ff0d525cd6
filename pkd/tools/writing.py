"""What the writing tools share: the replies to a change of fields and to a move."""

from pkd.model.entity import Entity
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction


def edited(tx: Transaction, entity: Entity, /, **fields: object) -> Json:
    """Set the fields that were given, and say which changed."""
    after = tx.update(entity, present(fields))
    return {"updated": [name for name in fields if after.spec.get(name) != entity.spec.get(name)], "spec": after.spec}


def moved(tx: Transaction, entity: Entity, to_state: str, note: str | None = None, **fields: object) -> Json:
    after = tx.transition(entity, to_state, note, present(fields))
    return {"from_state": entity.state, "to_state": after.state, "archived": after.path != entity.path}
