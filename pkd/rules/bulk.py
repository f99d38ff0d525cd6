"""What work on a whole tree needs: knowing which files to leave alone, and keeping its records small."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from pkd.index import census
from pkd.index.reader import Row
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import PkdError
from pkd.rules.changeset import ChangeSet
from pkd.rules.view import View

Item = TypeVar("Item")

LISTED = 10_000  # rows of one list in a reply; its counts cover all

_SEALS_IN_AN_ENTRY = 1000


class StalePlan(PkdError):
    """There is no plan, or the files or operations have changed since it was made."""

    remedy = "Plan again, review the result, then execute."


class Left(NamedTuple):
    """A file that was left as it is."""

    path: str
    id: str | None
    reason: str
    message: str


class Obstacles:
    """Why a file must not be rewritten along with many others. Sealing a hand edit unseen would hide it."""

    def __init__(self, view: View) -> None:
        self._drift = view.drift.open
        self.broken = {
            fault.path: Left(fault.path, None, "broken", f"Line {fault.line}: {fault.message}")
            for fault in view.index.file_faults()
        }
        self._duplicated = {row.id.lower() for row in census.second_copies(view.index)}

    def to_rewriting(self, row: Row) -> Left | None:
        if row.kind == LOG_ENTRY:
            return Left(row.path, row.id, "log_entry", "Log entries are never rewritten.")
        if row.location:
            return Left(row.path, row.id, "cold", "Packs are never rewritten; restore it first.")
        return self.to_moving(row)

    def to_moving(self, row: Row) -> Left | None:
        if row.path in self.broken:
            return self.broken[row.path]
        if row.id.lower() in self._duplicated:
            return Left(row.path, row.id, "duplicate", "Several files hold this id; delete or rename all but one.")
        if (drift := self._drift.get(row.id)) and drift.is_alert:
            return Left(row.path, row.id, "drift", "It was changed by hand; accept or revert that first.")
        return None


def batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """As many as one log entry should seal, since an entry is a file with a size limit too."""
    return (items[start : start + _SEALS_IN_AN_ENTRY] for start in range(0, len(items), _SEALS_IN_AN_ENTRY))


def is_taken(changes: ChangeSet, path: str) -> bool:
    """Whether anything is at `path`, counting what is staged."""
    if staged := changes.files.get(path):
        return staged.after is not None
    return os.path.lexists(changes.project.disk.locate(path))
