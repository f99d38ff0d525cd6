"""How a piece of work stands: its text, what governs it, why it is blocked, and whether it has stalled."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import timedelta

from pkd.entities.reading import lost_pack, lost_text_note
from pkd.index import activity, comments
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.document import body_of
from pkd.model.times import parse_time
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools.prose import joined, named, person, shortened

BLOCKED = "blocked"
STALLED_AFTER = timedelta(days=7)

_LONGEST_REASON = 300
_BLOCKERS_NAMED = 5
_NOTE_HEADING = re.compile(r"^## Transition note \(([^)\n]*)\)[ \t]*$", re.MULTILINE)
_SAME_WRITE = timedelta(seconds=2)


def started_states(view: View) -> list[str]:
    """Those of a work item between its first and its last ones, `blocked` included."""
    lifecycle = view.catalog.named(WORK_ITEM).lifecycle
    assert lifecycle
    return [state for state in lifecycle.steps if state != lifecycle.initial and state not in lifecycle.terminal]


def is_released(view: View, row: Row) -> bool:
    """Whether it was started and then moved back to its first state, which leaves its assignee in the file."""
    lifecycle = view.contract(row).lifecycle
    return lifecycle is not None and row.state == lifecycle.initial and "started_at" in view.spec(row)


def text_of(view: View, row: Row) -> str:
    """Its description and its body; or, where those are lost, a line that says so."""
    if pack := lost_pack(view, row):
        return lost_text_note(pack)
    texts = (view.spec(row).get("description"), body_of(view.index.text(row)))
    return "\n\n".join(dict.fromkeys(text.strip() for text in texts if isinstance(text, str) and text.strip()))


def related_to(view: View, ids: Collection[str]) -> list[Row]:
    """Whatever is linked to any of them, either way."""
    others = dict.fromkeys(link.other for side in (True, False) for link in view.links(ids, outgoing=side))
    return [row for row in map(view.find, others) if row]


def why_blocked(view: View, rows: Sequence[Row], may_show: Callable[[str], bool] = lambda path: True) -> dict[Row, str]:
    """For each: its open blockers; and in the state `blocked`, the note of that move and the latest comment since
    the move before. Empty for one that is not blocked. Nothing is told from a file whose path `may_show` refuses."""
    blockers = graph.inherited_blockers(view, [row.id for row in rows])
    return {row: _reason(view, row, blockers[row.id], may_show) for row in rows}


def _reason(view: View, row: Row, blockers: list[Row], may_show: Callable[[str], bool]) -> str:
    shown = [named(view, each) for each in blockers[:_BLOCKERS_NAMED] if may_show(each.path)]
    others = len(blockers) - len(shown)
    unnamed = f"{others} {'more' if shown else 'private'}" if others else ""
    waits = joined("waits for ", joined(*shown, unnamed, between=", ")) if blockers else ""
    if row.state != BLOCKED:
        return waits
    return joined(*_said_of_the_block(view, row, may_show), waits, between=" — ") or "no reason was given"


def _said_of_the_block(view: View, row: Row, may_show: Callable[[str], bool]) -> list[str]:
    names = view.names([row.id])
    moves = activity.logged_moves_of(view.index, names, 2)
    # Whatever was said up to the move before is about something else.
    since = moves[1].timestamp if len(moves) == 2 and moves[0].state == BLOCKED else ""
    said = []
    _, *notes = _NOTE_HEADING.split(body_of(view.index.text(row)))
    if notes and _is_note_of(notes[-2], moves[0].timestamp if moves else None):
        said.append(shortened(notes[-1].partition("\n## ")[0], _LONGEST_REASON))
    for comment in comments.latest_on(view.index, names, 1):
        if comment.timestamp > since and may_show(comment.path):
            said.append(joined(f"{person(comment.actor)}: ", shortened(comment.text, _LONGEST_REASON)))
    return said


def _is_note_of(written: str, move: str | None) -> bool:
    """A note's time is cut to the second, and is taken just before its log entry's."""
    written_at, moved_at = parse_time(written), parse_time(move)
    return not (written_at and moved_at) or moved_at - written_at < _SAME_WRITE
