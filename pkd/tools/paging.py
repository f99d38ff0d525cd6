"""What the reading tools share: their filters, their pages, and the shapes of their rows."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Literal, TypedDict, Unpack

from pkd.index import census
from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.model import limits
from pkd.model.errors import InvalidArgument
from pkd.model.times import normal_time, parse_duration
from pkd.model.values import Json, present
from pkd.rules import graph
from pkd.rules.view import View

Since = Annotated[str, "ISO time, or an age such as 2d"]
Shape = Callable[[Row], Json]


class SharedFilters(TypedDict, total=False):
    kind: str | None
    state: str | None
    owner: str | None
    container: str | None
    label: Annotated[str | None, "key or key=value"]
    tier: Literal["hot", "warm", "cold"] | None
    since: Since | None
    until: str | None


def filters_for(view: View, fields: Json | None = None, **given: Unpack[SharedFilters]) -> Filters:
    """`fields` are spec fields that must equal, or hold, a value. `state` may list several, with commas."""
    kind, state, owner, container = (given.get(name) for name in ("kind", "state", "owner", "container"))
    filters = Filters(
        now=view.now_text,
        states=[each.strip().replace(" ", "-") for each in str(state).split(",")] if state else None,
        owners=view.person_names(str(owner)) if owner else None,
        ids=graph.contents_of(view, str(container)) if container else None,
        label=given.get("label"),
        tier=given.get("tier"),
        since=moment(view, "since", given.get("since")),
        until=moment(view, "until", given.get("until")),
        fields=present(fields),
    )
    if not kind:
        return filters
    if not view.catalog.find(str(kind)) and census.holds_kind(view.index, str(kind)):
        return replace(filters, kinds=[str(kind)])  # a kind with no schema is still readable
    contract = view.catalog.named(str(kind))
    return replace(filters, kinds=[contract.kind], discriminator=contract.discriminator)


def moment(view: View, name: str, text: str | None) -> str | None:
    """A bare date as `until` takes in its whole day."""
    if not text:
        return None
    if (age := parse_duration(text)) is not None:
        return (view.now - min(age, timedelta(days=365 * 1000))).isoformat()
    if not (time := normal_time(text)):
        raise InvalidArgument(f"{name}: {text!r:.80} is neither an ISO time nor an age such as 2d.", field=name)
    return f"{time[:10]}T23:59:59.999999+00:00" if name == "until" and len(text.strip()) <= 10 else time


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
    return {"result": list(map(shape or view.summary, found[:limit])), "next_cursor": last and f"{last.born}|{last.id}"}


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
