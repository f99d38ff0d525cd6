"""Which conversation holds started work. Agents of one client share a name, and only this tells them apart.

It is the one whose log entry last started the work, took it over or resumed it.
"""

from collections.abc import Iterator
from datetime import timedelta

from pkd.client.conversations import is_connected
from pkd.index import activity, undoing
from pkd.model.seals import CONVERSATION
from pkd.model.values import Json, at_path
from pkd.rules.elsewhere import RESUMED, TAKEN_OVER, Tidings
from pkd.rules.holds import Hold
from pkd.rules.view import View
from pkd.tools.prose import age

_ENTRIES_LOOKED_AT = 500
_PATIENCE = timedelta(hours=1)  # with a conversation that cannot be seen, as one that only runs commands


def holder_of(view: View, item_id: str, there: Tidings | None = None) -> str | None:
    """In this tree, or in the one that `there` tells of. None where no conversation took it, as for a person."""
    row, version = view.find(item_id), there and there.entity
    contract = version.contract if version else row and view.contract(row)
    if not (contract and contract.lifecycle):
        return None
    for entry in _entries_about(view, item_id, there):
        if "assignee" in at_path(entry, "details.updated") and entry.get("event_type") != TAKEN_OVER:
            return None  # it was handed to someone else
        is_start = contract.lifecycle.initial in at_path(entry, "details.from_state")
        if is_start or entry.get("event_type") in (TAKEN_OVER, RESUMED, contract.event("created")):
            return next(map(str, at_path(entry, f"details.{CONVERSATION}")), None)
    return None


def is_anothers(view: View, item_id: str, conversation: str | None) -> bool:
    """Whether some other conversation holds it here, and has not gone."""
    if not conversation or (holder := holder_of(view, item_id)) in (None, conversation):
        return False
    if (connected := is_connected(holder)) is not None:
        return connected
    return age(view, activity.last_touched(view.index, view.row(item_id))) < _PATIENCE


def is_own_elsewhere(view: View, item_id: str, hold: Hold, conversation: str | None) -> bool:
    """Whether this very conversation holds it in another tree, as after entering or leaving a worktree."""
    is_open_there = hold.tidings and not hold.is_finished
    return bool(conversation and is_open_there and holder_of(view, item_id, hold.tidings) == conversation)


def _entries_about(view: View, item_id: str, there: Tidings | None) -> Iterator[Json]:
    """The specs of those that stand, newest first."""
    if there:
        yield from (entry.spec for entry in reversed(there.entries) if entry.text_of("subject") == item_id)
    for event in view.history(item_id, _ENTRIES_LOOKED_AT):
        row = view.index.row(event.id) if event.subject == item_id else None
        if row and not undoing.standing_undo(view.index, event.id):
            yield view.spec(row)
