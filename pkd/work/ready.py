"""What is ready, in the order in which to take it. `_free` decides; the index only narrows and orders."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Unpack

from pkd.index.filters import Filters, count_of, in_order
from pkd.index.queue import Turn, queue
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.edges import BLOCKS, PARENT
from pkd.model.times import parse_time
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.holds import holds_on
from pkd.rules.view import Link, View
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import TriageFilters, filters_for
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import checked_limit, offset, slice_of, triage_summary
from pkd.work.standing import BLOCKED

domain = Domain("workitem")

_COUNTED_UP_TO = 300  # unstarted items; each must be judged to be counted
_CHECKED_TOGETHER = 50


@domain.read(common=True, seldom=("stale", "sort"))
def ready_work(
    view: View,
    owner: Several | None = None,
    container: str | None = None,
    limit: int = 20,
    cursor: str | None = None,
    **triage: Unpack[TriageFilters],
) -> Json:
    """What to do next, best first: unstarted items that wait for nothing."""
    filters = filters_for(view, kind=WORK_ITEM, owner=owner, container=container, **triage)
    needed = offset(cursor) + checked_limit(limit) + 1
    ready = ready_in_order(view, filters) if triage.get("sort") else ready_matching(view, filters, needed)
    is_counted = count_unstarted(view, filters) <= _COUNTED_UP_TO
    rows = list(islice(ready, None if is_counted else needed))
    listed = slice_of(rows, limit, cursor, partial(triage_summary, view))
    if not is_counted and len(rows) == needed:
        listed["total"] = None
    return listed | gaps_in(view, [WORK_ITEM], states=[])


def ready_rows(view: View, owner: Several | None, container: str | None, expected: int) -> Iterator[Row]:
    """The ready work of an owner or in a container. `expected` is how many will be wanted."""
    return ready_matching(view, filters_for(view, kind=WORK_ITEM, owner=owner, container=container), expected)


def ready_matching(view: View, filters: Filters, expected: int) -> Iterator[Row]:
    """By priority, then by how many open items each one blocks, then by age."""
    held = view.elsewhere.plainly_held and view.elsewhere.plainly_held.difference(view.take_overs)
    stored = queue(view.index, filters, _halting_states(view), held)
    return _each_free(view, (turn.row for turn in _with_changes(view, stored, filters)), expected)


def ready_in_order(view: View, filters: Filters) -> Iterator[Row]:
    """In the filters' own order. Not for a batch."""
    return _each_free(view, in_order(view.index, _unstarted(view, filters)), _CHECKED_TOGETHER)


def count_unstarted(view: View, filters: Filters) -> int:
    return count_of(view.index, _unstarted(view, filters))


def ready_among(view: View, ids: Iterable[str]) -> list[Row]:
    """Best first, without the index's queue."""
    return _free(view, [turn.row for turn in _turns(view, ids)])


def which_are_ready(view: View, rows: Iterable[Row]) -> list[Row]:
    """In the order given."""
    return _free(view, [row for row in rows if _is_unstarted_work(view, row)])


def halted_by(view: View, ancestors: list[Row]) -> Row | None:
    """The nearest of them that is blocked or cancelled."""
    halting = _halting_states(view)
    return next((row for row in ancestors if row.state in halting), None)


def is_free_again(view: View, row: Row) -> bool:
    """Whether it is still in the state `blocked`, though the work that it waited for is all finished."""
    is_linked = row.state == BLOCKED and bool(view.links([row.id], BLOCKS, outgoing=False))
    return is_linked and not graph.open_blockers(view, row.id)


def is_deferred(view: View, row: Row) -> bool:
    until = parse_time(view.spec(row).get("defer_until"))
    return until is not None and until > view.now


def _each_free(view: View, candidates: Iterator[Row], expected: int) -> Iterator[Row]:
    while rows := list(islice(candidates, min(expected, _CHECKED_TOGETHER))):
        yield from _free(view, rows)
        expected = _CHECKED_TOGETHER


