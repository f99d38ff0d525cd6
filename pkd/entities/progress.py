"""How far an entity has come: by its criteria or, for a parent, by its descendants."""

from pkd.index.hierarchy import Child
from pkd.index.reader import Row
from pkd.model.criteria import Criterion, criteria_in
from pkd.model.document import body_of
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.view import View


def criteria_of(view: View, row: Row) -> list[Criterion]:
    """Those of its description, then those of its body."""
    text = view.text(row)
    if "[" not in text:
        return []
    description = view.spec(row).get("description")
    return criteria_in([description if isinstance(description, str) else "", body_of(text)])


def progress_of(view: View, row: Row) -> Json | None:
    """`{"done", "total"}` of a parent's descendants, where any final state counts as done; else of its criteria."""
    return progress_among(view, graph.all_below(view, [row.id]) or []) or progress_by_criteria(view, row)


def progress_among(view: View, descendants: list[Child]) -> Json | None:
    """Only those with a lifecycle count."""
    counted = {contract.name for contract in view.catalog if contract.lifecycle}
    return _tally([not each.open for each in descendants if each.contract in counted])


def progress_by_criteria(view: View, row: Row) -> Json | None:
    return _tally([criterion.done for criterion in criteria_of(view, row)])


def _tally(marks: list[bool]) -> Json | None:
    return {"done": sum(marks), "total": len(marks)} if marks else None
