"""The index file: writing to it, and snapshots that read."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import aiosqlite
import anyio
from anyio import to_thread

from pkd.index import building, storing
from pkd.index.connections import LOCKED_SECONDS, connect
from pkd.index.full_text import StoringConnection
from pkd.index.memory import Memory
from pkd.index.reader import Reader, with_functions
from pkd.index.recent import RecentRows
from pkd.index.records import RowNumbers
from pkd.index.storing import Statement
from pkd.model.findings import Finding
from pkd.store.blocking import without_blocking
from pkd.store.state import StateFolder

_IDLE_READERS = 3
_BATCHES_A_FLUSH = 8
_LOOP_WAITS_SECONDS = 0.1
_READING = "PRAGMA cache_size = -12000;"  # room for the rows that a search for a common word ranks
# NORMAL can lose the last commits to a power cut, never consistency; the next sweep makes them up.
_PREPARATION = f"""
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = 16777216; PRAGMA temp_store = MEMORY;
    {storing.SCRATCH_TABLES}
"""


class Database:
    """One task changes it, a step at a time: the indexer's. Snapshots need no `open`, and may be taken anywhere."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._path = state.path / building.FILE
        self._writer: aiosqlite.Connection | None = None
        self._recent: RecentRows | None = None
        self._flusher: sqlite3.Connection | None = None
        self._flushing = threading.Lock()
        self._unflushed = 0  # batches
        self._readers: list[sqlite3.Connection] = []
        self._loop_thread = threading.get_ident()
        self._inode: int | None = None
        self._exchange_failed = False
        self.memory = Memory(state)
        self.numbers = RowNumbers(0)
        self.folder_findings: dict[str, list[Finding]] = {}

    @property
    def holds_recent_rows(self) -> bool:
        """Whether a snapshot on another thread would lack some, until `commit_recent`."""
        return self._recent is not None and self._recent.holds_rows

    @property
    def is_due_a_flush(self) -> bool:
        return self._unflushed >= _BATCHES_A_FLUSH

    async def open(self) -> None:
        """The file must be there, and of this version."""
        self._inode, self._exchange_failed = None, False
        self._writer = await aiosqlite.connect(
            self._path, isolation_level=None, timeout=LOCKED_SECONDS, factory=StoringConnection
        )
        await self._writer.executescript(_PREPARATION)
        recent = with_functions(connect(self._path, timeout=_LOOP_WAITS_SECONDS, factory=StoringConnection))
        self._recent = RecentRows(recent)
        recent.executescript(_PREPARATION + _READING)
        self._flusher = connect(self._path)
        self._flusher.executescript(_PREPARATION)
        self._inode = self._path.stat().st_ino
        # A connection that is opened later would put files back into a folder that is being removed.
        with ExitStack() as snapshots:
            for _ in range(_IDLE_READERS):
                self.numbers = RowNumbers.following(snapshots.enter_context(self._pooled_snapshot()))

    async def close(self) -> None:
        self._close_readers()
        with self._flushing:
            for connection in filter(None, [self._recent, self._flusher]):
                connection.close()
            writer, self._writer, self._recent, self._flusher = self._writer, None, None, None
        if writer:
            # An open connection's thread would keep the process from exiting.
            with anyio.CancelScope(shield=True), suppress(sqlite3.Error):
                await writer.close()

    async def exchange(self, new: building.NewIndex) -> None:
        """Snapshots see the one index or the other."""
        old = os.open(self._path, os.O_RDONLY)  # freeing its space takes long, and happens when this is closed
        try:
            await self.close()
            new.put_in_place()
            self._close_readers()
            await self.open()
        except (OSError, sqlite3.Error):
            self._exchange_failed = True
            raise
        finally:
            await to_thread.run_sync(os.close, old)

    def last_written(self) -> float:
        return max((path.stat().st_mtime for path in self._state.path.glob(f"{building.FILE}*")), default=1)

    def is_replaced(self) -> bool:
        """Whether the file that was opened has been deleted, emptied or exchanged since."""
        if self._writer is None or self._inode is None:
            return False
        try:
            status = os.stat(self._path)
        except OSError:
            return True
        return status.st_ino != self._inode or not status.st_size

    def is_lost(self) -> bool:
        """Whether it must be opened and swept again."""
        return self._exchange_failed or self.is_replaced() or (self._recent is not None and self._recent.were_dropped)

    async def apply(self, statements: Iterable[Statement]) -> None:
        """All or none, on aiosqlite's thread. Cancelling does not stop it."""
        if (writer := self._writer) is None:
            raise sqlite3.OperationalError("the index is not open")
        self.commit_recent()
        self._unflushed += 1
        with anyio.CancelScope(shield=True):
            try:
                for statement, arguments in [("BEGIN IMMEDIATE", ()), *statements, ("COMMIT", ())]:
                    await writer.execute_fetchall(statement, arguments)
            except sqlite3.Error:
                await writer.rollback()
                raise

    async def apply_recent(self, statements: Iterable[Statement], entities: int) -> None:
        """A few rows, at once, for the event loop's own snapshots."""
        if self._recent is None:
            raise sqlite3.OperationalError("the index is not open")
        with without_blocking():
            self._recent.add(statements, entities)

    def commit_recent(self) -> None:
        if self._recent:
            self._unflushed += self._recent.holds_rows
            self._recent.commit()

    def flush(self) -> None:
        """Move the log into the file, and save the memory. It waits for the disk, so it is for a thread; the other
        steps may go on beside it."""
        self._unflushed = 0
        with self._flushing:
            if self._flusher:
                self._flusher.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self.memory.save()

    async def set_fact(self, key: str, value: str) -> None:
        await self.apply_recent([storing.setting_fact(key, value)], 0)
        self.commit_recent()

    @contextmanager
    def snapshot(self) -> Iterator[Reader]:
        """The index as it is now, for one thread, whatever is written meanwhile. Not to be held across an await."""
        # The event loop reads through the connection that it writes with, whose cache outlasts those writes.
        if (recent := self._recent) and threading.get_ident() == self._loop_thread:
            reader = Reader(recent.connection, self.memory, self.folder_findings, recent.make_searchable)
            with recent.reading(), closing(reader):
                yield reader
        else:
            with self._pooled_snapshot() as reader:
                yield reader

    @contextmanager
    def _pooled_snapshot(self) -> Iterator[Reader]:
        pool = self._readers
        try:
            connection = pool.pop()
        except IndexError:
            connection = with_functions(connect(self._path, read_only=True))
            connection.execute(_READING)
        try:
            connection.execute("BEGIN")
            with closing(Reader(connection, self.memory, self.folder_findings)) as reader:
                yield reader
        finally:
            connection.rollback()
            if pool is self._readers and len(pool) < _IDLE_READERS:
                pool.append(connection)
            else:
                connection.close()

    def _close_readers(self) -> None:
        """Those that are in use close when their snapshots end."""
        readers, self._readers = self._readers, []
        for connection in readers:
            connection.close()
