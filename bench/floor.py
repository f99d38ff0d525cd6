"""The least that an MCP server can do on the SDK's own stdio transport: the floor under every call."""

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def call_tool(context, params):
    return types.CallToolResult(content=[types.TextContent(type="text", text="ok")])


async def main():
    server = Server("floor", on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
