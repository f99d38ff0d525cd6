"""What cannot be derived from the files: earlier texts, what outside edits displaced, and memos such as the alerts
that were given. It has a file of its own, which outlives every index. Its layout is a stored format."""

import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pkd.index.connections import connect, is_damage
from pkd.store.state import StateFolder

FILE = "memory.sqlite"

_KEPT_SECONDS = 90 * 24 * 3600
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS versions (
        id TEXT COLLATE NOCASE, digest TEXT, path TEXT, text TEXT, kept REAL, UNIQUE (id, digest)
    );
    CREATE INDEX IF NOT EXISTS versions_by_age ON versions (kept);
    CREATE TABLE IF NOT EXISTS displaced (
        sequence INTEGER PRIMARY KEY, id TEXT COLLATE NOCASE, digest TEXT, path TEXT, seen REAL
    );
    CREATE INDEX IF NOT EXISTS displaced_by_id ON displaced (id);
    CREATE TABLE IF NOT EXISTS memos (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    PRAGMA user_version = 1;
"""
# The first release kept all this in its index, with the sealed texts that a later hand edit would displace.
_FROM_THE_FIRST_RELEASE = """
    BEGIN;
    INSERT OR IGNORE INTO versions SELECT id, digest, path, text, seen FROM old.displaced WHERE text IS NOT NULL;
    INSERT OR IGNORE INTO versions
    SELECT id, digest, path, text, strftime('%s') FROM old.entities e JOIN old.contents USING (n)
    WHERE location IS NULL AND EXISTS (SELECT 1 FROM old.subjects seal WHERE seal.id = e.id AND seal.digest = e.digest);
    INSERT INTO displaced (id, digest, path, seen) SELECT id, digest, path, seen FROM old.displaced ORDER BY sequence;
    INSERT OR IGNORE INTO memos SELECT key, value FROM old.memos WHERE key NOT IN ('catalog', 'judged');
    COMMIT;
"""


class Version(NamedTuple):
    id: str
    digest: str
    path: str
    text: str


class Displaced(NamedTuple):
    """What an outside edit found, kept until the entity is clean again. Without a digest: that it did not exist."""

    digest: str | None
    path: str | None
    seen: float  # when that was last known to be so


def take_over(state: StateFolder, old_index: Path) -> None:
    """Save what an index remembers before it is thrown away. Any but the first release's has nothing to give."""
    if old_index.exists():
        with suppress(sqlite3.Error), closing(connect(state.file(FILE))) as connection:
            connection.executescript(_SCHEMA)
            connection.execute("ATTACH ? AS old", [str(old_index)])
            connection.executescript(_FROM_THE_FIRST_RELEASE)


class Memory:
    """Any thread may read. Only the indexer writes, and never on the event loop: `keep` just notes."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._writer: sqlite3.Connection | None = None
        self._reader: sqlite3.Connection | None = None
        self._reading, self._writing = threading.Lock(), threading.Lock()
        self._unsaved: dict[tuple[str, str], Version] = {}

    def open(self) -> None:
        """A damaged file is set aside for an empty one."""
        self.close()
        path = self._state.file(FILE)
        try:
            self._open_writer(path)
        except sqlite3.DatabaseError as error:
            self.close()
            if not is_damage(error):
                raise
            path.replace(path.with_suffix(".damaged"))
            self._open_writer(path)
        self.memo("")  # so that no file is opened later, when the folder may be on its way out

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.save()
        with self._reading, self._writing:
            for connection in filter(None, (self._reader, self._writer)):
                connection.close()
            self._reader = self._writer = None

    def keep(self, versions: Iterable[Version]) -> None:
        """They can be read at once, and are stored by the next `save`."""
        self._unsaved.update({(version.id, version.digest): version for version in versions})

    def save(self) -> None:
        if unsaved := dict(self._unsaved):
            with self._transaction() as connection:
                _store(connection, unsaved.values())
            for key in unsaved:
                self._unsaved.pop(key, None)

    def displace(self, found: Collection[Version], absent: Collection[str], seen: float) -> None:
        """Outside edits are about to replace these versions, and to add these entities."""
        rows: list[tuple[object, ...]] = [(each.id, each.digest, each.path, seen) for each in found]
        rows += [(entity_id, None, None, seen) for entity_id in absent]
        with self._transaction() as connection:
            _store(connection, found)
            connection.executemany("INSERT INTO displaced (id, digest, path, seen) VALUES (?, ?, ?, ?)", rows)

    def remember(self, memos: Mapping[str, str]) -> None:
        with self._transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO memos VALUES (?, ?)", memos.items())

    def forget(self, displaced_ids: Iterable[str], memos: Iterable[str]) -> None:
        with self._transaction() as connection:
            connection.executemany("DELETE FROM displaced WHERE id = ?", zip(displaced_ids))
            connection.executemany("DELETE FROM memos WHERE key = ?", zip(memos))

    def version(self, entity_id: str, digest: str) -> tuple[str, str] | None:
        if unsaved := self._unsaved.get((entity_id, digest)):
            return unsaved.path, unsaved.text
        rows = self._read("SELECT path, text FROM versions WHERE id = ? AND digest = ?", entity_id, digest)
        return rows[0] if rows else None

    def displaced(self, entity_id: str) -> list[Displaced]:
        query = "SELECT digest, path, seen FROM displaced WHERE id = ? ORDER BY sequence"
        return list(map(Displaced._make, self._read(query, entity_id)))

    def displaced_ids(self) -> list[str]:
        return [entity_id for (entity_id,) in self._read("SELECT DISTINCT id FROM displaced")]

    def memo(self, key: str) -> str | None:
        rows = self._read("SELECT value FROM memos WHERE key = ?", key)
        return rows[0][0] if rows else None

    def _open_writer(self, path: Path) -> None:
        self._writer = connect(path)
        self._writer.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN; {_SCHEMA} COMMIT")
        expired = "DELETE FROM versions WHERE kept < ? AND id NOT IN (SELECT id FROM displaced)"
        self._writer.execute(expired, [time.time() - _KEPT_SECONDS])

    def _read(self, query: str, *arguments: str) -> list[Any]:
        with self._reading:
            self._reader = self._reader or connect(self._state.path / FILE, read_only=True)
            return self._reader.execute(query, arguments).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing:
            if self._writer is None:
                raise sqlite3.OperationalError("the memory is not open")
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer


def _store(connection: sqlite3.Connection, versions: Iterable[Version]) -> None:
    statement = (
        "INSERT INTO versions VALUES (?, ?, ?, ?, ?) ON CONFLICT (id, digest) DO UPDATE SET kept = excluded.kept"
    )
    now = time.time()
    connection.executemany(statement, [(*version, now) for version in versions])
