"""Doctor's checks of hand edits and duplicate files."""

from collections.abc import Callable, Iterable, Iterator

from pkd.drift import resolution
from pkd.index import census
from pkd.model.findings import ERROR, INFO, WARNING, Finding
from pkd.rules.view import View

REMEDIES = {
    "duplicate_id": "`pkd doctor --fix` merges files that the tools wrote. Else delete one, or give it another id.",
    "drift": "Run `pkd drift`, then accept or revert it.",
    "unsettled": "Nothing: the next write, or `pkd drift accept`, seals it.",
}


def duplicates(view: View) -> Iterator[Finding]:
    for row in census.second_copies(view.index):
        if (known := view.drift.open.get(row.id)) and not known.is_alert:
            continue  # left by a stash, which the drift check says
        line = view.load(row).line_of("metadata", "id")
        yield Finding(
            "duplicate_id", ERROR, row.path, line, f"{row.id} is also the id of {view.row(row.id).path}.", row.id
        )


def drift(view: View) -> Iterator[Finding]:
    """Broken and duplicate files have findings of their own."""
    for each in view.drift.open.values():
        if each.change not in ("broken", "duplicate", "index"):
            described = resolution.describe(view, each, brief=True)
            code, severity = (
                ("drift", WARNING if described["acceptable"] else ERROR) if each.is_alert else ("unsettled", INFO)
            )
            row, field = view.find(each.key), next(iter(described["fields"] or {}), "")
            line = view.load(row).line_of("spec", field) if row and each.change == "edited" else 1
            yield Finding(code, severity, each.path, line, described["message"], each.id)


CHECKS: dict[str, Callable[[View], Iterable[Finding]]] = {"duplicates": duplicates, "drift": drift}
