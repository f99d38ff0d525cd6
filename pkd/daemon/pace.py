"""Whether the disk is so quick that a commit is not worth the trip to a thread."""

import time
from collections.abc import Callable

from anyio import to_thread

_QUICK_SECONDS = 0.003
_QUICK_IN_A_ROW = 4


class Pace:
    """Runs a small job on the event loop once several in a row have been quick. After a slow one, the next go to a
    thread again, so a slow or busy disk holds up other calls at most once."""

    def __init__(self) -> None:
        self._quick_in_a_row = 0

    async def run(self, job: Callable[[], None], *, is_small: bool) -> None:
        if not is_small:
            self._quick_in_a_row = 0  # it leaves the disk busy
            await to_thread.run_sync(job)
        elif self._quick_in_a_row < _QUICK_IN_A_ROW:
            await to_thread.run_sync(self._timed, job)
        else:
            self._timed(job)

    def _timed(self, job: Callable[[], None]) -> None:
        streak, self._quick_in_a_row, started = self._quick_in_a_row, 0, time.monotonic()
        job()
        if time.monotonic() - started < _QUICK_SECONDS:
            self._quick_in_a_row = streak + 1
