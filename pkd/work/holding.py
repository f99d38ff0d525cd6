"""One holder for each piece of started work, by whichever tool it is started."""

from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import AlreadyClaimed
from pkd.model.ids import person_name
from pkd.rules.claiming import follow_with_claim, is_started, is_unstarted
from pkd.rules.holds import Hold, holds_on, warning_about
from pkd.rules.transaction import Transaction, guard, guard_of_all
from pkd.work.holders import is_anothers, is_own_elsewhere

STARTED = "in-progress"

TAKE_OVER = Advice(
    "Claim other work. If its holder is gone, claim_workitem with take_over takes it.",
    "Claim other work. If its holder is gone, `pkd claim ID --take-over` takes it.",
)
MOVE_HERE = Advice(
    "That claim is your own. Go on in that tree, or move it to this one with claim_workitem(id, take_over=true).",
    "That claim is your own. Go on in that tree, or move it to this one with `pkd claim ID --take-over`.",
)
_IN_A_STASH = Advice(
    "If that git stash is yours, pop it. If its holder is gone, claim_workitem with take_over takes the work.",
    "If that git stash is yours, pop it. If its holder is gone, `pkd claim ID --take-over` takes the work.",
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
    is_held = is_started(before) and is_started(after)
    if holder and is_held and (tx.person(holder) not in entitled or is_anothers(tx, after.id, tx.conversation)):
        problem = f"{after.id} is {before.state} and held by {named_holder(tx, holder)}, so only they can reassign it."
        remedy = Advice(
            "Leave it to them, or call claim_workitem with take_over first.",
            "Leave it to them, or run `pkd claim ID --take-over` first.",
        )
        raise AlreadyClaimed(problem, remedy, holder=holder, state=before.state)
    for hold in holds_on(tx, after.id) if assignee and is_unstarted(before) else ():
        if not hold.is_finished and tx.person(hold.actor or "") not in entitled:
            raise refusal_for(tx, after.id, hold)


@guard_of_all
def holder_named_on_a_move(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """An agent that moves or closes work which another agent has under way is told so: it may have mistaken the id."""
    if not (before and _is_written_work(tx, after) and before.state == STARTED != after.state):
        return
    if (holder := before.text_of("assignee")) and is_anothers(tx, after.id, tx.conversation):
        told = f"{after.id} was held by {named_holder(tx, holder)}, who may still be working on it."
        tx.warnings.append(Advice(f"{told} undo_events takes this back.", f"{told} `pkd undo` takes this back."))


@guard_of_all
def not_held_elsewhere(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Work that another tree has started or finished cannot be started here. Other changes to it are warned of."""
    if before is None or not _is_written_work(tx, after):
        return
    if is_unstarted(before) and is_started(after):
        tx.need_turn()
        if holds := holds_on(tx, after.id):
            raise refusal_for(tx, after.id, holds[0])
    elif warning := warning_about(tx, after.id):
        tx.warnings.append(warning)


@guard_of_all
def claim_recorded(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if before and _is_written_work(tx, after):
        follow_with_claim(tx, before, after)


def _is_written_work(tx: Transaction, entity: Entity) -> bool:
    """As opposed to a hand edit that is being judged, which has happened already."""
    return entity.kind == WORK_ITEM and entity.id in tx.staged


def named_holder(tx: Transaction, holder: str) -> str:
    """Of work that is not the caller's. The caller's own name alone would read as if it were."""
    name = person_name(holder)
    return f"another conversation of {name}" if tx.person(holder) == tx.person(tx.actor) else name


def refusal_for(tx: Transaction, item_id: str, hold: Hold) -> AlreadyClaimed:
    merge = Advice(
        "Merge that branch, or claim other work. If it was abandoned, claim_workitem with take_over starts afresh.",
        "Merge that branch, or claim other work. If it was abandoned, `pkd claim ID --take-over` starts afresh.",
    )
    remedy = merge if hold.is_finished else TAKE_OVER
    if hold.tree.is_stash:
        remedy = _IN_A_STASH
    elif is_own_elsewhere(tx, item_id, hold, tx.conversation):
        remedy = MOVE_HERE
    return AlreadyClaimed(hold.described(item_id), remedy, holder=hold.actor, state=hold.state, **hold.tree._asdict())
