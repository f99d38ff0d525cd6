"""The project at a glance: counts by state and by period, and the values that there are to choose from."""

from collections.abc import Sequence

from pkd.index.filters import Filters, source_for
from pkd.index.reader import EACH, ROW_COLUMNS, Reader, Row, packed
from pkd.model.edges import PARENT


def count_by_state(reader: Reader, filters: Filters) -> dict[str, int]:
    where = filters.conditions()
    count, source = ("sum(count)", "tallies e") if filters.is_tallied else ("count(*)", source_for(filters))
    query = f"SELECT e.state, {count} FROM {source} WHERE {where} AND e.state NOTNULL GROUP BY +e.state"
    return dict(reader.all(query, *where.arguments))


def without_state(reader: Reader, filters: Filters, limit: int) -> list[Row]:
    where = filters.conditions()
    if not reader.all(f"SELECT 1 FROM tallies WHERE state IS NULL AND kind IN {EACH}", packed(filters.kinds or ())):
        return []  # which spares going through the kind
    return reader.rows(f"WHERE {where} AND e.state IS NULL LIMIT ?", *where.arguments, limit)


def kinds_held(reader: Reader) -> list[str]:
    """The most common first."""
    return reader.column("SELECT kind FROM tallies WHERE NOT shadowed GROUP BY kind ORDER BY sum(count) DESC")


def labels_holding(reader: Reader, part: str, limit: int) -> list[str]:
    """The most used first, each as `key` or `key=value`."""
    query = "SELECT label FROM labels GROUP BY label HAVING instr(lower(label), ?) ORDER BY count(*) DESC LIMIT ?"
    return reader.column(query, part.lower(), limit)


def parents_titled(reader: Reader, part: str, limit: int) -> list[Row]:
    """The entities with children whose title or id holds this text; the open ones first, then the lately changed."""
    clauses = f"""
        WHERE id IN (SELECT DISTINCT target FROM edges INDEXED BY edges_to_parents WHERE relation = '{PARENT}')
        AND NOT shadowed AND instr(lower(coalesce(title, '') || ' ' || id), ?) ORDER BY open DESC, changed DESC LIMIT ?
    """
    return reader.rows(clauses, part.lower(), limit)


def last_opened(reader: Reader, kind: str) -> str | None:
    return next(iter(reader.column("SELECT born FROM entities WHERE kind = ? ORDER BY born DESC LIMIT 1", kind)), None)


def last_arrival(reader: Reader, states: Sequence[str]) -> str | None:
    query = f"SELECT timestamp FROM moves WHERE +state IN {EACH} ORDER BY timestamp DESC LIMIT 1"
    return next(iter(reader.column(query, packed(states))), None)


def count_opened(reader: Reader, kind: str, start: str, end: str) -> int:
    query = "SELECT count(*) FROM entities WHERE kind = ? AND born >= ? AND born < ? AND NOT shadowed"
    return int(reader.value(query, kind, start, end))


def arrival_times(reader: Reader, kind: str, states: Sequence[str], since: str) -> list[str]:
    """When each entity that is now in one of these states last reached it."""
    query = f"""
        SELECT max(m.timestamp) FROM moves m INDEXED BY moves_by_time CROSS JOIN entities e ON e.id = m.subject
        WHERE m.timestamp >= ? AND m.state IN {EACH} AND +e.state = m.state AND +e.kind = ? AND NOT e.shadowed
        GROUP BY e.n
    """
    return reader.column(query, since, packed(states), kind)


def paths_spelled_by(reader: Reader, filters: Filters, limit: int) -> list[tuple[str, Row]]:
    """Each path in the text of the newest `limit` entities that match, with that entity."""
    where = filters.conditions()
    query = f"""
        SELECT spelled.path, {ROW_COLUMNS}
        FROM (SELECT * FROM entities e WHERE {where} ORDER BY born DESC LIMIT ?) e
        CROSS JOIN paths spelled ON spelled.n = e.n AND is_declared = 0
    """
    return [(path, Row._make(row)) for path, *row in reader.all(query, *where.arguments, limit)]
