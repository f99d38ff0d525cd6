"""The project as one call sees it: entities by any of their names, and the links between them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from pkd.index import filters, undoing
from pkd.index.filters import Event, EventFilters
from pkd.index.reader import Reader, Row
from pkd.index.records import person_id
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.drift import Drift
from pkd.model.edges import Edge
from pkd.model.entity import Entity
from pkd.model.errors import BrokenFile, NotFound, PkdError
from pkd.model.findings import ERROR, FAULT_CODES, Finding
from pkd.model.ids import as_pasted, is_part_of, looks_like_id, split_id
from pkd.model.values import Json
from pkd.rules.elsewhere import NOWHERE, TAKEN_OVER, Elsewhere, OnlyElsewhere
from pkd.rules.naming import guess_refused, only_match
from pkd.store import toml_files
from pkd.store.project import Project

_LONGEST_ID = 300


class NotIndexed(PkdError):
    """The entity's file was written, but the index could not take it, as on a full disk."""

    remedy = "Do not create it again. Free some space if the disk is full; pkd then indexes it by itself."


class Link(NamedTuple):
    """An edge as seen from one of its ends."""

    own: str
    other: str  # its id today; as written, where it names no entity
    edge: Edge
    outgoing: bool


class OpenDrift(Protocol):
    """What the write path needs to know of hand edits."""

    @property
    def open(self) -> Mapping[str, Drift]: ...

    def expected_version(self, index: Reader, drift: Drift) -> Entity | None:
        """The entity as the tools left it; None where that content is gone."""


