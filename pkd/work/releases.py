"""What happened between two git refs: the log entries that the later holds and the earlier lacks."""

from collections.abc import Collection
from typing import NamedTuple

from pkd.commits.links import links_between
from pkd.commits.reading import IN_MESSAGE, IN_SUBJECT
from pkd.index.activity import Arrival
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument
from pkd.model.moves import logged_moves
from pkd.model.seals import seals_in
from pkd.model.times import normal_time
from pkd.rules.view import View
from pkd.store.revisions import Revision, commit_named


class Release(NamedTuple):
    arrivals: list[Arrival]  # newest first
    entities: dict[str, Entity]  # as the later ref has them
    unreadable: int  # log entries
    commits: dict[str, list[str]]  # the hashes that belong to each entity, oldest first
    named: set[str]  # the entities that a commit's message names


class _Step(NamedTuple):
    """An entity was made, or moved."""

    subject: str
    timestamp: str
    actor: str | None


def release_between(view: View, refs: str) -> Release:
    """`refs` is `OLD..NEW`. As in git, a side that is left out is HEAD; a single ref is OLD."""
    if not (git := view.project.answering_git()):
        raise InvalidArgument("The project is not in a git repository.", "Give a period instead.", field="refs")
    if "..." in refs:
        raise InvalidArgument("A range has two dots, as in v1.2..v1.3.", field="refs")
    first, _, last = refs.strip().partition("..")
    ends = [commit_named(git, ref or "HEAD") for ref in (first, last)]
    if ends[0] != ends[1] and git.run("merge-base", *ends) == ends[1]:
        earlier, later = last or "HEAD", first or "HEAD"
        problem = f"The range is reversed: {earlier} comes before {later}."
        raise InvalidArgument(problem, f"Give {earlier}..{later}.", field="refs")
    old, new = (Revision(git, commit) for commit in ends)
    commits: dict[str, list[str]] = {}
    named = set()
    for link in links_between(view, git, *ends):
        commits.setdefault(link.row.id, []).append(link.commit.sha)
        if link.hows & {IN_SUBJECT, IN_MESSAGE}:
            named.add(link.row.id)
    log = view.catalog.named(LOG_ENTRY)
    added = [
        name
        for name, path in new.paths.items()
        if name not in old.paths and (name.startswith(f"{log.prefix}-") or path.startswith(f"{log.directory}/"))
    ]
    steps: list[_Step] = []
    unreadable = 0
    for path, content in new.files(added):
        if entry := view.project.parse_or_none(path, content):
            steps += _steps_in(entry)
        elif path.rpartition("/")[2].startswith(f"{log.prefix}-"):
            unreadable += 1
    entities = _entities_in(view, new, {step.subject for step in steps} | commits.keys())
    # The log says which entities moved. Their files say where they ended, even if a hand made the last move.
    latest = {
        entity.id: Arrival(entity.id, entity.kind, entity.state, step.timestamp, step.actor)
        for step in sorted(steps, key=lambda step: step.timestamp)
        if (entity := entities.get(step.subject)) and entity.state
    }
    arrivals = sorted(latest.values(), key=lambda arrival: (arrival.timestamp, arrival.id), reverse=True)
    return Release(arrivals, {entity.id: entity for entity in entities.values()}, unreadable, commits, named)


def _steps_in(entry: Entity) -> list[_Step]:
    subjects = [move.subject for move in logged_moves(entry, seals_in(entry))]
    if (entry.text_of("event_type") or "").endswith(".created"):
        subjects += filter(None, [entry.text_of("subject")])
    timestamp = normal_time(entry.spec.get("timestamp")) or entry.created or ""
    return [_Step(subject, timestamp, entry.text_of("actor")) for subject in subjects]


def _entities_in(view: View, revision: Revision, subjects: Collection[str]) -> dict[str, Entity]:
    """By the subject that names each. One that the revision lacks was deleted by then."""
    names = {}
    for subject in subjects:
        row = view.find(subject)
        file_name = row.path.rpartition("/")[2].removesuffix(".md") if row else subject
        names[subject] = subject if subject in revision.paths else file_name
    parsed = {path: view.project.parse_or_none(path, content) for path, content in revision.files(set(names.values()))}
    found = {subject: parsed.get(revision.paths.get(name, "")) for subject, name in names.items()}
    return {subject: entity for subject, entity in found.items() if entity}
