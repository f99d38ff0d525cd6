"""The first index, built on another core while the daemon is still importing the MCP SDK."""

import gc
import os
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress

from pkd.index import building
from pkd.store.project import Project

_GIL_SLICE_SECONDS = 0.0002  # so that SQLite's thread gets its next statement at once


def build_in_child(project: Project, listeners: Iterable[socket.socket]) -> int | None:
    """The pid of the child, or None where there is a usable index already. If the child fails, the indexer does
    the work and says what is wrong."""
    if building.is_usable(project.state.path / building.FILE):
        return None
    daemon = os.getpid()
    if pid := os.fork():
        return pid

    def check_wanted(done: int, total: int) -> None:
        if os.getppid() != daemon:
            raise InterruptedError

    try:
        for listener in listeners:
            listener.close()  # the lock stays, so that no later daemon builds beside this
        gc.disable()
        sys.setswitchinterval(_GIL_SLICE_SECONDS)
        with suppress(Exception):
            building.build(project, check_wanted)
    finally:
        os._exit(0)
