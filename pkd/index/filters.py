"""Filtered, paged listings of entities and events. Filters always apply before the limit."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json

Sort = Literal["created", "oldest", "updated", "priority", "due"]

_UNTOUCHED = "+e.changed <= ? AND +e.id NOT IN (SELECT subject FROM comments WHERE timestamp > ? AND subject NOTNULL)"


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
            if not bar or "|" in entity_id:
                raise InvalidArgument("The cursor is not one that pkd gave.", "Pass next_cursor unchanged.")
            self.add(f"({columns}) < (?, ?)", time, entity_id)

    def __str__(self) -> str:
        return " AND ".join(self._parts)


@dataclass(frozen=True)
class Order:
    """By a key, and where that is the same, by birth."""

    by: Sort = "created"
    ranks: Sequence[str] = ()  # the priorities, the most urgent first
    usual_rank: int = 0  # of an entity that has a state, and none of them

    @property
    def is_descending(self) -> bool:
        return self.by in ("created", "updated")

    def key(self) -> tuple[str, list[str]]:
        """An SQL expression that gives a text, and its arguments."""
        if self.by == "priority" and self.ranks:
            cases = " ".join(f"WHEN ? THEN '{rank:04}'" for rank in range(len(self.ranks)))
            usual = f"iif(e.state IS NULL, '9999', '{self.usual_rank:04}')"
            return f"CASE e.urgency {cases} ELSE {usual} END", list(self.ranks)
        return {"updated": "coalesce(e.changed, '')", "due": "coalesce(e.due, '~')"}.get(self.by, "e.born"), []


@dataclass
class Filters:
    now: str = ""
    kinds: Sequence[str] | None = None
    contracts: Sequence[str] | None = None
    discriminator: str | None = None
    states: Sequence[str] | None = None
    owners: Sequence[str] | None = None
    ids: Collection[str] | None = None
    members: Mapping[str, int] | None = None  # of a container, by id. Their row numbers hold in one index only.
    labels: Sequence[str] = ()  # all of them
    tier: str | None = None
    since: str | None = None
    until: str | None = None
    fields: Json = field(default_factory=dict)  # a spec field equals the value or, as a list, holds it
    open_too: bool = False  # besides `states`, whatever is not in a final one
    types: Sequence[str] | None = None
    priorities: Sequence[str] | None = None
    untouched_since: str | None = None  # by a change or a comment
    order: Order = field(default_factory=Order)

    @property
    def is_tallied(self) -> bool:
        """Whether every condition is on a column of `tallies`."""
        narrower = (self.labels, self.tier, self.since, self.until, self.fields, self.untouched_since)
        return self.ids is None and self.members is None and not any(narrower)

    def conditions(self) -> Conditions:
        where = Conditions("NOT e.shadowed")
        where.add_any("e.kind", self.kinds)
        where.add_any("+e.contract", self.contracts)
        if self.open_too:
            where.add(f"(e.open OR e.state IN {EACH})", packed(self.states or ()))
        else:
            where.add_any("e.state", self.states)
        where.add_any("e.type", self.types)
        where.add_any("e.urgency", self.priorities)
        where.add(_UNTOUCHED, self.untouched_since, self.untouched_since)
        where.add_any("e.owner", self.owners)
        where.add("e.discriminator = ?", self.discriminator)
        if self.ids is not None:
            wanted = self.ids if self.members is None else [each for each in self.ids if each in self.members]
            where.add(f"e.id IN {EACH}", packed(wanted))
        elif self.members is not None:  # there may be thousands, and a number is the quicker to look up
            where.add(f"e.n IN {EACH}", packed(sorted(self.members.values())))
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


def in_order(reader: Reader, filters: Filters, cursor: str | None = None, limit: int = -1) -> Iterator[Row]:
    """`cursor` is what `cursor_after` gave for the same order."""
    order = filters.order
    if order.by == "created":
        return newest_first(reader, filters, cursor, limit)
    where, (key, ranks) = filters.conditions(), order.key()
    direction, beyond = ("DESC", "<") if order.is_descending else ("ASC", ">")
    if cursor is not None:
        if len(place := cursor.rsplit("|", 3)) != 4 or place[3] != order.by:
            raise InvalidArgument("The cursor is not one that pkd gave for this sort.", "Pass next_cursor unchanged.")
        where.add(f"({key}, e.born, e.id) {beyond} (?, ?, ?)", *ranks, *place[:3])
    sorting = ", ".join(f"{each} {direction}" for each in dict.fromkeys([key, "e.born", "e.id"]))
    first = f"SELECT n FROM {source_for(filters)} WHERE {where} ORDER BY {sorting} LIMIT ?"
    return reader.each_row(f"WHERE n IN ({first}) ORDER BY {sorting}", *where.arguments, *ranks, limit, *ranks)


def cursor_after(reader: Reader, order: Order, row: Row) -> str:
    """A place, not a count, so that a page follows on whatever was written meanwhile."""
    if order.by == "created":
        return f"{row.born}|{row.id}"
    key, ranks = order.key()
    value = reader.value(f"SELECT {key} FROM entities e WHERE n = ?", *ranks, row.n)
    return f"{value}|{row.born}|{row.id}|{order.by}"


def count_of(reader: Reader, filters: Filters) -> int:
    where = filters.conditions()
    counting = "total(count) FROM tallies e" if filters.is_tallied else f"count(*) FROM {source_for(filters)}"
    return int(reader.value(f"SELECT {counting} WHERE {where}", *where.arguments))


def source_for(filters: Filters) -> str:
    """For going through every match. SQLite would take a narrower index, and then read each row; or go through a
    whole kind for a few members."""
    if filters.ids is None and filters.members is not None:
        return "entities e NOT INDEXED"
    is_covered = filters.kinds and filters.ids is None and not (filters.labels or filters.owners)
    return "entities e INDEXED BY entities_by_kind" if is_covered else "entities e"


def held_values(reader: Reader, column: Literal["type", "urgency"]) -> list[str]:
    return reader.column(f"SELECT DISTINCT {column} FROM tallies WHERE typeof({column}) = 'text'")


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
