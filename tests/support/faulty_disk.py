"""The file seam with faults: a step that fails, a process that dies, a power cut."""

import os
from pathlib import Path

from pkd.store.disk import Disk

STEPS = ("stage", "rename", "remove", "append", "truncate", "flush", "flush_data", "flush_paths")


class FaultyDisk(Disk):
    """Once `arm` is called, step number `at` fails. `mode` says what else does:

    once: nothing. for-good: every later step of the same name. crash: every later step, as if the process died.
    """

    def __init__(self, root):
        super().__init__(str(root))
        self.steps, self.fired = 0, None
        self._at = self._mode = self._code = None
        self._unflushed = {}  # path: what a power cut could leave in place of its last content
        self._journal_flushed = 0
        self._depth = 0
        for name in STEPS:
            setattr(self, name, self._guarded(name, getattr(self, name)))

    def arm(self, at, mode, code):
        self.steps, self._at, self._mode, self._code = 0, at, mode, code

    def heal(self):
        self._at = self.fired = None

    def cut_power(self, draw):
        """Each change that was not flushed is kept, lost, or torn."""
        for path, versions in self._unflushed.items():
            file = Path(self.root, path)
            now = file.read_bytes() if file.exists() else None
            torn = [] if now is None else [b"", now[: len(now) // 2], b"\0" * len(now)]
            left = draw.choice([now, *versions, *torn])
            file.unlink(missing_ok=True) if left is None else file.write_bytes(left)
        journal = Path(self.root, ".pkd/journal")
        content = journal.read_bytes()
        if (end := len(content.rstrip(b"\0"))) > self._journal_flushed:
            kept = content[: draw.randint(self._journal_flushed, end)]
            journal.write_bytes(draw.choice([kept, kept.ljust(len(content), b"\0")]))

    def _guarded(self, name, step):
        def guarded(*arguments, **options):
            if self._depth:
                return step(*arguments, **options)
            if self._fails(name):
                if name == "append" and self.steps == self._at:
                    step(arguments[0], arguments[1][: len(arguments[1]) // 2])
                raise OSError(self._code, os.strerror(self._code))
            self._track(name, *arguments)
            self._depth += 1
            try:
                return step(*arguments, **options)
            finally:
                self._depth -= 1

        return guarded

    def _fails(self, name):
        self.steps += 1
        if self.steps == self._at:
            self.fired = name
            return True
        return self.fired is not None and (self._mode == "crash" or (self._mode == "for-good" and name == self.fired))

    def _track(self, name, *arguments):
        if name in ("rename", "remove") and not arguments[-1].endswith(".tmp"):
            file = Path(self.root, arguments[-1])
            self._unflushed.setdefault(arguments[-1], []).append(file.read_bytes() if file.exists() else None)
        elif name == "flush_paths":
            for path in arguments[0]:
                self._unflushed.pop(path, None)
        elif name in ("flush", "flush_data"):
            is_journal = os.path.isfile(f"/dev/fd/{arguments[0]}")
            self._journal_flushed = os.lseek(arguments[0], 0, os.SEEK_CUR) if is_journal else 0
