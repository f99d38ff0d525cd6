"""The daemon's log: bounded in `.pkd/`, and on standard error for a terminal or the journal."""

import logging
import os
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


class _LogFile(RotatingFileHandler):
    def __init__(self, state: StateFolder) -> None:
        super().__init__(state.file(LOG_FILE), maxBytes=MEGABYTE, backupCount=2, encoding="utf-8", delay=True)
        self._state = state

    def emit(self, record: logging.LogRecord) -> None:
        if not os.path.exists(self.baseFilename):
            if not self._state.path.parent.exists():
                return
            self._state.file(LOG_FILE)
            if self.stream:
                self.stream.close()
            self.stream = self._open()
        super().emit(record)


def start_logging(state: StateFolder) -> None:
    timed = _Plain("%(asctime)s %(levelname)s %(message)s")
    file, console = _LogFile(state), logging.StreamHandler()
    file.setFormatter(timed)
    # The journal adds the time itself, and reads a level from <N>.
    console.setFormatter(_Plain("<%(priority)s>%(message)s") if "JOURNAL_STREAM" in os.environ else timed)
    logging.basicConfig(level=logging.WARNING, handlers=[file, console], force=True)
    logging.getLogger("pkd").setLevel(logging.INFO)
