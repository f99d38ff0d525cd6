"""Listing entities of any kind."""

from dataclasses import replace
from typing import Annotated, Unpack

from pkd.index import census
from pkd.model.errors import InvalidArgument
from pkd.model.findings import Finding
from pkd.model.values import Json, did_you_mean
from pkd.rules.view import View
from pkd.tools.across_trees import page_across_trees
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.filters import SharedFilters, filters_for
from pkd.tools.paging import page, shape_for, slice_of

domain = Domain("index")


@domain.read(common=True, seldom=("tier", "until"))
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
        return page_across_trees(view, filters, limit, cursor, lambda home: shape_for(home, shared))
    return page(view, filters, limit, cursor, shape_for(view, shared))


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
    return page(view, filters, limit, cursor, shape_for(view, shared))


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
