"""Where the log entries are that belong with a change."""

from collections.abc import Iterator
from typing import NamedTuple

from pkd.index.reader import Reader


class LogFile(NamedTuple):
    id: str
    path: str
    file: str  # the same, or the manifest of its pack


def sealing(reader: Reader) -> Iterator[tuple[str, LogFile]]:
    """For every seal, the entity's id and the log entry."""
    query = """
        SELECT seal.id, log.id, log.path, log.file FROM seals seal CROSS JOIN entities log USING (n)
        WHERE NOT log.shadowed
    """
    return ((entity_id, LogFile(*log)) for entity_id, *log in reader.each(query))


def of_event(reader: Reader, event_type: str, detail: str) -> Iterator[tuple[str, LogFile]]:
    """For every event of a type, the value of one of its details and the log entry."""
    query = """
        SELECT json_extract(spec, '$[0].details.' || ?), log.id, log.path, log.file
        FROM events CROSS JOIN entities log USING (n) CROSS JOIN contents USING (n)
        WHERE event_type = ? AND NOT log.shadowed
    """
    return ((value, LogFile(*log)) for value, *log in reader.each(query, detail, event_type))
