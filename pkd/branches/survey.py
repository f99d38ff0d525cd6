"""One look at all the other trees, which reads only what has changed since the look before."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pkd.branches import remote
from pkd.branches.reverts import Reverts
from pkd.branches.sources import (
    CommitFiles,
    Source,
    StashFiles,
    WorktreeFiles,
    log_folder,
    logs_in_commit,
    removes_logs,
)
from pkd.branches.tidings import Entry, Reading, is_said, without_repeats
from pkd.branches.trees import LIFETIME, Branch, Refs, Stamps, read_refs
from pkd.index.miniature import Miniatures
from pkd.index.reader import Reader
from pkd.model.entity import Entity
from pkd.rules.elsewhere import Elsewhere, Tidings, Tree
from pkd.store import layout, worktrees
from pkd.store.git import Git
from pkd.store.git_objects import GitObjects
from pkd.store.git_process import GitRefused
from pkd.store.project import Project

_LONGEST = timedelta(hours=6)


class Look(NamedTuple):
    elsewhere: Elsewhere
    stamps: Stamps  # while they hold, and no file here is edited, so does the rest


@dataclass
class _Worktree:
    files: WorktreeFiles
    reading: Reading
    stamps: dict[str, str] = field(default_factory=dict)  # of the entities' files that were read


class _Commit(NamedTuple):
    logs: tuple[str, ...]
    reading: Reading


class _Told(NamedTuple):
    rank: tuple[bool, bool, bool, int]  # of trees that tell the same, the lowest is named
    tree: Tree
    reading: Reading
    tidings: list[Tidings]


class Survey:
    """Lasts while the project's git and schemas do. One look at a time, in a thread.

    Trees are compared with a base: a commit that HEAD has reached at every look, so that whatever it holds is here.
    """

    def __init__(self, project: Project, git: Git) -> None:
        self._project, self._git, self._catalog = project, git, project.catalog
        self._began = project.clock.now()
        self._head: str | None = None
        self._base = ""
        self._in_base: frozenset[str] | None = None
        self._worktrees: dict[Path, _Worktree] = {}
        self._commits: dict[str, _Commit] = {}
        self._stashes: dict[str, _Commit] = {}
        self._entries: dict[str, Entry] = {}
        self._is_lacking: dict[str, bool] = {}
        self._reverts = Reverts(git, log_folder(project))
        self._lacking_at: dict[str, frozenset[str]] = {}  # by the commit that a tree is at, reverted entries included
        self._reverted_at: dict[str, frozenset[str]] = {}
        self._miniatures = Miniatures(project)
        self._refs: Refs | None = None
        self._ref_stamps = Stamps()

    def suits(self, git: Git) -> bool:
        """Branches also end by growing old, which changes no file."""
        is_young = self._project.clock.now() - self._began < _LONGEST
        return is_young and self._git is git and self._catalog is self._project.catalog

    @property
    def depends_on_files_here(self) -> bool:
        return bool(self._is_lacking)

    def look(self, index: Reader, *, after_edits: bool = False) -> Look:
        """`after_edits` says that files here may have come or gone by other means than pkd's own writes."""
        if after_edits:
            self._is_lacking.clear()
        stamps, at_first, self._lacking_at = Stamps(), self._current_refs(), {}
        self._follow_head(at_first.head)
        stamps.note(self._git.common_folder / "worktrees")
        self._look_at_worktrees(at_first, index, stamps)
        refs = self._current_refs()  # again: work that has left a worktree meanwhile is on a branch by now
        if refs.head != self._head or refs.stashes != at_first.stashes:
            return self.look(index, after_edits=True)
        stamps.include(self._ref_stamps)
        with GitObjects(self._project.root) as objects:
            told = sorted([*self._of_worktrees(refs), *self._of_branches(refs, index, objects)], key=lambda t: t.rank)
            told += self._of_stashes(refs, index, objects, told)
        trunks = (branch.commit for branch in refs.others if branch.is_trunk)
        reverted = self._reverts.missed(set(filter(None, [refs.head, *trunks])), self._lacking_at)
        if reverted != self._reverted_at:
            self._reverted_at = reverted
            return self.look(index)
        self._forget_unwanted(told)
        return Look(self._put_together(told, refs, index), stamps)

    def _follow_head(self, head: str) -> None:
        if head == self._head:
            return
        common = self._git.run("merge-base", self._base, head) if self._head and head else ""
        if common and removes_logs(self._project, common, head):  # so not all that it holds is here
            common = ""
        base = common or head or self._git.run("hash-object", "-t", "tree", "--stdin")
        if base != self._base:
            self._base, self._in_base, self._worktrees, self._commits = base, None, {}, {}
        self._head = head

    def _current_refs(self) -> Refs:
        if self._refs is None or self._ref_stamps.have_changed():
            self._ref_stamps = Stamps()
            self._refs = read_refs(self._git, self._project.clock.now(), self._ref_stamps)
        return self._refs

    def _lacking(self, index: Reader, logs: Collection[str], commit: str | None) -> frozenset[str]:
        """Those of a tree's entries that are news here. `commit` is the one that the tree is at."""
        if new := [name for name in logs if name not in self._is_lacking]:
            self._is_lacking |= dict.fromkeys(new, False) | dict.fromkeys(index.unknown_among(new), True)
        lacking = frozenset(filter(self._is_lacking.get, logs))
        if not (commit and lacking):
            return lacking
        self._lacking_at[commit] = lacking.union(self._lacking_at.get(commit, ()))
        return lacking.difference(self._reverted_at.get(commit, ()))

    def _look_at_worktrees(self, refs: Refs, index: Reader, stamps: Stamps) -> None:
        before, self._worktrees = self._worktrees, {}
        for top in worktrees.other_tops(self._git):
            if top / ".git" != self._git.common_folder:
                stamps.note(top / ".git")
            if os.path.lexists(top / ".git"):
                worktree = self._worktrees[top] = before.get(top) or self._new_worktree(top)
                try:
                    self._read_worktree(worktree, refs.heads.get(str(top)), index, stamps)
                except GitRefused:  # so what is private there cannot be told; its branch is still read
                    del self._worktrees[top]

    def _new_worktree(self, top: Path) -> _Worktree:
        if self._in_base is None:
            self._in_base = logs_in_commit(self._project, self._base)
        root = top / self._git.root.relative_to(self._git.top)
        return _Worktree(WorktreeFiles(self._project, root, self._in_base), Reading(self._project, self._entries))

    def _read_worktree(self, worktree: _Worktree, head: str | None, index: Reader, stamps: Stamps) -> None:
        files, reading = worktree.files, worktree.reading
        files.look(stamps)
        reading.read_entries(files, self._lacking(index, files.logs(), head))
        before, worktree.stamps = (
            worktree.stamps,
            {each: files.stamp(each, stamps) for each in reading.ids(reading.lacking)},
        )
        for name, stamp in worktree.stamps.items():
            if not stamp or stamp != before.get(name):
                reading.forget(name)
        reading.tidings(files, Tree(None))

    def _of_worktrees(self, refs: Refs) -> Iterator[_Told]:
        oldest = (self._project.clock.now() - LIFETIME).isoformat()
        trunks = {branch.name for branch in refs.others if branch.is_trunk}
        for top, worktree in self._worktrees.items():
            tree, reading = Tree(refs.checked_out.get(str(top)), str(top)), worktree.reading
            tidings = [each._replace(tree=tree) for each in reading.tidings(worktree.files, Tree(None))]
            if tree.branch in refs.recent or any(each.changed >= oldest for each in tidings) or not tidings:
                yield _Told((tree.branch not in trunks, False, False, len(reading.lacking)), tree, reading, tidings)

    def _of_branches(self, refs: Refs, index: Reader, objects: GitObjects) -> Iterator[_Told]:
        """Most branches hold what the trunk does. That is told once."""
        before, self._commits = self._commits, {}
        in_trunk: frozenset[str] = frozenset()
        tops = {branch: top for top, branch in refs.checked_out.items() if Path(top) in self._worktrees}
        for branch in sorted(refs.others, key=lambda each: (not each.is_trunk, not each.is_local, each.name)):
            if branch.commit in self._commits:
                continue
            files = CommitFiles(self._project, objects, self._base, branch.commit)
            logs, reading = self._commits[branch.commit] = before.get(branch.commit) or self._new_commit(files)
            reading.read_entries(files, self._lacking(index, logs, branch.commit))
            tree = Tree(branch.name, tops.get(branch.name) if branch.is_local else None)
            yield _Told(_rank(branch, reading), tree, reading, reading.tidings(files, tree, in_trunk))
            if branch.is_trunk:
                in_trunk |= reading.lacking

    def _of_stashes(self, refs: Refs, index: Reader, objects: GitObjects, told: list[_Told]) -> list[_Told]:
        before, self._stashes, stashed = self._stashes, {}, []
        for stash in refs.stashes:
            files, tree = StashFiles(self._project, objects, stash), Tree(stash.name)
            logs, reading = self._stashes[stash.commit] = before.get(stash.commit) or self._new_commit(files)
            reading.read_entries(files, self._lacking(index, logs, stash.commit))
            claims = _stashed_claims(reading.tidings(files, tree), stash.branch, index, told)
            stashed.append(_Told((True, True, True, len(reading.lacking)), tree, reading, claims))
        return stashed

    def _new_commit(self, files: Source) -> _Commit:
        reading = Reading(self._project, self._entries)
        try:
            return _Commit(tuple(files.logs()), reading)
        except GitRefused:  # as where a partial clone lacks its folders
            reading.note_unreadable(layout.CONTEXT)
            return _Commit((), reading)

    def _forget_unwanted(self, told: list[_Told]) -> None:
        readings = chain((each.reading for each in told), (each.reading for each in self._worktrees.values()))
        for name in set(self._entries).difference(*(reading.lacking for reading in readings)):
            del self._entries[name]

    def _put_together(self, told: list[_Told], refs: Refs, index: Reader) -> Elsewhere:
        by_id: dict[str, list[Tidings]] = defaultdict(list)
        for each in chain.from_iterable(tree.tidings for tree in told):
            by_id[each.id].append(each)
        tidings = {entity_id: without_repeats(repeated) for entity_id, repeated in by_id.items()}
        versions = {entity_id: version for entity_id, each in tidings.items() if (version := _latest_version(each))}
        said = [(log, each.tree) for each in chain(*tidings.values()) for log in each.entries if is_said(log)]
        only_there = frozenset(each for each in index.unknown_among(versions) if not index.newest_seals(each))
        return Elsewhere(
            tidings=tidings,
            only_there=only_there,
            index=self._miniatures.of([*versions.values(), *(log for log, _ in said)]) if tidings else None,
            said_in={log.id: tree for log, tree in said},
            skipped={each.tree: each.reading.skipped for each in told if each.reading.skipped},
            here=Tree(refs.own_branch, str(self._git.top)),
            head=refs.head,
            tips={branch.name: branch.commit for branch in refs.others},
            trunks=frozenset(branch.name for branch in refs.others if branch.is_trunk),
            remote=refs.claims_remote,
            remote_claims=remote.known_claims(self._git) if refs.claims_remote else {},
            remote_trunk=refs.remote_trunk,
        )


def _rank(branch: Branch, reading: Reading) -> tuple[bool, bool, bool, int]:
    return not branch.is_trunk, not branch.is_local, True, len(reading.lacking)


def _stashed_claims(stashed: list[Tidings], branch: str | None, index: Reader, told: list[_Told]) -> list[Tidings]:
    """A stash tells only of work that it has started or finished, that exists outside it, and that its branch
    does not hold anyway."""
    if not (claims := [each for each in stashed if each.has_left_first_state or each.taken_over]):
        return []
    others = list(chain.from_iterable(tree.tidings for tree in told))
    only_stashed = set(index.unknown_among([each.id for each in claims])).difference(each.id for each in others)
    held = {each.id for each in others if branch and each.tree.branch == branch and each.has_left_first_state}
    return [each for each in claims if each.id not in only_stashed and each.id not in held]


def _latest_version(told: list[Tidings]) -> Entity | None:
    return next((each.entity for each in told if each.entity), None)
