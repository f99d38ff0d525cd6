"""The cache of one model's vectors, which all of a repository's worktrees share. It holds no text."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pkd.index.connections import connect
from pkd.index.reader import EACH, packed

FORMAT = 1

_KEPT_DAYS = 60  # since a version was last in some worktree
_RENEWED_DAYS = 7
_LOCKED_SECONDS = 5
# A version is an entity's content, by its digest. Those that differ only in state or links have one text.
_SCHEMA = """
    PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 128; PRAGMA cache_size = -16000;
    CREATE TABLE IF NOT EXISTS versions (digest TEXT PRIMARY KEY, text INTEGER, day_used INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS texts (
        text INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, passages INTEGER, signs BLOB
    );
    CREATE TABLE IF NOT EXISTS vectors (text INTEGER PRIMARY KEY, numbers BLOB);
"""


class Embedded(NamedTuple):
    passages: int
    signs: bytes
    numbers: bytes


class Signs(NamedTuple):
    text: int
    passages: int
    bits: bytes


def cache_name(model_digest: str) -> str:
    return f"vectors-{FORMAT}-{model_digest[:16]}.sqlite"


def discard(file: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)


class VectorCache:
    def __init__(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        file.touch(mode=0o600)  # much of a text can be told from its vectors
        self._connection = connect(file, timeout=_LOCKED_SECONDS)
        self._connection.executescript(_SCHEMA)

    def close(self) -> None:
        self._connection.close()

    def of_versions(self, digests: Collection[str]) -> dict[str, Signs]:
        """Those that are known, which are thereby noted as in use."""
        query = """
            SELECT value, day_used, text, passages, signs
            FROM json_each(?) CROSS JOIN versions ON versions.digest = value CROSS JOIN texts USING (text)
        """
        rows, today = self._connection.execute(query, [packed(digests)]).fetchall(), _today()
        if aged := [digest for digest, day_used, *_ in rows if day_used < today - _RENEWED_DAYS]:
            self._connection.execute(f"UPDATE versions SET day_used = ? WHERE digest IN {EACH}", [today, packed(aged)])
        return {row[0]: Signs._make(row[2:]) for row in rows}

    def of_text(self, digest: bytes) -> Signs | None:
        row = self._connection.execute("SELECT text, passages, signs FROM texts WHERE digest = ?", [digest]).fetchone()
        return row and Signs._make(row)

    def vectors(self, texts: Collection[int]) -> dict[int, bytes]:
        return dict(
            self._connection.execute(f"SELECT text, numbers FROM vectors WHERE text IN {EACH}", [packed(texts)])
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def add_text(self, digest: bytes, embedded: Embedded) -> Signs:
        if known := self.of_text(digest):
            return known
        adding = "INSERT INTO texts (digest, passages, signs) VALUES (?, ?, ?) RETURNING text"
        [(text,)] = self._connection.execute(adding, [digest, embedded.passages, embedded.signs])
        self._connection.execute("INSERT INTO vectors VALUES (?, ?)", [text, embedded.numbers])
        return Signs(text, embedded.passages, embedded.signs)

    def add_version(self, digest: str, signs: Signs) -> None:
        self._connection.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?)", [digest, signs.text, _today()])

    def drop_unused(self) -> None:
        with self.writing():
            if self._connection.execute("DELETE FROM versions WHERE day_used < ?", [_today() - _KEPT_DAYS]).rowcount:
                for table in ("texts", "vectors"):
                    self._connection.execute(f"DELETE FROM {table} WHERE text NOT IN (SELECT text FROM versions)")


def _today() -> int:
    return int(time.time() // (24 * 60 * 60))
