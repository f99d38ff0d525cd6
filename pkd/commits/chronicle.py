"""The one reader of a repository's history, and what it tells each worktree: the commits that its HEAD reaches."""

import sqlite3
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from weakref import WeakValueDictionary

from pkd.commits import reading
from pkd.index.commit_cache import FORMAT, CommitCache
from pkd.index.connections import is_damage
from pkd.store import git_process
from pkd.store.git import Git


@dataclass(frozen=True)
class Reach:
    """The stored commits that one HEAD reaches."""

    cache: CommitCache
    head: str  # empty before the first commit
    marks: bytes  # 1 at each commit's number

    def __contains__(self, number: int) -> bool:
        return number < len(self.marks) and self.marks[number] == 1

    @property
    def is_shallow(self) -> bool:
        return bool(self.cache.basis)


class Chronicle:
    """Its thread owns the cache's write side, for all the worktrees in this process. Its methods run there."""

    _open: ClassVar[WeakValueDictionary[Path, "Chronicle"]] = WeakValueDictionary()

    def __init__(self, file: Path, spare_file: Path, common_folder: Path) -> None:
        self.thread = ThreadPoolExecutor(1, "pkd-history")
        self.is_reading_long = False  # so whatever else is asked of the thread will wait
        self._file, self._spare_file, self._common_folder = file, spare_file, common_folder
        self._cache: CommitCache | None = None

    @classmethod
    def of(cls, git: Git, state_folder: Path) -> "Chronicle":
        """Paths are relative to a project's root, so each project of a repository has its own file."""
        project = zlib.crc32(bytes(git.root.relative_to(git.top)))
        file = git.common_folder / "pkd" / f"history-{FORMAT}-{project:x}.sqlite"
        return cls._open.setdefault(file, cls(file, state_folder / file.name, git.common_folder))

    def reach(self, root: Path, before: Reach | None, on_batch: Callable[[Reach], None]) -> Reach:
        """Read what HEAD has gained since `before`. `on_batch` gets each state on a long way there, and may raise to
        stop. Raises GitRefused, OSError and sqlite3.Error."""
        cache = self._current_cache()
        asked = ["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]
        head = git_process.answer(root, asked).decode().strip()
        if not head:
            return Reach(cache, "", b"")
        if before and before.cache is cache and before.head == head:
            return before
        if before and before.cache is cache and before.head:
            with suppress(git_process.GitRefused):  # the earlier HEAD may have been pruned
                return self._walk(root, before, head, ["--left-right", f"{before.head}...{head}"], on_batch)
        return self._walk(root, Reach(cache, "", b""), head, [head], on_batch)

    def forget(self) -> None:
        """Throw a damaged cache away."""
        if self._cache:
            CommitCache.discard(self._cache.path)
        self._cache = None

    def _walk(
        self, root: Path, start: Reach, head: str, revisions: Sequence[str], on_batch: Callable[[Reach], None]
    ) -> Reach:
        cache, marks = start.cache, bytearray(start.marks)
        with closing(reading.walk(root, revisions)) as batches:
            for lines in batches:
                if len(lines) == reading.BATCH:
                    # Until a walk is over, the marks of an earlier HEAD may hold commits that this one lacks.
                    on_batch(Reach(cache, head, b"" if start.head else bytes(marks)))
                is_reached = {line.lstrip("<>"): not line.startswith("<") for line in lines}
                numbers = cache.numbers(is_reached)
                if unread := [sha for sha, reached in is_reached.items() if reached and sha not in numbers]:
                    cache.store(reading.read_commits(root, unread, cache.basis))
                    numbers = cache.numbers(is_reached)
                marks += bytes(max(0, max(numbers.values(), default=0) + 1 - len(marks)))
                for sha, number in numbers.items():
                    marks[number] = is_reached[sha]
        return Reach(cache, head, bytes(marks))

    def _current_cache(self) -> CommitCache:
        """A commit reads differently once a shallow clone is deepened, so the cache goes with that."""
        basis = reading.shallow_ends(self._common_folder)
        if self._cache is None or self._cache.is_lost() or self._cache.basis != basis:
            try:
                self._file.parent.mkdir(exist_ok=True)
                self._cache = _opened(self._file, basis)
            except (OSError, sqlite3.OperationalError):  # a sandbox may keep git's folder read-only
                self._cache = _opened(self._spare_file, basis)
        return self._cache


def _opened(file: Path, basis: bytes) -> CommitCache:
    try:
        return CommitCache(file, basis)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
    CommitCache.discard(file)
    return CommitCache(file, basis)
