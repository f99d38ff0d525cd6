"""Which log entries make one write, and which of them were undone."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pkd.index.filters import Conditions, Event
from pkd.index.reader import EACH, SHADOWED, Reader, packed
from pkd.model.edges import MENTIONS
from pkd.model.seals import CONVERSATION, SAME_WRITE, UNDOES, UNDONE


class Author(NamedTuple):
    names: Sequence[str]
    conversation: str | None = None  # only that one's entries; if empty, only those that no conversation made


def of_write(reader: Reader, same_write: str) -> list[str]:
    """The log entries that carry this value."""
    first, _, last = same_write.partition("/")
    query = f"""
        SELECT id FROM events CROSS JOIN contents USING (n)
        WHERE timestamp BETWEEN ? AND ? AND json_extract(spec, '$[0].details.{SAME_WRITE}') = ?
    """
    return reader.column(query, first, last, same_write)


def by_author(reader: Reader, author: Author, since: str | None) -> Iterator[str]:
    """Their log entries, newest first. One that is dated later than it was written has no place in that order."""
    where = Conditions("NOT shadowed AND substr(timestamp, 1, 19) <= substr(created, 1, 19)")
    where.add_any("actor", author.names)
    conversation = f"SELECT json_extract(spec, '$[0].details.{CONVERSATION}') FROM contents WHERE n = events.n"
    where.add(f"coalesce(({conversation}), '') = ?", author.conversation)
    where.add("timestamp >= ?", since)
    query = f"SELECT events.id FROM events CROSS JOIN entities USING (n) WHERE {where} ORDER BY timestamp DESC"
    return (log_id for (log_id,) in reader.each(query, *where.arguments))


def standing_undo(reader: Reader, log_id: str, listed_under: str = UNDOES) -> str | None:
    """The undo that lists this log entry, unless that was undone in turn."""
    # An id in an entry's details is indexed as a mention.
    query = f"""
        SELECT events.id FROM edges CROSS JOIN events USING (n) CROSS JOIN contents USING (n)
        WHERE target = ?1 AND relation = '{MENTIONS}' AND event_type = '{UNDONE}'
        AND EXISTS (SELECT 1 FROM json_each(spec, '$[0].details.' || ?2) WHERE value = ?1)
    """
    return next((undo for undo in reader.column(query, log_id, listed_under) if not standing_undo(reader, undo)), None)


def standing_events(reader: Reader, subjects: Sequence[str], event_types: Sequence[str], limit: int) -> list[Event]:
    """The latest events of these types about an entity that were not undone."""
    where = Conditions(f"n NOT IN {SHADOWED}")
    where.add(f"n IN (SELECT n FROM subjects WHERE id IN {EACH})", packed(subjects))
    where.add_any("+event_type", event_types)
    query = f"SELECT {', '.join(Event._fields)} FROM events WHERE {where} ORDER BY timestamp DESC, id DESC"
    found = map(Event._make, reader.all(query, *where.arguments))
    return list(islice((event for event in found if not standing_undo(reader, event.id)), limit))
