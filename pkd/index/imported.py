"""What earlier imports left in the project."""

from collections.abc import Collection
from typing import NamedTuple

import orjson

from pkd.index.reader import ROW_COLUMNS, Reader, Row, packed
from pkd.index.records import RowNumbers
from pkd.model.seals import TOMBSTONE, UNDONE
from pkd.model.values import Json


class Imported(NamedTuple):
    row: Row
    origin: Json  # what its spec holds under the format's name


def from_format(reader: Reader, name: str) -> list[Imported]:
    query = f"""
        SELECT {ROW_COLUMNS}, json_extract(spec, ?1) FROM entities e CROSS JOIN contents USING (n)
        WHERE n < {RowNumbers.FIRST_LOG} AND NOT shadowed AND json_type(spec, ?1) = 'object'
    """
    return [Imported(Row._make(row[:-1]), orjson.loads(row[-1])) for row in reader.each(query, f"$[0].{name}")]


def deleted_on_purpose(reader: Reader) -> list[str]:
    """The ids of what was deleted, other than by taking back the write that made it."""
    query = """
        SELECT seals.id FROM seals INDEXED BY seals_newest CROSS JOIN events USING (n)
        WHERE newest AND digest = ? AND event_type != ?
    """
    return reader.column(query, TOMBSTONE, UNDONE)


def former_ids_among(reader: Reader, words: Collection[str]) -> list[str]:
    """Those that some entity answers to, as they were given."""
    query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM names WHERE name = value AND NOT is_token)"
    return reader.column(query, packed(words))
