"""The least that an MCP server on the SDK's own stdio transport can do: the floor under a read and a durable write."""

import os
import sqlite3
from pathlib import Path

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

_ROOM = 1 << 20


class Store:
    """It checks nothing, reads and writes no YAML, and has one table."""

    def __init__(self) -> None:
        self._journal = os.open("journal", os.O_RDWR | os.O_CREAT)
        os.pwrite(self._journal, bytes(_ROOM), 0)
        os.fsync(self._journal)
        self._index = sqlite3.connect("index.sqlite")
        self._index.execute("CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = porter)")

    def write(self, name: str, log_name: str, text: str) -> None:
        """An entity and its log entry."""
        os.write(self._journal, 2 * text.encode())
        os.fdatasync(self._journal)
        for each in (name, log_name):
            Path(f"{each}.tmp").write_text(text)
            os.replace(f"{each}.tmp", each)
            self._index.execute("INSERT INTO words VALUES (?)", [text])


async def main():
    store = Store()

    async def call_tool(context, params):
        if params.name == "write":
            store.write(**params.arguments)
        return types.CallToolResult(content=[types.TextContent(type="text", text="ok")])

    server = Server("floor", on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
