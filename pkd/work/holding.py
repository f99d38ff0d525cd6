"""One holder for each piece of started work, by whichever tool it is started."""

from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import AlreadyClaimed
from pkd.rules.claiming import follow_with_claim, is_started, is_unstarted
from pkd.rules.holds import Hold, holds_on, loss_message, taken_from_here
from pkd.rules.transaction import Transaction, guard, guard_of_all

TAKE_OVER = Advice(
    "Claim other work. If its holder is gone, claim_workitem with take_over takes it.",
    "Claim other work. If its holder is gone, `pkd claim ID --take-over` takes it.",
)


@guard
def claim_kept(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Only its holder gives started work another assignee, or none. Releasing or closing it is open to all."""
    if before is None or before.text_of("assignee") == (assignee := after.text_of("assignee")):
        return
    if after.id not in tx.staged:
        return  # a hand edit, which has its own alert, and whose author is not known
    entitled = {tx.person(name) for name in (tx.actor, assignee) if name}
    holder = before.text_of("assignee")
    if holder and is_started(before) and is_started(after) and tx.person(holder) not in entitled:
        problem = f"{after.id} is {before.state} and held by {holder}, so only they can change its assignee."
        remedy = Advice(
            "Leave it to them, or call claim_workitem with take_over first.",
            "Leave it to them, or run `pkd claim ID --take-over` first.",
        )
        raise AlreadyClaimed(problem, remedy, holder=holder, state=before.state)
    for hold in holds_on(tx, after.id) if assignee and is_unstarted(before) else ():
        if not hold.is_finished and tx.person(hold.actor or "") not in entitled:
            raise _refusal(after.id, hold)


@guard_of_all
def not_held_elsewhere(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Work that another tree has started or finished cannot be started here. Other changes to it are warned of."""
    if before is None or not _is_written_work(tx, after):
        return
    if is_starting := is_unstarted(before) and is_started(after):
        tx.need_turn()
    if not (holds := holds_on(tx, after.id)):
        return
    if is_starting:
        raise _refusal(after.id, holds[0])
    taker = taken_from_here(tx, after.id)
    tx.warnings.append(loss_message(after.id, taker) if taker else _how_it_is_held(after.id, holds[0]))


@guard_of_all
def claim_recorded(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if before and _is_written_work(tx, after):
        follow_with_claim(tx, before, after)


def _is_written_work(tx: Transaction, entity: Entity) -> bool:
    """As opposed to a hand edit that is being judged, which has happened already."""
    return entity.kind == WORK_ITEM and entity.id in tx.staged


def _how_it_is_held(item_id: str, hold: Hold) -> str:
    held_by = f", held by {hold.actor}" if hold.actor and not hold.is_finished else ""
    return f"{item_id} is {hold.state or 'claimed'} {hold.tree}{held_by}."


def _refusal(item_id: str, hold: Hold) -> AlreadyClaimed:
    merge = Advice(
        "Merge that branch, or claim other work. If it was abandoned, claim_workitem with take_over starts afresh.",
        "Merge that branch, or claim other work. If it was abandoned, `pkd claim ID --take-over` starts afresh.",
    )
    remedy = merge if hold.is_finished else TAKE_OVER
    return AlreadyClaimed(
        _how_it_is_held(item_id, hold), remedy, holder=hold.actor, state=hold.state, **hold.tree._asdict()
    )
