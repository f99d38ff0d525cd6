"""Log entries that a commit has removed, as a revert does. They are no news from a tree that has not caught up."""

from collections.abc import Mapping, Set

from pkd.store import git_process, layout
from pkd.store.git import Git


class Reverts:
    """Asks git only when a commit is new, and reads no further back than where the trees part."""

    def __init__(self, git: Git, log_folder: str) -> None:
        self._git, self._log_folder = git, log_folder
        self._tips: set[str] = set()
        self._shared: list[str] = []  # a commit that all those reach; none where their histories are unrelated
        self._asked: tuple[Set[str], list[str]] | None = None
        self._read: set[str] = set()
        self._removed: dict[str, set[str]] = {}  # by the commit, if it removed any
        self._removers: list[str] = []  # those of them that some tip may not reach
        self._is_missed: dict[tuple[str, str], bool] = {}

    def missed(self, histories: Set[str], lacking: Mapping[str, Set[str]]) -> dict[str, frozenset[str]]:
        """Of each tip's `lacking` entries, those that a commit in `histories` removed, unless the tip reaches it.

        A tip that does reach that commit has brought the entries back, which is news."""
        if not (histories and lacking):
            return {}
        self._include(lacking.keys())
        self._find_removers(histories)
        missed: dict[str, frozenset[str]] = {}
        for commit in self._removers:
            for tip, names in lacking.items():
                if (removed := self._removed[commit] & names) and self._misses(tip, commit):
                    missed[tip] = missed.get(tip, frozenset()) | removed
        return missed

    def _include(self, tips: Set[str]) -> None:
        are_related = self._shared or not self._tips
        if are_related and (new := tips - self._tips):
            self._shared = self._git.run("merge-base", "--octopus", *self._shared, *new).split()
            self._tips.update(new)

    def _find_removers(self, histories: Set[str]) -> None:
        if self._asked == (histories, self._shared):
            return
        commits = self._git.run("rev-list", *histories, "--not", *self._shared, "--").split()
        if unread := [each for each in commits if each not in self._read]:
            self._read_removals(unread)
        self._asked, self._removers = (histories, self._shared), [each for each in commits if each in self._removed]

    def _read_removals(self, commits: list[str]) -> None:
        options = ["--stdin", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=D"]
        asked = ["--literal-pathspecs", "diff-tree", *options, "--", self._log_folder]
        removed: set[str] = set()
        for field in git_process.fields(self._git.output(asked, "\n".join([*commits, ""]).encode())):
            if "/" in field:
                removed.add(layout.name_of(field))
            else:  # a commit, which its paths follow
                removed = self._removed[field] = set()
        self._read.update(commits)

    def _misses(self, tip: str, commit: str) -> bool:
        if (tip, commit) not in self._is_missed:
            self._is_missed[tip, commit] = bool(self._git.run("rev-list", "-1", commit, "--not", tip, "--"))
        return self._is_missed[tip, commit]
