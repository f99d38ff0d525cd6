"""A new index: from a copy of a sibling worktree's, or from nothing.

It is built in a file of another name, without a log, and takes its place only once it is whole and flushed.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pkd import __version__
from pkd.index import storing
from pkd.index.connections import connect
from pkd.index.full_text import DROP_REMOVED_WORDS, StoringConnection
from pkd.index.memory import Memory, take_over
from pkd.index.reader import Reader
from pkd.index.records import Batch, RowNumbers
from pkd.index.storing import BUILT_WITH, JUDGED, Statement
from pkd.store import layout, worktrees
from pkd.store.disk import opened
from pkd.store.project import Project

FILE = "index.sqlite"

Report = Callable[[int, int], None]  # told of the files that are done, and of all; it raises to give up

_UNFINISHED = "unfinished.sqlite"
_SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
_VERSION = int(hashlib.sha256((_SCHEMA + __version__).encode()).hexdigest()[:7], 16)
# secure_delete: nothing that only the sibling may see is left in free pages.
# page_size: the usual one wastes a third of each page of texts.
_UNSAFELY = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY;
    PRAGMA secure_delete = ON; PRAGMA page_size = 8192;
"""


def is_usable(path: Path) -> bool:
    """Whether there is an index of this version, going by its header alone."""
    with suppress(sqlite3.Error), closing(connect(path, read_only=True)) as connection:
        return _is_current(connection)
    return False


def build(project: Project, report: Report, *, borrow: bool = True) -> None:
    """Replace an index that nobody has open. After damage, do not `borrow`: a sibling's may be where it came from."""
    take_over(project.state, project.state.file(FILE))
    with closing(NewIndex(project)) as new:
        new.fill(report, borrow=borrow)
        new.put_in_place()


class NewIndex:
    """For one thread at a time. Unless it is put in place before it is closed, it leaves nothing behind."""

    def __init__(self, project: Project) -> None:
        self._project, self._path = project, project.state.file(_UNFINISHED)
        self._path.unlink(missing_ok=True)
        self._connection = connect(self._path, factory=StoringConnection)
        self._numbers = RowNumbers(0)

    def fill(self, report: Report, *, borrow: bool) -> None:
        project, connection = self._project, self._connection
        fingerprint = project.catalog.fingerprint
        connection.executescript(_UNSAFELY)
        indexed: dict[str, str] = {}
        with ThreadPoolExecutor(1) as sqlite:
            if sibling := _sibling(project) if borrow else None:
                reader = self._reader_of(sibling)
                indexed, self._numbers = reader.revisions_under(layout.CONTEXT), RowNumbers.following(reader)
                storing_now = sqlite.submit(_copy, sibling, connection)
            else:
                storing_now = sqlite.submit(create, connection)
            present = [path for listing in layout.scan(project.disk) for path in listing.paths]
            only_there = indexed.keys() - present
            # One slice is read and parsed while SQLite's thread stores the one before, or copies the sibling's index.
            for batch in self._batches([*present, *only_there], indexed, report):
                batch.forget_unreadable()
                statements = storing.statements(batch)
                storing_now.result()
                storing_now = sqlite.submit(store, connection, statements)
            storing_now.result()
        store(connection, [storing.setting_fact(BUILT_WITH, fingerprint)])
        if only_there:
            store(connection, [(step, ()) for step in DROP_REMOVED_WORDS])
        self._flush()

    def catch_up(self, old: Reader, changed: Collection[str]) -> None:
        """Read the files again that have changed since `fill` began. Those that cannot be read keep the last good
        rows that they have in the `old` index."""
        unreadable = [fault.path for fault in old.file_faults()]
        unreadable += [path for folder in old.folder_findings() for path in old.revisions_under(folder.path)]
        last_good = old.versions_in(unreadable)
        kept = Batch(self._project, self._numbers)
        for entity in filter(None, (self._project.parse_or_none(each.path, each.text) for each in last_good)):
            kept.written(entity)
        store(self._connection, storing.statements(kept))
        paths = sorted({*changed, *(each.path for each in last_good)})
        for batch in self._batches(paths, self._reader_of(self._connection).revisions(paths), lambda done, total: None):
            store(self._connection, storing.statements(batch))
        self._flush()

    def put_in_place(self) -> None:
        """The old index must be closed."""
        self._connection.execute("PRAGMA journal_mode = WAL")  # now, while no reader can be in the way
        self._connection.close()
        for suffix in ("-wal", "-shm"):  # a log may have outlived its index
            self._path.with_name(FILE + suffix).unlink(missing_ok=True)
        self._path.replace(self._path.with_name(FILE))

    def close(self) -> None:
        self._connection.close()
        self._path.unlink(missing_ok=True)

    def _batches(self, paths: list[str], indexed: dict[str, str], report: Report) -> Iterator[Batch]:
        done = 0
        while done < len(paths):
            batch = Batch(self._project, self._numbers)
            done += batch.read(paths[done : done + Batch.FILES], indexed)
            report(done, len(paths))
            yield batch

    def _reader_of(self, connection: sqlite3.Connection) -> Reader:
        return Reader(connection, Memory(self._project.state), {})

    def _flush(self) -> None:
        with opened(str(self._path)) as descriptor:
            self._project.disk.flush(descriptor)


def _sibling(project: Project) -> sqlite3.Connection | None:
    """A snapshot of another worktree's index that was made with the same schemas."""
    for folder in worktrees.sibling_states(project):
        with suppress(sqlite3.Error), ExitStack() as unless_chosen:
            connection = unless_chosen.enter_context(closing(connect(folder / FILE, read_only=True)))
            connection.execute("BEGIN")
            built_with = Reader(connection, Memory(project.state), {}).fact(BUILT_WITH)
            if _is_current(connection) and built_with == project.catalog.fingerprint:
                unless_chosen.pop_all()
                return connection
    return None


def _is_current(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone() == (_VERSION,))


def create(connection: sqlite3.Connection) -> None:
    connection.executescript(f"{_SCHEMA} PRAGMA user_version = {_VERSION}; {storing.SCRATCH_TABLES}")


def _copy(sibling: sqlite3.Connection, connection: sqlite3.Connection) -> None:
    with closing(sibling):
        sibling.backup(connection)
    connection.executescript(_UNSAFELY + storing.SCRATCH_TABLES)
    connection.execute("DELETE FROM facts WHERE key = ?", [JUDGED])


def store(connection: sqlite3.Connection, statements: list[Statement]) -> None:
    for statement, arguments in [("BEGIN", ()), *statements, ("COMMIT", ())]:
        connection.execute(statement, arguments)
