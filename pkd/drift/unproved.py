"""What can still be checked of a merge whose seals name no fields, or whose earlier seals are gone."""

from collections.abc import Sequence

from pkd.drift.repository import Repository
from pkd.index.reader import Reader
from pkd.model.changes import mark_of, sealed_marks
from pkd.model.entity import Entity
from pkd.model.seals import Seal, heads
from pkd.store.project import Project


def joined_by_git(
    project: Project, index: Reader, repository: Repository, path: str, seals: Sequence[Seal]
) -> Entity | None:
    """The version that git's last joining of these seals gave, if they are all committed."""
    tips = heads(seals)
    logs = [log.path for log in index.rows_of([tip.log for tip in tips]) if not log.location]
    if not repository.has_committed(logs):
        return None
    missing = {log for tip in tips for log in tip.follows} - {seal.log for seal in seals}
    names = [f"{log}.md" for log in (*(tip.log for tip in tips), *missing)]
    return project.parse_or_none(path, repository.last_joined(path, names))


def possible_states(index: Reader, entity: Entity, seals: Sequence[Seal]) -> set[str] | None:
    """The states in which the lines may have left the entity; None where its log entries do not tell."""
    if not (lifecycle := entity.contract.lifecycle):
        return None
    by_log, states = {seal.log: seal for seal in seals}, set[str]()
    waiting = [tip.log for tip in heads(seals)]
    seen = set(waiting)
    while waiting:
        log = waiting.pop()
        if log not in by_log or not (row := index.row(log)):
            return None
        seal, spec = by_log[log], index.spec_and_labels(row)[0]
        details = spec["details"] if spec.get("subject") == entity.id else {}
        if marks := sealed_marks(seal):
            states.update(each for each in (*lifecycle.steps, entity.state or "") if mark_of(each) == marks["state"])
        elif "to_state" in details:
            states.add(str(details["to_state"]))
        elif "updated" in details and seal.follows:
            waiting += set(seal.follows) - seen
            seen.update(seal.follows)
        elif spec.get("event_type") == entity.contract.event("created"):
            states.update([lifecycle.initial, *lifecycle.next_states(lifecycle.initial)])
        else:
            return None
    return states
