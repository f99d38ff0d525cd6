"""The statements that put a batch of files into the index. They belong in one transaction.

Rows travel as JSON arrays, one a table, so that SQLite works through each without Python's interpreter lock.
"""

from collections.abc import Iterator

import orjson

from pkd.index.full_text import MAKE_SEARCHABLE, NOTE_STALE, WAITING_TABLES
from pkd.index.reader import EACH, packed
from pkd.index.records import Batch
from pkd.index.tables import COLUMNS
from pkd.model.seals import TOMBSTONE

Statement = tuple[str, tuple[str, ...]]  # with its arguments

# The facts that the index keeps about itself.
BUILT_WITH = "catalog"  # the fingerprint of the schemas with which every file was read
JUDGED = "judged"  # the drift that was open, until the next outside edit

# For each connection that stores.
SCRATCH_TABLES = f"""
    CREATE TEMP TABLE stale (n INTEGER PRIMARY KEY);
    CREATE TEMP TABLE touched (id TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID;
    CREATE TEMP TABLE touched_seals (id TEXT COLLATE NOCASE, log TEXT);
    {WAITING_TABLES}
"""

_REMOVE_STALE = (
    """
    INSERT OR IGNORE INTO touched
    SELECT id FROM entities WHERE n IN stale
    UNION ALL SELECT id FROM seals WHERE n IN stale
    UNION ALL SELECT source FROM edges WHERE n IN stale AND +relation = 'blocks'
    UNION ALL SELECT target FROM edges WHERE n IN stale AND +relation = 'blocks'
    """,
    "INSERT INTO touched_seals SELECT id, log FROM followed WHERE n IN stale",
    NOTE_STALE,
    *(f"DELETE FROM {table} WHERE n IN stale" for table in COLUMNS if "n" in COLUMNS[table]),
    "DELETE FROM stale",
)

_MOVE_INTO_PACKS = """
    UPDATE entities SET location = json_extract(value, '$.location'), file = json_extract(value, '$.manifest')
    FROM json_each(?) WHERE file = json_extract(value, '$.path')
"""

_FIND_NEWEST_SEALS = """
    UPDATE seals SET newest = NOT EXISTS (SELECT 1 FROM followed WHERE id = seals.id AND log = seals.log)
    WHERE (id, log) IN (SELECT id, log FROM touched_seals)
"""

# A plain file wins over a cold copy. Of plain files, the first by path wins; of cold copies, the one that a newest
# seal names, else the later. A pack cannot give up a deleted entity, so that copy never wins.
_SHADOW_COPIES = f"""
    UPDATE entities SET shadowed = n IS NOT (
        SELECT n FROM entities copy WHERE copy.id = entities.id AND (
            location IS NULL
            OR (SELECT min(digest = '{TOMBSTONE}') FROM seals WHERE newest AND seals.id = copy.id) IS NOT TRUE
        )
        ORDER BY
            location IS NOT NULL,
            CASE WHEN location IS NULL THEN replace(path, '/', char(1)) END,
            EXISTS (SELECT 1 FROM seals WHERE newest AND seals.id = copy.id AND seals.digest = copy.digest) DESC,
            changed DESC,
            location DESC
        LIMIT 1
    )
    WHERE id IN touched
    AND (
        shadowed OR location IS NOT NULL AND kind != 'LogEntry'
        OR EXISTS (SELECT 1 FROM entities copy WHERE copy.id = entities.id AND copy.n != entities.n)
    )
"""

# Entities made in one second keep the order in which they were made.
_BIRTH = """coalesce((
    SELECT min(timestamp) FROM seals INDEXED BY seals_first CROSS JOIN events USING (n)
    WHERE seals.id = entities.id AND replaces IS NULL AND substr(timestamp, 1, 19) = substr(entities.created, 1, 19)
), created, '')"""
_SHARPEN_BIRTHS = f"UPDATE entities SET born = {_BIRTH} WHERE id IN touched AND kind != 'LogEntry' AND born != {_BIRTH}"

