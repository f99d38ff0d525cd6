"""Finding entities of any kind."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Unpack

from pkd.index import census, search
from pkd.index.filters import Filters, Order, cursor_after, in_order, newest_first
from pkd.index.reader import Reader, Row
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import InvalidArgument
from pkd.model.findings import Finding
from pkd.model.values import Json, did_you_mean
from pkd.rules.view import View
from pkd.tools.across_trees import narrowed, page_across_trees
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.filters import SharedFilters, TriageFilters, filters_for
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import Shape, checked_limit, offset, page, slice_of, triage_summary

domain = Domain("index")

_EVERY_MATCH = 1 << 40


@domain.read(common=True)
def search_entities(
    view: View, text: str, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]
) -> Json:
    """Full-text search of everything, archives included, best first. Takes words, a question or an id."""
    filters = filters_for(view, **shared) if shared else None
    start, limit = offset(cursor), checked_limit(limit)
    is_sorted = filters is not None and bool(shared.get("sort"))
    count = _EVERY_MATCH if is_sorted else start + limit + 1
    rows = search.search(view.index, text, filters, count, also=_only_elsewhere(view, filters))
    if named := _named(view, text, filters):
        rows = [named, *(row for row in rows if row.id != named.id)]
    said_elsewhere = _by_comments_elsewhere(view, text, filters, count - len(rows), {row.id for row in rows})
    rows += said_elsewhere
    if filters and is_sorted:
        rows = _sorted(view, rows, filters.order, start + limit + 1)
    shown, shaped = rows[start : start + limit], dict[str, Json]()
    for home, own in _by_home(view, shown):
        shape, snippets = _shape_for(home, shared), search.snippets(home.index, text, own)
        shaped |= {row.id: shape(row) | {"snippet": snippet} for row, snippet in zip(own, snippets, strict=True)}
    for row in filter(said_elsewhere.__contains__, shown):
        shaped[row.id]["snippet"] = said_elsewhere[row]
    result = [shaped[row.id] for row in shown]
    gaps = gaps_in(
        view, filters.kinds if filters else None, filters.states if filters and not filters.open_too else None
    )
    return {"result": result, "next_cursor": str(start + limit) if len(rows) > start + limit else None} | gaps


@domain.read(common=True)
def query_entities(
    view: View,
    limit: int = 50,
    cursor: str | None = None,
    branches: Annotated[bool, "other branches' too"] = False,
    **shared: Unpack[SharedFilters],
) -> Json:
    """List entities, newest first. The open bugs: type=bug, state=open. owner is the assignee; container an epic
    or scope."""
    filters = filters_for(view, **shared)
    if branches:
        return page_across_trees(view, filters, limit, cursor, lambda home: _shape_for(home, shared))
    return page(view, filters, limit, cursor, _shape_for(view, shared))


@domain.read()
def list_entities(
    view: View, limit: int = 50, cursor: str | None = None, branches: bool = False, **shared: Unpack[SharedFilters]
) -> Json:
    """List entities by filter, newest first; another name for query_entities."""
    return query_entities(view, limit, cursor, branches, **shared)


@domain.read()
def query_by_interface(
    view: View, interface: str, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]
) -> Json:
    """List every kind that shares an interface: Record gives decisions, logs and migrations together."""
    if not (contracts := view.catalog.implementing(interface)):
        known = sorted({name for contract in view.catalog for name in contract.interfaces})
        problem = f"There is no interface {interface!r}.{did_you_mean(interface, known)}"
        raise InvalidArgument(problem, f"Use one of: {', '.join(known)}.", field="interface")
    filters = filters_for(view, **shared)
    if interface.lower() != "entity":  # kinds without a schema are entities too
        kinds = filters.kinds or sorted({contract.kind for contract in contracts})
        filters = replace(filters, kinds=kinds, contracts=[contract.name for contract in contracts])
    return page(view, filters, limit, cursor, _shape_for(view, shared))


@domain.read(always=True)
def list_errors(view: View, limit: int = 100, cursor: str | None = None) -> Json:
    """List the files that cannot be read, with path and line. run_pk_doctor checks much more."""
    return slice_of(view.unreadable_files(), limit, cursor, Finding._asdict)


@domain.read()
def stats(view: View) -> Json:
    """Count the entities, events and unreadable files, and the entities of each kind."""
    kinds = census.count_by_kind(view.index)
    counts = {"entities": sum(kinds.values()), "events": kinds.get("LogEntry", 0)}
    return counts | {"errors": len(view.unreadable_files()), "kinds": kinds, "drift": len(view.drift.open)}


@domain.task(writes=False)
async def reindex(call: Call) -> Json:
    """Rebuild the index from the files. The watcher keeps it current, so use this only when in doubt."""
    await call.runtime.sweep(call.caller.progress, rebuild=True)
    return await call.read(stats) | {"project_root": str(call.runtime.project.root)}


def _shape_for(view: View, shared: SharedFilters) -> Shape:
    """Rows show what they were chosen or sorted by."""
    return view.summary if TriageFilters.__annotations__.keys().isdisjoint(shared) else partial(triage_summary, view)


def _only_elsewhere(view: View, filters: Filters | None) -> tuple[Reader, Filters] | None:
    if not (view.elsewhere.only_there and view.abroad):
        return None
    return view.abroad.index, narrowed(filters or Filters(), view.elsewhere.only_there)


def _by_comments_elsewhere(
    view: View, text: str, filters: Filters | None, room: int, found: set[str]
) -> dict[Row, str]:
    """More entities of this tree, which match by a comment in another; each with its snippet."""
    if room <= 0 or not (view.elsewhere.said_in and (abroad := view.abroad)):
        return {}
    comments = search.search(abroad.index, text, Filters(kinds=[LOG_ENTRY]), room, exact=bool(found))
    more: dict[Row, str] = {}
    for comment, snippet in zip(comments, search.snippets(abroad.index, text, comments), strict=True):
        row = view.find(str(abroad.spec(comment).get("subject")))
        if row and row.id not in found and (filters is None or _passes(view, row, filters)):
            more.setdefault(row, snippet)
    return more


def _named(view: View, text: str, filters: Filters | None) -> Row | None:
    """The entity whose id or token the text is."""
    for home in filter(None, (view, view.abroad if view.elsewhere.only_there else None)):
        if (row := home.find(text.strip())) and (home is view or row.id in view.elsewhere.only_there):
            return row if filters is None or _passes(home, row, filters) else None
    return None


def _by_home(view: View, rows: list[Row]) -> Iterator[tuple[View, list[Row]]]:
    """The rows by the view in which to read them: this tree's first."""
    for home, is_abroad in ((view, False), (view.abroad if view.elsewhere.only_there else None, True)):
        if home and (own := [row for row in rows if (row.id in view.elsewhere.only_there) == is_abroad]):
            yield home, own


def _sorted(view: View, rows: list[Row], order: Order, count: int) -> list[Row]:
    matches = {row.id: row for row in rows}
    places = [
        (cursor_after(home.index, order, row).split("|"), row.id)
        for home, own in _by_home(view, rows)
        for row in in_order(home.index, Filters(ids=[row.id for row in own], order=order), limit=count)
    ]
    return [matches[entity_id] for _, entity_id in sorted(places, reverse=order.is_descending)[:count]]


def _passes(view: View, row: Row, filters: Filters) -> bool:
    is_in_container = filters.ids is None or row.id in filters.ids
    return is_in_container and any(newest_first(view.index, replace(filters, ids=[row.id])))
