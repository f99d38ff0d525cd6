"""Agents as a team: what is ready, and one winner a claim."""

from itertools import islice

from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.errors import AlreadyClaimed, GuardFailed, InvalidTransition, NotFound
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store.claims import Claim, Claims
from pkd.tools.definition import Domain
from pkd.tools.paging import checked_limit, offset, slice_of
from pkd.work.ready import ready_rows

domain = Domain("workitem")

STARTED = "in-progress"


class NothingReady(NotFound):
    """No work item is ready to be claimed."""

    remedy = "Finish a blocker, or wait for one to be finished."


@domain.read(common=True)
def ready_work(
    view: View, owner: str | None = None, container: str | None = None, limit: int = 20, cursor: str | None = None
) -> Json:
    """What to do next: backlog items with no open blocker, by priority, then what they unblock, then age."""
    count = offset(cursor) + checked_limit(limit) + 1
    rows = islice(ready_rows(view, owner, container, count), count)
    return slice_of([work_summary(view, row) for row in rows], limit, cursor)


@domain.write(common=True, creates=True)
def claim_workitem(tx: Transaction, id: str | None = None, actor: str | None = None) -> Json:
    """Assign a work item to yourself and start it; without an id, the best ready one. Only one claimant wins."""
    me = tx.person(tx.actor)
    if id is not None:
        return _claim(tx, tx.row(id, WORK_ITEM), me)
    for row in ready_rows(tx, None, None, 1):
        if _is_free_for(tx, row, me):
            try:
                return _claim(tx, row, me)
            except AlreadyClaimed:
                continue
    raise NothingReady("No work is ready that is unassigned or yours.")


def work_summary(view: View, row: Row) -> Json:
    spec = view.spec(row)
    return view.summary(row) | {"priority": spec.get("priority"), "type": spec.get("type"), "assignee": row.owner}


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
    if rival := _take_across_worktrees(tx, row.id, me):
        problem = f"{row.id} is held by {rival.actor} in the worktree {rival.worktree}."
        remedy = "Claim other work; or, to release this, start it in that worktree and move it back to backlog."
        raise AlreadyClaimed(problem, remedy, holder=rival.actor, worktree=rival.worktree)
    steps = lifecycle.next_states(row.state)
    started = STARTED if STARTED in steps else next((s for s in steps if s not in lifecycle.terminal), STARTED)
    after = tx.transition(item, started, set={"assignee": me})
    tx.warnings = [warning for warning in tx.warnings if me not in warning]  # agents are rarely recorded people
    return {"id": row.id, "title": after.title, "assignee": me, "from_state": row.state, "to_state": after.state}


def _take_across_worktrees(tx: Transaction, item_id: str, me: str) -> Claim | None:
    if not tx.project.git:
        return None
    claims = Claims(tx.project.git)
    if claims.take(item_id, me):
        return claims.held_elsewhere(item_id)  # in this worktree, the item's own state decides
    tx.on_abort.append(lambda: claims.release(item_id))
    return None