_TOUCH_NEIGHBOURS = """
    INSERT OR IGNORE INTO touched
    SELECT target FROM edges WHERE source IN touched AND relation = 'blocks'
    UNION ALL SELECT source FROM edges WHERE target IN touched AND relation = 'blocks'
"""

# The two counts by which the queue of unstarted work is narrowed and ordered.
_COUNT_BLOCKS = """
    UPDATE entities SET
        blockers = (SELECT count(DISTINCT blocker) FROM open_blocks WHERE blocked = entities.id),
        unblocks = (
            SELECT count(DISTINCT target) FROM standing_links CROSS JOIN entities other ON other.id = target
            WHERE source = entities.id AND relation = 'blocks' AND other.open AND NOT other.shadowed
        )
    WHERE id IN touched AND +priority IS NOT NULL AND (
        blockers OR unblocks
        OR EXISTS (SELECT 1 FROM edges WHERE source = entities.id AND relation = 'blocks')
        OR EXISTS (SELECT 1 FROM edges WHERE target = entities.id AND relation = 'blocks')
    )
"""

_DERIVE = (
    _FIND_NEWEST_SEALS,
    _SHADOW_COPIES,
    _SHARPEN_BIRTHS,
    _TOUCH_NEIGHBOURS,
    _COUNT_BLOCKS,
    "DELETE FROM touched",
    "DELETE FROM touched_seals",
)


def _inserting(table: str, columns: tuple[str, ...]) -> str:
    values = ", ".join(f"json_extract(value, '$[{position}]')" for position in range(len(columns)))
    # The OFFSET keeps the subquery, so that a row is cut out of the array once, not once for each of its values.
    rows = "SELECT value FROM json_each(?) LIMIT -1 OFFSET 0"
    on_conflict = "REPLACE" if table == "files" else "IGNORE"  # a file may state one name or label twice
    return f"INSERT OR {on_conflict} INTO {table} ({', '.join(columns)}) SELECT {values} FROM ({rows})"


_INSERTS = {table: _inserting(table, columns) for table, columns in COLUMNS.items()}
_TOUCH_SEALS = _inserting("touched_seals", ("id", "log"))


def statements(batch: Batch, *, searchable: bool = True) -> list[Statement]:
    """Without `searchable`, the caller must run MAKE_SEARCHABLE later."""
    last_steps = MAKE_SEARCHABLE if searchable else ()
    return [*_moving(batch), *_removing(batch), *_adding(batch), *((step, ()) for step in (*_DERIVE, *last_steps))]


def setting_fact(key: str, value: str) -> Statement:
    return "INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, value)


def _moving(batch: Batch) -> Iterator[Statement]:
    if batch.moved:
        yield _MOVE_INTO_PACKS, (orjson.dumps([member._asdict() for member in batch.moved]).decode(),)
        paths = (packed([member.path for member in batch.moved]),)
        yield f"DELETE FROM findings WHERE file IN {EACH}", paths
        yield f"DELETE FROM files WHERE path IN {EACH}", paths


def _removing(batch: Batch) -> Iterator[Statement]:
    """An unreadable file loses its findings, but keeps its last good rows."""
    if batch.edited:
        yield "DELETE FROM facts WHERE key = ?", (JUDGED,)
    if batch.replaced or batch.unreadable:
        yield f"DELETE FROM findings WHERE file IN {EACH}", (packed(batch.replaced + batch.unreadable),)
    if batch.replaced:
        replaced = (packed(batch.replaced),)
        yield f"DELETE FROM files WHERE path IN {EACH}", replaced
        yield f"INSERT INTO stale SELECT n FROM entities WHERE file IN {EACH}", replaced
        yield from ((step, ()) for step in _REMOVE_STALE)


def _adding(batch: Batch) -> Iterator[Statement]:
    for table, rows in batch.rows.items():
        if rows:
            yield _INSERTS[table], (orjson.dumps(rows, default=tuple).decode(),)
    yield f"INSERT OR IGNORE INTO touched SELECT * FROM {EACH}", (packed(batch.ids | batch.in_blocks),)
    if batch.seals:
        yield _TOUCH_SEALS, (packed(batch.seals),)
