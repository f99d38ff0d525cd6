"""What git knows about the project. Only plumbing that runs no filter, hook or network command is used."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pkd.store.blocking import about_to_block

_INERT = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "log.showSignature=false"]
_PER_COMMAND = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
_CHECK_IGNORE = ["check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index"]
_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_LOCKS = ("index.lock", "HEAD.lock")
_STALE_LOCK_SECONDS = 60
_PATHS_WORTH_NAMING = 200
_HISTORY_DEPTH = 200


def _environment() -> dict[str, str]:
    # A daemon started from a git hook must not keep that hook's repository and index.
    inherited = {name: value for name, value in os.environ.items() if name not in _PER_COMMAND}
    return inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_FLUSH": "1"}


def _run(root: Path, arguments: Sequence[str], given: bytes = b"", **variables: str) -> bytes:
    """The output; empty where git has no answer, as before the first commit."""
    about_to_block()
    command = ["git", *_INERT, *arguments]
    return subprocess.run(command, cwd=root, env=_environment() | variables, input=given, capture_output=True).stdout


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _blobs(listing: bytes, column: int) -> dict[str, str]:
    """From lines of `mode … <tab> path`, without holding a list of them."""
    lines = re.finditer(rb"([^\t\0]*)\t([^\0]*)\0", listing)
    return {os.fsdecode(line[2]): line[1].split()[column].decode() for line in lines}


def _anywhere(file_name: str) -> str:
    return ":(glob)context/**/" + re.sub(r"[*?[\\]", r"\\\g<0>", file_name)


class Git:
    """Paths are relative to the project's root, which may lie below git's top level."""

    def __init__(self, root: Path, top: Path, folder: Path, common_folder: Path) -> None:
        self.root, self.top, self.folder, self.common_folder = root, top, folder, common_folder
        self._ignores = _IgnoreOracle(self)

    @classmethod
    def discover(cls, root: Path) -> Self | None:
        if not any((folder / ".git").exists() for folder in (root, *root.parents)) or not shutil.which("git"):
            return None
        asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"]
        folders = os.fsdecode(_run(root, asked)).splitlines()
        return cls(root, *map(Path, folders)) if len(folders) == 3 else None

    def close(self) -> None:
        self._ignores.close()

    def run(self, *arguments: str) -> str:
        return os.fsdecode(_run(self.root, arguments)).strip()

    def output(self, arguments: Sequence[str], given: bytes = b"") -> bytes:
        """What git prints, given that input; empty where it has no answer."""
        return _run(self.root, arguments, given)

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
        return _blobs(_run(self.root, ["--literal-pathspecs", "ls-tree", "-r", "-z", "HEAD", "--", *named]), 2)

    def staged(self) -> dict[str, str]:
        """The blob of each path under context/ in git's index; during `git commit -a`, in the one being committed."""
        asked, pending = ["ls-files", "-sz", "--", "context"], self.folder / "index.lock"
        listing = _run(self.root, asked, GIT_INDEX_FILE=str(pending)) if pending.exists() else b""
        return _blobs(listing or _run(self.root, asked), 1)

    def changed_between(self, old: str, new: str) -> list[str]:
        asked = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", old, new, "--", "context"]
        return _fields(_run(self.root, asked))

    def tracked(self, paths: Sequence[str]) -> list[str]:
        return _fields(_run(self.root, ["--literal-pathspecs", "ls-files", "-z", "--", *paths]))

    def has_ever_tracked(self, paths: Sequence[str], where: str = "HEAD") -> bool:
        return bool(self.run("--literal-pathspecs", "rev-list", "-1", where, "--", *paths))

    def last_joined(self, path: str, file_names: Sequence[str]) -> bytes | None:
        """The file as of its last commit that is a merge, or that also touches a file of one of those names."""
        touching = self.run("rev-list", "HEAD", "--", *map(_anywhere, file_names)).split()
        history = self.run("--literal-pathspecs", "rev-list", f"-{_HISTORY_DEPTH}", "--parents", "HEAD", "--", path)
        commits = (each[0] for each in map(str.split, history.splitlines()) if len(each) > 2 or each[0] in touching)
        commit = next(commits, None)
        return next(self.contents([f"{commit}:./{path}"])) if commit and "\n" not in path else None

    def contents(self, blobs: Sequence[str]) -> Iterator[bytes | None]:
        for start in range(0, len(blobs), _PATHS_WORTH_NAMING):
            some = blobs[start : start + _PATHS_WORTH_NAMING]
            output, position = _run(self.root, ["cat-file", "--batch"], "\n".join([*some, ""]).encode()), 0
            for _ in some:
                end = output.find(b"\n", position)
                header = output[position:end].split()
                position = end + 1
                if len(header) == 3 and header[1] == b"blob":
                    yield output[position : position + int(header[2])]
                    position += int(header[2]) + 1
                else:
                    yield None

    def past_versions(self, file_name: str) -> Iterator[tuple[str, bytes]]:
        """Path and content of each committed version of the files of that name, newest first."""
        options = ["--all", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--format="]
        listing = _fields(_run(self.root, ["log", f"-{_HISTORY_DEPTH}", *options, "--", _anywhere(file_name)]))
        paths = {info.split()[3]: path for info, path in zip(listing[::2], listing[1::2], strict=False)}
        for path, content in zip(paths.values(), self.contents(list(paths)), strict=True):
            if content is not None:
                yield path, content

    def ignores(self, path: str) -> bool:
        return self._ignores.matches(path) and not self.tracked([path])

    def ignored(self) -> set[str]:
        """Every ignored file under context/. An ignored repository is one entry, ending in a slash."""
        asked = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", "context"]
        return set(_fields(_run(self.root, asked)))

    def _modified(self, name: str) -> float:
        try:
            return (self.folder / name).stat().st_mtime
        except OSError:
            return 0


class _IgnoreOracle:
    """One long-lived `git check-ignore`, because starting git costs more than a whole write."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None
        self._rule_files: dict[str, tuple[int, int] | None] = {}
        self._shared_rules: list[str] = []
        self._lock = threading.Lock()

    def matches(self, path: str) -> bool:
        with self._lock:
            if self._rules_changed(path) or (self._process and self._process.poll() is not None):
                self.close()
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            answer = b""
            with suppress(BrokenPipeError):
                process.stdin.write(os.fsencode(f"./{path}\0"))
                while answer.count(b"\0") < 4 and (chunk := process.stdout.read(8192)):
                    answer += chunk
            if answer.count(b"\0") < 4:
                self.close()  # git refuses some paths, such as those inside a submodule
                return False
            pattern = _fields(answer)[2]
            return bool(pattern) and not pattern.startswith("!")

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.__exit__(None, None, None)
            self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        about_to_block()
        command = ["git", *_INERT, "check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index"]
        pipe, root = subprocess.PIPE, self._git.root
        return subprocess.Popen(command, 0, None, pipe, pipe, subprocess.DEVNULL, cwd=root, env=_environment())

    def _rules_changed(self, path: str) -> bool:
        """The process reads each file of rules once."""
        git, changed = self._git, False
        if not self._shared_rules:
            default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
            users = git.run("config", "--path", "core.excludesFile") or default
            above = [folder for folder in (git.root, *git.root.parents) if folder.is_relative_to(git.top)]
            self._shared_rules = [users, f"{git.common_folder}/info/exclude", *(f"{up}/.gitignore" for up in above)]
        below = [f"{git.root}/{path[:end]}/.gitignore" for end, char in enumerate(path) if char == "/"]
        for rules in (*self._shared_rules, *below):
            status = os.stat(rules) if os.access(rules, os.F_OK) else None
            signature = status and (status.st_ctime_ns, status.st_size)
            changed |= self._rule_files.get(rules, signature) != signature
            self._rule_files[rules] = signature
        return changed
