"""Knowing that long work is under way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

_SELDOM, _NEVER = 100, 1 << 30  # so many partial garbage collections come before a full one; Python's own is 10


class LongWork:
    """A full garbage collection stops every thread while it walks all objects, and finds little. So one starts seldom,
    and never while any worktree has long work, which holds many."""

    _in_the_process: ClassVar[int] = 0

    def __init__(self) -> None:
        self._jobs = 0
        self._count(0)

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
        young, middle, _ = gc.get_threshold()
        gc.set_threshold(young, middle, _NEVER if LongWork._in_the_process else _SELDOM)
