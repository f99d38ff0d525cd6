"""What drift asks of git. An instance serves one review, and asks each question once."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from pkd.store import layout
from pkd.store.git import Git

_HISTORY_DEPTH = 200
_QUESTIONS_BEFORE_LISTING_ALL = 5
GIT_TAKES_SECONDS = 2


class Repository:
    def __init__(self, git: Git) -> None:
        self.git = git
        self._questions = 0

    def has_committed(self, paths: Collection[str]) -> bool:
        self._questions += 1
        if not paths:
            return True
        in_head = self.git.committed(paths) if self._questions <= _QUESTIONS_BEFORE_LISTING_ALL else self._in_head
        return all(path in in_head for path in paths)

    @cached_property
    def _in_head(self) -> Collection[str]:
        return self.git.committed()

    @cached_property
    def left_out(self) -> set[str]:
        """The files that a sparse checkout keeps off the disk."""
        if not (self.git.folder / "info/sparse-checkout").exists():
            return set()
        entries = self._fields("ls-files", "-z", "-t", "--", layout.CONTEXT)
        return {entry.removeprefix("S ") for entry in entries if entry.startswith("S ")}

    @cached_property
    def is_shallow(self) -> bool:
        return self.git.run("rev-parse", "--is-shallow-repository") == "true"

    def just_wrote(self, path: str) -> bool:
        """Git writes its index right after the files. An editor's save has no such echo."""
        try:
            changed = os.lstat(self.git.root / path).st_ctime
        except OSError:
            return False
        return 0 <= self.git.last_active() - changed <= GIT_TAKES_SECONDS

    def staged_content(self, path: str) -> bytes | None:
        return self._content("", path)

    def last_joined(self, path: str, file_names: Sequence[str]) -> bytes | None:
        """The file as of its last commit that is a merge, or that also touches a file of one of those names."""
        touching = self.git.run("rev-list", "HEAD", "--", *map(_anywhere, file_names)).split()
        asked = ["--literal-pathspecs", "rev-list", f"-{_HISTORY_DEPTH}", "--parents", "HEAD", "--", path]
        for commit, *parents in map(str.split, self.git.run(*asked).splitlines()):
            if len(parents) > 1 or commit in touching:
                return self._content(commit, path)
        return None

    def past_versions(self, file_names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Path and content of each committed or stashed version of the files of those names, newest first."""
        options = ["--all", "--reflog", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--format="]
        listing = self._fields("log", f"-{_HISTORY_DEPTH}", *options, "--", *map(_anywhere, file_names))
        paths = {info.split()[3]: path for info, path in zip(listing[::2], listing[1::2], strict=False)}
        for path, content in zip(paths.values(), self.git.contents(list(paths)), strict=True):
            if content is not None:
                yield path, content

    def _content(self, commit: str, path: str) -> bytes | None:
        return self.git.content(f"{commit}:./{path}")

    def _fields(self, *arguments: str) -> list[str]:
        return os.fsdecode(self.git.output(arguments)).split("\0")[:-1]


def _anywhere(file_name: str) -> str:
    return f":(glob){layout.CONTEXT}/**/" + re.sub(r"[*?[\\]", r"\\\g<0>", file_name)
