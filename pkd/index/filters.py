"""Filtered, paged listings of entities and events. Filters always apply before the limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json


class Conditions:
    """An SQL condition, built from the parts that were asked for."""

    def __init__(self, always: str) -> None:
        self._parts, self.arguments = [always], list[Any]()

    def add(self, condition: str, *arguments: Any) -> None:
        """Skipped where the first argument is None."""
        if arguments[0] is not None:
            self._parts.append(condition)
            self.arguments += arguments

    def add_any(self, column: str, values: Sequence[str] | None) -> None:
        """A single value is spelled as one, so that SQLite can keep an index's order."""
        if values is not None:
            self.add(f"{column} IN ({', '.join('?' * len(values)) or '?'})", *(values or [""]))

    def add_cursor(self, columns: str, cursor: str | None) -> None:
        if cursor is not None:
            time, bar, entity_id = cursor.partition("|")
            if not bar:
                raise InvalidArgument("The cursor is not one that pkd gave.", "Pass next_cursor unchanged.")
            self.add(f"({columns}) < (?, ?)", time, entity_id)

    def __str__(self) -> str:
        return " AND ".join(self._parts)


@dataclass
class Filters:
    now: str = ""
    kinds: Sequence[str] | None = None
    contracts: Sequence[str] | None = None
    discriminator: str | None = None
    states: Sequence[str] | None = None
    owners: Sequence[str] | None = None
    ids: Sequence[str] | None = None
    labels: Sequence[str] = ()  # all of them
    tier: str | None = None
    since: str | None = None
    until: str | None = None
    fields: Json = field(default_factory=dict)  # a spec field equals the value or, as a list, holds it

    def conditions(self) -> Conditions:
        where = Conditions("NOT e.shadowed")
        where.add_any("e.kind", self.kinds)
        where.add_any("+e.contract", self.contracts)
        where.add_any("e.state", self.states)
        where.add_any("e.owner", self.owners)
        where.add("e.discriminator = ?", self.discriminator)
        where.add(f"e.id IN {EACH}", None if self.ids is None else packed(self.ids))
        for label in self.labels:
            where.add("e.n IN (SELECT n FROM labels WHERE label = ?)", label)
        where.add("? = tier_of(e.location, e.warm_from, ?)", self.tier, self.now)
        where.add("e.changed >= ?", self.since)
        where.add("e.changed <= ?", self.until)
        holds = "EXISTS (SELECT 1 FROM contents c, json_each(c.spec, ?) WHERE c.n = e.n AND value = ? COLLATE NOCASE)"
        for name, wanted in self.fields.items():
            for value in wanted if isinstance(wanted, list) else [] if wanted is None else [wanted]:
                where.add(holds, f"$[0].{name}", value)
        return where


def newest_first(reader: Reader, filters: Filters, cursor: str | None = None, limit: int = -1) -> Iterator[Row]:
    where = filters.conditions()
    where.add_cursor("e.born, e.id", cursor)
    return reader.each_row(f"WHERE {where} ORDER BY e.born DESC, e.id DESC LIMIT ?", *where.arguments, limit)


class Event(NamedTuple):
    id: str
    timestamp: str
    event_type: str | None
    actor: str | None
    subject: str | None
    summary: str | None


@dataclass
class EventFilters:
    event_types: Sequence[str] | None = None
    subjects: Sequence[str] | None = None
    actors: Sequence[str] | None = None
    since: str | None = None
    until: str | None = None


def events(reader: Reader, filters: EventFilters, limit: int, cursor: str | None = None) -> list[Event]:
    """Newest first."""
    where = Conditions(f"n NOT IN {SHADOWED}")
    # One entity's history is short, so it should drive the query rather than a common type or actor.
    unindexed = "+" if filters.subjects else ""
    where.add_any(f"{unindexed}event_type", filters.event_types)
    where.add_any(f"{unindexed}actor", filters.actors)
    where.add(f"n IN (SELECT n FROM subjects WHERE id IN {EACH})", filters.subjects and packed(filters.subjects))
    where.add("timestamp >= ?", filters.since)
    where.add("timestamp <= ?", filters.until)
    where.add_cursor("timestamp, id", cursor)
    query = f"SELECT {', '.join(Event._fields)} FROM events WHERE {where} ORDER BY timestamp DESC, id DESC LIMIT ?"
    return list(map(Event._make, reader.all(query, *where.arguments, limit)))
