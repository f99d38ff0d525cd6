"""Finding and reading entities of any kind."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Unpack

from pkd.index import census, search
from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.document import body_of
from pkd.model.errors import InvalidArgument, NotFound
from pkd.model.values import Json, did_you_mean
from pkd.rules.view import View
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.filters import SharedFilters, filters_for
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import checked_limit, offset, page, slice_of

domain = Domain("index")


@domain.read(common=True)
def get_entity(view: View, id: str) -> Json:
    """Read one entity in full, by its id or a short form such as its token."""
    return _in_full(view, view.row(id))


@domain.read()
def get_entity_by_path(view: View, path: str) -> Json:
    """Read the entity in a file, given the file's path in the project."""
    given = PurePosixPath(path)
    relative = str(given.relative_to(view.project.root) if given.is_relative_to(view.project.root) else given)
    rows = view.index.in_file(relative) or view.index.in_file(f"context/{relative}")
    if not rows or rows[0].location:
        raise NotFound(
            f"There is no entity at {path!r}.",
            Advice(
                "list_errors names the files that cannot be read.", "`pkd doctor` names the files that cannot be read."
            ),
            path=path,
        )
    return _in_full(view, rows[0])


@domain.read()
def get_entity_text(view: View, id: str, exact: Annotated[bool, "take only an id that a write would"] = False) -> Json:
    """Read an entity's file exactly as it is, to change it with edit_entity."""
    row = view.row(id, exact=exact)
    return {"id": row.id, "path": row.path, "revision": row.revision, "text": view.index.text(row)}


@domain.read(common=True)
def search_entities(
    view: View, text: str, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]
) -> Json:
    """Full-text search of everything, archives included, best first. Takes words, a question or an id."""
    filters = filters_for(view, **shared) if shared else None
    start, limit = offset(cursor), checked_limit(limit)
    rows = search.search(view.index, text, filters, start + limit + 1)
    named = view.find(text.strip())
    if named and (filters is None or _passes(view, named, filters)):
        rows = [named, *(row for row in rows if row.id != named.id)]
    shown = rows[start : start + limit]
    snippets = search.snippets(view.index, text, shown) if shown else []
    result = [view.summary(row) | {"snippet": snippet} for row, snippet in zip(shown, snippets, strict=True)]
    gaps = gaps_in(view, filters.kinds, filters.states) if filters else gaps_in(view, None, None)
    return {"result": result, "next_cursor": str(start + limit) if len(rows) > start + limit else None} | gaps


@domain.read(common=True)
def query_entities(view: View, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]) -> Json:
    """List entities by filter, newest first. owner is the assignee; container is a scope or parent id."""
    return page(view, filters_for(view, **shared), limit, cursor)


@domain.read()
def list_entities(view: View, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]) -> Json:
    """List entities by filter, newest first; another name for query_entities."""
    return query_entities(view, limit, cursor, **shared)


@domain.read(common=True)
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
    return page(view, filters, limit, cursor)


@domain.read(always=True)
def list_errors(view: View, limit: int = 100, cursor: str | None = None) -> Json:
    """List the files that cannot be read, with path and line. run_pk_doctor checks much more."""
    return slice_of([finding._asdict() for finding in view.unreadable_files()], limit, cursor)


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


def _passes(view: View, row: Row, filters: Filters) -> bool:
    is_in_container = filters.ids is None or row.id in filters.ids
    return is_in_container and any(newest_first(view.index, replace(filters, ids=[row.id])))


def _in_full(view: View, row: Row) -> Json:
    """A cold entity's body comes only from its pack, whose digest extract_archive_payload checks."""
    spec, labels = view.index.spec_and_labels(row)
    body = None if row.location else body_of(view.index.text(row))
    return view.summary(row) | {"spec": spec, "labels": labels, "body": body, "revision": row.revision}
