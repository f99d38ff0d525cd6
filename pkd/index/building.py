"""A project's first index: from a copy of a sibling worktree's where there is one, else from nothing.

It is built in a file of another name, without a log, and takes its place only once it is whole and flushed.
"""

import hashlib
import sqlite3
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pkd import __version__
from pkd.index import storing
from pkd.index.connections import connect
from pkd.index.memory import Memory, take_over
from pkd.index.reader import Reader
from pkd.index.records import Batch, RowNumbers
from pkd.index.storing import BUILT_WITH, JUDGED, Statement
from pkd.store import layout, worktrees
from pkd.store.disk import opened
from pkd.store.project import Project

FILE = "index.sqlite"

_UNFINISHED = "unfinished.sqlite"
_SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
_VERSION = int(hashlib.sha256((_SCHEMA + __version__).encode()).hexdigest()[:7], 16)
# secure_delete: nothing that only the sibling may see is left in free pages.
_UNSAFELY = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY;
    PRAGMA secure_delete = ON;
"""


def is_usable(path: Path) -> bool:
    """Whether there is an index of this version, going by its header alone."""
    with suppress(sqlite3.Error), closing(connect(path, read_only=True)) as connection:
        return _is_current(connection)
    return False


def build(project: Project, check_wanted: Callable[[], None], *, borrow: bool = True) -> None:
    """Replace whatever index there is. `check_wanted` is called between slices, and raises to give up.
    After damage, do not `borrow`: a sibling's index may be where it came from."""
    finished, unfinished = project.state.file(FILE), project.state.file(_UNFINISHED)
    unfinished.unlink(missing_ok=True)
    take_over(project.state, finished)
    try:
        with closing(connect(unfinished)) as connection, ThreadPoolExecutor(1) as sqlite:
            _fill(project, connection, sqlite, check_wanted, borrow)
        with opened(str(unfinished)) as descriptor:
            project.disk.flush(descriptor)
        for suffix in ("-wal", "-shm"):  # a log may have outlived its index
            finished.with_name(FILE + suffix).unlink(missing_ok=True)
        unfinished.replace(finished)
    finally:
        unfinished.unlink(missing_ok=True)


def _fill(
    project: Project,
    connection: sqlite3.Connection,
    sqlite: ThreadPoolExecutor,
    check_wanted: Callable[[], None],
    borrow: bool,
) -> None:
    """One slice is read and parsed while SQLite's thread stores the one before, or copies the sibling's index."""
    connection.executescript(_UNSAFELY)
    indexed: dict[str, str] = {}
    storing_now: Future[None]
    if sibling := _sibling(project) if borrow else None:
        reader = Reader(sibling, Memory(project.state), {})
        indexed, numbers = reader.revisions_under(layout.CONTEXT), RowNumbers.following(reader)
        storing_now = sqlite.submit(_copy, sibling, connection)
    else:
        numbers, storing_now = RowNumbers(0), sqlite.submit(create, connection)
    present = [path for listing in layout.scan(project.disk) for path in listing.paths]
    only_there = indexed.keys() - present
    paths, done = [*present, *only_there], 0
    while done < len(paths):
        check_wanted()
        batch = Batch(project, numbers)
        done += batch.read(paths[done : done + Batch.FILES], indexed, force=not sibling)
        batch.forget_unreadable()
        statements = storing.statements(batch)
        storing_now.result()
        storing_now = sqlite.submit(store, connection, statements)
    storing_now.result()
    store(connection, [storing.setting_fact(BUILT_WITH, project.catalog.fingerprint)])
    if only_there:
        connection.execute("INSERT INTO search (search) VALUES ('optimize')")  # which drops their words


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
