"""When edits have settled enough for alerts: soon after one save, and only at the end of a stream of them."""

import time
from collections.abc import Sequence

from pkd.model.drift import Drift
from pkd.store.git import Git

_SETTLE_SECONDS = 0.03
_LONG_SETTLE_SECONDS = 0.3  # after git, and for a file that is gone or broken: the rest may be on its way
_LONGEST_WAIT_SECONDS = 3
_FLOOD_SECONDS = 1  # alerts that follow one another this closely are gathered


class Settling:
    def __init__(self) -> None:
        self._first_edit = self._last_edit = self._last_alert = 0.0

    def note_edit(self) -> None:
        self._last_edit = time.time()
        self._first_edit = self._first_edit or self._last_edit

    def note_told(self, drifts: Sequence[Drift]) -> None:
        self._first_edit = 0.0
        if any(drift.is_alert for drift in drifts):
            self._last_alert = time.time()

    def is_over(self, drifts: Sequence[Drift], git: Git | None) -> bool:
        now = time.time()
        if git and abs(now - git.last_active()) < _LONG_SETTLE_SECONDS:
            return False  # a checkout moves HEAD only after it has let go of its lock
        is_stream = self._first_edit - self._last_alert < _FLOOD_SECONDS and self._last_edit > self._first_edit
        is_unsure = is_stream or any(drift.change not in ("edited", "added") for drift in drifts)
        is_quiet = now - self._last_edit > (_LONG_SETTLE_SECONDS if is_unsure else _SETTLE_SECONDS)
        return is_quiet or now - (self._first_edit or now) > _LONGEST_WAIT_SECONDS
