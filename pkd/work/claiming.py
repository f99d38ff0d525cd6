"""Agents as a team: what is ready, and one winner a claim."""

from functools import partial
from itertools import islice
from typing import Annotated, Unpack

from pkd.entities.progress import criteria_of
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import AlreadyClaimed, GuardFailed, InvalidArgument, InvalidTransition, NotFound
from pkd.model.values import Json, counted, present
from pkd.rules import graph
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.store.claims import Claim, Claims
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import TriageFilters, filters_for
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import checked_limit, offset, slice_of, triage_summary
from pkd.work.closing import in_short
from pkd.work.ready import count_unstarted, halted_by, is_deferred, ready_in_order, ready_matching, ready_rows

domain = Domain("workitem")

STARTED = "in-progress"

_COUNTED_UP_TO = 300  # unstarted items; each must be judged to be counted


class NothingReady(NotFound):
    """No work item is ready to be claimed."""

    remedy = "Finish a blocker, or wait for one to be finished."


@guard
def claim_kept(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Only its holder gives started work another assignee, or none. Releasing or closing it is open to all."""
    if before is None or before.text_of("assignee") == (assignee := after.text_of("assignee")):
        return
    if after.id not in tx.staged:
        return  # a hand edit, which has its own alert, and whose author is not known
    entitled = {tx.person(name) for name in (tx.actor, assignee) if name}
    holder = before.text_of("assignee")
    if holder and _is_started(before) and _is_started(after) and tx.person(holder) not in entitled:
        problem = f"{after.id} is {before.state} and held by {holder}, so only they can change its assignee."
        remedy = Advice(
            "Leave it to them, or call claim_workitem with take_over first.",
            "Leave it to them, or run `pkd claim ID --take-over` first.",
        )
        raise AlreadyClaimed(problem, remedy, holder=holder, state=before.state)
    rival = Claims(tx.project.git).held_elsewhere(after.id) if tx.project.git and assignee else None
    if rival and rival.actor not in entitled and _is_unstarted(before):
        raise _held_elsewhere(after.id, rival)


@domain.read(common=True)
def ready_work(
    view: View,
    owner: Several | None = None,
    container: str | None = None,
    limit: int = 20,
    cursor: str | None = None,
    **triage: Unpack[TriageFilters],
) -> Json:
    """What to do next, best first: backlog items that wait for no blocker, child or date."""
    filters = filters_for(view, kind=WORK_ITEM, owner=owner, container=container, **triage)
    needed = offset(cursor) + checked_limit(limit) + 1
    ready = ready_in_order(view, filters) if triage.get("sort") else ready_matching(view, filters, needed)
    is_counted = count_unstarted(view, filters) <= _COUNTED_UP_TO
    rows = list(islice(ready, None if is_counted else needed))
    listed = slice_of(rows, limit, cursor, partial(triage_summary, view))
    if not is_counted and len(rows) == needed:
        listed["total"] = None
    return listed | gaps_in(view, [WORK_ITEM], states=[])


@domain.write(common=True, creates=True)
def claim_workitem(
    tx: Transaction,
    id: str | None = None,
    actor: str | None = None,
    take_over: Annotated[bool, "from its holder"] = False,
    container: Annotated[str | None, "an epic to take from"] = None,
) -> Json:
    """Take and start a work item; without an id, the best ready one. Replies with its text and criteria."""
    me = tx.person(tx.actor)
    if id is not None:
        item = tx.open(id, WORK_ITEM)
        return _take_over(tx, item, me) if take_over and _is_started(item) else _claim(tx, tx.row(item.id), me)
    if take_over:
        raise InvalidArgument("take_over needs the id of the item to take.", field="id")
    for row in ready_rows(tx, None, container, 1):
        if _is_free_for(tx, row, me):
            try:
                return _claim(tx, row, me)
            except AlreadyClaimed:
                continue
    raise NothingReady("No work is ready that is unassigned or yours.")


def _is_free_for(view: View, row: Row, me: str) -> bool:
    """Work that was assigned to someone waits for them; work that they started and released does not."""
    return row.owner is None or view.person(row.owner) == me or "started_at" in view.spec(row)


def _claim(tx: Transaction, row: Row, me: str) -> Json:
    item = tx.open(row.id)
    lifecycle, holder = item.contract.lifecycle, row.owner and tx.person(row.owner)
    assert lifecycle
    if not row.open:
        raise InvalidTransition(f"{row.id} is {row.state}.", AlreadyClaimed.remedy, state=row.state)
    if row.state != lifecycle.initial and holder:
        # Agents often share a client's name, so the holder's own second claim loses too.
        raise AlreadyClaimed(f"{row.id} is {row.state} and held by {holder}.", holder=holder, state=row.state)
    if row.state != lifecycle.initial:
        raise AlreadyClaimed(f"{row.id} is already {row.state}.", holder=None, state=row.state)
    if blockers := [each.id for each in graph.inherited_blockers(tx, [row.id])[row.id]]:
        problem = f"{row.id} is blocked by {', '.join(blockers[:5])}."
        raise GuardFailed(
            problem,
            Advice("Claim a blocker instead, or call ready_work.", "Claim a blocker instead, or run `pkd ready`."),
            blockers=blockers,
        )
    _check_surroundings(tx, row)
    if rival := _take_across_worktrees(tx, row.id, me):
        raise _held_elsewhere(row.id, rival)
    steps = lifecycle.next_states(row.state)
    started = STARTED if STARTED in steps else next((s for s in steps if s not in lifecycle.terminal), STARTED)
    after = tx.transition(item, started, set={"assignee": me})
    return _claimed(tx, item, after, me)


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


def _take_over(tx: Transaction, item: Entity, me: str) -> Json:
    holder = item.text_of("assignee")
    if holder and tx.person(holder) == me:
        return _claimed(tx, item, item, me)
    summary = f"Took over from {holder or 'nobody'}: {item.caption}"
    with tx.waiving(claim_kept), tx.event(item.contract.event("updated"), summary, item.id, updated=["assignee"]):
        after = tx.update(item, {"assignee": me})
    return _claimed(tx, item, after, me) | {"taken_from": holder}


def _claimed(tx: Transaction, before: Entity, after: Entity, me: str) -> Json:
    tx.warnings = [warning for warning in tx.warnings if me not in warning]  # agents are rarely recorded people
    move = {"id": after.id, "title": after.title, "assignee": me, "from_state": before.state, "to_state": after.state}
    return move | present(
        parent=after.spec.get("parent"),
        description=after.spec.get("description"),
        body=after.body or None,
        criteria=in_short(criteria_of(tx, tx.row(after.id))) or None,
    )


def _is_unstarted(item: Entity) -> bool:
    lifecycle = item.contract.lifecycle
    return lifecycle is None or item.state == lifecycle.initial


def _is_started(item: Entity) -> bool:
    return not (_is_unstarted(item) or item.contract.is_finished(item.state))


def _held_elsewhere(item_id: str, rival: Claim) -> AlreadyClaimed:
    problem = f"{item_id} is held by {rival.actor} in the worktree {rival.worktree}."
    remedy = "Claim other work; or, to release this, start it in that worktree and move it back to backlog."
    return AlreadyClaimed(problem, remedy, holder=rival.actor, worktree=rival.worktree)


def _take_across_worktrees(tx: Transaction, item_id: str, me: str) -> Claim | None:
    if not tx.project.git:
        return None
    claims = Claims(tx.project.git)
    if claims.take(item_id, me):
        return claims.held_elsewhere(item_id)  # in this worktree, the item's own state decides
    tx.on_abort.append(lambda: claims.release(item_id))
    return None
