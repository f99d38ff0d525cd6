"""Reaching a daemon from a sandbox that forbids sockets: through two named pipes in `.pkd/`.

The client makes them, which proves that it may write to the project, and touches `.pkd/` so that the daemon looks.
Their names are gone as soon as both ends are open.
"""

import os
import select
import time
from contextlib import ExitStack, suppress

from pkd.client.locations import STATE_FOLDER, daemon_card

PREFIX = "call-"
REQUESTS, REPLIES = ".requests", ".replies"
ACCEPTED = b"\n"

_PATIENCE_SECONDS = 15
_CHECK_SECONDS = 0.25


class Pipes:
    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self.writing = reading, writing

    def close(self) -> None:
        for descriptor in {self.reading, self.writing} - {-1}:
            os.close(descriptor)
        self.reading = self.writing = -1


def dial_by_pipes(root: str) -> Pipes | None:
    """None where no daemon takes them, or they cannot be made."""
    state = os.path.join(root, STATE_FOLDER)
    stem = os.path.join(state, PREFIX + os.urandom(8).hex())
    if not daemon_card(root).get("pipes"):
        return None
    with suppress(OSError), ExitStack() as in_any_case, ExitStack() as on_failure:
        for path in (stem + REQUESTS, stem + REPLIES):
            in_any_case.callback(_remove, path)
        # The daemon answers to the second name, so the first pipe is open by then. Opening it needs a reader.
        os.mkfifo(stem + REQUESTS, 0o600)
        in_any_case.callback(os.close, os.open(stem + REQUESTS, os.O_RDONLY | os.O_NONBLOCK))
        on_failure.callback(os.close, writing := os.open(stem + REQUESTS, os.O_WRONLY))
        os.mkfifo(staged := f"{stem}.new", 0o600)
        in_any_case.callback(_remove, staged)
        on_failure.callback(os.close, reading := os.open(staged, os.O_RDONLY | os.O_NONBLOCK))
        in_any_case.callback(os.close, os.open(staged, os.O_WRONLY))  # so that it waits, rather than ends
        os.rename(staged, stem + REPLIES)
        os.utime(state)
        if _is_accepted(root, reading):
            os.set_blocking(reading, True)
            on_failure.pop_all()
            return Pipes(reading, writing)
    return None


def _is_accepted(root: str, replies: int) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline and daemon_card(root):
        if select.select([replies], [], [], _CHECK_SECONDS)[0]:
            return os.read(replies, len(ACCEPTED)) == ACCEPTED
    return False


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
