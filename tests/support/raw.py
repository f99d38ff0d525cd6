"""An MCP client that is nothing but lines of JSON."""

import json

INITIALIZE = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}


class Raw:
    """JSON-RPC lines, as any client may send them."""

    def __init__(self, reading, writing, greet=True):
        self.reading, self.writing = reading, writing
        if greet:
            self.ask("initialize", INITIALIZE)
            self.send({"method": "notifications/initialized"})

    def send(self, message):
        self.writing.write(
            message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n"
        )
        self.writing.flush()

    def receive(self):
        return json.loads(self.reading.readline())

    def ask(self, method, params=None):
        self.send({"id": "asked", "method": method} | ({"params": params} if params else {}))
        return self.receive()

    def call(self, tool, **arguments):
        return self.ask("tools/call", {"name": tool, "arguments": arguments})["result"]["structuredContent"]
