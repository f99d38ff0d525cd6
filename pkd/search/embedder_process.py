"""The daemon's end of the embedder's pipes."""

import json
import select
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path

import orjson

from pkd.model.values import Json

# -P: the folder that we run in may be an untrusted clone, so nothing is imported from it.
COMMAND = [sys.executable, "-P", "-m", "pkd.search.embedder"]
IDLE_SECONDS = 600.0
FAREWELL = b"idle\n"  # any other last line says what went wrong

_PATIENCE_SECONDS = 15


class EmbedderLeft(Exception):
    """It had nothing to do."""


class EmbedderDied(Exception):
    """Its text says why."""


class EmbedderProcess:
    """For one thread at a time. The process does not outlive this object, nor the daemon."""

    def __init__(self, folder: Path, cache_file: Path) -> None:
        pipe, words = subprocess.PIPE, [*COMMAND, str(folder), str(cache_file), str(IDLE_SECONDS)]
        self._process = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd="/")
        self.end = weakref.finalize(self, _end, self._process)

    @property
    def pid(self) -> int | None:
        """None once it has ended."""
        return self._process.pid if self._process.poll() is None else None

    def ask(self, request: Json) -> Json:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):  # its last words say why
            requests.write(json.dumps(request).encode() + b"\n")  # orjson refuses a path that is not UTF-8
            requests.flush()
        waiting = select.poll()
        waiting.register(replies, select.POLLIN)
        if not waiting.poll(_PATIENCE_SECONDS * 1000):
            raise TimeoutError(f"the embedder did not answer in {_PATIENCE_SECONDS} seconds")
        line = replies.readline()
        if line.startswith(b"{") and line.endswith(b"\n"):
            return dict(orjson.loads(line))
        if line == FAREWELL:
            raise EmbedderLeft
        raise EmbedderDied(line.decode(errors="replace").strip() or "the embedder was killed")


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()  # what it has stored is committed, and the rest is made again
    with suppress(OSError), process:
        pass
