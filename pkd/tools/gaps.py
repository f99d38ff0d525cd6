"""The line with which a listing says that something may be missing from it."""

from collections.abc import Sequence

from pkd.index import gaps
from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY
from pkd.model.values import Json, counted
from pkd.rules.view import View


def gaps_in(view: View, kinds: Sequence[str] | None, states: Sequence[str] | None) -> Json:
    """`{"incomplete": line}` for a listing of these kinds and states, where None is any; empty if all is well."""
    causes = []
    if count := gaps.unreadable(view.index):
        causes.append(f"{counted(count, 'file')} cannot be read")
    if states is not None and (count := gaps.in_unknown_states(view.index, kinds, states)):
        causes.append(f"{counted(count, 'item is', 'items are')} in an unknown state")
    if count := _count_unindexed(view):
        causes.append(f"{counted(count, 'entity is', 'entities are')} written but not indexed yet")
    if not causes:
        return {}
    line = f"This may be incomplete: {', '.join(causes)}."
    return {"incomplete": Advice(f"{line} run_pk_doctor names them.", f"{line} `pkd doctor` names them.")}


def _count_unindexed(view: View) -> int:
    """Not the log entry that comes with each write."""
    log_prefix = f"{view.catalog.named(LOG_ENTRY).prefix}-"
    return sum(1 for drift in view.unindexed() if drift.id and not drift.id.startswith(log_prefix))
