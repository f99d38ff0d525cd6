"""Claiming work, and taking it over."""

from dataclasses import replace
from typing import Annotated

from pkd.entities.comments import comment_json, comments_on
from pkd.entities.progress import criteria_of
from pkd.index.filters import newest_first
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import AlreadyClaimed, GuardFailed, InvalidArgument, InvalidTransition, NotFound
from pkd.model.ids import person_name
from pkd.model.values import Json, counted, one_line, present
from pkd.rules import graph
from pkd.rules.claiming import is_started, note_claim
from pkd.rules.elsewhere import TAKEN_OVER
from pkd.rules.holds import holds_on, taken_from_here
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.work.closing import in_short
from pkd.work.holders import holder_of, is_anothers
from pkd.work.holding import STARTED, TAKE_OVER, claim_kept, named_holder, not_held_elsewhere, refusal_for
from pkd.work.ready import halted_by, is_deferred, is_free_again, ready_rows
from pkd.work.standing import BLOCKED

domain = Domain("workitem")

_RESUME = Advice(
    "It is held in your name: resume_work goes on with it.", "It is held in your name: `pkd resume` goes on with it."
)
_UNHELD = Advice("Nobody holds it: resume_work takes it on.", "Nobody holds it: `pkd resume ID` takes it on.")


class NothingReady(NotFound):
    """No work item is ready to be claimed."""

    remedy = "Finish a blocker, or wait for one to be finished."


@domain.write(common=True, in_loop=True, seldom=("actor",))
def claim_workitem(
    tx: Transaction,
    id: str | None = None,
    actor: str | None = None,
    take_over: Annotated[bool, "from its holder"] = False,
    reason: str | None = None,
    container: Annotated[str | None, "an epic to take from"] = None,
    local_only: Annotated[bool, "skip the remote"] = False,
) -> Json:
    """Take and start a work item; without an id, the best ready one. Gives its text."""
    if take_over and id is None:
        raise InvalidArgument("take_over needs the id of the item to take.", field="id")
    tx.need_turn()
    me = tx.person(tx.actor)
    if id is None:
        claimed = _claim_best(tx, container, me)
    elif take_over:
        claimed = _take_over(tx, tx.open(id, WORK_ITEM), me, reason)
    else:
        claimed = _claim(tx, tx.row(id, WORK_ITEM), me)
    if local_only:
        tx.claims.pop(claimed["id"], None)
    return claimed


def _claim_best(tx: Transaction, container: str | None, me: str) -> Json:
    for row in ready_rows(tx, None, container, 1):
        if _is_free_for(tx, row, me):
            return _claim(tx, row, me)
    raise _why_nothing_is_ready(tx, container)


def _why_nothing_is_ready(tx: Transaction, container: str | None) -> NothingReady:
    blocked = replace(filters_for(tx, kind=WORK_ITEM, container=container), states=[BLOCKED])
    if free := next((row for row in newest_first(tx.index, blocked) if is_free_again(tx, row)), None):
        go_on = Advice("If it is yours, claim it by its id.", "If it is yours, run `pkd claim ID`.")
        return NothingReady(f"No work is ready, but {free.id} is blocked by nothing that is still open.", go_on)
    whole = tx.row(container) if container else None
    if whole and whole.kind == WORK_ITEM and whole.open and not graph.open_children(tx, [whole.id])[whole.id]:
        close = Advice("Close it with close_workitem.", "Close it with `pkd close`.")
        return NothingReady(f"All the work in {whole.id} is finished.", close)
    return NothingReady("No work is ready that is unassigned or yours.")


def _is_free_for(view: View, row: Row, me: str) -> bool:
    """Work that was assigned to someone waits for them; work that they started and released does not."""
    return row.owner is None or view.person(row.owner) == me or "started_at" in view.spec(row)


def _claim(tx: Transaction, row: Row, me: str) -> Json:
    item = tx.open(row.id)
    lifecycle, holder = item.contract.lifecycle, row.owner and tx.person(row.owner)
    assert lifecycle
    if not row.open:
        raise InvalidTransition(f"{row.id} is {row.state}.", AlreadyClaimed.remedy, state=row.state)
    if taken_from_here(tx, row.id):  # so the file here names a holder who is one no longer
        if holds := holds_on(tx, row.id):
            raise refusal_for(tx, row.id, holds[0])
        return _take_over(tx, item, me, "It was released in another tree")
    is_own = holder == me and not is_anothers(tx, row.id, tx.conversation)
    if is_own and is_free_again(tx, row):
        return _claimed(tx, item, _start(tx, row, me), me)
    if row.state != lifecycle.initial and holder:
        # Agents often share a client's name, so the holder's own second claim loses too.
        who, remedy = (person_name(holder), _RESUME) if is_own else (named_holder(tx, holder), TAKE_OVER)
        raise AlreadyClaimed(f"{row.id} is {row.state} and held by {who}.", remedy, holder=holder, state=row.state)
    if row.state != lifecycle.initial:
        raise AlreadyClaimed(f"{row.id} is already {row.state}.", _UNHELD, holder=None, state=row.state)
    return _claimed(tx, item, _start(tx, row, me), me)


