"""The one write that pkd makes unasked under git, because the next `git add` would publish a private title."""

from functools import partial

import anyio

from pkd.daemon.actor import log
from pkd.daemon.indexer import Indexer
from pkd.drift.withdrawing import take_logs_along
from pkd.model.drift import Drift
from pkd.model.errors import PkdError
from pkd.tools.call import Call, Caller, Runtime


class Discretion:
    def __init__(self, runtime: Runtime, indexer: Indexer) -> None:
        self._call, self._indexer = Call(runtime, Caller("pkd")), indexer
        self._tried: frozenset[Drift] = frozenset()
        self._acting = anyio.Lock()

    @property
    def is_due(self) -> bool:
        return self._indexer.withdrawn != self._tried

    async def hide_logs(self) -> None:
        """Of entities that have just become private. To be called after a judgement; it makes another if it acts."""
        if not self.is_due:
            return
        async with self._acting:
            withdrawn = self._indexer.withdrawn
            if ids := sorted(drift.key for drift in withdrawn - self._tried):
                try:
                    await self._call.write(partial(take_logs_along, ids=ids))
                    await self._indexer.judge()
                except PkdError as error:
                    log.warning("The log entries of %s stay where git sees them: %s", ids[0], error.message)
            self._tried = withdrawn
