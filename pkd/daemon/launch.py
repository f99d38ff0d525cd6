"""Becoming the daemon."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from pkd.client.importing import importing_for_good
from pkd.client.ownership import Ownership, Terms
from pkd.client.repository import Door
from pkd.daemon.actor import log
from pkd.daemon.head_start import build_in_child
from pkd.daemon.logs import start_logging
from pkd.daemon.start_failures import record_failure
from pkd.store.project import Project

if TYPE_CHECKING:  # the first index is begun before the MCP SDK is imported
    from pkd.daemon.worktree import Companion

_GIL_SLICE_SECONDS = 0.0001  # long work runs in threads, and must not make a quick call wait for long


def launch(
    ownership: Ownership, door: Door | None, terms: Terms, companion: "Companion", for_others: Callable[[], "Companion"]
) -> None:
    """Serve this worktree with its `companion`, and each that comes through the `door` with a new one."""
    start_logging()
    try:
        project = Project(Path(ownership.root))
        builder = build_in_child(project, [ownership.listener, *([door.listener] if door else [])])

        with importing_for_good():
            from pkd.daemon.supervisor import Daemon
            from pkd.daemon.systemd import ServiceManager
            from pkd.daemon.worktree import Worktree

        sys.setswitchinterval(_GIL_SLICE_SECONDS)

        async def serve() -> bool:
            # A daemon started on demand may have the variables of whichever service its client runs in.
            systemd = None if terms.on_demand else ServiceManager.from_environment()
            companions = [companion, *([systemd.keep_informed] if systemd else [])]
            first = Worktree.on(terms, project, ownership, companions, builder)
            return await Daemon(first, door, for_others, ends_with_first=systemd is not None).run()

        is_well = anyio.run(serve, backend_options={"use_uvloop": True})
    except Exception as error:
        log.exception("The daemon failed")
        record_failure(ownership.root, error)
        is_well = False
    if not is_well:
        sys.exit(1)
