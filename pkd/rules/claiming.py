"""What a write must settle with the other trees when it starts or releases work."""

from pkd.model.entity import Entity
from pkd.rules.transaction import Transaction


def follow_with_claim(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if not is_started(after):
        tx.claims.pop(after.id, None)
        if is_unstarted(after) and not is_unstarted(before) and after.id in tx.elsewhere.remote_claims:
            tx.need_turn()  # which ends by giving the remote's ref up
    elif is_unstarted(before):
        note_claim(tx, after)


def note_claim(tx: Transaction, item: Entity) -> None:
    """A private item's id never reaches the remote."""
    tx.need_turn()
    if tx.elsewhere.remote and not tx.is_private(item.id):
        tx.claims[item.id] = item.text_of("assignee") or tx.person(tx.actor)


def is_unstarted(item: Entity | None) -> bool:
    return item is None or not item.contract.lifecycle or item.state == item.contract.lifecycle.initial


def is_started(item: Entity) -> bool:
    return not (is_unstarted(item) or item.contract.is_finished(item.state))
