"""One run of operations in a transaction: what they share, and what they leave alone."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from pkd.index.reader import Row
from pkd.model.entity import Entity
from pkd.model.errors import AppendOnly, InvalidArgument, UnsafePath
from pkd.rules.bulk import Left, Obstacles, is_taken
from pkd.rules.changeset import Entry
from pkd.rules.transaction import Transaction

MIGRATION = "Migration"
EXECUTED = "migration.executed"
PLANNED = "planned"  # the field in which a Migration keeps its plan's digests


class Run:
    def __init__(self, tx: Transaction, migration_id: str | None = None) -> None:
        self.tx, self.migration_id = tx, migration_id
        self.obstacles = Obstacles(tx)
        self.left: dict[str, Left] = {}  # by path
        self.packed: set[str] = set()

    def event(self, summary: str) -> AbstractContextManager[Entry]:
        return self.tx.event(EXECUTED, summary, self.migration_id)

    def open(self, name: str) -> Entity:
        """An entity that an operation names."""
        row = self.tx.row(name)
        if self.tx.contract(row).append_only:
            raise AppendOnly(f"{row.id} is a {row.contract}, which never changes.", id=row.id)
        self.require_changeable(row)
        return self.tx.open(row.id)

    def require_changeable(self, row: Row) -> None:
        if row.id == self.migration_id:
            raise InvalidArgument("A Migration cannot change itself.", "Use another Migration for that.")
        if row.id in self.packed:
            raise InvalidArgument(f"{row.id} is packed by an earlier operation.", "Use two Migrations.")

    def rewritable(self, rows: Iterable[Row]) -> Iterator[Entity]:
        """Of the entities that an operation only comes across, those that it may change. The rest are listed."""
        for row in rows:
            if row.id == self.migration_id or row.id in self.packed:
                continue
            if row.id not in self.tx.staged and (obstacle := self.obstacles.to_rewriting(row)):
                self.left[row.path] = obstacle
            else:
                yield self.tx.load(row)

    def require_vacant(self, path: str, origin: str) -> None:
        """A file may go only where nothing is, and where git sees it exactly if it did before."""
        if is_taken(self.tx, path):
            raise InvalidArgument(f"{path} exists already.", "Choose a free name.", path=path)
        if self.tx.project.is_private(path) != self.tx.project.is_private(origin):
            raise UnsafePath(f"Only one of {origin} and {path} is private.", "Move such a file yourself.", path=path)
