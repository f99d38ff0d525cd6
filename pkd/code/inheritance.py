"""A decision that declares no paths has those of the decisions that it supersedes."""

from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.model.edges import SUPERSEDES
from pkd.model.paths import declared_patterns
from pkd.rules.view import View


def declarers_for(view: View, row: Row) -> list[Row]:
    """Those whose patterns are its own: itself, or else the nearest on each line of its predecessors."""
    declarers, line = [], [row]
    for each in line:
        if declared_patterns(view.spec(each)):
            declarers.append(each)
        elif each.kind == DECISION:
            line += [earlier for earlier in view.linked(each.id, SUPERSEDES, outgoing=True) if earlier not in line]
    return declarers


def patterns_of(view: View, row: Row) -> list[str]:
    """Its own, or the inherited."""
    return [pattern for each in declarers_for(view, row) for pattern in declared_patterns(view.spec(each))]
