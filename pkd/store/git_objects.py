"""Many of git's blobs, one at a time, without starting git for each."""

import io
import os
from pathlib import Path
from typing import Self

from pkd.store import git_process

_SIZES, _CONTENTS = "--batch-check", "--batch"


class _CatFile:
    def __init__(self, root: Path, mode: str) -> None:
        self._process = git_process.start(root, ["cat-file", mode])
        assert isinstance(self._process.stdout, io.RawIOBase)
        self.answers: io.BufferedReader = io.BufferedReader(self._process.stdout)

    def ask(self, name: str) -> int | None:
        """The size of a blob, from the first line of the answer. Raises EOFError if git has given up."""
        assert self._process.stdin
        self._process.stdin.write(os.fsencode(f"{name}\n"))
        if not (line := self.answers.readline()):
            raise EOFError
        kind, _, size = line.partition(b" ")[2].partition(b" ")
        return int(size) if kind == b"blob" else None

    def close(self) -> None:
        self._process.kill()
        self._process.__exit__(None, None, None)


class GitObjects:
    """For one thread. Git is started when it is first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._running: dict[str, _CatFile] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def blob(self, name: str, limit: int) -> bytes | None:
        """By its hash or as `commit:./path`. None where there is none, as in a partial clone, or it is too large."""
        try:
            if "\n" in name or (size := self._cat_file(_SIZES).ask(name)) is None or size > limit:
                return None
            contents = self._cat_file(_CONTENTS)
            return contents.answers.read(size + 1)[:-1] if contents.ask(name) == size else None
        except (EOFError, BrokenPipeError):
            self._close()
            return None

    def _cat_file(self, mode: str) -> _CatFile:
        if mode not in self._running:
            self._running[mode] = _CatFile(self._root, mode)
        return self._running[mode]

    def _close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
