"""Doctor's check that declared paths still lead to files."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial

from pkd.code.inheritance import patterns_of
from pkd.code.ranking import is_live
from pkd.commits.chronicle import Reach
from pkd.commits.history import Known, Wait, with_history
from pkd.index import paths
from pkd.kinds.decisions import current_decisions
from pkd.model.findings import WARNING, Finding
from pkd.model.paths import APPLIES_TO, EVERYTHING, anchor_of, declared_patterns, fault_in, fits
from pkd.rules.view import View
from pkd.store import git_process
from pkd.store.project import Project

REMEDIES = {"stale_path": "Correct the pattern with `pkd set ID applies_to=…`, or remove it."}

_MOST_RENAMES = 20
_KINDS_WITH_OTHER_USES = ("Policy", "Category")  # whose applies_to may also hold ids, kinds or words


def stale_paths(view: View) -> Iterator[Finding]:
    """What is finished may well be about files that are gone."""
    declaring = paths.declaring(view.index, [""], below="")
    heirs = current_decisions(view, (row for row in declaring if not row.open))
    rows = [row for row in dict.fromkeys([*declaring, *heirs]) if is_live(row) and not row.location]
    files = _files(view.project) if rows else []
    for row in rows:
        label = APPLIES_TO if declared_patterns(view.spec(row)) else f"inherited {APPLIES_TO}"
        for pattern in dict.fromkeys(patterns_of(view, row)):
            is_path = row.kind not in _KINDS_WITH_OTHER_USES or "/" in pattern
            if is_path and (problem := _problem(view.project, pattern, files)):
                line = view.load(row).line_of("spec", APPLIES_TO)
                yield Finding("stale_path", WARNING, row.path, line, f"{label}: {pattern} {problem}", row.id)


def _problem(project: Project, pattern: str, files: list[str]) -> str | None:
    if pattern == EVERYTHING:
        return None
    if fault := fault_in(pattern):
        return f"matches no file: {fault}."
    anchor = anchor_of(pattern)
    if pattern.startswith("!") or (anchor == pattern.strip("/") and os.path.lexists(project.root / anchor)):
        return None
    if any(fits(pattern, path) and os.path.lexists(project.root / path) for path in files if path.startswith(anchor)):
        return None
    renamed = with_history(project, Wait.FOR_ALL, partial(_renamed, project, pattern))
    return f"matches no file. It was renamed to {renamed}." if renamed else "matches no file."


def _files(project: Project) -> list[str]:
    if git := project.answering_git():
        asked = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        return git_process.fields(git_process.answer(git.root, asked))
    found = ((folder, name) for folder, _, names in os.walk(project.root) for name in names)
    return [os.path.relpath(os.path.join(folder, name), project.root) for folder, name in found]


def _renamed(project: Project, pattern: str, known: Known) -> str | None:
    """The pattern with its fixed beginning as that is called now."""
    path = anchor = anchor_of(pattern) or pattern.strip("/")
    for _ in range(_MOST_RENAMES):
        if not (known.reach and (moved := _next_name(known.reach, path))):
            return None
        if os.path.lexists(project.root / (path := moved)):
            return pattern.replace(anchor, path, 1)
    return None


def _next_name(reach: Reach, path: str) -> str | None:
    """For a folder, where most of its files went."""
    for number, _, new in reach.cache.renames_from(path, is_folder=False):
        if number in reach:
            return new
    moves = (
        (old.removeprefix(path), new) for n, old, new in reach.cache.renames_from(path, is_folder=True) if n in reach
    )
    folders = Counter(new.removesuffix(rest) for rest, new in moves if new.endswith(rest))
    return folders.most_common(1)[0][0] if folders else None


CHECKS = {"paths": stale_paths}
