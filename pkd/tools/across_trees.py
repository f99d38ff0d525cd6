"""Listings that take in what only other trees hold."""

from collections.abc import Callable
from dataclasses import replace

from pkd.index.filters import Filters, count_of, cursor_after, in_order
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import Shape, checked_limit, page


def page_across_trees(
    view: View, filters: Filters, limit: int, cursor: str | None, shape_in: Callable[[View], Shape]
) -> Json:
    """An entity is listed if it matches here or in its latest version elsewhere. If it is here, this is its row."""
    if not (abroad := view.abroad):
        return page(view, filters, limit, cursor, shape_in(view))
    limit, differing = checked_limit(limit), narrowed(filters, set(view.elsewhere.tidings))
    matching_here = {row.id for row in in_order(view.index, differing)}
    only_abroad = narrowed(differing, set(view.elsewhere.tidings) - matching_here)
    places = [
        (cursor_after(source.index, filters.order, row), row)
        for source, wanted in ((view, filters), (abroad, only_abroad))
        for row in in_order(source.index, wanted, cursor, limit + 1)
    ]
    places.sort(key=lambda place: place[0].split("|"), reverse=filters.order.is_descending)
    here, there = shape_in(view), shape_in(abroad)
    listed = {
        "result": [here(own) if (own := view.index.row(row.id)) else there(row) for _, row in places[:limit]],
        "next_cursor": places[limit - 1][0] if len(places) > limit else None,
        "total": count_of(view.index, filters) + count_of(abroad.index, only_abroad),
    }
    return listed | gaps_in(view, filters.kinds, None if filters.open_too else filters.states)


def narrowed(filters: Filters, ids: set[str] | frozenset[str]) -> Filters:
    return replace(filters, ids=list(ids if filters.ids is None else ids.intersection(filters.ids)))
