"""A small index in memory, for entities that are in no file here. Every query of the real one works on it."""

import sqlite3
import threading
from collections.abc import Iterable

from pkd.index import building, storing
from pkd.index.full_text import StoringConnection
from pkd.index.memory import Memory
from pkd.index.reader import Reader, with_functions
from pkd.index.records import Batch, RowNumbers
from pkd.model.entity import Entity
from pkd.store.project import Project


class Miniature:
    """Never changes, so any thread may read it."""

    def __init__(self, image: bytes, memory: Memory) -> None:
        self._image, self._memory = image, memory
        self._of_thread = threading.local()

    def reader(self) -> Reader:
        if not hasattr(self._of_thread, "connection"):
            self._of_thread.connection = with_functions(_connect())
            self._of_thread.connection.deserialize(self._image)
        return Reader(self._of_thread.connection, self._memory, {})


class Miniatures:
    """Makes each miniature from the one before, at the cost of what differs."""

    def __init__(self, project: Project) -> None:
        self._project, self._numbers = project, RowNumbers(0)
        self._held: dict[str, Entity] = {}
        self._connection: sqlite3.Connection | None = None
        self._latest: Miniature | None = None

    def of(self, entities: Iterable[Entity]) -> Miniature:
        wanted = {entity.path: entity for entity in entities}
        batch = Batch(self._project, self._numbers)
        batch.replaced += self._held.keys() - wanted.keys()
        for path, entity in wanted.items():
            if self._held.get(path) is not entity:
                batch.written(entity)
        if batch or self._latest is None:
            connection = self._connected()
            building.store(connection, storing.statements(batch))
            self._held, self._latest = wanted, Miniature(connection.serialize(), Memory(self._project.state))
        return self._latest

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = _connect()
            building.create(self._connection)
        return self._connection


class _ClosingItself(StoringConnection):
    """Nobody knows when the last reader of a miniature is done, and it holds nothing but memory."""

    def __del__(self) -> None:
        self.close()


def _connect() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, factory=_ClosingItself)
