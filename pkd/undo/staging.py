"""Staging a plan as one write."""

from collections.abc import Sequence
from itertools import zip_longest

from pkd.kinds.names import WORK_ITEM
from pkd.model.seals import PASSES, UNDOES, UNDONE
from pkd.model.values import counted, one_line
from pkd.rules.bulk import batches
from pkd.rules.claiming import follow_with_claim
from pkd.rules.transaction import Transaction
from pkd.undo.reversal import Reversal
from pkd.undo.writes import Logged, count_writes

_SUMMARY = 200


def stage(tx: Transaction, reversals: Sequence[Reversal], entries: Sequence[Logged], passed: set[str]) -> None:
    """What is private is told in entries of its own, so that the tracked ones say all that other clones need."""
    # Outside the undo's event, so that a hand edit accepted here is not undone along with it one day.
    opened = {each.id: tx.open(each.id) for each in reversals if each.current}
    reversals = sorted(reversals, key=lambda each: each.target is not None)  # a deletion may free a path
    for is_private in (False, True):
        changed = [each for each in reversals if tx.project.is_private(_path(each)) == is_private]
        logs = [entry for entry in entries if tx.project.is_private(entry.row.path) == is_private]
        summary = _summary(logs, was_left=len(passed) == len(entries))
        subjects = {each.id for each in changed} or {entry.subject for entry in logs if entry.subject}
        subject = subjects.pop() if len(subjects) == 1 else None
        for some_changed, some_logs in zip_longest(batches(changed), batches(logs), fillvalue=()):
            lists = {
                UNDOES: [entry.id for entry in some_logs if entry.id not in passed] or None,
                PASSES: [entry.id for entry in some_logs if entry.id in passed] or None,
            }
            with tx.event(UNDONE, summary, subject, **lists) as undo:
                undo.is_private = is_private
                for each in some_changed:
                    tx.put(opened.get(each.id), each.target)
                    if each.target and each.target.kind == WORK_ITEM:
                        follow_with_claim(tx, each.current, each.target)
    for entry in entries:  # so that two undos at once do not both take it
        tx.looked_at.add(entry.id)
        tx.wrote.update([entry.id, entry.subject] if entry.subject else [entry.id])


def described(entry: Logged) -> str:
    """In words that repeat nothing of a comment."""
    return "Comment" if entry.is_comment else one_line(entry.summary or entry.event_type)[:_SUMMARY]


def _summary(logs: Sequence[Logged], *, was_left: bool) -> str:
    if len(logs) == 1:
        what = f'"{described(logs[0])}"'
    elif logs:
        what = f"{counted(count_writes(logs), 'write')} by {', '.join(sorted({entry.actor for entry in logs}))}"
    else:
        what = "a write"
    return f"Could not undo {what}" if was_left else f"Undo of {what}"


def _path(reversal: Reversal) -> str:
    entity = reversal.target or reversal.current
    assert entity
    return entity.path
