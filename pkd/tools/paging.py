"""The reading tools' pages, and the shapes of their rows."""

from collections.abc import Callable

from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.model import limits
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.gaps import gaps_in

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
    """Newest first. `keep` is for conditions that SQL cannot state; it too applies before the limit."""
    limit = checked_limit(limit)
    rows = newest_first(view.index, filters, cursor, -1 if keep else limit + 1)
    found = [row for row, _ in zip(filter(keep, rows) if keep else rows, range(limit + 1), strict=False)]
    last = found[limit - 1] if len(found) > limit else None
    listed = {
        "result": list(map(shape or view.summary, found[:limit])),
        "next_cursor": last and f"{last.born}|{last.id}",
    }
    return listed | gaps_in(view, filters.kinds, filters.states)


def slice_of(items: list[Json], limit: int, cursor: str | None) -> Json:
    """A page of a list that is ranked or computed, where the cursor is a position."""
    start, limit = offset(cursor), checked_limit(limit)
    more = len(items) > start + limit
    return {"result": items[start : start + limit], "next_cursor": str(start + limit) if more else None}


def offset(cursor: str | None) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise InvalidArgument("The cursor is not one that pkd gave.", "Pass next_cursor unchanged.", field="cursor")
    return int(cursor or 0)


def flat(view: View, names: str, **defaults: object) -> Shape:
    """Rows in the manner of processkit's domain tools: the named spec fields beside id and path."""

    def shape(row: Row) -> Json:
        spec = view.spec(row)
        fields = {name: spec if name == "spec" else spec.get(name, defaults.get(name)) for name in names.split()}
        marks = {key: value for key, value in view.summary(row).items() if key in ("tier", "drift")}
        return {"id": row.id, **fields, "path": row.path, "revision": row.revision, **marks}

    return shape
