"""What the writing tools share: their defaults, and the replies to a change of fields, a move and several ids."""

from collections.abc import Callable

from pkd.model import limits
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, InvalidTransition, LimitExceeded
from pkd.model.values import Json, between_commas, present
from pkd.rules.transaction import Transaction

CLOSED_BY: dict[str, Advice] = {}  # for a kind, the tool that takes it to a final state over several steps


def usual(tx: Transaction, kind: str, field: str, value: str) -> str | None:
    """A tool's own default, where the project's schema allows it and names none itself."""
    schema = tx.catalog.named(kind).fields.get(field)
    if not isinstance(schema, dict):
        return value
    choices = schema.get("enum") or [value, schema.get("default")]
    return next((each for each in (schema.get("default"), value) if each and each in choices), None)


def edited(
    tx: Transaction, entity: Entity, labels: Json | None = None, body: str | None = None, /, **fields: object
) -> Json:
    """Set the fields, labels and body that were given, and say which changed."""
    after = tx.update(entity, present(fields), body=body, labels=labels)
    updated = [name for name in fields if after.spec.get(name) != entity.spec.get(name)]
    updated += ["body"] if after.body != entity.body else []
    return {"updated": updated + (["metadata.labels"] if after.labels != entity.labels else []), "spec": after.spec}


def moved(tx: Transaction, entity: Entity, to_state: str, note: str | None = None, **fields: object) -> Json:
    try:
        after = tx.transition(entity, to_state, note, present(fields))
    except InvalidTransition as error:
        if (closer := CLOSED_BY.get(entity.kind)) and _skips_steps_to_close(entity, to_state):
            error.remedy = Advice(f"{closer} {error.remedy}", f"{closer.for_people} {error.remedy}")
        raise
    return {"from_state": entity.state, "to_state": after.state, "archived": after.path != entity.path}


def named_once(tx: Transaction, names: str | list[str], *kinds: str) -> list[str]:
    """The full ids, for a tool that takes one or several."""
    if not (given := between_commas(names)):
        raise InvalidArgument("id: it is empty.", field="id")
    if len(given) > limits.BATCH_OPERATIONS:
        raise LimitExceeded(f"One call takes at most {limits.BATCH_OPERATIONS} ids.")
    ids = list(dict.fromkeys(tx.row(name, *kinds).id for name in given))
    if len(ids) > 1 and tx.expected_revision:
        raise InvalidArgument("expected_revision belongs to one entity.", field="expected_revision")
    return ids


def for_each(tx: Transaction, ids: list[str], change: Callable[[str], Json]) -> Json:
    """The reply about the first; where there are several, `results` has each one's."""
    results = [{"id": entity_id} | change(entity_id) for entity_id in ids]
    return results[0] | ({"results": results} if len(results) > 1 else {})


def _skips_steps_to_close(entity: Entity, to_state: str) -> bool:
    lifecycle = entity.contract.lifecycle
    if lifecycle is None or entity.state in lifecycle.terminal:
        return False
    goal = lifecycle.spelled(to_state)
    return goal in lifecycle.terminal or goal not in lifecycle.steps
