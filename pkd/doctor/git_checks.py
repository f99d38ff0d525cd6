"""Doctor's checks of what git has, and would take."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from pkd.archive.tools import pack_findings
from pkd.index import seals, tiers
from pkd.model.findings import ERROR, Finding
from pkd.model.values import counted
from pkd.rules.view import View
from pkd.store import layout

REMEDIES = {
    "missing_log": "Run `git add context`, so that the log entry travels with the change.",
    "missing_pack": "Run `git add context`, so that the pack travels with the deletion.",
    "damaged_pack": "Restore the pack and its manifest from git.",
}


def left_behind(view: View) -> Iterator[Finding]:
    """What `git commit -a` leaves behind: it takes changed and deleted files, but no new ones."""
    if not (repository := view.project.git):
        return
    staged = repository.staged()
    for row, logs in seals.changed_by_the_tools(view.index):
        is_staged_alone = staged.get(row.path) == row.revision and staged.keys().isdisjoint(logs)
        if is_staged_alone and not view.project.is_private(logs[0]):
            message = f"Git has this change, but not its log entry {logs[0]}."
            yield Finding("missing_log", ERROR, row.path, 1, message, row.id)
    by_manifest = defaultdict(list)
    for manifest, path in tiers.packed_paths(view.index):
        if manifest not in staged or layout.pack_of(manifest) not in staged:
            by_manifest[manifest].append(path)
    for manifest, paths in by_manifest.items():
        gone = [path for path in paths if path not in staged]
        if gone and repository.has_ever_tracked(gone[:100]):
            message = f"Git has the deletion of {counted(len(gone), 'packed file')}, but not their pack."
            yield Finding("missing_pack", ERROR, layout.pack_of(manifest), 1, message)


CHECKS: dict[str, Callable[[View], Iterable[Finding]]] = {"git": left_behind, "packs": pack_findings}
