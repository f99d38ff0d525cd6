"""Claims on work, kept in git's common folder so that every worktree of a repository honours them."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import orjson

from pkd.store.blocking import about_to_block
from pkd.store.disk import opened
from pkd.store.git import Git


class Claim(NamedTuple):
    actor: str
    worktree: str
    git_folder: str


class Claims:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._folder = git.common_folder / "pkd" / "claims"

    def held_elsewhere(self, entity_id: str) -> Claim | None:
        """Another worktree's claim, for as long as that worktree exists."""
        claim = self._read(entity_id)
        is_rival = claim and claim.git_folder != str(self._git.folder) and self._exists(Path(claim.git_folder))
        return claim if is_rival else None

    def take(self, entity_id: str, actor: str) -> Claim | None:
        """Claim for this worktree and return None; or return the claim that is there already."""
        with self._locked():
            claim = self._read(entity_id)
            if claim and self._exists(Path(claim.git_folder)):
                return claim
            self._path(entity_id).write_bytes(orjson.dumps([actor, str(self._git.top), str(self._git.folder)]))
        return None

    def release(self, entity_id: str) -> None:
        self._path(entity_id).unlink(missing_ok=True)

    def _read(self, entity_id: str) -> Claim | None:
        try:
            return Claim(*orjson.loads(self._path(entity_id).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def _exists(self, git_folder: Path) -> bool:
        """A linked worktree's `gitdir` file follows `git worktree move`, and outlives a plain `rm -r`."""
        if git_folder == self._git.common_folder:
            return True
        with suppress(OSError):
            return (git_folder / (git_folder / "gitdir").read_text().strip()).exists()
        return False

    def _path(self, entity_id: str) -> Path:
        return self._folder / f"{quote(entity_id, safe='')[:240]}.json"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with opened(str(self._folder)) as descriptor:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                about_to_block()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