def _free(view: View, unstarted: list[Row]) -> list[Row]:
    """Those with no open child and no hold in another tree, where neither they nor an ancestor have an open
    blocker or are deferred, and no ancestor is blocked or cancelled."""
    unstarted = [row for row in unstarted if not (holds_on(view, row.id) or _is_in_two_files(view, row))]
    ids = [row.id for row in unstarted]
    lines = graph.lines_of(view, ids)
    blockers, parents = graph.blockers_along(view, lines), graph.having_open_children(view, ids)
    rows = {name: row for line in lines.values() for name in line if (row := view.find(name))}
    deferred = {name for name, row in rows.items() if is_deferred(view, row)}

    def is_free(entity_id: str) -> bool:
        line = lines[entity_id]
        if blockers[entity_id] or entity_id in parents or not deferred.isdisjoint(line):
            return False
        return not halted_by(view, [rows[name] for name in line[1:] if name in rows])

    return [row for row in unstarted if is_free(row.id)]


def _unstarted(view: View, filters: Filters) -> Filters:
    lifecycle = view.catalog.named(WORK_ITEM).lifecycle
    return replace(filters, states=[lifecycle.initial] if lifecycle else [])


def _is_in_two_files(view: View, row: Row) -> bool:
    drift = view.drift.open.get(row.id)
    return drift is not None and drift.change == "duplicate"


def _halting_states(view: View) -> list[str]:
    lifecycle = view.catalog.named(WORK_ITEM).lifecycle
    return [lifecycle.spelled(BLOCKED), *lifecycle.given_up] if lifecycle else []


def _with_changes(view: View, stored: Iterator[Turn], filters: Filters) -> Iterator[Turn]:
    """In a batch, the index's queue is out of date for whatever earlier operations made, changed or freed."""
    if not (changed := [view.canonical(name) for name in view.changed_ids()]):
        return stored
    neighbours = [link.other for side in (True, False) for link in view.links(changed, BLOCKS, outgoing=side)]
    parents = [link.other for link in view.links(changed, PARENT, outgoing=True)]
    relinked = [*changed, *neighbours]
    affected = dict.fromkeys([*relinked, *graph.descendants(view, relinked), *parents])
    wanted = affected.keys() if filters.ids is None else set(filters.ids)
    untouched = (turn for turn in stored if turn.row.id not in affected)
    return heapq.merge(untouched, _turns(view, (each for each in affected if each in wanted)), key=_place)


def _turns(view: View, ids: Iterable[str]) -> list[Turn]:
    rows = filter(None, map(view.find, dict.fromkeys(ids)))
    return sorted((_turn(view, row) for row in rows if _is_unstarted_work(view, row)), key=_place)


def _is_unstarted_work(view: View, row: Row) -> bool:
    lifecycle = view.contract(row).lifecycle
    return row.kind == WORK_ITEM and lifecycle is not None and row.state == lifecycle.initial


def _turn(view: View, row: Row) -> Turn:
    stored = view.index.row(row.id)
    rank = view.contract(row).rank_of(view.spec(row).get("priority"))
    links = view.links([row.id], BLOCKS, outgoing=True)
    blocked = {link.other for link in links if _counts_in_the_order(link)}
    unblocks = sum(other.open for other in map(view.find, blocked) if other)
    return Turn(rank, -unblocks, stored.born if stored else view.now_text, row)


def _counts_in_the_order(link: Link) -> bool:
    """The index breaks ties only by links that have no dates, and name both ends by their present ids."""
    edge = link.edge
    is_by_present_ids = (edge.source.lower(), edge.target.lower()) == (link.own.lower(), link.other.lower())
    return is_by_present_ids and not (edge.valid_from or edge.valid_until)


def _place(turn: Turn) -> tuple[int, int, str]:
    return turn.rank, turn.minus_unblocks, turn.born
