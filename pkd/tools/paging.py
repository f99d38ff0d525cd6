"""The reading tools' pages, and the shapes of their rows."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from pkd.index.filters import Filters, count_of, cursor_after, in_order
from pkd.index.reader import Row
from pkd.model import limits
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, present
from pkd.rules.view import View
from pkd.tools.filters import SharedFilters, TriageFilters
from pkd.tools.gaps import gaps_in

Item = TypeVar("Item")
Shape = Callable[[Row], Json]


def checked_limit(limit: int) -> int:
    """A larger limit gives a full page and a cursor."""
    if limit < 1:
        raise InvalidArgument("limit must be at least 1.", field="limit")
    return min(limit, limits.PAGE_ROWS)


def page(
    view: View,
    filters: Filters,
    limit: int,
    cursor: str | None,
    shape: Shape | None = None,
    keep: Callable[[Row], bool] | None = None,
) -> Json:
    """In the filters' order. `keep` is for conditions that SQL cannot state; it too applies before the limit."""
    limit = checked_limit(limit)
    rows = in_order(view.index, filters, cursor, -1 if keep else limit + 1)
    found = list(islice(filter(keep, rows) if keep else rows, limit + 1))
    if cursor is None and len(found) <= limit:
        total = len(found)
    else:
        total = sum(map(keep, in_order(view.index, filters))) if keep else count_of(view.index, filters)
    listed = {
        "result": list(map(shape or view.summary, found[:limit])),
        "next_cursor": cursor_after(view.index, filters.order, found[limit - 1]) if len(found) > limit else None,
        "total": total,
    }
    return listed | gaps_in(view, filters.kinds, None if filters.open_too else filters.states)


def slice_of(items: Sequence[Item], limit: int, cursor: str | None, shape: Callable[[Item], Json]) -> Json:
    """A page of a whole list that is ranked or computed, where the cursor is a position."""
    start = offset(cursor)
    end = start + checked_limit(limit)
    rows = list(map(shape, items[start:end]))
    return {"result": rows, "next_cursor": str(end) if len(items) > end else None, "total": len(items)}


def triage_summary(view: View, row: Row) -> Json:
    """A summary with what work is sorted and chosen by."""
    spec = view.spec(row)
    chosen_by = {"priority": spec.get("priority"), "type": spec.get("type"), "assignee": row.owner}
    return view.summary(row) | chosen_by | present(due=spec.get("due"))


def shape_for(view: View, shared: SharedFilters) -> Shape:
    """Rows show what they were chosen or sorted by."""
    return view.summary if TriageFilters.__annotations__.keys().isdisjoint(shared) else partial(triage_summary, view)


def offset(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise InvalidArgument("The cursor is not one that pkd gave.", "Pass next_cursor unchanged.", field="cursor")
    return int(cursor or 0)


def flat(view: View, names: str, **defaults: object) -> Shape:
    """Rows in the manner of processkit's domain tools: the named spec fields beside id and path."""

    def shape(row: Row) -> Json:
        spec = view.spec(row)
        fields = {name: spec if name == "spec" else spec.get(name, defaults.get(name)) for name in names.split()}
        marks = {key: value for key, value in view.summary(row).items() if key in ("tier", "drift", "elsewhere")}
        return {"id": row.id, **fields, "path": row.path, "revision": row.revision, **marks}

    return shape
