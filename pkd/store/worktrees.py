"""A project among its repository's worktrees: its siblings, and whether it is still where it was."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pkd.client.locations import STATE_FOLDER
from pkd.store.git import Git
from pkd.store.project import Project
from pkd.store.state import was_made_here


def other_tops(git: Git) -> list[Path]:
    """The top folders of the repository's other worktrees, the main one's first. Some may be gone."""
    tops = [git.common_folder.parent] if git.common_folder.name == ".git" else []
    for pointer in sorted(git.common_folder.glob("worktrees/*/gitdir")):
        with suppress(OSError):
            tops.append((pointer.parent / os.fsdecode(pointer.read_bytes().strip())).resolve().parent)
    return [top for top in tops if top != git.top]


def sibling_states(project: Project) -> Iterator[Path]:
    """The state folders that pkd made for the same project in the other worktrees."""
    if git := project.git:
        folders = (top / git.root.relative_to(git.top) / STATE_FOLDER for top in other_tops(git))
        yield from filter(was_made_here, folders)


class Whereabouts:
    """The caller keeps the root open, as its lock does, so that no new folder is given the same inode."""

    def __init__(self, project: Project) -> None:
        self._root = str(project.root)
        self._status = os.stat(self._root)
        git = project.git
        self._link = str(git.top / ".git") if git and git.folder != git.common_folder else None

    @property
    def removal_seconds(self) -> int:
        """How long after `.pkd/` has gone the rest may still be going. Git refuses to remove a worktree in which a
        file appears meanwhile."""
        return 30 if self._link else 2

    def is_gone(self) -> bool:
        """Whether the project was moved or deleted, or its deletion is under way."""
        try:
            is_in_place = os.path.samestat(os.stat(self._root), self._status)
        except OSError:
            return True
        return not is_in_place or (self._link is not None and not os.path.lexists(self._link))
