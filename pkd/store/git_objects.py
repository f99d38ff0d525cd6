"""Many of git's blobs, one at a time, without starting git for each."""

import io
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self

from pkd.model import limits
from pkd.store import git_process


class GitObjects:
    """For one thread. Git is started when it is first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._running: tuple[subprocess.Popen[bytes], io.BufferedReader] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def blob(self, name: str, limit: int = limits.UNPACKED_BYTES) -> bytes | None:
        """By its hash or as `commit:./path`. None where there is none, as in a partial clone, or it is too large."""
        if "\n" in name:
            return None
        process, answers = self._running = self._running or self._start()
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(os.fsencode(f"{name}\n"))
        match answers.readline().split():
            case [_, b"blob", size] if size.isdigit() and int(size) <= limit:
                if len(content := answers.read(int(size) + 1)) > int(size):
                    return content[:-1]
            case [*_, b"missing"]:
                return None
        self._close()  # git has given up, or is sending what nobody wants
        return None

    def _start(self) -> tuple[subprocess.Popen[bytes], io.BufferedReader]:
        process = git_process.start(self._root, ["cat-file", "--batch"])
        assert isinstance(process.stdout, io.RawIOBase)
        return process, io.BufferedReader(process.stdout)

    def _close(self) -> None:
        if self._running:
            with self._running[0] as process:
                process.kill()
            self._running = None
