"""What HEAD holds and its base lacks, as far as this clone can tell."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from pkd.commits import reading
from pkd.commits.reading import Change
from pkd.model.errors import InvalidArgument
from pkd.store.git import Git
from pkd.store.revisions import commit_named

_MAIN_BRANCHES = ("origin/main", "origin/master", "main", "master")
_FETCH = "Fetch the whole history, as with `git fetch --unshallow` or `fetch-depth: 0`."


class Branch(NamedTuple):
    base: str | None  # as it is called; None where this clone lacks it
    shas: list[str]
    changes: list[Change]
    gap: str | None = None


def branch_of(git: Git, head: str, base: str | None, *, is_shallow: bool) -> Branch:
    bases = _known(git, [base, f"origin/{base}"]) if base else _usual_bases(git, head)
    name, commit = next(bases, (None, ""))
    if name is None and is_shallow:
        return _without_base(git, head, base)
    if name is None:
        problem = f"Git knows no commit {base!r:.100}." if base else "There is no main or master to compare with."
        raise InvalidArgument(problem, "Name the branch that this one will be merged into.", field="base")
    fork = git.run("merge-base", commit, head)
    if not (fork or is_shallow):
        raise InvalidArgument(f"HEAD and {name} share no commit.", "Name the branch that it left.", field="base")
    if fork:
        return Branch(name, _commits(git, head, f"^{commit}"), _changes(git, fork, head))
    gap = (
        f"This clone is too shallow to show where the branch left {name}, so the two are compared as they are: what"
        f" {name} has changed since may be counted in, and commit messages are left out. {_FETCH}"
    )
    return Branch(name, [], _changes(git, commit, head), gap)


def _without_base(git: Git, head: str, base: str | None) -> Branch:
    parent = git.run("rev-parse", "--quiet", "--verify", f"{head}^")
    seen = "last commit is seen" if parent else "last commit's message is seen, and no changed file"
    gap = f"This shallow clone lacks {base or 'the base branch'}, so only the {seen}. {_FETCH}"
    if not parent:
        return Branch(None, [head], [], gap)
    return Branch(None, _commits(git, head, f"^{parent}"), _changes(git, parent, head), gap)


def _usual_bases(git: Git, head: str) -> Iterator[tuple[str, str]]:
    """In a clone of one branch, origin/HEAD may be that very branch."""
    branch = git.run("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    for name, commit in _known(git, ("origin/HEAD", *_MAIN_BRANCHES)):
        is_own_copy = name == f"origin/{branch}" if branch else commit == head
        if name in _MAIN_BRANCHES or not is_own_copy:
            yield name, commit


def _known(git: Git, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        try:
            commit = commit_named(git, name)
        except InvalidArgument:
            continue
        if name == "origin/HEAD":
            name = git.run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD") or name
        yield name, commit


def _commits(git: Git, *revisions: str) -> list[str]:
    return list(chain.from_iterable(reading.walk(git.root, revisions)))


def _changes(git: Git, old: str, new: str) -> list[Change]:
    return list(reading.changes_in(iter(reading.diff_tree(git.root, [old, new]))))
