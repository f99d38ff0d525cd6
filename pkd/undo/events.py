"""The log entries of a write that changed no entity: comments, gate evaluations, and what is only history."""

from collections.abc import Sequence

from pkd.archive.packing import CREATED as PACKED
from pkd.drift.duplicates import JOINED
from pkd.drift.resolution import REVERTED, SEALED
from pkd.model.comments import WITHDRAWN
from pkd.model.entity import Entity
from pkd.model.seals import RESTORED, SAME_WRITE, UNDOES, UNDONE
from pkd.model.values import Json, counted
from pkd.rules.hand_edits import ACCEPTED
from pkd.rules.transaction import Transaction
from pkd.undo import comments
from pkd.undo.planning import Plan
from pkd.undo.writes import Logged

_EVALUATIONS = ("gate.passed", "gate.failed", "gate.waived")
_NO_ENTITIES = "It wrote files that are no entities; git can take those back."
_WHY_IT_STAYS = {
    PACKED: "Packing changes no entity; `pkd archive restore` unpacks one.",
    RESTORED: "Unpacking changes no entity.",
    SEALED: "Sealing changes no entity.",
    ACCEPTED: "The edit was made by hand, not by this write.",
    REVERTED: "The hand edit that it displaced is kept in .pkd/.",
    JOINED: "It made one file of several with the same id.",
    "migration.executed": "It moved files that are no entities; git can take that back.",
    "schema.regenerated": _NO_ENTITIES,
    "okf.bundle-exported": _NO_ENTITIES,
}
_HISTORY = "It is history, which is only ever added to."


class Events:
    """Sorts them into `undone` and `left`, as rows of the reply."""

    def __init__(self, tx: Transaction, entries: Sequence[Logged], plan: Plan) -> None:
        self._tx, self._plan = tx, plan
        self.undone: list[Json] = []
        self.left: list[Json] = []
        self._staying: set[str] = set()
        self._to_withdraw: list[Logged] = []
        self._to_post: list[Entity] = []
        for entry in entries:
            self._sort(entry)
        if plan.imported_logs:
            logs = counted(len(plan.imported_logs), "log entry", "log entries")
            self.left.append({"id": entries[0].id, "reason": f"The history that it imported stays: {logs}."})

    def had_to_stay(self, entry: Logged) -> bool:
        """Whether nothing of the entry is taken back, so that it may be tried again."""
        reversals = [self._plan.reversals[seal.id] for seal in entry.changes if seal.id in self._plan.reversals]
        is_stuck = any(each.left for each in reversals) and not any(each.changes_something for each in reversals)
        return is_stuck or entry.id in self._staying

    def stage(self) -> None:
        for entry in self._to_withdraw:
            comments.withdraw(self._tx, entry)
        for comment in self._to_post:
            comments.post_again(self._tx, comment)

    def _sort(self, entry: Logged) -> None:
        if entry.is_comment:
            self._to_withdraw.append(entry)
            self._note(entry, "comment withdrawn")
        elif entry.event_type == WITHDRAWN:
            if comment := comments.withdrawn_by(self._tx, entry):
                self._to_post.append(comment)
                self._note(entry, "comment restored")
            else:
                self._leave(entry, "The comment was never committed, and its words are not in .pkd/.")
        elif entry.event_type in _EVALUATIONS:
            self._note(entry, "evaluation withdrawn")
        elif entry.event_type == UNDONE:
            for row in self._tx.index.rows_of(entry.detail(UNDOES)):
                if (earlier := Logged(self._tx, row)).event_type in _EVALUATIONS:
                    self._note(earlier, "evaluation restored")
        elif entry.event_type == SEALED or not (entry.changes or self._only_accompanies(entry)):
            self._leave(entry, _WHY_IT_STAYS.get(entry.event_type, _HISTORY))

    def _only_accompanies(self, entry: Logged) -> bool:
        """As `inbox.captured` does the creation of its note, or an import's joining of histories the import."""
        is_beside_a_change = bool(entry.detail(SAME_WRITE)) and entry.subject in self._plan.reversals
        return entry.event_type not in _WHY_IT_STAYS and (is_beside_a_change or bool(entry.seals))

    def _note(self, entry: Logged, change: str) -> None:
        row = self._tx.find(entry.subject) if entry.subject else None
        self.undone.append({"id": entry.subject or entry.id, "title": row and row.title, "change": change})

    def _leave(self, entry: Logged, why: str) -> None:
        self._staying.add(entry.id)
        self.left.append({"id": entry.id, "reason": why})
