"""The values that the project's entities and events hold, for checking a filter."""

from collections.abc import Sequence

from pkd.index.reader import Reader


def owners(reader: Reader) -> list[str]:
    return _distinct(reader, "entities", "owner")


def states(reader: Reader, kinds: Sequence[str] | None) -> list[str]:
    """Of these kinds, or of any."""
    held = reader.all("SELECT DISTINCT state, kind FROM entities WHERE state IS NOT NULL")
    return [state for state, kind in held if kinds is None or kind in kinds]


def actors(reader: Reader) -> list[str]:
    return _distinct(reader, "events", "actor")


def event_types(reader: Reader) -> list[str]:
    return _distinct(reader, "events", "event_type")


def has_label(reader: Reader, label: str) -> bool:
    return bool(reader.all("SELECT 1 FROM labels WHERE label = ? LIMIT 1", label))


def has_subject(reader: Reader, subject: str) -> bool:
    return bool(reader.all("SELECT 1 FROM subjects WHERE id = ? LIMIT 1", subject))


def subjects_containing(reader: Reader, part: str) -> list[str]:
    """Reads every subject of the log, those that are gone included."""
    query = "SELECT DISTINCT id FROM subjects WHERE instr('-' || lower(id) || '-', ?)"
    return reader.column(query, f"-{part.lower()}-")


def _distinct(reader: Reader, table: str, column: str) -> list[str]:
    """Hops along the column's index, where SELECT DISTINCT may read all of it."""
    query = f"""
        WITH RECURSIVE hops (value) AS (
            SELECT min({column}) FROM {table} WHERE {column} IS NOT NULL
            UNION ALL
            SELECT (SELECT min({column}) FROM {table} WHERE {column} > value) FROM hops WHERE value IS NOT NULL
        )
        SELECT value FROM hops WHERE value IS NOT NULL
    """
    return reader.column(query)
