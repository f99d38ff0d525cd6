"""What is shown of an entity wherever it is listed: on the board, as a child, as a search's result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pkd.entities.expecting import as_it_stands
from pkd.entities.progress import progress_among, progress_by_criteria
from pkd.index import activity
from pkd.index.hierarchy import parents_among
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.times import span
from pkd.model.values import Json, as_list, as_text
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools.prose import age
from pkd.work import standing
from pkd.work.ready import is_deferred, which_are_ready

# How many descendants are counted for a card's progress. An entity's own page counts any number.
_COUNTED_FOR_A_CARD = 300
_COUNTED_FOR_A_LIST = 1000


class Progress(NamedTuple):
    done: int
    total: int
    of: str


@dataclass
class Card:
    row: Row
    spec: Json
    labels: list[str]
    seen: Json | None  # what an action on it expects; None where it cannot be changed in this tree
    marks: Json  # `drift`, `elsewhere` and `only_elsewhere`, as the tools give them
    holder: str | None
    is_ready: bool = False
    is_deferred: bool = False
    blockers: list[Row] = field(default_factory=list)
    stale_for: str | None = None
    progress: Progress | None = None
    is_uncounted: bool = False  # a parent whose descendants were not counted


def cards_for(view: View, rows: Sequence[Row], known_ready: Sequence[Row] = ()) -> list[Card]:
    cards = [plain_card(view, row) for row in rows]
    if work := [card for card in cards if card.row.kind == WORK_ITEM]:
        unjudged = [card.row for card in work if card.row not in known_ready]
        _mark_work(view, work, ready={row.id for row in (*known_ready, *which_are_ready(view, unjudged))})
    return cards


def card_elsewhere(view: View, row: Row) -> Card:
    """For a row of `view.abroad`."""
    card = plain_card(view.abroad or view, row)
    card.seen = None
    return card


def cards_by_id(view: View, ids: Sequence[str]) -> list[Card]:
    """Wherever each one is, in the same order."""
    view.preload(ids)
    here = {card.row.id: card for card in cards_for(view, list(filter(None, map(view.find, ids))))}
    return [here.get(each) or card_elsewhere(view, view.row_anywhere(each)[1]) for each in ids]


def label_texts(labels: Json) -> list[str]:
    """As filters and the tools spell them."""
    pairs = ((key, value) for key, values in labels.items() for value in as_list(values))
    return [key if value is True else f"{key}={as_text(value)}" for key, value in pairs]


def plain_card(view: View, row: Row) -> Card:
    """Without what takes its links to tell: whether it is ready, blocked or stale, and its progress."""
    spec, labels = view.index.spec_and_labels(row)
    is_released = row.owner and standing.is_released(view, row)
    seen = None if view.contract(row).append_only else as_it_stands(view, row.id)
    return Card(row, spec, sorted(label_texts(labels)), seen, view.summary(row), None if is_released else row.owner)


def _mark_work(view: View, cards: list[Card], ready: set[str]) -> None:
    open_ids = [card.row.id for card in cards if card.row.open]
    blockers = graph.inherited_blockers(view, [each for each in open_ids if each not in ready])
    started = standing.started_states(view)
    for card in cards:
        row = card.row
        card.is_ready, card.blockers = row.id in ready, blockers.get(row.id, [])
        card.is_deferred = bool(row.open and "defer_until" in card.spec and is_deferred(view, row))
        if row.state in started:
            idle = age(view, activity.last_touched(view.index, row))
            card.stale_for = span(idle) if idle >= standing.STALLED_AFTER else None
    _mark_progress(view, cards)


def _mark_progress(view: View, cards: list[Card]) -> None:
    names = view.names([card.row.id for card in cards])
    parents = set(map(view.canonical, parents_among(view.index, names)))
    allowance = _COUNTED_FOR_A_LIST
    for card in cards:
        most = min(allowance, _COUNTED_FOR_A_CARD)
        below = graph.all_below(view, [card.row.id], most) if card.row.id in parents else []
        allowance -= most if below is None else len(below)
        if below is None:
            card.is_uncounted = True
        elif progress := progress_among(view, below):
            card.progress = Progress(**progress, of="items below it")
        elif progress := progress_by_criteria(view, card.row):
            card.progress = Progress(**progress, of="criteria")
