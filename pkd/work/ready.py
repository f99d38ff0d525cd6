"""What is ready, in the order in which to take it."""

import heapq
from collections.abc import Iterator
from itertools import islice

from pkd.index.filters import Turn, queue
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.edges import BLOCKS, PARENT
from pkd.rules import graph
from pkd.rules.view import View
from pkd.store.claims import Claims
from pkd.tools.arguments import Several
from pkd.tools.filters import filters_for

_CHECKED_TOGETHER = 50


def ready_rows(view: View, owner: Several | None, container: str | None, expected: int) -> Iterator[Row]:
    """Unstarted work that nothing blocks and no other worktree holds. `expected` is how many will be wanted."""
    stored = queue(view.index, filters_for(view, kind=WORK_ITEM, owner=owner, container=container))
    candidates = (turn.row for turn in _with_changes(view, stored))
    claims = Claims(view.project.git) if view.project.git else None
    while rows := list(islice(candidates, min(expected, _CHECKED_TOGETHER))):
        blockers = graph.inherited_blockers(view, [row.id for row in rows])
        for row in rows:
            if not blockers[row.id] and not (claims and claims.held_elsewhere(row.id)):
                yield row
        expected = _CHECKED_TOGETHER


def _with_changes(view: View, stored: Iterator[Turn]) -> Iterator[Turn]:
    """In a batch, the index's queue is out of date for whatever earlier operations made, changed or freed."""
    if not (changed := [view.canonical(name) for name in view.changed_ids()]):
        return stored
    neighbours = [link.other for side in (True, False) for link in view.links(changed, BLOCKS, outgoing=side)]
    affected = dict.fromkeys([*changed, *neighbours])
    frontier = list(affected)
    while frontier := [
        each.other for each in view.links(frontier, PARENT, outgoing=False) if each.other not in affected
    ]:
        affected |= dict.fromkeys(frontier)
    turns = [_turn(view, row) for row in map(view.find, affected) if row and _is_unstarted_work(view, row)]
    untouched = (turn for turn in stored if turn.row.id not in affected)
    return heapq.merge(untouched, sorted(turns, key=_place), key=_place)


def _is_unstarted_work(view: View, row: Row) -> bool:
    lifecycle = view.contract(row).lifecycle
    return row.kind == WORK_ITEM and lifecycle is not None and row.state == lifecycle.initial


def _turn(view: View, row: Row) -> Turn:
    stored = view.index.row(row.id)
    rank = view.contract(row).rank_of(view.spec(row).get("priority"))
    unblocks = sum(other.open for other in view.linked(row.id, BLOCKS, outgoing=True))
    return Turn(rank, -unblocks, stored.born if stored else view.now_text, row)


def _place(turn: Turn) -> tuple[int, int, str]:
    return turn.rank, turn.minus_unblocks, turn.born
