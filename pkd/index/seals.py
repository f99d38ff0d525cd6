"""Questions about the seals of the whole project."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from pkd.index.reader import ROW_COLUMNS, Reader, Row
from pkd.index.records import RowNumbers


class Sealed(NamedTuple):
    row: Row
    log_files: list[str]


def suspects(reader: Reader) -> list[str]:
    """The entities that may have drifted, going by the index alone."""
    return reader.column("""
        SELECT * FROM (
            SELECT id FROM seals
            EXCEPT SELECT seal.id FROM seals seal CROSS JOIN entities e ON e.id = seal.id
            WHERE newest AND seal.digest = e.digest AND NOT shadowed
        )
        UNION SELECT id FROM seals WHERE newest GROUP BY id HAVING min(digest) != max(digest)
        UNION SELECT id FROM entities WHERE shadowed AND location IS NULL
        UNION SELECT id FROM entities WHERE tampered
    """)


def unsealed(reader: Reader) -> list[Row]:
    """The plain files, other than log entries, that no seal is about."""
    return reader.rows(f"""
        WHERE NOT shadowed AND location IS NULL AND n < {RowNumbers.FIRST_LOG}
        AND NOT EXISTS (SELECT 1 FROM seals WHERE seals.id = e.id) ORDER BY id
    """)


def changed_by_the_tools(reader: Reader) -> Iterator[Sealed]:
    """Each entity that is as a write left it, rather than as it was found, with the files that seal it so."""
    query = f"""
        SELECT json_group_array(log.file), {ROW_COLUMNS} FROM seals seal CROSS JOIN entities log USING (n)
        CROSS JOIN entities e ON e.id = seal.id WHERE seal.digest = e.digest AND NOT e.shadowed
        AND NOT EXISTS (SELECT 1 FROM seals WHERE id = e.id AND replaces = e.digest AND follows = '[]')
        GROUP BY e.n
    """
    return (Sealed(Row._make(row), orjson.loads(files)) for files, *row in reader.each(query))
