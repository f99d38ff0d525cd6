"""What moved, and what has lain still."""

from collections.abc import Iterator, Sequence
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
_STARTED = "entities e INDEXED BY entities_started WHERE open AND priority IS NULL"


class Silence(NamedTuple):
    """Started work, and when it was last touched."""

    id: str
    owner: str | None
    state: str
    since: str


class Arrival(NamedTuple):
    """The state that an entity was left in by its last move of some period."""

    id: str
    kind: str
    state: str
    timestamp: str
    actor: str | None


def arrivals(reader: Reader, since: str | None, until: str | None, names: Sequence[str] | None) -> list[Arrival]:
    """Of the entities with these names, or of all; newest first. Those that are gone have none."""
    where = Conditions("1")
    where.add("timestamp >= ?", since)
    where.add("timestamp <= ?", until)
    where.add(f"subject IN {EACH}", None if names is None else packed(names))
    state = "m.state" if until else "e.state"  # a hand may have made the last move
    query = f"""
        SELECT e.id, e.kind, {state}, max(m.timestamp) AS latest, m.actor
        FROM moves m CROSS JOIN entities e ON e.n = {entity_named("m.subject")} WHERE {where}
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


def untouched_since(reader: Reader, filters: Filters, moment: str) -> Iterator[str]:
    """The ids of started work, longest unchanged first. Comments and children are looked at only as far as the
    caller reads."""
    where = filters.conditions()
    query = f"SELECT id FROM {_STARTED} AND {where} AND e.changed < ? AND {_TOUCHED} < ? ORDER BY e.changed"
    return (entity_id for (entity_id,) in reader.each(query, *where.arguments, moment, moment))


def last_changed_first(reader: Reader, filters: Filters, limit: int) -> list[Row]:
    """Of started work."""
    where = filters.conditions()
    chosen = f"SELECT n FROM {_STARTED} AND {where} ORDER BY e.changed DESC, n DESC LIMIT ?"
    return reader.rows(f"WHERE n IN ({chosen}) ORDER BY +e.changed DESC, n DESC", *where.arguments, limit)


def silences(reader: Reader, filters: Filters) -> list[Silence]:
    where = filters.conditions()
    query = f"SELECT id, owner, state, {_TOUCHED} FROM {_STARTED} AND {where}"
    return list(map(Silence._make, reader.all(query, *where.arguments)))


def waiting_ids(reader: Reader, filters: Filters) -> Iterator[str]:
    """Unstarted work with an open blocker of its own, oldest first."""
    where = filters.conditions()
    query = f"SELECT id FROM entities e WHERE {where} AND blockers > 0 ORDER BY born, id"
    return (entity_id for (entity_id,) in reader.each(query, *where.arguments))
