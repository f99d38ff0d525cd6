"""Starting the stdio relay, with as few imports as can be."""

import os
import socket
import sys

from pkd.client.following import Follower
from pkd.client.locations import find_root, named_root
from pkd.client.relay import Relay
from pkd.model.errors import PkdError


def in_process(root: str) -> socket.socket:
    from pkd.daemon.in_process import serve_in_thread

    return serve_in_thread(root)


def relay_or_exit(
    root: str | None = None, tools: str | None = None, actor: str | None = None, read_only: bool = False
) -> None:
    actor = actor or os.environ.get("PKD_ACTOR")
    options: dict[str, object] = {"tools": tools, "actor": actor, "read_only": read_only}
    try:
        Relay(Follower(find_root(root), actor, is_pinned=bool(named_root(root))), options, in_process).run()
    except PkdError as error:
        sys.exit(f"pkd: {error.message}\n{error.remedy}")
    except KeyboardInterrupt:
        sys.exit(130)
