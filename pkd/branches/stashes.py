"""Stashes. One that has taken a claim's log entry out of its worktree holds that claim."""

import os
import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from pkd.store.git import Git

STASH = "refs/stash"

_MADE_ON = re.compile(r"(?:WIP on|On) ([^:]+):")
_DETACHED = "(no branch)"


class Stash(NamedTuple):
    name: str  # as git takes it: `stash@{0}`
    branch: str | None  # that it was made on; None where HEAD was detached
    commit: str  # has the files that git tracked
    parent: str  # where HEAD was
    untracked: str | None  # the commit with the other files, which `git stash -u` makes


def living_stashes(git: Git, branches: Set[str], oldest: float) -> Iterator[Stash]:
    """Those made since `oldest`, unless their branch is no longer among `branches`."""
    listed = git.output(["rev-list", "--walk-reflogs", "--format=%ct %H %P%x00%s", STASH, "--"])
    records = (line.split("\0", 1) for line in os.fsdecode(listed).split("\n") if "\0" in line)
    for number, (facts, subject) in enumerate(records):
        made, commit, *parents = facts.split()
        made_on = _MADE_ON.match(subject)
        if not (made_on and parents and int(made) >= oldest):
            continue
        branch = None if made_on[1] == _DETACHED else made_on[1]
        if branch is None or any(f"/{each}".endswith(f"/{branch}") for each in branches):  # old gits cut `a/b` to `b`
            yield Stash(f"stash@{{{number}}}", branch, commit, parents[0], next(iter(parents[2:]), None))
