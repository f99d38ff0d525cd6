"""Where a file that git ignores is in danger: under a rule that was meant for others, or in a linked worktree."""

from pathlib import Path

from pkd.store import layout
from pkd.store.git import Git
from pkd.store.ignore_oracle import IgnoreRule
from pkd.store.worktrees import other_tops


def ignores_the_project(git: Git) -> bool:
    return bool(git.ignore_rule(f"{layout.CONTEXT}/any.md")) and not git.tracked([layout.CONTEXT])


def accidental_rule(git: Git, path: str) -> IgnoreRule | None:
    """The rule that ignores the path, if nothing shows that it was written for pkd's files, as with `notes/`."""
    rule = git.ignore_rule(path)
    if not rule or layout.CONTEXT in f"{rule.file}/{rule.pattern}" or "private" in rule.pattern:
        return None
    return None if ignores_the_project(git) else rule


def is_linked_worktree(git: Git) -> bool:
    """`git worktree remove` deletes such a tree's ignored files without a word."""
    return git.folder != git.common_folder


def main_project(git: Git) -> Path | None:
    """From a linked worktree, the same project in the main one. None where that is bare, or has no project."""
    main = next((top for top in other_tops(git) if top == git.common_folder.parent), None)
    root = main and main / git.root.relative_to(git.top)
    return root if root and (root / layout.CONTEXT).is_dir() else None
