"""Becoming the daemon."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from pkd.client.ownership import Ownership
from pkd.daemon.actor import log
from pkd.daemon.head_start import build_in_child
from pkd.daemon.logs import start_logging
from pkd.daemon.notifier import Notifier
from pkd.store.project import Project

if TYPE_CHECKING:
    from pkd.daemon.supervisor import Companion

_GIL_SLICE_SECONDS = 0.0001  # long work runs in threads, and must not make a quick call wait for long


def launch(
    ownership: Ownership,
    idle_seconds: float | None,
    notify_desktop: bool,
    notify_command: Sequence[str],
    companions: Sequence["Companion"] = (),
) -> None:
    project = Project(Path(ownership.root))
    builder = build_in_child(project, ownership)
    start_logging(project.state)

    from pkd.daemon.supervisor import Daemon
    from pkd.daemon.systemd import ServiceManager

    sys.setswitchinterval(_GIL_SLICE_SECONDS)
    gc.freeze()  # what is imported never goes, so no collection needs to walk it
    # A daemon started on demand may have the variables of whichever service its client runs in.
    if idle_seconds is None and (systemd := ServiceManager.from_environment()):
        companions = [*companions, systemd.keep_informed]
    try:
        notifier = Notifier(notify_desktop, tuple(notify_command)).with_user_settings()
        daemon = Daemon(project, ownership, idle_seconds, notifier, companions, builder)
        anyio.run(daemon.run, backend_options={"use_uvloop": True})
    except Exception:
        log.exception("The daemon failed")
        sys.exit(1)
