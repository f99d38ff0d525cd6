"""The tools that search."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Unpack

from pkd.index import search
from pkd.index.filters import Filters, Order, cursor_after, in_order, newest_first
from pkd.index.reader import Row
from pkd.index.search import Match
from pkd.index.texts import texts_of
from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY
from pkd.model.edges import SUPERSEDES
from pkd.model.errors import InvalidArgument
from pkd.model.ids import as_pasted, looks_like_id
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.view import View
from pkd.search.duplicates import are_alike
from pkd.search.query import Query
from pkd.search.ranking import Found, Ranking
from pkd.search.snippets import Snippets, opening_of
from pkd.tools.across_trees import narrowed
from pkd.tools.definition import Domain
from pkd.tools.filters import SharedFilters, filters_for
from pkd.tools.gaps import gaps_in
from pkd.tools.paging import checked_limit, offset, shape_for

domain = Domain("index")

_EVERY_MATCH = 1 << 40
_LONGEST_LINE = 100  # of successors
_DEEPER = 8  # how many more matches are asked for, when too many only repeated others
_TITLES_COMPARED = 20  # at least, so that a duplicate is not missed for a small limit
_ID_OR_TEXT = Advice("Pass id, or text, but not both.", "Run `pkd similar ID` or `pkd similar --text TEXT`.")


class Listed(NamedTuple):
    found: Found
    row: Row
    superseded_by: str | None = None


@domain.read(common=True, seldom=("priority", "stale", "sort", "owner", "tier", "until"))
def search_entities(
    view: View, text: str, limit: int = 50, cursor: str | None = None, **shared: Unpack[SharedFilters]
) -> Json:
    """Search everything, archives included, best first. Takes words, a question or an id."""
    filters = filters_for(view, **shared) if shared else None
    start = offset(cursor)
    end = start + checked_limit(limit)
    ranking, named = Ranking(view, Query.of(text), filters), _named(view, text, filters)
    if filters and shared.get("sort"):
        found = [*named, *ranking.first(_EVERY_MATCH, prefer_whole=True)]
        listed = _sorted(_with_rows(_without_echoes(found, filters)), filters.order, end + 1)
    else:
        found = _best(ranking, named, filters, end + 1, only_whole=bool(named) or _is_an_id(view, text))
        listed = _successors_first(_with_rows(found), ranking, filters)
        listed.sort(key=lambda each: each.found not in named)
    gaps = gaps_in(
        view, filters.kinds if filters else None, filters.states if filters and not filters.open_too else None
    )
    page = {
        "result": _shaped(listed[start:end], ranking, shared, named),
        "next_cursor": str(end) if listed[end:] else None,
    }
    return page | ranking.remarks | gaps


@domain.read()
def find_similar(
    view: View, id: str | None = None, text: str | None = None, kind: str | None = None, limit: int = 10
) -> Json:
    """The entities most like the one with this id, or like a text, finished ones included. A row whose title is
    nearly the same is a likely_duplicate."""
    if bool(id) == bool(text):
        raise InvalidArgument("Give either an id or a text.", _ID_OR_TEXT, field="id")
    own_id, title, wanted = None, text or "", text or ""
    if id:
        home, own = view.row_anywhere(id)
        own_id, title = own.id, own.title or ""
        wanted = "\n".join([title, *texts_of(home.index, [own.n])[own.n].prose()])
    ranking = Ranking(view, Query.like(wanted), filters_for(view, kind=kind) if kind else None)
    count = checked_limit(limit)
    most_like = ranking.most_like(max(count, _TITLES_COMPARED) + 1)
    others = _with_rows([found for found in most_like if found.match.id != own_id])
    duplicates = {each.row.id for each in others if are_alike(title, each.row.title or "")}
    others.sort(key=lambda each: each.row.id not in duplicates)
    rows = _shaped(others[:count], ranking, {}, tell_lacks=False)
    return {"result": [row | {"likely_duplicate": row["id"] in duplicates} for row in rows]} | ranking.remarks


def _named(view: View, text: str, filters: Filters | None) -> list[Found]:
    """The entity whose id the text is, or all whose token it is, the newest first."""
    for home in filter(None, (view, view.abroad if view.elsewhere.only_there else None)):
        row = home.find(text.strip()) or home.find(as_pasted(text))
        answering = [row] if row else home.index.answering_to(as_pasted(text))
        if rows := [row for row in answering if home is view or row.id in view.elsewhere.only_there]:
            rows.sort(key=lambda row: (row.born, row.id), reverse=True)
            passing = (row for row in rows if _passes(home, row, filters))
            return [Found(home, Match(row.n, row.id, row.born, row.n), True, home) for row in passing]
    return []


def _is_an_id(view: View, text: str) -> bool:
    return looks_like_id(bare := as_pasted(text)) and bare.partition("-")[0] in view.catalog.prefixes


def _best(
    ranking: Ranking, named: list[Found], filters: Filters | None, count: int, *, only_whole: bool
) -> list[Found]:
    """At least `count`, or all that there are."""
    as_typed, asked = ranking.query, count
    while True:
        ranked = ranking.first(asked, only_whole=only_whole)
        kept = _without_echoes([*named, *ranked], filters)
        if len(ranked) < asked or len({each.match.id for each in kept}) >= count:
            return kept
        ranking.query, asked = as_typed, asked * _DEEPER


def _without_echoes(found: list[Found], filters: Filters | None) -> list[Found]:
    """A log entry about an entity that is listed adds nothing, unless log entries are asked for."""
    logs = [each for each in found if search.table_of(each.match.n) == "search_logs"]
    if not logs or (filters and LOG_ENTRY in (filters.kinds or ())):
        return found
    subjects = {
        home: search.subjects_of(home.index, [each.match.n for each in logs if each.home is home])
        for home in {each.home for each in logs}
    }
    kept, ids = list[Found](), set[str]()
    for each in found:
        if subjects.get(each.home, {}).get(each.match.n) not in ids:
            kept.append(each)
            ids.add(each.match.id)
    return kept


def _with_rows(found: list[Found]) -> list[Listed]:
    """Each entity once."""
    rows = {
        (home, row.n): row
        for home in {each.home for each in found}
        for row in search.rows_numbered(home.index, [each.match.n for each in found if each.home is home])
    }
    return [Listed(each, row) for each in found if (row := rows.pop((each.home, each.match.n), None))]


def _successors_first(listed: list[Listed], ranking: Ranking, filters: Filters | None) -> list[Listed]:
    """What replaced an entity comes just before it, if it holds any of the words and is not higher already."""
    ordered: dict[str, Listed] = {}
    for each in listed:
        home, row = each.found.home, each.row
        successors = [] if row.open else list(_successors(home, row))
        for successor in reversed(successors):
            found = Found(home, Match(successor.n, successor.id, successor.born, successor.n), False, home)
            if ranking.is_relevant(found) and _passes(home, successor, filters):
                latest = successors[-1]
                ordered.setdefault(successor.id, Listed(found, successor, None if successor is latest else latest.id))
        ordered.setdefault(row.id, each._replace(superseded_by=successors[-1].id) if successors else each)
    return list(ordered.values())


def _successors(view: View, row: Row) -> Iterator[Row]:
    """The latest last."""
    if any(each.relation == SUPERSEDES for each in view.contract(row).references.values()):
        steps = graph.traverse(view, row.id, SUPERSEDES, "in", _LONGEST_LINE)
        yield from filter(None, (view.find(step.id) for step in steps))


def _sorted(listed: list[Listed], order: Order, count: int) -> list[Listed]:
    by_id = {each.row.id: each for each in listed}
    places = []
    for home in {each.found.home for each in listed}:
        own = Filters(ids=[each.row.id for each in listed if each.found.home is home], order=order)
        places += [
            (cursor_after(home.index, order, row).split("|"), row.id) for row in in_order(home.index, own, limit=count)
        ]
    return [by_id[entity_id] for _, entity_id in sorted(places, reverse=order.is_descending)[:count]]


def _shaped(
    shown: list[Listed],
    ranking: Ranking,
    shared: SharedFilters,
    named: Sequence[Found] = (),
    *,
    tell_lacks: bool = True,
) -> list[Json]:
    found = [each.found for each in shown]
    shapes = {home: shape_for(home, shared) for home in {each.home for each in found}}
    texts = {
        view: texts_of(view.index, [each.match.matched for each in found if each.said_in is view])
        for view in {each.said_in for each in found}
    }
    snippets, rows = Snippets(ranking.query), []
    lacking = ranking.lacking(found) if tell_lacks else [[]] * len(found)
    for (each, row, superseded_by), lacks in zip(shown, lacking, strict=True):
        rows.append(shaped := shapes[each.home](row))
        text = texts[each.said_in][each.match.matched]
        shaped["snippet"] = opening_of(text) if each in named else snippets.of(text)
        if lacks:
            shaped["lacks"] = lacks
        if superseded_by:
            shaped["superseded_by"] = superseded_by
    return rows


def _passes(view: View, row: Row, filters: Filters | None) -> bool:
    return filters is None or any(newest_first(view.index, narrowed(filters, {row.id})))
