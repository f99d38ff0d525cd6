"""Quick calls run on the event loop, which saves them two trips to a thread. One that turns out to need git, a
pack or a long wait is broken off there, and run again in a thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_thread = threading.local()

_is_hurried = ContextVar("is_hurried", default=False)


class WouldBlock(BaseException):
    """Not an Exception, so that nothing between the slow step and the caller of `without_blocking` handles it."""


@contextmanager
def without_blocking() -> Iterator[None]:
    """Around synchronous code that has no effect until it returns. Raises WouldBlock at its first slow step."""
    _thread.must_not_block = True
    try:
        yield
    finally:
        _thread.must_not_block = False


def about_to_block() -> None:
    """To be called before any step that may take more than a millisecond or two."""
    if getattr(_thread, "must_not_block", False):
        raise WouldBlock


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
