"""The index file: one connection that writes, and snapshots that read."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import aiosqlite
import anyio
import orjson

from pkd import __version__
from pkd.index.reader import Reader
from pkd.index.records import Batch, RowNumbers
from pkd.model.findings import Finding
from pkd.store.state import StateFolder

FILE = "index.sqlite"
BUILT_WITH = "catalog"  # a memo, set once every file has been read with these schemas

_IDLE_READERS = 3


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
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._writer: aiosqlite.Connection | None = None
        self._readers: list[sqlite3.Connection] = []
        self._inode = 0
        self.numbers = RowNumbers(0)
        self.folder_findings: dict[str, list[Finding]] = {}

    @property
    def path(self) -> Path:
        return self._state.path / FILE

    async def open(self, *, discard: bool = False) -> None:
        """A file that is damaged or from another version is replaced by an empty one."""
        await self.close()
        if not discard:
            try:
                if await self._connect():
                    return
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            await self.close()
        for suffix in ("", "-wal", "-shm"):
            self._state.file(FILE + suffix).unlink(missing_ok=True)
        await self._connect()

    async def close(self) -> None:
        readers, self._readers = self._readers, []
        for reader in readers:
            reader.close()
        if writer := self._writer:
            self._writer = None
            # An open connection's thread would keep the process from exiting.
            with anyio.CancelScope(shield=True), suppress(sqlite3.Error):
                await writer.close()

    def last_written(self) -> float:
        return max((path.stat().st_mtime for path in self._state.path.glob(f"{FILE}*")), default=1)

    def is_lost(self) -> bool:
        """Whether the file was deleted, emptied or replaced while it was open."""
        try:
            status = self.path.stat()
        except OSError:
            return True
        return status.st_ino != self._inode or not status.st_size

    async def apply(self, batch: Batch) -> None:
        arguments = batch.arguments()
        await self.execute(f"INSERT INTO batch VALUES ({', '.join('?' * len(arguments))})", arguments)

    async def remember(self, memos: dict[str, str]) -> None:
        await self.execute(
            "INSERT OR REPLACE INTO memos SELECT key, value FROM json_each(?)", [orjson.dumps(memos).decode()]
        )

    async def execute(self, statement: str, arguments: Sequence[Any] = ()) -> list[Any]:
        if self._writer is None:
            raise sqlite3.OperationalError("the index is not open")
        return list(await self._writer.execute_fetchall(statement, arguments))

    @contextmanager
    def snapshot(self) -> Iterator[Reader]:
        """The index as it is now, for one thread, whatever is written meanwhile."""
        pool = self._readers
        try:
            connection = pool.pop()
        except IndexError:
            uri = f"{self.path.as_uri()}?mode=ro"
            connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        try:
            connection.execute("BEGIN")
            yield Reader(connection, self.folder_findings)
        finally:
            connection.rollback()
            if pool is self._readers and len(pool) < _IDLE_READERS:
                pool.append(connection)
            else:
                connection.close()

    async def _connect(self) -> bool:
        self._writer = writer = await aiosqlite.connect(self._state.file(FILE), isolation_level=None)
        # NORMAL can lose the last commits to a power cut, never consistency; the next sweep makes them up.
        await writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY")
        if not await self.execute("SELECT 1 FROM sqlite_schema LIMIT 1"):
            await writer.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {_VERSION}; COMMIT")
        if await self.execute("PRAGMA user_version") != [(_VERSION,)]:
            return False
        await writer.executescript(_APPLY)
        highest = [await self.execute("SELECT max(n) FROM entities WHERE n < ?", (end,)) for end in RowNumbers.ENDS]
        self.numbers = RowNumbers(*(rows[0][0] or 0 for rows in highest))
        self._inode = self.path.stat().st_ino
        return True
