"""What git knows about the project. Only plumbing that runs no filter, hook or network command is used."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pkd.client.locations import is_git_top
from pkd.store import git_process
from pkd.store.git_objects import GitObjects
from pkd.store.git_process import GitRefused, fields
from pkd.store.ignore_oracle import IgnoreOracle, IgnoreRule

_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_LOCKS = ("index.lock", "HEAD.lock")
_STALE_LOCK_SECONDS = 60
_PATHS_WORTH_NAMING = 200
_HISTORY_DEPTH = 200


def _has_repository_in_reach(root: Path) -> bool:
    """Git looks upwards until a mount point or a ceiling."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(":")
    for folder in (root, *root.parents):
        if is_git_top(str(folder)):
            return True
        if os.path.ismount(folder) or str(folder.parent) in ceilings:
            break
    return False


def _blobs(listing: bytes, column: int) -> dict[str, str]:
    """From lines of `mode … <tab> path`, without holding a list of them."""
    lines = re.finditer(rb"([^\t\0]*)\t([^\0]*)\0", listing)
    return {os.fsdecode(line[2]): line[1].split()[column].decode() for line in lines}


class Git:
    """Paths are relative to the project's root, which may lie below git's top level."""

    def __init__(self, root: Path, top: Path, folder: Path, common_folder: Path) -> None:
        self.root, self.top, self.folder, self.common_folder = root, top, folder, common_folder
        self._ignores = IgnoreOracle(root, top, common_folder)

    @classmethod
    def discover(cls, root: Path) -> Self | None:
        """None outside a repository. Raises GitRefused where there is one that git will not work in."""
        if not any(is_git_top(str(folder)) for folder in (root, *root.parents)):
            return None
        try:
            said = git_process.answer(root, ["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"])
            git_process.answer(root, ["check-ignore", "pkd.toml"])  # fails also where the index is damaged
        except GitRefused:
            if _has_repository_in_reach(root):
                raise
            return None
        folders = [(root / folder).resolve() for folder in os.fsdecode(said).splitlines()]
        if len(folders) != 3:
            raise GitRefused(f"Git does not say where the repository of {root} is.")
        return cls(root, *folders)

    def close(self) -> None:
        self._ignores.close()

    def run(self, *arguments: str) -> str:
        return os.fsdecode(git_process.run(self.root, arguments)).strip()

    def output(self, arguments: Sequence[str], given: bytes = b"") -> bytes:
        """What git prints, given that input; empty where it has no answer."""
        return git_process.run(self.root, arguments, given)

    def head(self) -> str:
        return self.run("rev-parse", "--quiet", "--verify", "HEAD")

    def is_on_default_branch(self) -> bool:
        """In the main worktree, and on the branch that the remote, or else convention, makes the default."""
        branch = self.run("symbolic-ref", "--quiet", "--short", "HEAD")
        remote = self.run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
        local = self.run("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        usual = [name for name in (self.run("config", "init.defaultBranch"), "main", "master") if name in local]
        default = remote or next(iter(usual or (local if len(local) == 1 else [])), None)
        return self.folder == self.common_folder and branch == default

    def is_busy(self) -> bool:
        """Whether a checkout, merge or rebase is under way."""
        locked = any(time.time() - self._modified(lock) < _STALE_LOCK_SECONDS for lock in _LOCKS)
        return locked or any((self.folder / name).exists() for name in _OPERATIONS)

    def last_active(self) -> float:
        """When git last changed its index, as every command does that changes files."""
        return self._modified("index")

    def committed(self, paths: Collection[str] | None = None) -> dict[str, str]:
        """The blob of each path in HEAD. May hold more of context/ than was asked for."""
        named = list(paths) if paths and len(paths) <= _PATHS_WORTH_NAMING else ["context"]
        return _blobs(
            git_process.run(self.root, ["--literal-pathspecs", "ls-tree", "-r", "-z", "HEAD", "--", *named]), 2
        )

    def staged(self) -> dict[str, str]:
        """The blob of each path under context/ in git's index; during a commit, in the one being committed."""
        asked, pending = ["ls-files", "-sz", "--", "context"], self._index_being_committed()
        if pending:
            with suppress(GitRefused):  # git is still writing it
                listing = git_process.answer(self.root, asked, GIT_INDEX_FILE=str(pending))
                if pending.exists():  # an index that has gone meanwhile reads as empty
                    return _blobs(listing, 1)
        return _blobs(git_process.answer(self.root, asked), 1)

    def lately_deleted(self) -> list[str]:
        """The files under context/ that one of the last commits removed."""
        commits = git_process.run(self.root, ["rev-list", f"-{_HISTORY_DEPTH}", "HEAD", "--"])
        options = ["-r", "-z", "--name-only", "--no-commit-id", "--no-renames", "--relative", "--diff-filter=D"]
        return fields(git_process.run(self.root, ["diff-tree", "--stdin", *options, "--", "context"], commits))

    def changed_between(self, old: str, new: str) -> list[str]:
        asked = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", old, new, "--", "context"]
        return fields(git_process.run(self.root, asked))

    def tracked(self, paths: Sequence[str]) -> list[str]:
        return fields(git_process.answer(self.root, ["--literal-pathspecs", "ls-files", "-z", "--", *paths]))

    def has_ever_tracked(self, paths: Sequence[str], where: str = "HEAD") -> bool:
        return bool(self.run("--literal-pathspecs", "rev-list", "-1", where, "--", *paths))

    def content(self, blob: str) -> bytes | None:
        """See `GitObjects.blob`."""
        with GitObjects(self.root) as objects:
            return objects.blob(blob)

    def contents(self, blobs: Iterable[str]) -> Iterator[bytes | None]:
        with GitObjects(self.root) as objects:
            yield from map(objects.blob, blobs)

    def ignores(self, path: str) -> bool:
        return self.ignore_rule(path) is not None and not self.tracked([path])

    def ignore_rule(self, path: str) -> IgnoreRule | None:
        """The rule that would keep a new file at this path out of git."""
        return self._ignores.rule_for(path)

    def ignored(self) -> set[str]:
        """Every ignored file under context/. An ignored repository is one entry, ending in a slash."""
        asked = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", "context"]
        return set(fields(git_process.answer(self.root, asked)))

    def _index_being_committed(self) -> Path | None:
        """`git commit -a` commits the locked index. `git commit PATH` commits a second one, made beside it."""
        if not (locked_at := self._modified("index.lock")):
            return None
        partial = [file.name for file in self.folder.glob("next-index-*.lock")]
        current = [name for name in partial if self._modified(name) > locked_at - _STALE_LOCK_SECONDS]
        return self.folder / max(current, key=self._modified, default="index.lock")

    def _modified(self, name: str) -> float:
        try:
            return (self.folder / name).stat().st_mtime
        except OSError:
            return 0
