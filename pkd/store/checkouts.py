"""Whether git has put other files into a tree since some moment. Each write asks, so git is not run."""

import os
from contextlib import suppress
from typing import NamedTuple

from pkd.store.git import Git

_LEAVES_THE_FILES = (b"commit", b"Branch: renamed")  # as HEAD's reflog names them


class Checkout(NamedTuple):
    head: str  # a branch, or a commit where it is detached
    reflog_size: int


def current_checkout(git: Git | None) -> Checkout | None:
    if git is None:
        return None
    head, size = b"", 0
    with suppress(OSError):
        with open(f"{git.folder}/HEAD", "rb", buffering=0) as file:
            head = file.read(1024)
        size = os.stat(f"{git.folder}/logs/HEAD").st_size
    return Checkout(head.decode(errors="replace").strip(), size)


def has_left(git: Git | None, then: Checkout) -> bool:
    """A checkout, reset, stash, merge or rebase leaves it; a commit does not."""
    now = current_checkout(git)
    if git is None or now is None or now == then:
        return False
    if now.reflog_size <= then.reflog_size:
        return now.head != then.head  # the reflog is off, or was pruned
    with open(f"{git.folder}/logs/HEAD", "rb") as reflog:
        reflog.seek(then.reflog_size)
        actions = [line.partition(b"\t")[2] for line in reflog]
    return not all(action.startswith(_LEAVES_THE_FILES) for action in actions)
