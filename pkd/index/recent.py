"""The rows of the latest writes, in a transaction that stays open on the event loop's own connection."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pkd.index.reader import tier_of

_LOCKED_SECONDS = 0.1  # the event loop waits this out
_MOST_UNSEARCHABLE = 16  # batches, which the next search would have to wait for


class RecentRows:
    def __init__(self, path: Path, preparation: str) -> None:
        self._connection = sqlite3.connect(path, timeout=_LOCKED_SECONDS, isolation_level=None, check_same_thread=False)
        self._connection.executescript(f"PRAGMA wal_autocheckpoint = 0; {preparation}")
        self._connection.create_function("tier_of", 3, tier_of, deterministic=True)
        self._loop_thread = threading.get_ident()
        self._lock = threading.RLock()
        self._holds_rows = False
        self._unsearchable = 0

    @property
    def were_dropped(self) -> bool:
        """SQLite takes back the whole transaction on some errors, such as a full disk."""
        with self._lock:
            return self._holds_rows and not self._connection.in_transaction

    def add(self, statement: str, arguments: Sequence[Any]) -> None:
        with self._lock:
            self._require_whole()
            if not self._connection.in_transaction:
                self._connection.execute("BEGIN IMMEDIATE")
            self._connection.execute(statement, arguments)
            self._holds_rows = True
            self._unsearchable += 1
            if self._unsearchable >= _MOST_UNSEARCHABLE:
                self.make_searchable()

    def make_searchable(self) -> None:
        if self._unsearchable:
            self._connection.execute("INSERT INTO searchable VALUES (1)")
            self._unsearchable = 0

    def commit(self) -> None:
        with self._lock:
            self._require_whole()
            self.make_searchable()
            self._connection.commit()
            self._holds_rows = False

    @contextmanager
    def shared(self) -> Iterator[sqlite3.Connection | None]:
        """The connection, for the event loop while it holds rows. Any other thread has them committed instead."""
        if self._holds_rows and threading.get_ident() == self._loop_thread:
            with self._lock:
                self._require_whole()
                yield self._connection
            return
        if self._holds_rows:
            self.commit()
        yield None

    def close(self) -> None:
        with self._lock:
            with suppress(sqlite3.Error):  # the next sweep makes up for what is lost
                self.commit()
            self._connection.close()
            self._holds_rows = False

    def _require_whole(self) -> None:
        if self.were_dropped:
            raise sqlite3.OperationalError("the latest rows could not be stored")
