"""The indexer's second task: judging drift and giving alerts. Both may wait for git, so indexing goes on beside."""

from collections.abc import Callable, Coroutine
from typing import Any

from pkd.daemon.actor import log
from pkd.daemon.mailbox import Mailbox, message
from pkd.daemon.notices import Notices
from pkd.drift.alerts import alerts_about
from pkd.drift.ledger import Ledger
from pkd.rules.view import View

ReadInThread = Callable[[Callable[[View], Any]], Coroutine[Any, Any, Any]]


class Judging:
    def __init__(self, ledger: Ledger, notices: Notices, read: ReadInThread) -> None:
        self._ledger, self._notices, self._read = ledger, notices, read
        self._mailbox = Mailbox()

    async def run(self) -> None:
        await self._mailbox.serve()

    @message
    async def review(self) -> None:
        """Judge all that was noted before this was sent."""
        ledger = self._ledger
        if not ledger.is_behind:
            return
        before, docket, outcome = ledger.verdicts, ledger.begin_review(), None
        try:
            outcome = await self._read(lambda view: before.reviewed(view.index, docket))
        finally:
            ledger.end_review(outcome)
        if ledger.verdicts.open != before.open:
            self._notices.publish({"type": "change", "ids": [], "count": 0, "by_hand": False, "drift": True})

    @message
    async def alert(self) -> tuple[set[str], dict[str, str]] | None:
        """Announce what is new. Returns the keys that were looked at and the memos to keep; None if it is too early."""
        ledger = self._ledger
        if ledger.is_behind or (keys := ledger.untold) is None:
            return None
        notices, memos = await self._read(lambda view: alerts_about(view, keys))
        if ledger.untold is keys:
            ledger.untold = None
        for notice in notices:
            log.warning("%s", notice["message"])
            self._notices.announce(notice)
        return keys, memos
