"""Imports are most of the time that a command, a relay or a daemon takes to start."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_for_good() -> Iterator[None]:
    """What is imported never goes, so no garbage collection needs to walk it: not meanwhile, later or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
