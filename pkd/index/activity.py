"""What moved, and what has lain still."""

from collections.abc import Sequence
from typing import NamedTuple

from pkd.index.comments import entity_named
from pkd.index.filters import Conditions, Filters
from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.model.edges import PARENT
from pkd.model.moves import Move

_TOUCHED = f"""max(
    coalesce(e.changed, ''),
    coalesce((SELECT max(timestamp) FROM comments WHERE subject = e.id), ''),
    coalesce((
        SELECT max(child.changed) FROM edges CROSS JOIN entities child ON child.id = source
        WHERE target = e.id AND relation = '{PARENT}'
    ), '')
)"""


class Arrival(NamedTuple):
    """The state that an entity was left in by its last move of some period."""

    id: str
    kind: str
    state: str
    timestamp: str
    actor: str | None


def arrivals(reader: Reader, since: str | None, until: str | None) -> list[Arrival]:
    """Newest first. Entities that are gone have none."""
    where = Conditions("1")
    where.add("timestamp >= ?", since)
    where.add("timestamp <= ?", until)
    query = f"""
        SELECT e.id, e.kind, m.state, max(m.timestamp) AS latest, m.actor FROM (
            SELECT subject, state, max(timestamp) AS timestamp, actor FROM moves WHERE {where} GROUP BY subject
        ) m CROSS JOIN entities e ON e.n = {entity_named("m.subject")}
        GROUP BY e.n ORDER BY latest DESC, e.id
    """
    return list(map(Arrival._make, reader.all(query, *where.arguments)))


def logged_moves_of(reader: Reader, names: Sequence[str], limit: int) -> list[Move]:
    """Newest first."""
    query = f"""
        SELECT {", ".join(Move._fields)} FROM subjects CROSS JOIN moves USING (n)
        WHERE id IN {EACH} AND subject = id AND n NOT IN {SHADOWED} ORDER BY timestamp DESC LIMIT ?
    """
    return list(map(Move._make, reader.all(query, packed(names), limit)))


def last_touched(reader: Reader, row: Row) -> str:
    """When it, or a child of it, last changed, or it was last commented on."""
    return str(reader.value(f"SELECT {_TOUCHED} FROM entities e WHERE n = ?", row.n))


def untouched_since(reader: Reader, filters: Filters, moment: str) -> list[str]:
    """The ids, longest unchanged first."""
    where = filters.conditions()
    query = f"SELECT id FROM entities e WHERE {where} AND +e.changed < ? AND {_TOUCHED} < ? ORDER BY +e.changed, id"
    return reader.column(query, *where.arguments, moment, moment)


def last_changed_first(reader: Reader, filters: Filters, limit: int) -> list[Row]:
    where = filters.conditions()
    chosen = f"SELECT n FROM entities e WHERE {where} ORDER BY +e.changed DESC, n DESC LIMIT ?"
    return reader.rows(f"WHERE n IN ({chosen}) ORDER BY +e.changed DESC, n DESC", *where.arguments, limit)


def waiting_ids(reader: Reader, filters: Filters, limit: int = -1) -> list[str]:
    """Unstarted work with an open blocker of its own, oldest first."""
    where = filters.conditions()
    query = f"SELECT id FROM entities e WHERE {where} AND blockers > 0 ORDER BY born, id LIMIT ?"
    return reader.column(query, *where.arguments, limit)
