"""The rows of the latest writes, in a transaction that stays open: committing one write would cost sixty pages."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from pkd.index.full_text import MAKE_SEARCHABLE
from pkd.index.storing import Statement

_MOST_UNSEARCHABLE = 32  # entities, which the next search would have to wait for, and each create goes through


class RecentRows:
    """For the event loop's thread alone. Quick reads share `connection`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._unsearchable = 0
        self.holds_rows = False

    @property
    def were_dropped(self) -> bool:
        """An error, such as a full disk, takes back the whole transaction."""
        return self.holds_rows and not self._connection.in_transaction

    @property
    def connection(self) -> sqlite3.Connection:
        if self.were_dropped:
            raise sqlite3.OperationalError("the latest rows could not be stored")
        return self._connection

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Inside, `connection` sees one state of the index."""
        if self.connection.in_transaction:
            yield
            return
        self._connection.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def add(self, statements: Iterable[Statement], entities: int) -> None:
        connection = self.connection
        if not connection.in_transaction:
            connection.execute("BEGIN IMMEDIATE")
        self._run(statements)
        self.holds_rows = True
        self._unsearchable += entities or 1  # a removal takes words away
        if self._unsearchable >= _MOST_UNSEARCHABLE:
            self.make_searchable()

    def make_searchable(self) -> None:
        if self._unsearchable:
            self._run((step, ()) for step in MAKE_SEARCHABLE)
            self._unsearchable = 0

    def commit(self) -> None:
        if self.holds_rows:
            self.make_searchable()
            self._run([("COMMIT", ())])
            self.holds_rows = False

    def close(self) -> None:
        with suppress(sqlite3.Error):  # the next sweep makes up for what is lost
            self.commit()
        self._connection.close()

    def _run(self, statements: Iterable[Statement]) -> None:
        connection = self.connection
        try:
            for statement, arguments in statements:
                connection.execute(statement, arguments)
        except sqlite3.Error:
            connection.rollback()
            raise
