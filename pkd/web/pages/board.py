"""The board: a column for each state that work is in, or can be in."""

from dataclasses import dataclass, replace
from itertools import islice

from pkd.index import overview
from pkd.index.filters import Filters, Order, in_order
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.errors import PkdError
from pkd.model.values import Json, between_commas
from pkd.rules.view import View
from pkd.tools.across_trees import narrowed
from pkd.tools.filters import filters_for
from pkd.tools.gaps import gaps_in
from pkd.web.cards import Card, card_elsewhere, cards_for
from pkd.web.dialogs.options import moves_of
from pkd.web.visit import Visit, refused
from pkd.work.ready import ready_matching

FILTERS = ("owner", "label", "type", "priority", "epic")

_FIRST_CARDS = 20
_MOST_CARDS = 500  # a longer column goes on in the search's pages


@dataclass
class Column:
    state: str
    count: int
    moves: list[str]
    is_final: bool
    is_known: bool  # to the lifecycle
    room: int  # for so many cards; none where it is folded
    cards: list[Card]
    away: list[Card]  # in this state only in another tree

    @property
    def next_room(self) -> int | None:
        return min(max(2 * self.room, _FIRST_CARDS), _MOST_CARDS) if self.room < _MOST_CARDS else None


def board(visit: Visit) -> Json:
    view, given = visit.view, visit.given(*FILTERS)
    try:
        filters = filters_for(view, kind=WORK_ITEM, sort="priority", container=given.pop("epic", None), **given)
    except PkdError as error:
        return {"filters": FILTERS, "columns": [], "found": refused(error)}
    contract, counts = view.catalog.named(WORK_ITEM), overview.count_by_state(view.index, filters)
    known = {state.lower(): state for state in (contract.lifecycle.steps if contract.lifecycle else ())}
    # Cards that have the focus or are selected stay in sight, wherever a change has put them.
    kept_ids = set(between_commas(visit.query.pop("keep", None)))
    kept = list(in_order(view.index, narrowed(filters, kept_ids))) if kept_ids else []
    columns = []
    for state in dict.fromkeys([*known.values(), *(known.get(each.lower(), each) for each in counts)]):
        is_final, is_known = contract.is_finished(state), state.lower() in known
        count = sum(number for each, number in counts.items() if each.lower() == state.lower())
        room = _room(visit, state, 0 if is_final else _FIRST_CARDS)
        in_state = replace(filters, states=[state])
        also = [row for row in kept if row.state == state]
        cards = _cards(view, in_state, min(room, count), also) if room and count else []
        away, moves = _elsewhere(view, in_state), moves_of(contract, state)
        columns.append(Column(state, count, moves, is_final, is_known, room, cards, away))
    columns.sort(key=lambda column: column.is_final)
    stateless, found = overview.without_state(view.index, filters, _FIRST_CARDS), gaps_in(view, [WORK_ITEM], None)
    return {"filters": FILTERS, "columns": columns, "stateless": stateless, "found": found}


def _room(visit: Visit, state: str, usual: int) -> int:
    asked = visit.query.get(f"show-{state}", "")
    return min(int(asked), _MOST_CARDS) if asked.isascii() and asked.isdigit() and len(asked) < 10 else usual


def _cards(view: View, filters: Filters, count: int, also: list[Row]) -> list[Card]:
    """Ready work as `ready` orders it; other open work by priority and age; finished work, the latest first."""
    contract, [state] = view.catalog.named(WORK_ITEM), filters.states or ()
    is_unstarted = contract.lifecycle is not None and state == contract.lifecycle.initial
    ready = list(islice(ready_matching(view, replace(filters, states=None), count), count)) if is_unstarted else []
    order = Order("updated") if contract.is_finished(state) else filters.order
    others = in_order(view.index, replace(filters, order=order), limit=count) if len(ready) < count else ()
    first = list(dict.fromkeys([*ready, *others]))[:count]
    return cards_for(view, list(dict.fromkeys([*first, *also])), ready)


def _elsewhere(view: View, filters: Filters) -> list[Card]:
    if not (abroad := view.abroad):
        return []
    rows = in_order(abroad.index, narrowed(filters, set(view.elsewhere.tidings)))
    differing = (row for row in rows if not (own := view.find(row.id)) or own.state != row.state)
    return [card_elsewhere(view, row) for row in islice(differing, _MOST_CARDS)]
