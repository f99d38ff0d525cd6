"""Which other trees there are, and how to tell cheaply that none of them has changed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pkd.branches import remote
from pkd.branches.stashes import STASH, Stash, living_stashes
from pkd.store import git_process, layout, worktrees
from pkd.store.git import Git

LIFETIME = timedelta(days=30)  # of a branch without a commit, and so of its claims

_LOCAL, _TRACKING = "refs/heads/", "refs/remotes/"
_USUAL_TRUNKS = ("main", "master", "trunk")
_FIELDS = ("refname", "objectname", "committerdate:unix", "HEAD", "symref", "worktreepath")


class Stamps:
    """Each file or folder is noted before it is read, so no later change to it goes unseen."""

    def __init__(self) -> None:
        self._noted: dict[str, str] = {}
        self._is_too_fresh = False  # a second change could share the first one's timestamp

    def note(self, location: str | Path) -> str:
        stamp = self._noted[str(location)] = layout.stamp_at(str(location))
        self._is_too_fresh |= not stamp and os.path.lexists(location)
        return stamp

    def include(self, other: "Stamps") -> None:
        self._noted |= other._noted
        self._is_too_fresh |= other._is_too_fresh

    def have_changed(self) -> bool:
        return self._is_too_fresh or any(
            layout.stamp_at(location) != stamp if stamp else os.path.lexists(location)
            for location, stamp in self._noted.items()
        )


class Branch(NamedTuple):
    name: str  # as git shows it: `parser`, or `origin/parser`
    commit: str
    is_local: bool
    is_trunk: bool


@dataclass(frozen=True)
class Refs:
    head: str
    own_branch: str | None
    others: list[Branch]  # those with a recent commit that HEAD does not reach
    checked_out: dict[str, str]  # by a worktree's top folder
    heads: dict[str, str]  # the commit of each worktree, by its top folder
    recent: set[str]  # the names of the branches with a recent commit
    stashes: list[Stash]
    claims_remote: str | None
    remote_trunk: str | None  # the commit of that remote's default branch, as pkd last fetched it


class _Ref(NamedTuple):
    name: str
    commit: str
    committed: str
    head_mark: str
    target: str
    worktree: str


def read_refs(git: Git, now: datetime, stamps: Stamps) -> Refs:
    for location in _ref_files(git):
        stamps.note(location)
    arbiter, head = remote.configured(git), git.head()
    listed = _listed(git, [_LOCAL, _TRACKING, STASH, *([remote.BRANCHES] if arbiter else [])])
    refs = [ref for ref in listed if ref.name != STASH]
    trunk, oldest = _trunk_name(refs, arbiter or "origin"), (now - LIFETIME).timestamp()
    gone = _gone_from_remote(git, refs, arbiter) if arbiter else set()
    branches = {
        ref: _branch(ref, trunk, arbiter)
        for ref in refs
        if ref.committed and int(ref.committed) >= oldest and not ref.target and ref not in gone
    }
    others = [branch for ref, branch in branches.items() if ref.head_mark != "*"]
    unmerged = _not_reached_from(git, head, {branch.commit for branch in others})
    local = {ref.name.removeprefix(_LOCAL) for ref in refs if ref.name.startswith(_LOCAL)}
    has_stashes = any(ref.name == STASH for ref in listed)
    return Refs(
        head,
        git.run("symbolic-ref", "--quiet", "HEAD").removeprefix(_LOCAL) or None,
        [branch for branch in dict.fromkeys(others) if branch.commit in unmerged],
        {os.path.realpath(ref.worktree): ref.name.removeprefix(_LOCAL) for ref in refs if ref.worktree},
        _heads(git, refs),
        {branch.name for branch in branches.values()},
        list(living_stashes(git, local, oldest)) if has_stashes else [],
        arbiter,
        next((ref.commit for ref in refs if ref.name == f"{remote.BRANCHES}{trunk}"), None),
    )


def _ref_files(git: Git) -> Iterator[Path | str]:
    """Git changes a ref by renaming a file, which changes its folder."""
    common = git.common_folder
    yield from (common / name for name in ("HEAD", "config", "packed-refs", "reftable", "refs", "worktrees"))
    yield common / remote.FETCHED_MARK
    yield common / "logs" / STASH  # the list of stashes
    for pointer in ("HEAD", "gitdir"):  # the second follows a worktree that is moved
        yield from common.glob(f"worktrees/*/{pointer}")
    yield git.folder / "reftable"
    for space in ("heads", "remotes", "pkd"):
        yield from (folder for folder, _, _ in os.walk(common / "refs" / space))


def _listed(git: Git, spaces: list[str]) -> list[_Ref]:
    form = "".join(f"%({name})%00" for name in _FIELDS)
    lines = os.fsdecode(git_process.answer(git.root, ["for-each-ref", f"--format={form}", *spaces])).split("\0\n")
    return [_Ref(*line.split("\0")) for line in lines if line]


def _heads(git: Git, refs: list[_Ref]) -> dict[str, str]:
    heads = {os.path.realpath(ref.worktree): ref.commit for ref in refs if ref.worktree}
    for detached in (top for top in worktrees.other_tops(git) if str(top) not in heads):
        heads[str(detached)] = git_process.run(detached, ["rev-parse", "--quiet", "--verify", "HEAD"]).decode().strip()
    return heads


def _trunk_name(refs: list[_Ref], remote_name: str) -> str | None:
    tracking = f"{_TRACKING}{remote_name}/"
    if default := next((ref.target for ref in refs if ref.name == f"{tracking}HEAD"), None):
        return default.removeprefix(tracking)
    names = {ref.name for ref in refs}
    spaces = (_LOCAL, tracking, remote.BRANCHES)
    return next((name for name in _USUAL_TRUNKS if any(space + name in names for space in spaces)), None)


def _branch(ref: _Ref, trunk: str | None, arbiter: str | None) -> Branch:
    if ref.name.startswith(_LOCAL):
        name = ref.name.removeprefix(_LOCAL)
        return Branch(name, ref.commit, True, name == trunk)
    is_fetched_by_pkd = ref.name.startswith(remote.BRANCHES)
    name = ref.name.replace(remote.BRANCHES, f"{arbiter}/", 1) if is_fetched_by_pkd else ref.name[len(_TRACKING) :]
    return Branch(name, ref.commit, False, name.partition("/")[2] == trunk)


def _gone_from_remote(git: Git, refs: list[_Ref], arbiter: str) -> set[_Ref]:
    """The remote-tracking branches that nobody has pruned, though pkd has since seen the remote without them."""
    tracking, fetched_at = f"{_TRACKING}{arbiter}/", remote.last_fetched(git)
    there = {ref.name.replace(remote.BRANCHES, tracking, 1) for ref in refs if ref.name.startswith(remote.BRANCHES)}
    missing = (ref for ref in refs if ref.name.startswith(tracking) and ref.name not in there)
    return {ref for ref in missing if ref.committed and int(ref.committed) <= fetched_at}


def _not_reached_from(git: Git, head: str, commits: set[str]) -> set[str]:
    if not (head and commits):
        return commits
    asked = "\n".join([*commits, f"^{head}", ""]).encode()
    return commits.intersection(git_process.answer(git.root, ["rev-list", "--stdin"], asked).decode().split())
