"""Keeping the three full-text tables equal to the rows.

Their upkeep costs half of a small batch, and a tenth as much in numbers, so changes wait in two temporary tables.
"""

import sqlite3
from typing import Any

from pkd.index.records import RowNumbers
from pkd.index.texts import indexed_words

WAITING_TABLES = """
    CREATE TEMP TABLE new_words (n INTEGER PRIMARY KEY, is_comment INTEGER, title TEXT, body TEXT);
    CREATE TEMP TABLE old_words (
        n INTEGER PRIMARY KEY, is_comment INTEGER, title TEXT, body TEXT, spec TEXT, text TEXT
    );
"""

# Before the stale rows go. Those that still wait to be added are only struck off.
NOTE_STALE = """
    INSERT INTO old_words (n, is_comment, title, spec, text)
    SELECT n, n IN (SELECT n FROM comments), title, spec, text FROM entities CROSS JOIN contents USING (n)
    WHERE n IN stale AND n NOT IN (SELECT n FROM new_words)
"""

_IS_LOG = f"n >= {RowNumbers.FIRST_LOG}"
# Each table's columns, and the rows that it holds.
_TABLES = {
    "titles": ("title", f"NOT {_IS_LOG}"),
    "search": ("title, body", f"NOT {_IS_LOG} OR is_comment"),
    "search_logs": ("body", _IS_LOG),
}

# These must run before every search and every commit.
MAKE_SEARCHABLE = (
    f"""
    UPDATE old_words SET (title, body) = (
        SELECT json_extract(words, '$[0]'), json_extract(words, '$[1]')
        FROM (SELECT indexed_words(is_comment, {_IS_LOG}, title, spec, text) AS words LIMIT -1 OFFSET 0)
    )
    """,
    *(
        f"""
        INSERT INTO {table} ({table}, rowid, {columns})
        SELECT 'delete', n, {columns} FROM old_words WHERE {rows}
        UNION ALL SELECT NULL, n, {columns} FROM new_words WHERE {rows}
        """
        for table, (columns, rows) in _TABLES.items()
    ),
    "DELETE FROM old_words",
    "DELETE FROM new_words",
)

# A removed row's words stay in the file until this.
DROP_REMOVED_WORDS = tuple(f"INSERT INTO {table} ({table}) VALUES ('optimize')" for table in _TABLES)


class StoringConnection(sqlite3.Connection):
    """It has the function that MAKE_SEARCHABLE calls."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.create_function("indexed_words", 5, indexed_words)
