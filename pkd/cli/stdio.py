"""Starting the stdio relay, with as few imports as can be."""

import os
import socket
import sys

from pkd.client.locations import find_root
from pkd.client.relay import Relay
from pkd.model.errors import PkdError


def in_process(root: str) -> socket.socket:
    from pkd.daemon.in_process import serve_in_thread

    return serve_in_thread(root)


def relay_or_exit(
    root: str | None = None, tools: str | None = None, actor: str | None = None, read_only: bool = False
) -> None:
    options: dict[str, object] = {"tools": tools, "actor": actor or os.environ.get("PKD_ACTOR"), "read_only": read_only}
    try:
        Relay(find_root(root), options, in_process).run()
    except PkdError as error:
        sys.exit(f"pkd: {error.message}\n{error.remedy}")
    except KeyboardInterrupt:
        sys.exit(130)
