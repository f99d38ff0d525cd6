"""Knowing that long work is under way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

_NEVER = 1 << 30


class LongWork:
    """Long work holds many objects, and a full garbage collection would stop every thread while it walks them. So
    none starts while any worktree has such work."""

    _in_the_process: ClassVar[int] = 0
    _usual_thresholds: ClassVar[tuple[int, int, int]] = gc.get_threshold()

    def __init__(self) -> None:
        self._jobs = 0

    @property
    def is_under_way(self) -> bool:
        return self._jobs > 0

    @contextmanager
    def doing(self) -> Iterator[None]:
        self._count(+1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        self._jobs += change
        LongWork._in_the_process += change
        young, middle, old = self._usual_thresholds
        gc.set_threshold(young, middle, _NEVER if LongWork._in_the_process else old)
