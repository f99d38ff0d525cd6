"""How far an entity has come: by its criteria or, for a parent, by its descendants."""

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
    descendants = filter(None, map(view.find, graph.descendants(view, [row.id])))
    below = [each for each in descendants if view.contract(each).lifecycle]
    marks = [not each.open for each in below] or [criterion.done for criterion in criteria_of(view, row)]
    return {"done": sum(marks), "total": len(marks)} if marks else None
