"""The daemon's log: bounded in each worktree's `.pkd/`, and on standard error for a terminal or the journal."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from logging.handlers import RotatingFileHandler

from pkd.client.locations import LOG_FILE
from pkd.model.limits import MEGABYTE
from pkd.model.values import printable
from pkd.store.state import StateFolder

_SYSLOG_LEVELS = {logging.INFO: 6, logging.WARNING: 4}


class _Plain(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        record.message = printable(record.message)
        record.priority = _SYSLOG_LEVELS.get(record.levelno, 3)
        return super().formatMessage(record)


_TIMED = _Plain("%(asctime)s %(levelname)s %(message)s")
_receiver = ContextVar["LogFile | None"]("receiver", default=None)


class LogFile:
    """One worktree's log. It makes its file only in `open`, never because there is something to say."""

    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._handler: RotatingFileHandler | None = None

    def open(self) -> None:
        self._close()
        self._handler = RotatingFileHandler(
            self._state.file(LOG_FILE), maxBytes=MEGABYTE, backupCount=2, encoding="utf-8"
        )
        self._handler.setFormatter(_TIMED)

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """What this task logs goes here, and what the tasks and threads that it starts do."""
        token = _receiver.set(self)
        try:
            yield
        finally:
            _receiver.reset(token)
            self._close()

    def write(self, record: logging.LogRecord) -> None:
        if self._handler and os.path.exists(self._handler.baseFilename):
            self._handler.handle(record)

    def _close(self) -> None:
        if self._handler:
            self._handler.close()
            self._handler = None


class _ToTheWorktree(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if file := _receiver.get():
            file.write(record)


def start_logging() -> None:
    console = logging.StreamHandler()
    # The journal adds the time itself, and reads a level from <N>.
    console.setFormatter(_Plain("<%(priority)s>%(message)s") if "JOURNAL_STREAM" in os.environ else _TIMED)
    logging.basicConfig(level=logging.WARNING, handlers=[_ToTheWorktree(), console], force=True)
    logging.getLogger("pkd").setLevel(logging.INFO)
