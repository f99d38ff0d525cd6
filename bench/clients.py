"""Bare MCP clients, so that a timing holds the server's cost and little else."""

import http.client
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PKD = os.environ.get("PKD_COMMAND") or str(Path(sys.executable).with_name("pkd"))  # another release, to compare

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def command(root: Path, *words: str) -> str:
    return subprocess.run([PKD, *words], cwd=root, capture_output=True, text=True, check=True).stdout


class Client:
    def __init__(self) -> None:
        self._last_id = 0
        self.greeting = self.request("initialize", _HELLO)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def __call__(self, tool: str, /, **arguments: Any) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        value = result.get("structuredContent") or "".join(block.get("text", "") for block in result["content"])
        assert not result.get("isError"), str(value)[:300]
        return value

    def request(self, method: str, params: dict) -> dict:
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        while (reply := self.receive()).get("id") != self._last_id or "method" in reply:
            pass
        return reply["result"]

    def send(self, message: dict) -> None:
        self.writing.write(json.dumps(message).encode() + b"\n")
        self.writing.flush()

    def receive(self) -> dict:
        return json.loads(self.reading.readline())


class Stdio(Client):
    def __init__(self, shell_command: str, root: Path) -> None:
        pipe, words = subprocess.PIPE, ["bash", "-c", shell_command]
        self.process = subprocess.Popen(words, 1 << 16, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.reading, self.writing = self.process.stdout, self.process.stdin
        super().__init__()

    def close(self) -> None:
        self.writing.close()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()


class Socket(Client):
    def __init__(self, path: str) -> None:
        stream = socket.socket(socket.AF_UNIX)
        stream.connect(path)
        self.reading, self.writing = stream.makefile("rb", 1 << 16), stream.makefile("wb")
        super().__init__()


class Http(Client):
    def __init__(self, url: str, token: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._headers["Accept"] = "application/json, text/event-stream"
        super().__init__()

    def page(self, path: str) -> str:
        self._connection.request("GET", path, headers=self._headers)
        response = self._connection.getresponse()
        assert response.status == 200, (path, response.status)
        return response.read().decode()

    def send(self, message: dict) -> None:
        self._connection.request("POST", "/mcp", json.dumps(message).encode(), self._headers)
        response = self._connection.getresponse()
        self._headers |= {name: value for name, value in response.getheaders() if name.lower() == "mcp-session-id"}
        self._body = response.read().decode()

    def receive(self) -> dict:
        return json.loads(self._body if self._body.startswith("{") else self._body.rpartition("\ndata:")[2])
