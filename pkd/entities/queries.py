"""Finding entities of any kind."""

from dataclasses import replace
from functools import partial
from typing import Unpack

from pkd.index import census, search
from pkd.index.filters import Filters, in_order, newest_first
from pkd.index.reader import Row
from pkd.model.errors import InvalidArgument
from pkd.model.findings import Finding
from pkd.model.values import Json, did_you_mean
from pkd.rules.view import View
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
    rows = search.search(view.index, text, filters, _EVERY_MATCH if is_sorted else start + limit + 1)
    named = view.find(text.strip())
    if named and (filters is None or _passes(view, named, filters)):
        rows = [named, *(row for row in rows if row.id != named.id)]
    if filters and is_sorted:
        matches = {row.id: row for row in rows}
        ordered = in_order(view.index, Filters(ids=list(matches), order=filters.order), limit=start + limit + 1)
        rows = [matches[row.id] for row in ordered]
    shown = rows[start : start + limit]
    snippets = search.snippets(view.index, text, shown) if shown else []
    shape = _shape_for(view, shared)
    result = [shape(row) | {"snippet": snippet} for row, snippet in zip(shown, snippets, strict=True)]
    gaps = gaps_in(
        view, filters.kinds if filters else None, filters.states if filters and not filters.open_too else None
    )
    return {"result": result, "next_cursor": str(start + limit) if len(rows) > start + limit else None} | gaps


@domain.read(common=True)
def query_entities(view: View, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]) -> Json:
    """List entities, newest first. The open bugs: type=bug, state=open. owner is the assignee; container an epic
    or scope."""
    return page(view, filters_for(view, **shared), limit, cursor, _shape_for(view, shared))


@domain.read()
def list_entities(view: View, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]) -> Json:
    """List entities by filter, newest first; another name for query_entities."""
    return query_entities(view, limit, cursor, **shared)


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
    await call.runtime.sweep(call.progress, rebuild=True)
    return await call.read(stats) | {"project_root": str(call.runtime.project.root)}


def _shape_for(view: View, shared: SharedFilters) -> Shape:
    """Rows show what they were chosen or sorted by."""
    return view.summary if TriageFilters.__annotations__.keys().isdisjoint(shared) else partial(triage_summary, view)


def _passes(view: View, row: Row, filters: Filters) -> bool:
    is_in_container = filters.ids is None or row.id in filters.ids
    return is_in_container and any(newest_first(view.index, replace(filters, ids=[row.id])))
