"""Turning drift into alerts: once each, after the edit has settled, and a flood as one."""

import time

from anyio import to_thread

from pkd.daemon.actor import log
from pkd.daemon.indexer import Indexer
from pkd.daemon.notices import Notices
from pkd.drift.alerts import alert_memo, alerts_about
from pkd.drift.ledger import Ledger
from pkd.index.database import Database
from pkd.index.reader import EACH, packed
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.store.project import Project

_SETTLE_SECONDS = 0.03
_LONG_SETTLE_SECONDS = 0.3  # after git, and for a file that is gone or broken: the rest may be on its way
_LONGEST_WAIT_SECONDS = 3
_FLOOD = 5
_FLOOD_SECONDS = 1  # alerts that follow one another this closely are gathered


class Alerts:
    def __init__(
        self, project: Project, database: Database, ledger: Ledger, indexer: Indexer, notices: Notices
    ) -> None:
        self._project, self._database, self._ledger = project, database, ledger
        self._indexer, self._notices = indexer, notices
        self._first_edit = self._last_edit = self._last_alert = 0.0

    def hold(self) -> None:
        """An edit was just heard of."""
        self._last_edit = time.time()
        self._first_edit = self._first_edit or self._last_edit

    def are_due(self, git_is_busy: bool) -> bool:
        ledger, git, now = self._ledger, self._project.git, time.time()
        if ledger.judged is None or ledger.is_behind or git_is_busy:
            return False
        if git and abs(now - git.last_active()) < _LONG_SETTLE_SECONDS:
            return False  # a checkout moves HEAD only after it has let go of its lock
        drifts = [ledger.open[key] for key in ledger.judged if key in ledger.open]
        is_stream = self._first_edit - self._last_alert < _FLOOD_SECONDS and self._last_edit > self._first_edit
        unsure = is_stream or any(drift.change not in ("edited", "added") for drift in drifts)
        quiet = now - self._last_edit > (_LONG_SETTLE_SECONDS if unsure else _SETTLE_SECONDS)
        return quiet or now - (self._first_edit or now) > _LONGEST_WAIT_SECONDS

    async def give(self) -> None:
        async with self._indexer.lock:
            if self._ledger.is_behind or self._ledger.judged is None:
                return
            keys, self._ledger.judged, self._first_edit = self._ledger.judged, None, 0.0
            notices, memos = await to_thread.run_sync(self._prepare, keys)
            for notice in notices:
                self._last_alert = time.time()
                log.warning("%s", notice["message"])
                self._notices.announce(notice)
            clean = [key for key in keys if key not in self._ledger.open]
            await self._database.execute(f"DELETE FROM displaced WHERE id IN {EACH}", [packed(clean)])
            await self._database.execute(
                f"DELETE FROM memos WHERE key IN {EACH}", [packed(list(map(alert_memo, clean)))]
            )
            await self._database.remember(memos | self._ledger.as_memo())

    def _prepare(self, keys: set[str]) -> tuple[list[Json], dict[str, str]]:
        with self._database.snapshot() as index:
            return alerts_about(View(self._project, index, self._ledger.verdicts), keys)
