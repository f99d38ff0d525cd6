"""Queries of the full-text tables. `match` is an FTS5 expression. No order depends on a row's number, which packing
changes: where all else is equal, the newer entity comes first."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from pkd.index.comments import IS_WITHDRAWN, STANDS, entity_named
from pkd.index.filters import Conditions, Filters, source_for
from pkd.index.reader import EACH, Reader, Row, packed
from pkd.index.records import RowNumbers
from pkd.model.contract import LOG_ENTRY

Table = Literal["titles", "search", "search_logs"]

_SCORE = {"titles": "-bm25(titles)", "search": "-bm25(search, 2, 0.75)"}  # by column: the title, and the rest
_NEWEST = "e.born DESC, e.id"
_MATCH = "e.n, e.id, e.born"
_ROWS_A_SEEK = 250  # so many matches are passed in the time that it takes to look one up
# A comment that is on no entity stands for itself.
_COMMENTED = f"CROSS JOIN entities e ON e.n = coalesce({entity_named('c.subject')}, c.n)"


class Match(NamedTuple):
    n: int
    id: str
    born: str
    matched: int  # the row whose text matched: the entity's own, or a comment's


def in_titles(reader: Reader, match: str, filters: Filters | None, count: int) -> list[Match]:
    """The shortest title first, since it says least besides."""
    return _matches(reader, "titles", match, _where(filters), "length(e.title)", count)


def in_entities(reader: Reader, match: str, filters: Filters | None, count: int) -> list[Match]:
    where = _where(filters)
    where.add("search.rowid < ?", RowNumbers.FIRST_LOG)
    return _matches(reader, "search", match, where, f"{_SCORE['search']} DESC", count)


def in_comments(reader: Reader, match: str, filters: Filters | None) -> Iterator[Match]:
    """Ranked first, so that only as many comments are traced to their entities as are asked for."""
    where = _where(filters)
    query = f"""
        SELECT {_MATCH}, c.n FROM (
            SELECT c.* FROM search CROSS JOIN comments c ON c.n = search.rowid
            WHERE search MATCH ? AND search.rowid >= {RowNumbers.FIRST_LOG}
            ORDER BY {_SCORE["search"]} DESC, c.timestamp DESC, c.id LIMIT -1
        ) c {_COMMENTED} WHERE {STANDS} AND {where}
    """
    return map(Match._make, reader.each(query, match, *where.arguments))


def in_logs(reader: Reader, matches: Sequence[str], filters: Filters | None, count: int) -> list[Match]:
    """The log entries that meet the most of `matches` first. Comments are among them only if a filter asks."""
    where = _where(filters)
    hidden = IS_WITHDRAWN if filters and LOG_ENTRY in (filters.kinds or ()) else 1
    each = " UNION ALL ".join(["SELECT rowid AS n FROM search_logs WHERE search_logs MATCH ?"] * len(matches))
    query = f"""
        SELECT {_MATCH}, e.n FROM (SELECT n, count(*) AS met FROM ({each}) GROUP BY n) CROSS JOIN entities e USING (n)
        WHERE {where} AND NOT EXISTS (SELECT 1 FROM comments c WHERE c.n = e.n AND {hidden})
        ORDER BY met DESC, {_NEWEST} LIMIT ?
    """
    return list(map(Match._make, reader.all(query, *matches, *where.arguments, count)))


def standing_for(reader: Reader, numbers: Collection[int], filters: Filters | None) -> list[Match]:
    """The entities that these rows of `search` are, or are comments on."""
    where = _where(filters)
    query = f"""
        SELECT {_MATCH}, e.n FROM json_each(?) CROSS JOIN entities e ON e.n = value
        WHERE value < {RowNumbers.FIRST_LOG} AND {where}
        UNION ALL SELECT {_MATCH}, c.n FROM json_each(?) CROSS JOIN comments c ON c.n = value {_COMMENTED}
        WHERE {STANDS} AND {where}
    """
    return list(map(Match._make, reader.all(query, *(packed(numbers), *where.arguments) * 2)))


def passing(reader: Reader, filters: Filters, limit: int, *, with_logs: bool) -> dict[int, str]:
    """Ids, by row."""
    where = filters.conditions()
    where.add("+n < ?", None if with_logs else RowNumbers.FIRST_LOG)
    return dict(reader.all(f"SELECT n, id FROM {source_for(filters)} WHERE {where} LIMIT ?", *where.arguments, limit))


def subjects_of(reader: Reader, numbers: Collection[int]) -> dict[int, str]:
    """For those of the rows that are log entries about an entity, that entity's id."""
    query = f"""
        SELECT v.n, e.id FROM events v CROSS JOIN entities e ON e.n = {entity_named("v.subject")} WHERE v.n IN {EACH}
    """
    return dict(reader.all(query, packed(numbers)))


def table_of(number: int) -> Table:
    """One that holds the row's words."""
    return "search" if number < RowNumbers.FIRST_LOG else "search_logs"


def size(reader: Reader, table: Table) -> int:
    return int(reader.value(f"SELECT count(*) FROM {table}_docsize"))


def rarity(matches: int, size: int) -> float:
    """The factor that bm25() gives a phrase that so many of a table's rows hold."""
    factor = math.log((size - matches + 0.5) / (matches + 0.5))
    return factor if factor > 0 else 1e-6


def count(reader: Reader, table: Table, match: str) -> int:
    return int(reader.value(f"SELECT count(*) FROM {table} WHERE {table} MATCH ?", match))


def occurring(reader: Reader, matches: Collection[str]) -> list[str]:
    """Those that some entity or comment meets."""
    query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM search WHERE search MATCH value)"
    return reader.column(query, packed(matches))


def scores(reader: Reader, table: Table, match: str, among: Collection[int] | None = None) -> list[tuple[int, float]]:
    """Each matching row, with its BM25 score."""
    query = f"SELECT rowid, {_SCORE[table]} FROM {table} WHERE {table} MATCH ?"
    if among is None:
        return reader.all(query, match)
    # Were the rows looked up one by one, bm25() would count all matches again for each.
    return reader.all(f"{query} AND +rowid IN {EACH}", match, packed(among))


def meeting(reader: Reader, table: Table, match: str, among: Collection[int], expected: int = 0) -> list[int]:
    """Those of the rows that match. `expected` is how many do in the whole table, if that is known."""
    rowid = "rowid" if expected > _ROWS_A_SEEK * len(among) else "+rowid"
    return reader.column(f"SELECT rowid FROM {table} WHERE {table} MATCH ? AND {rowid} IN {EACH}", match, packed(among))


def rows_numbered(reader: Reader, numbers: Collection[int]) -> list[Row]:
    return reader.rows(f"WHERE n IN {EACH}", packed(numbers))


def _matches(reader: Reader, table: Table, match: str, where: Conditions, order: str, count: int) -> list[Match]:
    query = f"""
        SELECT {_MATCH}, e.n FROM {table} CROSS JOIN entities e ON e.n = {table}.rowid
        WHERE {table} MATCH ? AND {where} ORDER BY {order}, {_NEWEST} LIMIT ?
    """
    return list(map(Match._make, reader.all(query, match, *where.arguments, count)))


def _where(filters: Filters | None) -> Conditions:
    return filters.conditions() if filters else Conditions("NOT e.shadowed")
