"""The index file: writing to it, and snapshots that read."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import aiosqlite
import anyio
import orjson

from pkd import __version__
from pkd.index.reader import Reader, tier_of
from pkd.index.recent import RecentRows
from pkd.index.records import Batch, RowNumbers
from pkd.model.findings import Finding
from pkd.store.state import StateFolder

BUILT_WITH = "catalog"  # a memo, set once every file has been read with these schemas

_IDLE_READERS = 3
_LOCKED_SECONDS = 1
# NORMAL can lose the last commits to a power cut, never consistency; the next sweep makes them up.
_SETTINGS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY;
"""
_INSERT = f"INSERT INTO batch VALUES ({', '.join('?' * (1 + Batch.ARGUMENTS))})"


def _script(name: str) -> str:
    def values(match: re.Match[str]) -> str:
        positions = range(int(match[1]), int(match[2] or match[1]) + 1)
        return ", ".join(f"json_extract(value, '$[{position}]')" for position in positions)

    script = Path(__file__).with_name(name).read_text(encoding="utf-8")
    # The OFFSET keeps the subquery, so that a row is cut out of the array once, not once for each of its values.
    script = re.sub(r"\$rows\((.+?)\)", r"(SELECT value FROM json_each(\1) LIMIT -1 OFFSET 0)", script)
    return re.sub(r"\$(\d+)(?:\.\.(\d+))?", values, script)


_SCHEMA, _APPLY = _script("schema.sql"), _script("apply.sql")
_VERSION = int(hashlib.sha256((_SCHEMA + _APPLY + __version__).encode()).hexdigest()[:7], 16)


def is_damage(error: BaseException) -> bool:
    """Whether the file must be thrown away, as opposed to a full disk or a lock."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    short_read = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHORT_READ
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or short_read or "no such table" in str(error)


class Database:
    """Long work goes through aiosqlite's thread. The rows of a tool's write do not: a commit costs sixty pages,
    so they gather in a transaction on the event loop, which quick reads share, until `publish`."""

    def __init__(self, state: StateFolder, name: str = "index.sqlite") -> None:
        self._state, self._name = state, name
        self._writer: aiosqlite.Connection | None = None
        self._writer_jobs = 0
        self._recent: RecentRows | None = None
        self._readers: list[sqlite3.Connection] = []
        self._inode = 0
        self.numbers = RowNumbers(0)
        self.folder_findings: dict[str, list[Finding]] = {}

    @property
    def path(self) -> Path:
        return self._state.path / self._name

    async def open(self, *, discard: bool = False) -> None:
        """A file that is damaged, replaced or from another version gives way to an empty one."""
        discard = discard or (self._writer is not None and self._is_replaced())
        await self.close()
        if not discard:
            try:
                if await self._connect():
                    return
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            await self.close()
        self.delete()
        await self._connect()

    async def write_unsafely(self) -> None:
        """For a file that nobody else will open until it is complete and flushed."""
        if self._recent:
            self._recent.close()
            self._recent = None
        for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -65536"):
            await self.execute(f"PRAGMA {setting}")

    def delete(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            self._state.file(self._name + suffix).unlink(missing_ok=True)

    async def close(self) -> None:
        readers, self._readers = self._readers, []
        for connection in filter(None, [*readers, self._recent]):
            connection.close()
        writer, self._writer, self._recent = self._writer, None, None
        # An open connection's thread would keep the process from exiting.
        with anyio.CancelScope(shield=True), suppress(sqlite3.Error):
            await writer.close() if writer else None

    def is_usable(self) -> bool:
        """Whether there is a file of this version, going by its header alone."""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True)) as connection:
                return bool(connection.execute("PRAGMA user_version").fetchone() == (_VERSION,))
        except sqlite3.Error:
            return False

    def last_written(self) -> float:
        return max((path.stat().st_mtime for path in self._state.path.glob(f"{self._name}*")), default=1)

    def is_lost(self) -> bool:
        """Whether it must be opened and swept again."""
        return self._is_replaced() or bool(self._recent and self._recent.were_dropped)

    async def apply(self, batch: Batch) -> None:
        await self.execute(_INSERT, [True, *batch.arguments()])

    async def apply_recent(self, batch: Batch) -> None:
        if self._recent and not self._writer_jobs:
            self._recent.add(_INSERT, [False, *batch.arguments()])
        else:
            await self.apply(batch)

    async def publish(self) -> None:
        """Commit the recent rows, and move the log into the file."""
        await self.execute("PRAGMA wal_checkpoint(PASSIVE)")

    async def remember(self, memos: dict[str, str]) -> None:
        statement = "INSERT OR REPLACE INTO memos SELECT key, value FROM json_each(?)"
        await self.execute(statement, [orjson.dumps(memos).decode()])

    async def execute(self, statement: str, arguments: Sequence[Any] = ()) -> list[Any]:
        if self._writer is None:
            raise sqlite3.OperationalError("the index is not open")
        if self._recent:
            self._recent.commit()
        self._writer_jobs += 1
        try:
            with anyio.CancelScope(shield=True):  # a cancelled statement would run on unseen
                rows = await self._writer.execute_fetchall(statement, arguments)
        finally:
            self._writer_jobs -= 1
        return list(rows)

    @contextmanager
    def snapshot(self) -> Iterator[Reader]:
        """The index as it is now, for one thread, whatever is written meanwhile. Not to be held across an await."""
        if recent := self._recent:
            with recent.shared() as connection:
                if connection:
                    yield Reader(connection, self.folder_findings, recent.make_searchable)
                    return
        pool = self._readers
        try:
            connection = pool.pop()
        except IndexError:
            uri = f"{self.path.as_uri()}?mode=ro"
            connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
            connection.create_function("tier_of", 3, tier_of, deterministic=True)
        try:
            connection.execute("BEGIN")
            yield Reader(connection, self.folder_findings)
        finally:
            connection.rollback()
            if pool is self._readers and len(pool) < _IDLE_READERS:
                pool.append(connection)
            else:
                connection.close()

    def _is_replaced(self) -> bool:
        try:
            status = self.path.stat()
        except OSError:
            return True
        return status.st_ino != self._inode or not status.st_size

    async def _connect(self) -> bool:
        connecting = aiosqlite.connect(self._state.file(self._name), isolation_level=None, timeout=_LOCKED_SECONDS)
        self._writer = writer = await connecting
        await writer.executescript(_SETTINGS)
        if not await self.execute("SELECT 1 FROM sqlite_schema LIMIT 1"):
            await writer.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {_VERSION}; COMMIT")
        if await self.execute("PRAGMA user_version") != [(_VERSION,)]:
            return False
        await writer.executescript(_APPLY)
        highest = [await self.execute("SELECT max(n) FROM entities WHERE n < ?", (end,)) for end in RowNumbers.ENDS]
        self.numbers = RowNumbers(*(rows[0][0] or 0 for rows in highest))
        self._inode = self.path.stat().st_ino
        self._recent = RecentRows(self.path, _SETTINGS + _APPLY)
        return True
