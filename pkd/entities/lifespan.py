"""Opening a finished entity again, and deleting one."""

from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY
from pkd.model.edges import DUPLICATES, MENTIONS
from pkd.model.entity import Entity
from pkd.model.errors import AppendOnly, InvalidTransition, PkdError
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.drafts import stamp_field
from pkd.rules.holds import warning_about
from pkd.rules.transaction import Transaction
from pkd.rules.validation import REOPENED
from pkd.tools.arguments import Ids
from pkd.tools.definition import Domain
from pkd.tools.writing import for_each, named_once

domain = Domain("entity")

DELETED = "entity.deleted"

_NAMED = 5


class StillReferenced(PkdError):
    """The entity cannot be deleted, because others refer to it."""

    remedy = Advice(
        "Remove those links with unlink_entities, or delete them all in one call. Unwanted work can be cancelled.",
        "Remove those links with `pkd unlink`, or delete them all in one command. Unwanted work can be cancelled.",
    )


@domain.write(common=True)
def reopen_entity(tx: Transaction, id: Ids, note: str | None = None) -> Json:
    """Move something closed back to its first state."""
    return for_each(tx, named_once(tx, id), lambda entity_id: _reopen(tx, tx.open(entity_id), note))


@domain.write(common=True, destructive=True)
def delete_entity(tx: Transaction, id: Ids) -> Json:
    """Delete something made by mistake. Refused while it is referred to."""
    ids = named_once(tx, id)
    for entity_id in ids:
        _check_unreferenced(tx, entity_id, ids)
        tx.warnings += filter(None, [warning_about(tx, entity_id)])
    return for_each(tx, ids, lambda entity_id: _delete(tx, entity_id))


def _reopen(tx: Transaction, entity: Entity, note: str | None) -> Json:
    contract, lifecycle = entity.contract, entity.contract.lifecycle
    if lifecycle is None:
        raise InvalidTransition(f"A {contract.name} has no lifecycle, so it is never closed.", "Leave it as it is.")
    if entity.state in lifecycle.terminal:
        closing_marks = [field for state in lifecycle.terminal if (field := stamp_field(contract, state))]
        if entity.state == lifecycle.cancelled and DUPLICATES in contract.references:
            closing_marks.append(DUPLICATES)
        step = {"from_state": entity.state, "to_state": lifecycle.initial, REOPENED: True}
        with tx.event(contract.event("transitioned"), f"Reopened: {entity.caption}", entity.id, **step):
            tx.update(entity, {"state": lifecycle.initial}, closing_marks, note=note)
        return {"from_state": entity.state, "to_state": lifecycle.initial}
    remedy = Advice("Move it with transition_entity.", "Move it with `pkd move`.")
    raise InvalidTransition(f"{entity.id} is {entity.state}, which is not a final state.", remedy, state=entity.state)


def _check_unreferenced(tx: Transaction, entity_id: str, going_too: list[str]) -> None:
    """An id in a text is no reference, and only gets a warning."""
    row = tx.row(entity_id)
    if tx.contract(row).append_only:
        raise AppendOnly(f"{row.id} is a {row.contract}, which is never deleted.", id=row.id)
    edges = [link.edge for link in graph.all_links(tx, entity_id) if link.edge.holder not in going_too]
    if holders := sorted({edge.holder for edge in edges if edge.relation != MENTIONS}):
        raise StillReferenced(f"{entity_id} is referred to by {', '.join(holders[:_NAMED])}.", referrers=holders)
    if mentions := sorted({edge.holder for edge in edges if tx.row(edge.holder).kind != LOG_ENTRY}):
        tx.warnings.append(f"{entity_id} is still mentioned in the text of {', '.join(mentions[:_NAMED])}.")


def _delete(tx: Transaction, entity_id: str) -> Json:
    if any(copy.location for copy in tx.index.copies(entity_id)):
        tx.warnings.append(f"The text of {entity_id} stays in its archive, because a pack is never rewritten.")
    entity = tx.open(entity_id)
    with tx.event(DELETED, f"Deleted {entity.contract.name}: {entity.caption}", entity.id):
        tx.put(entity, None)
    return {"title": entity.title, "path": entity.path, "deleted": True}
