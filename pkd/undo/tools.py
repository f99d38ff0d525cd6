"""The tool that takes writes back, and its reply."""

from pkd.index.undoing import Author
from pkd.model.differences import changed_fields
from pkd.model.errors import InvalidArgument
from pkd.model.seals import UNDONE
from pkd.model.values import Json, counted, present
from pkd.rules.transaction import Transaction
from pkd.tools import vocabulary
from pkd.tools.definition import Domain
from pkd.tools.filters import moment
from pkd.undo import writes
from pkd.undo.events import Events
from pkd.undo.planning import Plan
from pkd.undo.reversal import Reversal
from pkd.undo.staging import described, stage
from pkd.undo.writes import Logged

domain = Domain("event-log")

_LISTED = 20


@domain.write(common=True, destructive=True)
def undo_events(
    tx: Transaction, event_id: str | None = None, by: str | None = None, since: str | None = None, dry_run: bool = False
) -> Json:
    """Take back your last write (again: the one before), a given one, or all by someone since e.g. 1h. Others' later
    changes stay."""
    if tx.entries:
        raise InvalidArgument("An undo cannot follow other operations in a batch.", "Call it by itself.")
    entries = _chosen(tx, event_id, by, since)
    plan = Plan(tx, entries)
    events = Events(tx, entries, plan)
    changing = plan.changing()
    undone = [*map(_as_undone, changing), *events.undone]
    left = [*(row for each in plan.reversals.values() for row in _as_left(each)), *events.left]
    # A plain undo records even a write that had to stay, so that the next one goes further back.
    if not dry_run and (undone or not left or not (event_id or since)):
        stage(tx, changing, entries, passed={entry.id for entry in entries if events.had_to_stay(entry)})
        events.stage()
    tx.subject = None
    actors = ", ".join(sorted({entry.actor for entry in entries}))
    reply = {"write": _in_words(entries), "by": actors, "undone": undone[:_LISTED], "left": left[:_LISTED]}
    more = {"undone_count": len(undone), "left_count": len(left)} if max(len(undone), len(left)) > _LISTED else {}
    return reply | more | present(dry_run=dry_run or None)


def _chosen(tx: Transaction, event_id: str | None, by: str | None, since: str | None) -> list[Logged]:
    for name, value in (("event_id", event_id), ("by", by), ("since", since)):
        if value is not None and not value.strip():  # as from a script's empty variable
            raise InvalidArgument(f"{name}: it is blank.", "Give a value, or leave it out.", field=name)
    if event_id and (by or since):
        raise InvalidArgument("An event names one write, so it takes no actor or time.", "Give one or the other.")
    if event_id:
        return writes.named_write(tx, event_id)
    author = Author([tx.actor], tx.conversation or "")
    if by:
        author = Author(list(dict.fromkeys([by, *vocabulary.people(tx, "by", [by])])))
    start = moment(tx, "since", since)
    return writes.writes_since(tx, author, start) if start else writes.last_write(tx, author)


def _in_words(entries: list[Logged]) -> str:
    if (count := writes.count_writes(entries)) > 1:
        return counted(count, "write")
    first, *others = entries
    if others and first.event_type != UNDONE:
        return f"{described(first)} (and {counted(len(others), 'more event')})"
    return described(first)


def _as_undone(reversal: Reversal) -> Json:
    current, target = reversal.current, reversal.target
    entity = target or current
    assert entity
    row = {"id": entity.id, "title": entity.caption}
    if not (current and target):
        return row | {"change": "restored" if target else "deleted"}
    state = target.state if target.state != current.state else None
    return row | present(change="reverted", fields=changed_fields(current, target) or ["path"], state=state)


def _as_left(reversal: Reversal) -> list[Json]:
    return [present(id=reversal.id, field=field or None, reason=why) for field, why in reversal.left.items()]
