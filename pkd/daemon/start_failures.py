"""Why there is no daemon. Clients carry on without one, so doctor and `pkd status` must say."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from pkd.client.locations import FAILURE_FILE, STATE_FOLDER, listen_at, private_folder
from pkd.model.errors import PkdError
from pkd.store.state import was_made_here


def record_failure(root: str, error: BaseException) -> None:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if was_made_here(folder := Path(root, STATE_FOLDER)):
        cause = error.message if isinstance(error, PkdError) else f"{type(error).__name__}: {error}"
        with suppress(OSError):
            (folder / FAILURE_FILE).write_text(cause, encoding="utf-8", errors="replace")


def why_none_starts(root: str) -> str | None:
    """None where nothing is known to keep a daemon from starting."""
    try:
        if (sockets := private_folder()) is None:
            return "There is no private folder for its socket; set XDG_RUNTIME_DIR to a folder of yours."
        trial = os.path.join(sockets, f"trial-{threading.get_native_id()}.sock")
        listen_at(trial).close()
        os.unlink(trial)
    except OSError as error:
        return f"Its socket cannot be made: {error.strerror or error}."
    if was_made_here(folder := Path(root, STATE_FOLDER)):
        with suppress(OSError):
            return (folder / FAILURE_FILE).read_text(encoding="utf-8", errors="replace")
    return None