class View:
    """One snapshot of the index, with the drift that was open then. It lasts for one call, on one thread."""

    def __init__(self, project: Project, index: Reader, drift: OpenDrift, elsewhere: Elsewhere = NOWHERE) -> None:
        self.project, self.index, self.drift, self.elsewhere = project, index, drift, elsewhere
        self.catalog = project.catalog
        self._rows: dict[str, Row | None] = {}

    @cached_property
    def now(self) -> datetime:
        return self.project.clock.now()

    @cached_property
    def now_text(self) -> str:
        return self.now.isoformat()

    @cached_property
    def abroad(self) -> "View | None":
        """Of the versions and comments that only other trees hold, and nothing else."""
        if not (index := self.elsewhere.index):
            return None
        return View(self.project, index.reader(), self.drift, replace(self.elsewhere, index=None))

    @cached_property
    def take_overs(self) -> dict[str, str]:
        """When this tree's log last saw each entity taken over, by id."""
        latest_first = filters.events(self.index, EventFilters([TAKEN_OVER]), -1)
        standing = (event for event in reversed(latest_first) if not undoing.standing_undo(self.index, event.id))
        return {event.subject or "": event.timestamp for event in standing}

    @property
    def is_writing(self) -> bool:
        """Only a change set has an actor."""
        return hasattr(self, "actor")

    def changed_ids(self) -> list[str]:
        """The entities that this view has, or links, otherwise than the index does."""
        return []

    def contract(self, row: Row) -> Contract:
        return self.catalog.find(row.contract) or self.catalog.for_spec(row.kind, {})

    def is_a(self, row: Row, kinds: Collection[str]) -> bool:
        return not kinds or any(map(self.contract(row).is_a, kinds))

    def find(self, name: str) -> Row | None:
        """The entity that a stored reference means: by its id, or by another name that is its alone."""
        if name not in self._rows:
            row = self.index.row(name)
            if row is None and len(rows := self._answering_to(name)) == 1:
                row = rows[0]
            self._rows[name] = row
        return self._rows[name]

    def preload(self, names: Iterable[str]) -> None:
        """Spare `find` one query a name."""
        if unknown := {name for name in names if name not in self._rows}:
            self._rows.update((row.id, row) for row in self.index.rows_of(unknown))

    def row(self, text: str, *kinds: str, exact: bool = False) -> Row:
        """The entity that a caller means by an id or a short form of one, among `kinds` where given.
        In a write, or with `exact`, a short form must include the id's token."""
        text = text.strip()[:_LONGEST_ID]
        if (bare := as_pasted(text)) != text and not self.find(text):
            text = bare
        named = self.find(text) if text else None
        if named and self.is_a(named, kinds):
            return named
        self._refuse_if_elsewhere(text, kinds, exact=True)  # before a guess here can stand in for it
        if text and (row := self._by_short_form(text, kinds, exact=exact or self.is_writing)):
            return row
        self._refuse_if_elsewhere(text, kinds, exact=False)
        wanted = " or ".join(kinds) or "entity"
        if named:
            raise NotFound(f"{named.id} is a {named.contract}, not a {wanted}.", id=text, nearest=[])
        self._refuse_if_out_of_reach(text)
        raise NotFound(f"There is no {wanted} {text!r}.", id=text, nearest=self._nearest(text))

    def row_anywhere(self, text: str, *kinds: str) -> tuple["View", Row]:
        """As `row`, but also for an entity that only another tree holds; with the view in which to read it."""
        try:
            return self, self.row(text, *kinds)
        except OnlyElsewhere as refusal:
            assert self.abroad
            return self.abroad, self.abroad.row(str(refusal.details["id"]))

    def entity(self, text: str, *kinds: str) -> Entity:
        return self.load(self.row(text, *kinds))

    def load(self, row: Row) -> Entity:
        entity = self.project.parse(row.path, self.index.text(row))
        assert entity, "the index holds only text that was read as an entity"
        return entity

    def spec(self, row: Row) -> Json:
        return self.index.spec_and_labels(row)[0]

    def text(self, row: Row) -> str:
        """The whole file."""
        return self.load(row).document.text if row.id in self.changed_ids() else self.index.text(row)

    def person(self, name: str) -> str:
        """The id for a person's id, short id or bare name, whether or not they are recorded."""
        name = name.strip()
        for candidate in (name, person_id(name)):
            if (row := self.find(candidate)) and self.is_a(row, ["Actor"]):
                return row.id
        return name if looks_like_id(name) and name.partition("-")[0] in self.catalog.prefixes else person_id(name)

    def person_names(self, name: str) -> list[str]:
        """Every way in which a file may name that person."""
        return list(dict.fromkeys([name, person_id(name), *self.names([self.person(name)])]))

    def names(self, ids: Collection[str]) -> list[str]:
        """The ids, and the former and slugless ids that files may use for the same entities."""
        self.preload(ids)
        names = [*ids, *self.index.former_names([row.n for row in map(self.find, ids) if row])]
        for parts in filter(None, map(split_id, ids)):
            names += (
                [f"{parts.prefix}-{parts.time}-{parts.token}", f"{parts.prefix}-{parts.token}"] if parts.time else []
            )
        return names

    def links(self, ids: Collection[str], relation: str | None = None, *, outgoing: bool) -> list[Link]:
        """The edges in force that leave or reach these entities."""
        edges = [edge for edge in self._edges(self.names(ids), relation, outgoing) if edge.is_active(self.now_text)]
        self.preload(edge.target if outgoing else edge.source for edge in edges)
        links, wanted = [], set(ids)
        for edge in edges:
            own, other = (edge.source, edge.target) if outgoing else (edge.target, edge.source)
            if (own := own if own in wanted else self.canonical(own)) in wanted:
                links.append(Link(own, self.canonical(other), edge, outgoing))
        return links

    def linked(self, entity_id: str, relation: str, *, outgoing: bool) -> list[Row]:
        others = dict.fromkeys(link.other for link in self.links([entity_id], relation, outgoing=outgoing))
        return [row for row in map(self.find, others) if row]

    def canonical(self, name: str) -> str:
        row = self.find(name)
        return row.id if row else name

    def history(self, entity_id: str, limit: int, *event_types: str) -> list[Event]:
        """Newest first. Asked for by type, as a rule asks, an event that was undone does not count."""
        names = self.names([entity_id])
        if event_types:
            return undoing.standing_events(self.index, names, event_types, limit)
        return filters.events(self.index, EventFilters(subjects=names), limit)

    def summary(self, row: Row) -> Json:
        """The short row that listings give."""
        summary = {
            "id": row.id,
            "kind": row.kind,
            "discriminator": row.discriminator,
            "title": row.title,
            "state": row.state,
            "created": row.created,
            "updated": row.updated,
            "path": row.path,
            "tier": row.tier(self.now_text),
            "storage_location": row.location,
            "api_version": row.api_version,
        }
        if drift := self.drift.open.get(row.id):
            summary["drift"] = drift.change
        if row.id in self.elsewhere.tidings:
            summary |= self.elsewhere.marks(row.id)
        return summary

    def unreadable_files(self) -> list[Finding]:
        """What keeps files from being read at all, as opposed to what makes an entity invalid."""
        findings = [*self.catalog.findings, *self.index.folder_findings(), *self.index.findings(FAULT_CODES)]
        if error := self.project.settings_error:
            path, line = str(error.details.get("path", "context")), toml_files.line_of(self.project.disk, error)
            return [Finding(error.code, ERROR, path, line, error.message), *findings]
        return findings

    def unindexed(self) -> list[Drift]:
        """What was written, but could not be taken into the index."""
        return [drift for drift in self.drift.open.values() if drift.change == "index"]

    def _by_short_form(self, text: str, kinds: Collection[str], *, exact: bool) -> Row | None:
        def fitting(rows: list[Row]) -> list[str]:
            rows = [row for row in rows if self.is_a(row, kinds)]
            return [row.id for row in rows if row.kind != LOG_ENTRY] or [row.id for row in rows]

        if found := only_match(text, fitting(self._answering_to(text)), exact=False):
            return self.find(found)
        guesses: list[str] = []
        for lookup in (self.index.starting_with, self.index.containing):
            matches = fitting(lookup(text))
            if found := only_match(text, matches, exact=exact):
                return self.find(found)
            guesses += matches
        if guesses:
            raise guess_refused(text, guesses)
        return None

    def _refuse_if_elsewhere(self, text: str, kinds: Collection[str], *, exact: bool) -> None:
        if not (text and self.elsewhere.only_there and self.abroad):
            return
        try:
            row = self.abroad.row(text, *kinds, exact=exact)
        except PkdError:
            return
        if row.id in self.elsewhere.only_there:
            tree = self.elsewhere.tree_of(row.id)
            raise OnlyElsewhere(f"{row.id} exists only {tree}.", id=row.id, **tree._asdict())

    def _refuse_if_out_of_reach(self, text: str) -> None:
        """An entity may exist though the index does not hold it."""
        for drift in self.unindexed():
            if drift.id and is_part_of(text, drift.id):
                raise NotIndexed(f"{drift.id} was written, and is not indexed yet.", id=drift.id, path=drift.path)
        for fault in self.index.file_faults():
            if is_part_of(text, PurePosixPath(fault.path).stem):
                raise BrokenFile.at(fault.path, fault.line, fault.message)

    def _answering_to(self, name: str) -> list[Row]:
        return self.index.answering_to(name)

    def _edges(self, names: list[str], relation: str | None, outgoing: bool) -> list[Edge]:
        return self.index.edges(names, relation, outgoing=outgoing)

    def _nearest(self, text: str) -> list[str]:
        nearby = self.index.neighbouring_ids(text)
        by_token = {parts.token: each for each in nearby if (parts := split_id(each))}
        close = get_close_matches(text, [*nearby, *by_token], n=3, cutoff=0.6)
        return list(dict.fromkeys(by_token.get(each, each) for each in close))
