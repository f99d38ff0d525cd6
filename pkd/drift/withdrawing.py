"""An entity that is moved to a private folder before git ever had it takes its log entries along."""

from collections.abc import Iterable
from posixpath import basename

from pkd.index import filters
from pkd.index.reader import Row
from pkd.model.seals import seals_in
from pkd.model.values import Json, counted
from pkd.rules.log_entries import private_path
from pkd.rules.transaction import Transaction

_ALL = -1


def take_logs_along(tx: Transaction, ids: Iterable[str]) -> Json:
    """Nothing is done for an entity that git has been told of: that is a deletion to others, and stays an alert."""
    for entity_id in ids:
        logs = _open_logs(tx, entity_id)
        if logs and tx.is_private(entity_id) and _can_move(tx, logs):
            for log in logs:
                tx.write_file(private_path(tx, basename(log.path), log.born), tx.project.disk.read(log.path), None)
                tx.write_file(log.path, None, log.revision)
            moved = counted(len(logs), "log entry", "log entries")
            message = f"{entity_id} is private now, so its {moved} went to a private folder too."
            tx.announcements.append({"type": "privacy", "message": message, "id": entity_id})
    return {}


def _open_logs(tx: Transaction, entity_id: str) -> list[Row]:
    events = filters.events(tx.index, filters.EventFilters(subjects=tx.names([entity_id])), _ALL)
    rows = tx.index.rows_of([event.id for event in events])
    return [row for row in rows if row.path not in tx.files and not tx.is_private(row.id)]


def _can_move(tx: Transaction, logs: list[Row]) -> bool:
    """The seals of tracked entities must still travel."""
    git, paths = tx.project.git, [log.path for log in logs]
    if not git or any(log.location for log in logs) or git.tracked(paths) or git.has_ever_tracked(paths, "--all"):
        return False
    return all(tx.is_private(seal.id) for log in logs for seal in seals_in(tx.load(log)))
