"""What was read from git's history, in a file of its own that a repository's worktrees share.

It holds only what a commit's hash fixes for good: its message's names, and its files. Which entities those names mean,
and whether a worktree's HEAD reaches the commit, is decided when someone asks. Commits are numbered parents first.
"""

import os
import sqlite3
import zlib
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pkd.index.connections import connect
from pkd.index.paths import range_below
from pkd.index.reader import EACH, packed

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS commits (
        n INTEGER PRIMARY KEY, sha TEXT UNIQUE, time INTEGER, subject TEXT, size INTEGER
    );
    CREATE TABLE IF NOT EXISTS mentions (
        n INTEGER, name TEXT, how TEXT, key TEXT, PRIMARY KEY (n, name, how)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS mentions_by_key ON mentions (key);
    CREATE TABLE IF NOT EXISTS changes (path TEXT, n INTEGER, is_new INTEGER, PRIMARY KEY (path, n)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS changes_by_commit ON changes (n);
    CREATE INDEX IF NOT EXISTS changes_adding ON changes (path) WHERE is_new;
    CREATE TABLE IF NOT EXISTS renames (path TEXT, n INTEGER, old TEXT, PRIMARY KEY (path, n)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS renames_by_old ON renames (old);
    CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, name TEXT, tail TEXT) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_by_name ON files (name, tail);
"""
FORMAT = 2  # raise it with any change to the schema, or to what is read from a commit

_TAIL_PARTS = 3
_OTHER_WRITER_SECONDS = 30
_COMMIT_COLUMNS = "c.n, sha, time, subject, size"


class Commit(NamedTuple):
    n: int
    sha: str
    time: int
    subject: str
    size: int  # the files of code that it changes


class Mention(NamedTuple):
    name: str
    how: str
    key: str  # the same for every spelling of one id


class Reading(NamedTuple):
    """One commit, as it is stored."""

    sha: str
    time: int
    subject: str
    size: int
    mentions: list[Mention]
    changes: list[tuple[str, bool]]  # each path, and whether it is new
    renames: list[tuple[str, str]]  # each path, and the one before
    added: list[str]


def _inserting(table: str, width: int) -> str:
    """Rows travel as JSON, so that SQLite works through them without Python's interpreter lock."""
    values = ", ".join(f"json_extract(value, '$[{position}]')" for position in range(width))
    return f"INSERT OR IGNORE INTO {table} SELECT {values} FROM json_each(?)"


class CommitCache:
    """One thread stores; any may read. Another process may store in the same file."""

    def __init__(self, path: Path, basis: bytes) -> None:
        """What was stored on another `basis` is thrown away."""
        self.path, self.basis = path, basis
        self._idle: list[sqlite3.Connection] = []
        version = zlib.crc32(basis) >> 2 | 1
        self._writer = connect(path, timeout=_OTHER_WRITER_SECONDS)
        if self._writer.execute("PRAGMA user_version").fetchone()[0] not in (0, version):
            self._writer.close()
            self.discard(path)
            self._writer = connect(path, timeout=_OTHER_WRITER_SECONDS)
        settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        self._writer.executescript(f"{settings} BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {version}; COMMIT;")
        self._status = os.stat(path)

    def __del__(self) -> None:
        for connection in filter(None, [getattr(self, "_writer", None), *self._idle]):
            connection.close()

    @staticmethod
    def discard(path: Path) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)

    def is_lost(self) -> bool:
        try:
            return not os.path.samestat(os.stat(self.path), self._status)
        except OSError:
            return True

    def store(self, readings: Sequence[Reading]) -> None:
        """All or none. Parents come first."""
        with self._writer as connection:
            connection.execute("BEGIN IMMEDIATE")
            commits = [(None, each.sha, each.time, each.subject, each.size) for each in readings]
            connection.execute(_inserting("commits", 5), (packed(commits),))
            shas = packed([each.sha for each in readings])
            numbers = dict(connection.execute(f"SELECT sha, n FROM commits WHERE sha IN {EACH}", (shas,)))
            rows: dict[str, list[Any]] = {"mentions": [], "changes": [], "renames": [], "files": []}
            for each in readings:
                n = numbers[each.sha]
                rows["mentions"] += [(n, *mention) for mention in each.mentions]
                rows["changes"] += [(path, n, is_new) for path, is_new in each.changes]
                rows["renames"] += [(path, n, old) for path, old in each.renames]
                rows["files"] += map(_file_row, each.added)
            for table, values in rows.items():
                if values:
                    connection.execute(_inserting(table, len(values[0])), (packed(values),))

    def numbers(self, shas: Collection[str]) -> dict[str, int]:
        """Of those that are stored."""
        [(found,)] = self._all(f"SELECT json_group_object(sha, n) FROM commits WHERE sha IN {EACH}", packed(shas))
        return dict(orjson.loads(found))

    def commits(self, shas: Collection[str]) -> list[Commit]:
        query = f"SELECT {_COMMIT_COLUMNS} FROM commits c WHERE sha IN {EACH} ORDER BY n DESC"
        return list(map(Commit._make, self._all(query, packed(shas))))

    def mentioning(self, keys: Collection[str]) -> list[tuple[Commit, Mention]]:
        """Newest first."""
        query = f"""
            SELECT name, how, key, {_COMMIT_COLUMNS} FROM mentions CROSS JOIN commits c USING (n)
            WHERE key IN {EACH} ORDER BY n DESC
        """
        return [(Commit._make(row[3:]), Mention._make(row[:3])) for row in self._all(query, packed(keys))]

    def mentions_in(self, numbers: Collection[int]) -> list[tuple[int, Mention]]:
        query = f"SELECT n, name, how, key FROM mentions WHERE n IN {EACH}"
        return [(row[0], Mention._make(row[1:])) for row in self._all(query, packed(numbers))]

    def changing(self, path: str, *, is_folder: bool) -> Generator[tuple[Commit, bool]]:
        """The commits that mention anything and change the path, newest first, with whether they add a file there."""
        in_folder = "SELECT n, min(is_new) AS is_new FROM changes WHERE path > ? AND path < ? GROUP BY n"
        changes = in_folder if is_folder else "SELECT n, is_new FROM changes WHERE path = ?"
        arguments = range_below(path) if is_folder else (path,)
        query = f"SELECT is_new, {_COMMIT_COLUMNS} FROM ({changes}) x CROSS JOIN commits c USING (n) ORDER BY x.n DESC"
        with self._cursor() as cursor:
            yield from ((Commit._make(row[1:]), bool(row[0])) for row in cursor.execute(query, arguments))

    def adding(self, path: str) -> list[Commit]:
        query = f"SELECT {_COMMIT_COLUMNS} FROM changes INDEXED BY changes_adding CROSS JOIN commits c USING (n)"
        return list(map(Commit._make, self._all(f"{query} WHERE path = ? AND is_new", path)))

    def changed_by(self, numbers: Collection[int], limit: int) -> list[str]:
        """The most often changed first."""
        query = f"SELECT path FROM changes WHERE n IN {EACH} GROUP BY path ORDER BY count(*) DESC, max(n) DESC LIMIT ?"
        return [path for (path,) in self._all(query, packed(numbers), limit)]

    def renames_to(self, path: str, *, is_folder: bool) -> list[tuple[int, str, str]]:
        """Newest first: the commit, the old path and the new."""
        return self._renames("path", path, is_folder)

    def renames_from(self, path: str, *, is_folder: bool) -> list[tuple[int, str, str]]:
        return self._renames("old", path, is_folder)

    def namesakes(self, end: str, enough: int) -> int:
        """How many different files have ever had a path that ends so. Copies of one tree count once."""
        query = """
            SELECT count(*) FROM (
                SELECT DISTINCT tail FROM files WHERE name = ?1 AND substr('/' || path, -length(?2)) = ?2 LIMIT ?3
            )
        """
        return int(self._all(query, end.rpartition("/")[2], f"/{end}", enough)[0][0])

    def paths_ending(self, end: str, limit: int) -> list[str]:
        query = "SELECT path FROM files WHERE name = ?1 AND substr('/' || path, -length(?2)) = ?2 LIMIT ?3"
        return [path for (path,) in self._all(query, end.rpartition("/")[2], f"/{end}", limit)]

    def files_below(self, folder: str, enough: int) -> int:
        """That there have ever been."""
        query = "SELECT count(*) FROM (SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT ?)"
        return int(self._all(query, *range_below(folder), enough)[0][0])

    def _renames(self, column: str, path: str, is_folder: bool) -> list[tuple[int, str, str]]:
        where, arguments = (
            (f"{column} > ? AND {column} < ?", range_below(path)) if is_folder else (f"{column} = ?", [path])
        )
        return self._all(f"SELECT n, old, path FROM renames WHERE {where} ORDER BY n DESC", *arguments)

    def _all(self, query: str, *arguments: Any) -> list[Any]:
        with self._cursor() as cursor:
            return cursor.execute(query, arguments).fetchall()

    @contextmanager
    def _cursor(self) -> Iterator[sqlite3.Cursor]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = connect(self.path, read_only=True)
        cursor = connection.cursor()
        try:
            yield cursor
        finally:
            cursor.close()
            self._idle.append(connection)


def _file_row(path: str) -> tuple[str, str, str]:
    parts = path.split("/")
    return path, parts[-1], "/".join(parts[-_TAIL_PARTS:])
