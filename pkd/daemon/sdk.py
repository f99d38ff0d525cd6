"""The MCP SDK is loaded when a client first needs it. That takes half a second, and commands never do."""

import importlib

from anyio import to_thread

from pkd.client.importing import importing_for_good

_is_loaded = False


async def load_sdk() -> None:
    """In a thread, so that other clients are answered meanwhile."""
    global _is_loaded
    if not _is_loaded:
        with importing_for_good():
            await to_thread.run_sync(importlib.import_module, "pkd.daemon.mcp_server")
        _is_loaded = True
