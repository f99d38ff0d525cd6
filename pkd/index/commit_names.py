"""Between entities and the names by which commits know them."""

from collections.abc import Collection

from pkd.index.reader import EACH, ROW_COLUMNS, Reader, Row, packed

_FORMER_IDS_AND_LOG_ENTRIES = """
    SELECT name, 0 FROM names WHERE n = ?1 AND NOT is_token
    UNION ALL SELECT lower(log.id), 1 FROM subjects s CROSS JOIN events log USING (n) WHERE s.id = ?2
    UNION ALL SELECT lower(log.id), 1 FROM names CROSS JOIN subjects s ON s.id = name
    CROSS JOIN events log ON log.n = s.n WHERE names.n = ?1 AND NOT is_token
"""


def former_ids_and_log_entries(reader: Reader, row: Row) -> list[tuple[str, bool]]:
    """Each with whether it is a log entry, plain or packed. Every get asks, so this is one query."""
    return reader.all(_FORMER_IDS_AND_LOG_ENTRIES, row.n, row.id)


def subjects_of(reader: Reader, log_ids: Collection[str]) -> list[tuple[str, str]]:
    """Each log entry with each entity that it is about."""
    query = f"SELECT log.id, s.id FROM entities log CROSS JOIN subjects s USING (n) WHERE log.id IN {EACH}"
    return reader.all(query, packed(log_ids))


def known_as(reader: Reader, names: Collection[str]) -> list[tuple[str, Row]]:
    """Each of these tokens and former ids, with each entity that has it."""
    query = (
        f"SELECT name, {ROW_COLUMNS} FROM names CROSS JOIN entities e USING (n) WHERE name IN {EACH} AND NOT shadowed"
    )
    return [(name, Row._make(row)) for name, *row in reader.all(query, packed(names))]