def _start(tx: Transaction, row: Row, me: str) -> Entity:
    item = tx.open(row.id)
    lifecycle = item.contract.lifecycle
    assert lifecycle
    if blockers := [each.id for each in graph.inherited_blockers(tx, [row.id])[row.id]]:
        problem = f"{row.id} is blocked by {', '.join(blockers[:5])}."
        raise GuardFailed(
            problem,
            Advice("Claim a blocker instead, or call ready_work.", "Claim a blocker instead, or run `pkd ready`."),
            blockers=blockers,
        )
    _check_surroundings(tx, row)
    steps = lifecycle.next_states(row.state)
    started = STARTED if STARTED in steps else next((s for s in steps if s not in lifecycle.terminal), STARTED)
    return tx.transition(item, started, set={"assignee": me})


def _check_surroundings(tx: Transaction, row: Row) -> None:
    """Whoever names an epic or a deferred item means it, and is only warned."""
    if above := halted_by(tx, graph.ancestors(tx, row.id)):
        problem = f"{row.id} is part of {above.id}, which is {above.state}."
        raise GuardFailed(problem, "Claim other work, or move that one on first.", parent=above.id)
    if children := graph.open_children(tx, [row.id])[row.id]:
        start = f"{row.id} has {counted(len(children), 'open child', 'open children')}, where the work is:"
        tx.warnings.append(Advice(f"{start} claim one with container.", f"{start} claim one with --in."))
    if is_deferred(tx, row):
        tx.warnings.append(f"{row.id} was deferred until {tx.spec(row)['defer_until']}.")


def _take_over(tx: Transaction, item: Entity, me: str, reason: str | None) -> Json:
    """Ends every other claim on the item, in whichever tree. Where there is none, it is an ordinary claim."""
    holds = holds_on(tx, item.id)
    holder = item.text_of("assignee") if is_started(item) and not holds else next((h.actor for h in holds), None)
    if not (holds or is_started(item)) or item.contract.is_finished(item.state):
        return _claim(tx, tx.row(item.id), me)
    is_own = holder and tx.person(holder) == me and holder_of(tx, item.id) in (None, tx.conversation)
    if is_own and not (holds or taken_from_here(tx, item.id)):
        return _claimed(tx, item, item, me)
    where = holds[0].tree._asdict() if holds else {}
    summary = f"Took over from {holder or 'nobody'}: {item.caption}"
    event = tx.event(TAKEN_OVER, summary, item.id, taken_from=holder, branch=where.get("branch"), reason=reason)
    with tx.waiving(claim_kept), tx.waiving(not_held_elsewhere), event as entry:
        if is_started(item):
            after = tx.update(item, {"assignee": me})
            note_claim(tx, after)
        else:
            after = _start(tx, tx.row(item.id), me)
            entry.details |= {"from_state": item.state, "to_state": after.state}
    if holder and not holds:
        because = f" ({one_line(reason)})" if reason else ""
        told = f"{item.id} was taken over from {holder} by {me}{because}."
        tx.announcements.append({"type": "claim", "ids": [item.id], "message": told})
    handover = next(iter(comments_on(tx, item.id, 1, handovers=True)), None)
    taken = {"taken_from": holder} | present(where, handover=handover and comment_json(tx, handover))
    return _claimed(tx, item, after, me) | taken


def _claimed(tx: Transaction, before: Entity, after: Entity, me: str) -> Json:
    tx.warnings = [warning for warning in tx.warnings if me not in warning]  # agents are rarely recorded people
    move = {"id": after.id, "title": after.title, "assignee": me, "from_state": before.state, "to_state": after.state}
    return move | present(
        parent=after.spec.get("parent"),
        description=after.spec.get("description"),
        body=after.body or None,
        criteria=in_short(criteria_of(tx, tx.row(after.id))) or None,
    )
