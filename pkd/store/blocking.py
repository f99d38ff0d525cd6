"""Quick calls run on the event loop, which saves them two trips to a thread. One that turns out to need git, a
pack or another process's lock is broken off there, and run again in a thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_thread = threading.local()


class WouldBlock(BaseException):
    """Not an Exception, so that nothing between the slow step and the caller of `without_blocking` handles it."""


@contextmanager
def without_blocking() -> Iterator[None]:
    """Around synchronous code that has no effect until it returns. Raises WouldBlock at its first slow step."""
    _thread.is_in_a_hurry = True
    try:
        yield
    finally:
        _thread.is_in_a_hurry = False


def about_to_block() -> None:
    """To be called before any step that may take more than a millisecond or two."""
    if getattr(_thread, "is_in_a_hurry", False):
        raise WouldBlock
