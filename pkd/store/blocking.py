"""Quick calls run on the event loop, which saves them two trips to a thread. One that turns out to need git, a
pack or a long wait is broken off there, and run again in a thread."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_thread = threading.local()
_loop_is_free = threading.Event()
_loop_is_free.set()
_FIRST_RUN_SECONDS, _RUN_SECONDS = 0.012, 0.002
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 0.00005, 0.02

_is_hurried = ContextVar("is_hurried", default=False)


class WouldBlock(BaseException):
    """Not an Exception, so that nothing between the slow step and the caller of `without_blocking` handles it."""


@contextmanager
def without_blocking() -> Iterator[None]:
    """Around synchronous code that has no effect until it returns. Raises WouldBlock at its first slow step."""
    _thread.must_not_block = True
    _loop_is_free.clear()
    try:
        yield
    finally:
        _loop_is_free.set()
        _thread.must_not_block = False


def about_to_block() -> None:
    """To be called before any step that may take more than a millisecond or two."""
    if getattr(_thread, "must_not_block", False):
        raise WouldBlock


def begin_job() -> None:
    """In a thread. A job that is soon over need not pause."""
    _thread.pauses_at = time.monotonic() + _FIRST_RUN_SECONDS


def give_way() -> None:
    """For work in a thread that makes many short calls into C. Each lets go of Python's lock and takes it back before
    the event loop has woken, which would keep the loop waiting for as long as the work lasts."""
    if getattr(_thread, "must_not_block", False) or threading.current_thread() is threading.main_thread():
        return
    if not _loop_is_free.is_set():
        _loop_is_free.wait(_LONGEST_WAIT_SECONDS)
    elif time.monotonic() > getattr(_thread, "pauses_at", 0):
        time.sleep(_PAUSE_SECONDS)
        _thread.pauses_at = time.monotonic() + _RUN_SECONDS


@contextmanager
def hurried() -> Iterator[None]:
    """Inside, an answer goes without what it could do without, rather than wait for it."""
    token = _is_hurried.set(True)
    try:
        yield
    finally:
        _is_hurried.reset(token)


def is_hurried() -> bool:
    return _is_hurried.get()
