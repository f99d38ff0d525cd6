"""The one write path. Every tool changes entities through these methods, so every rule holds for all of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.differences import changed_fields
from pkd.model.digests import meaning_of, revision_of
from pkd.model.document import Document
from pkd.model.drift import Drift
from pkd.model.edges import stated_edges
from pkd.model.entity import Entity, with_value
from pkd.model.errors import BrokenFile, Drifted, InvalidArgument, InvalidTransition, RevisionConflict
from pkd.model.seals import RESERVED_DETAILS, RESTORED
from pkd.model.times import normal_time, stamp
from pkd.model.values import Json, present, without_nulls
from pkd.rules import log_entries
from pkd.rules.changeset import ChangeSet, Entry
from pkd.rules.drafts import draft, stamp_for
from pkd.rules.guards import Guard, Guards
from pkd.rules.hand_edits import accept_edit, drop_leftover_copies
from pkd.rules.placement import home_of
from pkd.rules.references import as_stored
from pkd.rules.turns import Turn, TurnNeeded
from pkd.rules.validation import check_change, check_file_is_sound
from pkd.rules.view import View
from pkd.schema.reading import entity_from, typed_spec
from pkd.store import layout, packs

_GUARDS = Guards["Transaction"]()
guard = _GUARDS.declare
guard_of_all = _GUARDS.declare_for_all


class Transaction(ChangeSet):
    """Stages changes, and reads as if they were stored. Every change passes the lifecycle, the schema, the checks
    of its references and its kind's guards, and is sealed in a log entry. Nothing reaches the disk from here: the
    writer commits all that is staged, or none of it. After any error, the transaction must be thrown away."""

    def __init__(self, view: View, actor: str, turn: Turn | None = None) -> None:
        super().__init__(view, actor)
        self.turn = turn
        self.claims: dict[str, str] = {}  # that the remote must grant before this is committed: each holder, by id
        self.expected_revision: str | None = None  # of the first entity that is opened
        self.subject: str | None = None  # the first entity that is opened or made
        self._waived_guards: set[str] = set()
        self._accepted: set[str] = set()  # whose hand edits this transaction has taken on

    def open(self, text: str, *kinds: str) -> Entity:
        """Load an entity in order to change it: accept an acceptable hand edit, and restore it if it is cold."""
        row = self.row(text, *kinds)
        entity = self.load(row)
        self.check_revision(row)
        self.subject = self.subject or row.id
        if row.id in self.staged or row.id in self._accepted:
            return entity
        if (drift := self.drift.open.get(row.id)) and drift.change == "behind":
            drop_leftover_copies(self, row.id)
        check_file_is_sound(self, row.id)
        if drift and drift.loses_writes:
            raise Drifted(f"The file of {row.id} lacks writes that its log records.", id=row.id)
        if drift and drift.change in ("edited", "added"):
            self.accept(drift)
            self.warnings.append(f"A hand edit to {row.id} was accepted with this write.")
        return self._restore(entity, row.location) if row.location else entity

    def accept(self, drift: Drift, *, force: bool = False, reason: str | None = None) -> None:
        """Seal a hand edit. Raises Drifted for one that the tools would have refused, unless it is forced."""
        self._accepted.add(drift.key)
        accept_edit(self, drift, self._check, force=force, reason=reason)

    @contextmanager
    def waiving(self, rule: Guard["Transaction"]) -> Iterator[None]:
        self._waived_guards.add(rule.__name__)
        try:
            yield
        finally:
            self._waived_guards.discard(rule.__name__)

    def need_turn(self) -> None:
        """Before anything is decided by what other trees hold."""
        if self.turn is None:
            raise TurnNeeded

    def check_revision(self, row: Row) -> None:
        expected, self.expected_revision = self.expected_revision, None
        if expected and expected != row.revision:
            raise RevisionConflict(f"{row.id} has changed since that revision.", id=row.id, revision=row.revision)

    def create(
        self,
        kind: str | Contract,
        spec: Json,
        body: str | None = None,
        labels: Json | None = None,
        *,
        id: str | None = None,
        slug: str | None = None,
        private: bool = False,
    ) -> Entity:
        contract = self.catalog.named(kind) if isinstance(kind, str) else kind
        if contract.kind == LOG_ENTRY:
            raise InvalidArgument(
                "Log entries are made by log_event.", Advice("Call log_event.", "Run `pkd call log_event`.")
            )
        entity = self.parse(*draft(self, contract, spec, body or "", labels or {}, id, slug, private))
        self.subject = self.subject or entity.id
        with self.event(
            entity.contract.event("created"), f"Created {entity.contract.name}: {entity.caption}", entity.id
        ):
            self.put(None, entity)
            self._check(None, entity)
        return self.staged[entity.id] or entity

    def update(
        self,
        entity: Entity,
        set: Json | None = None,
        unset: Sequence[str] = (),
        body: str | None = None,
        labels: Json | None = None,
        *,
        note: str | None = None,
        touch: bool = True,
        event: str | None = None,
    ) -> Entity:
        """Change spec fields, labels (None removes one) or the body of an entity that `open` gave."""
        entity = self.staged.get(entity.id) or entity
        contract, data = entity.contract, entity.document.data
        fields = as_stored(self, contract, typed_spec(contract, without_nulls(set or {})), entity.spec)
        if fields.get("state", entity.state) != entity.state:
            fields |= stamp_for(self, contract, entity.spec | fields, fields["state"])
        for name, value in (dict.fromkeys(unset) | fields).items():
            if meaning_of(value) != meaning_of(entity.spec.get(name)):
                data = with_value(data, entity.form.stored_path(("spec", name)), value)
        if labels:
            data = with_value(
                data, entity.form.stored_path(("metadata", "labels")), present(entity.labels | labels) or None
            )
        document = entity.document if body is None else entity.document.with_body(body)
        if note:
            document = document.with_paragraph(f"## Transition note ({stamp(self.now)})\n\n{note}")
        return self.revise(entity, document, data, touch=touch, event=event)

    def transition(self, entity: Entity, to_state: str, note: str | None = None, set: Json | None = None) -> Entity:
        entity = self.staged.get(entity.id) or entity
        if not (lifecycle := entity.contract.lifecycle):
            raise InvalidTransition(
                f"A {entity.contract.name} has no lifecycle.",
                Advice("Change it with update_entity.", "Change it with `pkd set`."),
            )
        lifecycle.check_step(entity.state, lifecycle.spelled(to_state))
        return self.update(entity, {"state": to_state} | (set or {}), note=note)

    def revise(
        self, entity: Entity, document: Document, data: Json, *, touch: bool = True, event: str | None = None
    ) -> Entity:
        """Replace an entity by `document`, with its front matter edited to read as `data`."""
        contract = entity.contract
        if document is entity.document and (data is document.data or meaning_of(data) == meaning_of(document.data)):
            return entity
        if touch:
            data = with_value(data, entity.form.stored_path(("metadata", "updated")), stamp(self.now))
        edited = document.with_data(data)  # which has read the front matter back
        if document is entity.document:
            after = entity_from(self.catalog, entity.path, edited, revision_of(edited.text.encode()))
        else:
            after = self.parse(entity.path, edited)
        details: Json
        if after.state == entity.state:
            fields = changed_fields(entity, after)
            summary, details = (f"Updated {', '.join(fields) or 'the text'}: {after.caption}", {"updated": fields})
            event = event or contract.event("updated")
        else:
            home = home_of(self.project, contract, after.path, after.state, after.created)
            after = replace(after, path=home or after.path)
            summary, details = (
                f"{entity.state} -> {after.state}: {after.caption}",
                {"from_state": entity.state, "to_state": after.state},
            )
            event = event or contract.events.get(after.state or "") or contract.event("transitioned")
        with self.event(event, summary, entity.id, **details):
            self.put(entity, after)
            self._check(entity, after)
            self._drop_mirrored_links(entity, after)
        return self.staged[after.id] or after

    def unlink(self, source: str, relation: str, target: str, *, except_in: str | None = None) -> bool:
        """Remove a link from the fields that state it, and say whether any did."""
        edges = [link.edge for link in self.links([source], relation, outgoing=True) if link.other == target]
        edges = [edge for edge in edges if edge.holder in (source, target) and edge.holder != except_in]
        for edge in edges:
            holder = self.open(edge.holder)
            written = edge.target if edge.holder == source else edge.source
            if isinstance(value := holder.spec.get(edge.field), list):
                remaining = [each for each in value if each != written]
                self.update(holder, {edge.field: remaining or None}, unset=[edge.field])
            elif value == written:
                self.update(holder, unset=[edge.field])
        return bool(edges)

    def record(self, event_type: str, summary: str, subject: str | None, details: Json | None, **fields: Any) -> Entry:
        """Log an event in a caller's own words, validated like any entity."""
        if reserved := [key for key in RESERVED_DETAILS if key in (details or {})]:
            raise InvalidArgument(f"details.{reserved[0]} is written by pkd alone.", "Use another key.")
        contract = self.catalog.named(LOG_ENTRY)
        given = typed_spec(contract, present(event_type=event_type, subject=subject, **fields))
        given = as_stored(self, contract, given, {})
        if "timestamp" in given and not normal_time(given["timestamp"]):
            raise InvalidArgument(f"timestamp: {given['timestamp']!r} is not an ISO time.", field="timestamp")
        entry = self.log(given.pop("event_type"), summary, given.pop("subject", None), **without_nulls(details or {}))
        entry.fields = given
        self._check(None, log_entries.as_entity(self, entry, []))
        return entry

    def parse(self, path: str, document: Document) -> Entity:
        """Read a document back as the indexer will, so that nothing unreadable is ever written."""
        try:
            entity = self.project.parse(path, document.text)
        except BrokenFile as error:
            raise InvalidArgument(
                f"That text cannot be stored. {error.message}", "Put such text in a code fence."
            ) from None
        if entity is None or not layout.is_indexed(path):
            raise InvalidArgument(f"That would not be an entity that pkd finds at {path}.")
        return entity

    def _check(self, before: Entity | None, after: Entity) -> None:
        check_change(self, before, after)
        _GUARDS.run(self, before, after, self._waived_guards)

    def _drop_mirrored_links(self, before: Entity, after: Entity) -> None:
        """processkit's users often state a link on both sides; removing it from one must remove the link."""
        for edge in set(stated_edges(before)).difference(stated_edges(after)):
            ends = (self.canonical(edge.source), self.canonical(edge.target))
            if after.id in ends:
                self.unlink(ends[0], edge.relation, ends[1], except_in=after.id)

    def _restore(self, entity: Entity, location: str) -> Entity:
        restored = self.project.parse(entity.path, packs.extract(self.project.disk, location))
        assert restored
        with self.event(RESTORED, f"Restored: {restored.caption}", entity.id, storage_location=location):
            self.write_entity(restored, None)
            self._stage(entity, entity.id, restored)
        return restored
