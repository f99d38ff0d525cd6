"""From the log entries that another tree holds and this one lacks, to what they tell of each entity."""

from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from typing import NamedTuple, Self

from pkd.branches.sources import Source
from pkd.index.records import person_id
from pkd.model.comments import WITHDRAWN, is_comment
from pkd.model.entity import Entity
from pkd.model.ids import PERSON_PREFIXES
from pkd.model.moves import logged_moves
from pkd.model.seals import TOMBSTONE, UNDOES, Seal, seals_in
from pkd.model.times import normal_time
from pkd.model.values import at_path
from pkd.rules.elsewhere import DELETED, TAKEN_OVER, Tidings, Tree
from pkd.store.project import Project


class Entry(NamedTuple):
    """A log entry of another tree, taken apart once."""

    time: str
    log: Entity
    seals: dict[str, Seal]  # by the entity's id
    states: dict[str, str]  # that it moved each entity to
    about: list[str]

    @classmethod
    def of(cls, log: Entity) -> Self:
        seals = seals_in(log)
        commented_on = [subject] if is_said(log) and (subject := log.text_of("subject")) else []
        return cls(
            normal_time(log.spec.get("timestamp")) or log.created or "",
            log,
            {seal.id: seal for seal in seals},
            {move.subject: move.state for move in logged_moves(log, seals)},
            list(dict.fromkeys([*(seal.id for seal in seals), *commented_on])),
        )

    def takes_over(self, entity_id: str) -> bool:
        return self.log.text_of("subject") == entity_id and self.log.text_of("event_type") == TAKEN_OVER


def is_said(log: Entity) -> bool:
    """Whether it is a comment, or withdraws one."""
    event_type = log.text_of("event_type")
    return is_comment(event_type) or event_type == WITHDRAWN


class Reading:
    """What has been read of one tree. `entries` is shared by all: a log entry is the same wherever it is."""

    def __init__(self, project: Project, entries: dict[str, Entry]) -> None:
        self._project, self._entries = project, entries
        self._versions: dict[str, Entity | None] = {}
        self._passed_over: set[str] = set()  # log entries that are private, or broken
        self._broken: set[str] = set()
        self._told: tuple[object, list[Tidings]] | None = None
        self.lacking: frozenset[str] = frozenset()

    @property
    def skipped(self) -> int:
        """How many of the files that matter cannot be read."""
        return len(self._broken)

    def ids(self, names: Set[str]) -> set[str]:
        """The entities that these of its entries are about."""
        return {each for name in names - self._passed_over for each in self._entries[name].about}

    def note_unreadable(self, name: str) -> None:
        self._broken.add(name)

    def forget(self, name: str) -> None:
        """The file may have changed."""
        self._versions.pop(name, None)
        self._passed_over.discard(name)
        self._told = None

    def read_entries(self, source: Source, lacking: frozenset[str]) -> None:
        self._broken -= self.lacking - lacking
        self.lacking = lacking
        unread = [name for name in lacking if name not in self._entries and name not in self._passed_over]
        for name, log in self._parsed(source, unread).items():
            if log and log.is_log:
                self._entries[name] = Entry.of(log)
            else:
                self._passed_over.add(name)

    def tidings(self, source: Source, tree: Tree, besides: frozenset[str] = frozenset()) -> list[Tidings]:
        """Leaves out the entities of which it says no more than the entries `besides` do."""
        if not (own := self.lacking - besides):
            return []
        if self._told and self._told[0] == (tree, self.lacking, own):
            return self._told[1]
        wanted = self.ids(own)
        about: dict[str, list[Entry]] = defaultdict(list)
        for entry in sorted((self._entries[name] for name in self.lacking - self._passed_over), key=_in_order):
            for entity_id in wanted.intersection(entry.about):
                about[entity_id].append(entry)
        sealed = [each for each, entries in about.items() if any(each in entry.seals for entry in entries)]
        self._versions |= self._parsed(source, [each for each in sealed if each not in self._versions])
        versions = {each: self._versions[each] for each in sealed}
        told = [
            _tidings(each, tree, entries, versions.get(each))
            for each, entries in about.items()
            if each not in self._broken
        ]
        self._told = (tree, self.lacking, own), told
        return told

    def _parsed(self, source: Source, names: Collection[str]) -> dict[str, Entity | None]:
        parsed: dict[str, Entity | None] = dict.fromkeys(names)
        self._broken.difference_update(names)
        for name, file in source.files(names).items() if names else ():
            entity = self._project.parse_or_none(*file)
            if entity and entity.id == name:
                parsed[name] = entity
            elif not entity:
                self._broken.add(name)
        return parsed


def without_repeats(told: Sequence[Tidings]) -> list[Tidings]:
    """Of tidings about one entity, drop those that another includes; of equal ones, keep the first. Latest first."""
    if len(told) == 1:
        return list(told)
    kept: dict[frozenset[str], Tidings] = {}
    for each in sorted(told, key=lambda each: -len(each.entries)):
        names = frozenset(entry.id for entry in each.entries)
        if not any(names <= more for more in kept):
            kept[names] = each
    return sorted(kept.values(), key=lambda each: each.changed, reverse=True)


def _in_order(entry: Entry) -> tuple[str, str]:
    return entry.time, entry.log.id


def _tidings(entity_id: str, tree: Tree, entries: list[Entry], version: Entity | None) -> Tidings:
    seals = [entry.seals[entity_id] for entry in entries if entity_id in entry.seals]
    moves = [entry for entry in entries if entity_id in entry.states]
    undone = {str(name) for entry in entries for name in at_path(entry.log.spec, f"details.{UNDOES}")}
    take_overs = [entry for entry in entries if entry.takes_over(entity_id) and entry.log.id not in undone]
    state = version and version.state
    assignee = version and version.contract.owner_field and version.text_of(version.contract.owner_field)
    if version is None and seals and seals[-1].digest == TOMBSTONE:
        state = DELETED
    elif moves and (version is None or _is_behind(version, seals)):
        state = moves[-1].states[entity_id]
        assignee = assignee or _person(moves[0].log.text_of("actor"))
    return Tidings(
        entity_id,
        tree,
        tuple(entry.log for entry in entries),
        version,
        state or None,
        assignee or None,
        entries[-1].time,
        is_changed=bool(seals),
        moves=tuple((entry.states[entity_id], entry.time) for entry in moves),
        taken_over=take_overs[-1].time if take_overs else None,
    )


def _person(actor: str | None) -> str | None:
    return person_id(actor) if actor and not actor.startswith(PERSON_PREFIXES) else actor


def _is_behind(version: Entity, seals: list[Seal]) -> bool:
    """As for a moment during a write, or while `git stash` has put the file aside. Then the log is believed."""
    return version.digest != seals[-1].digest and any(version.digest == seal.replaces for seal in seals)
