"""Keeping a page that was asked for without a limit small enough for a model to be shown all of it."""

from collections.abc import Callable
from functools import wraps
from itertools import accumulate
from typing import Any

import orjson

from pkd.model.values import Json

_ROWS_BYTES = 7000  # of 8 kB; the rest is for the cursor, notices, and a client's own spacing
_FIRST_CUT, _LAST_CUT = 4096, 256  # characters, which leave every id and path whole
_CHARACTERS_AN_ITEM = 64


def fitting(listing: Callable[..., Json]) -> Callable[..., Json]:
    """The same tool, which gives as many rows as fit unless it is given a limit."""

    @wraps(listing)
    def list_what_fits(view: Any, /, **arguments: Any) -> Json:
        page = listing(view, **arguments)
        if "limit" in arguments or "next_cursor" not in page:
            return page
        rows = page["result"]
        count = max(1, sum(size <= _ROWS_BYTES for size in accumulate(map(_size, rows))))
        if count < len(rows) and (page["next_cursor"] or "").isdigit():  # a position, so no need to rank again
            page |= {"result": rows[:count], "next_cursor": str(int(page["next_cursor"]) - len(rows) + count)}
        elif count < len(rows):
            page = listing(view, **arguments, limit=count)
        return page | {"result": list(map(_cut_to_fit, page["result"]))} if count == 1 else page

    return list_what_fits


def _size(row: Any) -> int:
    return len(orjson.dumps(row)) + 1


def _cut_to_fit(row: Json) -> Json:
    """A row that is too large by itself keeps its keys, and says that it is `truncated`."""
    cut, longest = row, _FIRST_CUT
    while _size(cut) > _ROWS_BYTES and longest >= _LAST_CUT:
        cut, longest = _shortened(row, longest) | {"truncated": True}, longest // 2
    return cut


def _shortened(value: Any, longest: int) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item, longest) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, longest) for item in value[: longest // _CHARACTERS_AN_ITEM]]
    return f"{value[:longest]}…" if isinstance(value, str) and len(value) > longest else value
