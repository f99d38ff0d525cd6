"""Connections to SQLite, as pkd wants them all."""

import sqlite3
from pathlib import Path

LOCKED_SECONDS = 1


def connect(
    path: Path,
    *,
    read_only: bool = False,
    timeout: float = LOCKED_SECONDS,
    factory: type[sqlite3.Connection] = sqlite3.Connection,
) -> sqlite3.Connection:
    """Transactions are begun by hand, and the connection may pass from one thread to another."""
    uri = f"{path.as_uri()}?mode={'ro' if read_only else 'rwc'}"
    return sqlite3.connect(uri, timeout, uri=True, isolation_level=None, check_same_thread=False, factory=factory)


def is_damage(error: BaseException) -> bool:
    """Whether the file must be thrown away, as opposed to a full disk or a lock."""
    code = getattr(error, "sqlite_errorcode", 0)
    is_corrupt = code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return is_corrupt or code == sqlite3.SQLITE_IOERR_SHORT_READ or "no such table" in str(error)
