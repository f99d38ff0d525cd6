"""Doctor's checks of what git has, and would take."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pkd.archive.tools import pack_findings
from pkd.doctor.companions import Companions
from pkd.index import tiers
from pkd.model.contract import LOG_ENTRY
from pkd.model.findings import ERROR, WARNING, Finding
from pkd.model.values import counted
from pkd.rules.view import View
from pkd.store import layout
from pkd.store.git import Git
from pkd.store.git_process import GitRefused
from pkd.store.ignoring import accidental_rule, ignores_the_project, is_linked_worktree

REMEDIES = {
    "git_refused": GitRefused.remedy,
    "ignored_files": "Run `pkd init`, which makes git take log entries and packs. Narrow any rule that still holds.",
    "private_in_worktree": "`git status --ignored context` lists them. Move them to the main worktree, or copy them.",
    "missing_log": "Run `git add context`, so that the log entry travels with the change.",
    "missing_pack": "Run `git add context`, so that the pack travels with the deletion.",
    "partial_change": "Run `git add context`, so that the change travels whole, or unstage the part that git has.",
    "damaged_pack": "Restore the pack and its manifest from git.",
}


class _LeftBehind(Finding):
    """A finding that also lists the files to `git add`, as the pre-commit hook does."""

    companions: list[str]

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"companions": self.companions}


def git_findings(view: View) -> Iterator[Finding]:
    try:
        if git := view.project.answering_git():
            yield from _ignored(view, git)
            yield from _private_in_a_linked_worktree(git)
            yield from _left_behind(view, git)
    except GitRefused as refusal:
        yield Finding("git_refused", ERROR, ".git", 1, refusal.message)


def _left_behind(view: View, git: Git) -> Iterator[Finding]:
    for gap in Companions(view, git).gaps():
        finding = _LeftBehind(gap.code, ERROR, gap.path, 1, gap.message, gap.id)
        finding.companions = gap.companions
        yield finding


def _ignored(view: View, git: Git) -> Iterator[Finding]:
    """A rule that hits log entries or packs is no privacy: it parts them from the changes that git does take."""
    if ignores_the_project(git):
        return
    log = view.catalog.named(LOG_ENTRY)
    next_log = f"{layout.folder_for(log, None, view.now_text)}/{log.prefix}-any.md"
    if rule := git.ignore_rule(next_log):
        yield Finding("ignored_files", ERROR, log.directory, 1, f"Git ignores new log entries, by {rule}.")
    for manifest in sorted({manifest for manifest, _ in tiers.packed_paths(view.index)}):
        ignored = list(filter(git.ignores, [layout.pack_of(manifest), manifest]))
        if len(ignored) == 1 or (ignored and layout.is_own_pack(manifest)):
            message = f"Git ignores this file of the archive, by {git.ignore_rule(ignored[0])}."
            yield Finding("ignored_files", ERROR, ignored[0], 1, message)
    yield from _private_by_accident(view, git, log.directory)


def _private_by_accident(view: View, git: Git, logs_folder: str) -> Iterator[Finding]:
    """A rule such as `artifacts/` makes a whole kind private. It may be meant, so `pkd init` leaves it in force."""
    for folder in sorted({contract.directory for contract in view.catalog} - {logs_folder}):
        location = view.project.root / folder
        if location.is_dir() and location == location.resolve() and (rule := accidental_rule(git, folder)):
            message = f"The entities here are private, by {rule}. If that is meant, write the rule as `{folder}/`."
            message += " If not, narrow it, as with a leading `/`."
            yield Finding("ignored_files", WARNING, folder, 1, message)


def _private_in_a_linked_worktree(git: Git) -> Iterator[Finding]:
    """Entities that were moved out of git's sight by hand, and the comments and log entries that name one."""
    if is_linked_worktree(git) and (paths := sorted(filter(layout.is_indexed, git.ignored()))):
        message = f"`git worktree remove` would delete {counted(len(paths), 'private file')} here without asking."
        yield Finding("private_in_worktree", WARNING, paths[0], 1, message)


CHECKS: dict[str, Callable[[View], Iterable[Finding]]] = {"git": git_findings, "packs": pack_findings}
