"""Work in other worktrees and branches that is changing the same files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkd.code.targets import Target
from pkd.kinds.names import WORK_ITEM
from pkd.model.entity import Entity
from pkd.model.errors import PkdError
from pkd.model.times import parse_time
from pkd.model.values import Json
from pkd.rules.holds import Hold, holds_on
from pkd.rules.view import View
from pkd.store import git_process, layout
from pkd.store.disk import Disk

_LATEST_HOLDS = 50
_TIPS_REMEMBERED = 500

# By the project and the commit: what a branch itself has changed stays the same as HEAD moves.
_changes: dict[tuple[Path, str], frozenset[str]] = {}


class Overlap(NamedTuple):
    item: Entity  # as it is there
    hold: Hold
    targets: list[Target]

    @property
    def why(self) -> str:
        return f"{'changed' if self.hold.is_finished else 'being changed'} {self.hold.tree}"

    def as_json(self) -> Json:
        assert self.hold.tidings
        row = {"id": self.item.id, "kind": self.item.kind, "title": self.item.title, "state": self.hold.state}
        paths = list(map(str, self.targets))
        return row | {"why": self.why, "paths": paths, "commits": [], "elsewhere": [self.hold.tidings.as_json()]}


def overlaps(view: View, targets: Sequence[Target]) -> Iterator[Overlap]:
    """The latest first. All that a tree changes counts for the work that it holds."""
    for item, hold in _latest_holds(view):
        committed = _committed_on(view, hold.tree.branch)
        if touched := [each for each in targets if each.path in committed or _is_edited(view, hold, each)]:
            yield Overlap(item, hold, touched)


def _latest_holds(view: View) -> Iterator[tuple[Entity, Hold]]:
    elsewhere = view.elsewhere
    moved = (told[0] for told in elsewhere.tidings.values() if any(each.is_moved for each in told))
    for latest in sorted(moved, key=lambda told: told.changed, reverse=True)[:_LATEST_HOLDS]:
        for hold in holds_on(view, latest.id):
            item = hold.tidings and hold.tidings.entity
            if item and item.kind == WORK_ITEM and hold.tree.branch not in elsewhere.trunks:
                yield item, hold


def _committed_on(view: View, branch: str | None) -> frozenset[str]:
    elsewhere = view.elsewhere
    if not (tip := elsewhere.tips.get(branch or "")):
        return frozenset()
    if (key := (view.project.root, tip)) not in _changes:
        if len(_changes) > _TIPS_REMEMBERED:
            _changes.clear()
        known = [elsewhere.head, *(elsewhere.tips[each] for each in elsewhere.trunks)]
        _changes[key] = _changed_paths(view.project.root, tip, known)
    return _changes.get(key, frozenset())


def _changed_paths(root: Path, tip: str, known: list[str]) -> frozenset[str]:
    """The code that the commits after the known ones change, and every folder above it."""
    commits = git_process.run(root, ["rev-list", "--no-merges", tip, "--not", *filter(None, known), "--"])
    options = ["--stdin", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames", "--relative"]
    files = git_process.fields(
        git_process.run(root, ["diff-tree", *options, "--", ".", f":!{layout.CONTEXT}"], commits)
    )
    return frozenset(
        "/".join(parts[:end]) for parts in (each.split("/") for each in files) for end in range(len(parts) + 1)
    )


def _is_edited(view: View, hold: Hold, target: Target) -> bool:
    """Whether the file was saved there since the work began, and differs. Asking git could run a filter."""
    git, told = view.project.git, hold.tidings
    if not (git and told and told.moves and hold.tree.worktree) or target.is_folder:
        return False
    there, began = Disk(str(hold.tree.worktree / git.root.relative_to(git.top))), parse_time(told.moves[0][1])
    with suppress(OSError, PkdError):
        if began and Path(there.locate(target.path)).lstat().st_mtime >= began.timestamp():
            return there.read(target.path) != view.project.disk.read(target.path)
    return False
