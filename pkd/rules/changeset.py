"""Changes that are not on disk yet, seen as if they were, and the events that will record them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pkd.index.filters import Event
from pkd.index.reader import Row
from pkd.index.records import other_names, row_of
from pkd.index.tables import Packed
from pkd.model import limits
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.digests import revision_or_none
from pkd.model.edges import Edge, stated_edges
from pkd.model.entity import Entity
from pkd.model.errors import LimitExceeded
from pkd.model.ids import new_id, new_token
from pkd.model.seals import BROUGHT, TOMBSTONE
from pkd.model.values import Json, as_list, present
from pkd.rules.view import View
from pkd.store.journal import FileChange

_TOKEN_DRAWS = 50


class Sealing(NamedTuple):
    replaces: str | None
    digest: str
    path: str  # the seal is private if this file is
    before: Entity | None = None
    after: Entity | None = None
    accepted_over: Entity | None = None  # the version before a hand edit that the write took on


@dataclass
class Entry:
    """A log entry in the making."""

    id: str
    time: datetime
    event_type: str
    summary: str
    actor: str
    subject: str | None = None
    details: Json = field(default_factory=dict)
    fields: Json = field(default_factory=dict)  # more of its spec
    sealed: dict[str, Sealing] = field(default_factory=dict)
    is_private: bool = False  # also where it names no entity that the index knows as private

    @property
    def is_plain(self) -> bool:
        """Whether it holds only text, which is known to read back as it was written."""
        return not self.fields and all(
            isinstance(item, str) for value in self.details.values() for item in as_list(value)
        )


class ChangeSet(View):
    """A view that includes what is staged in it. It checks nothing: tools use a Transaction."""

    def __init__(self, view: View, actor: str) -> None:
        super().__init__(view.project, view.index, view.drift, view.elsewhere)
        self.actor = actor
        self.conversation: str | None = None  # of the agent that writes
        self.files: dict[str, FileChange] = {}
        self.staged: dict[str, Entity | None] = {}  # None: removed
        self.packed: dict[str, Packed] = {}  # by path: the files that go into a new pack unchanged
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.announcements: list[Json] = []  # for every client, once it is committed
        # Two change sets can be committed together if neither looked at what the other wrote.
        self.looked_at: set[str] = set()
        self.wrote: set[str] = set()
        self._staged_edges: dict[tuple[str, bool], list[Edge]] = defaultdict(list)
        self._staged_ids: dict[str, str] = {}  # by the id in lower case
        self._staged_names: dict[str, set[str]] = defaultdict(set)  # the ids that answer to a name, in lower case
        self._relinked: set[str] = set()
        self._open_entry: Entry | None = None
        self._is_ignored: dict[str, bool] = {}  # git's answers, by path

    def changed_ids(self) -> list[str]:
        return [*self.staged, *self._relinked.difference(self.staged)]

    def find(self, name: str) -> Row | None:
        if staged_id := self._staged_ids.get(name.lower()):
            stored, entity_id = self.index.row(staged_id), staged_id
        else:
            stored = super().find(name)
            entity_id = stored.id if stored else name
        self.looked_at.add(entity_id)
        if entity_id not in self.staged:
            return stored
        entity = self.staged[entity_id]
        return row_of(entity, stored.n if stored else 0) if entity else None

    def load(self, row: Row) -> Entity:
        self.looked_at.add(row.id)
        return self.staged.get(row.id) or super().load(row)

    def spec(self, row: Row) -> Json:
        self.looked_at.add(row.id)
        entity = self.staged.get(row.id)
        return entity.spec if entity else super().spec(row)

    def history(self, entity_id: str, limit: int, *event_types: str) -> list[Event]:
        pending = [
            Event(each.id, each.time.isoformat(), each.event_type, each.actor, each.subject, each.summary)
            for each in reversed(self.entries)
            if (each.subject == entity_id or entity_id in each.sealed)
            and each.event_type in (event_types or [each.event_type])
        ]
        return [*pending, *super().history(entity_id, limit, *event_types)][:limit]

    def _answering_to(self, name: str) -> list[Row]:
        self.looked_at.add(name.lower())
        stored = [row for row in super()._answering_to(name) if row.id not in self.staged]
        return stored + [row for row in map(self.find, sorted(self._staged_names.get(name.lower(), ()))) if row]

    def _edges(self, names: list[str], relation: str | None, outgoing: bool) -> list[Edge]:
        self.looked_at.update(names)
        stored = [edge for edge in super()._edges(names, relation, outgoing) if edge.holder not in self.staged]
        staged = [edge for name in names for edge in self._staged_edges.get((name, outgoing), ())]
        return stored + [edge for edge in staged if relation in (None, edge.relation)]

    def allocate_id(self, contract: Contract, slug_text: str) -> str:
        style = self.project.settings.ids
        for _ in range(_TOKEN_DRAWS):
            token = new_token(style)
            if is_free := contract.kind == LOG_ENTRY or not (self.index.has_name(token) or token in self.wrote):
                break
        self.looked_at.add(token)
        self.wrote.add(token)
        common_slug = contract.slug_field is not None or not is_free
        return new_id(contract.prefix, token, slug_text, self.now, style, common_slug=common_slug)

    @contextmanager
    def event(self, event_type: str, summary: str, subject: str | None = None, /, **details: object) -> Iterator[Entry]:
        """Record everything that changes inside in one log entry. Inside another event, join that one."""
        if self._open_entry:
            yield self._open_entry
            return
        self._open_entry = self.log(event_type, summary, subject, **details)
        try:
            yield self._open_entry
        finally:
            self._open_entry = None

    def log(self, event_type: str, summary: str, subject: str | None = None, /, **details: object) -> Entry:
        """Add a log entry that changes nothing by itself."""
        log_id = self.allocate_id(self.catalog.named(LOG_ENTRY), event_type)
        entry = Entry(log_id, self.project.clock.now(), event_type, summary, self.actor, subject, present(details))
        self.entries.append(entry)
        self.wrote.update([subject] if subject else [])
        return entry

    def put(self, before: Entity | None, after: Entity | None) -> None:
        """Stage and seal a change without checking it. Must be inside an event."""
        if before and (not after or after.id != before.id):
            self._stage(before, before.id, None)
            self.seal(before.id, before.path, before.digest, None)
        if before and (not after or after.path != before.path):
            self.write_file(before.path, None, before.revision)
        if after:
            same = before if before and before.id == after.id else None
            in_place = before.revision if before and before.path == after.path else None
            self._write_text(after, in_place)
            self._stage(same, after.id, after)
            self.seal(after.id, after.path, same.digest if same else None, after.digest, same, after)

    def suppose(self, entity_id: str, entity: Entity | None) -> None:
        """Read as if the entity were so, or gone. For a change set that only tries things, and is never committed."""
        self._stage(None, entity_id, entity)

    def seal(
        self,
        entity_id: str,
        path: str,
        replaces: str | None,
        digest: str | None,
        before: Entity | None = None,
        after: Entity | None = None,
    ) -> None:
        """Given the versions themselves, the seal also says what each field holds and what changed."""
        assert self._open_entry, "every change belongs to an event"
        if earlier := self._open_entry.sealed.get(entity_id):
            replaces, before = earlier.replaces, earlier.before
        self._open_entry.sealed[entity_id] = Sealing(replaces, digest or TOMBSTONE, path, before, after)
        self.wrote.add(entity_id)

    def write_entity(self, entity: Entity, before: str | None) -> None:
        """Stage an entity's file alone, with no seal. An open event notes a new one, so that it can be undone."""
        if self._open_entry and not self.index.row(entity.id):
            self._open_entry.details.setdefault(BROUGHT, []).append(f"{entity.id} {entity.digest}")
        self._write_text(entity, before)

    def _write_text(self, entity: Entity, before: str | None) -> None:
        content = entity.document.text.encode()
        if len(content) > limits.FILE_BYTES:
            raise LimitExceeded(f"An entity holds at most {limits.FILE_BYTES // limits.MEGABYTE} MB.")
        self.write_file(entity.path, content, before)

    def write_file(self, path: str, content: bytes | None, before: str | None, *, read_back: bool = False) -> None:
        """Stage any file of the project. `before` is the revision that must be on disk; None for no file."""
        self.project.disk.locate(path)
        if earlier := self.files.pop(path, None):
            before = earlier.before
        if content is not None or before is not None:
            self.files[path] = FileChange(path, before, content, read_back)
        self.looked_at.add(path)
        self.wrote.add(path)

    def replace_file(self, path: str, content: bytes | None) -> None:
        """Stage a file that is no entity, over whatever is there now."""
        current = self.project.disk.read(path)
        if current != content:
            self.write_file(path, content, revision_or_none(current))

    def private_folder(self, contract: Contract) -> str:
        """The folder, ignored by git, for a kind's private entities and the files that name one."""
        folder = f"{contract.directory}/private"
        self.replace_file(f"{folder}/.gitignore", b"*\n")
        return folder

    def is_private(self, name: str) -> bool:
        row = self.find(name)
        return row is not None and self.is_private_path(row.path)

    def is_private_path(self, path: str) -> bool:
        """A private folder may be as new as this change set, so that git does not know of it yet."""
        home, is_inside, _ = path.partition("/private/")
        if is_inside and f"{home}/private/.gitignore" in self.files:
            return True
        if path not in self._is_ignored:
            self._is_ignored[path] = self.project.is_private(path)
        return self._is_ignored[path]

    def _stage(self, before: Entity | None, entity_id: str, after: Entity | None) -> None:
        earlier = self.staged.get(entity_id)
        for edge in stated_edges(earlier) if earlier else ():
            self._staged_edges[edge.source, True].remove(edge)
            self._staged_edges[edge.target, False].remove(edge)
        edges = list(stated_edges(after)) if after else []
        for edge in edges:
            self._staged_edges[edge.source, True].append(edge)
            self._staged_edges[edge.target, False].append(edge)
        changed = set(edges).symmetric_difference(stated_edges(before) if before else ())
        ends = {end for edge in changed for end in (edge.source, edge.target)}
        self._relinked |= ends
        self.wrote |= ends
        self._stage_names(entity_id, earlier, after)
        self.staged[entity_id] = after

    def _stage_names(self, entity_id: str, earlier: Entity | None, after: Entity | None) -> None:
        self._staged_ids[entity_id.lower()] = entity_id
        self.wrote.add(entity_id.lower())
        for name, _ in other_names(earlier) if earlier else ():
            self._staged_names[name.lower()].discard(entity_id)
            self._rows.pop(name, None)
        for name, _ in other_names(after) if after else ():
            self._staged_names[name.lower()].add(entity_id)
            self._rows.pop(name, None)
            self.wrote.add(name.lower())
