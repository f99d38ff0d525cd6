"""The one write path. Every tool changes entities through these methods, so every rule holds for all of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pkd.index.reader import Reader, Row
from pkd.model.contract import LOG_ENTRY, SKILL, Contract
from pkd.model.differences import changed_fields
from pkd.model.digests import meaning_of, revision_of
from pkd.model.document import Document
from pkd.model.edges import stated_edges
from pkd.model.entity import API_VERSION, Entity, stored_path, with_value
from pkd.model.errors import (
    AppendOnly,
    BrokenFile,
    Drifted,
    DuplicateId,
    InvalidArgument,
    InvalidTransition,
    PkdError,
    RevisionConflict,
    ValidationFailed,
)
from pkd.model.ids import looks_like_id, slugify
from pkd.model.seals import RESERVED_DETAILS
from pkd.model.times import normal_time, stamp
from pkd.model.values import Json, did_you_mean, present, without_nulls
from pkd.rules import logbook
from pkd.rules.changeset import ChangeSet, Entry
from pkd.rules.drift import Drift
from pkd.rules.guards import Guard, run_guards
from pkd.rules.ledger import Ledger
from pkd.rules.placement import home_of
from pkd.rules.references import check_new_references, with_full_ids
from pkd.schema.reading import entity_from, typed_spec
from pkd.schema.validate import violations
from pkd.store import layout, packs
from pkd.store.claims import Claims
from pkd.store.project import Project

ACCEPTED = "drift.accepted"
RESTORED = "context_archive.restored"


class Transaction(ChangeSet):
    def __init__(self, project: Project, index: Reader, ledger: Ledger, actor: str) -> None:
        super().__init__(project, index, ledger, actor)
        self.expected_revision: str | None = None  # of the first entity that is opened
        self.subject: str | None = None  # the first entity that is opened or made
        self.waived_guards: set[str] = set()
        self._accepted: set[str] = set()

    def open(self, text: str, *kinds: str) -> Entity:
        """Load an entity in order to change it: accept an acceptable hand edit, and restore it if it is cold."""
        row = self.row(text, *kinds)
        entity = self.load(row)
        self.check_revision(row)
        self.subject = self.subject or row.id
        if row.id in self.staged or row.id in self._accepted:
            return entity
        self._require_sound_file(row.id)
        if (drift := self.ledger.open.get(row.id)) and drift.change in ("edited", "added"):
            self.accept(drift)
            self.warnings.append(f"A hand edit to {row.id} was accepted with this write.")
        return self._restore(entity, row.location) if row.location else entity

    @contextmanager
    def waiving(self, rule: Guard) -> Iterator[None]:
        self.waived_guards.add(rule.__name__)
        try:
            yield
        finally:
            self.waived_guards.discard(rule.__name__)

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
    ) -> Entity:
        contract = self.catalog.named(kind) if isinstance(kind, str) else kind
        if contract.kind == LOG_ENTRY:
            raise InvalidArgument("Log entries are made by log_event.", "Call log_event.")
        fixed = {contract.discriminator_field: contract.discriminator} if contract.discriminator_field else {}
        spec = without_nulls(spec) | fixed
        contract = self.catalog.for_spec(contract.stored_kind, spec)
        spec = self._with_defaults(contract, spec)
        spec = with_full_ids(self, contract, typed_spec(contract, spec), {})
        spec |= self._stamp(contract, spec, spec.get("state"))
        entity_id = self._new_id(contract, spec, id, slug)
        metadata = present(id=entity_id, created=stamp(self.now), labels=without_nulls(labels or {}) or None)
        document = Document.new(_envelope(contract, metadata, spec), body or "")
        entity = self.parse(layout.path_for(contract, entity_id, spec, self.now_text), document)
        self.subject = self.subject or entity_id
        with self.event(contract.event("created"), f"Created {contract.name}: {_brief(entity)}", entity_id):
            self.put(None, entity)
            self.check(None, entity)
        return self.staged[entity_id] or entity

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
        fields = with_full_ids(self, contract, typed_spec(contract, without_nulls(set or {})), entity.spec)
        if fields.get("state", entity.state) != entity.state:
            fields |= self._stamp(contract, entity.spec | fields, fields["state"])
        for name, value in (dict.fromkeys(unset) | fields).items():
            if meaning_of(value) != meaning_of(entity.spec.get(name)):
                data = with_value(data, stored_path(contract, ("spec", name)), value)
        if labels:
            data = with_value(
                data, stored_path(contract, ("metadata", "labels")), present(entity.labels | labels) or None
            )
        document = entity.document if body is None else entity.document.with_body(body)
        if note:
            document = document.with_paragraph(f"## Transition note ({stamp(self.now)})\n\n{note}")
        return self.revise(entity, document, data, touch=touch, event=event)

    def transition(self, entity: Entity, to_state: str, note: str | None = None, set: Json | None = None) -> Entity:
        entity = self.staged.get(entity.id) or entity
        if not (lifecycle := entity.contract.lifecycle):
            raise InvalidTransition(f"A {entity.contract.name} has no lifecycle.", "Change it with update_entity.")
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
            data = with_value(data, stored_path(contract, ("metadata", "updated")), stamp(self.now))
        edited = document.with_data(data)  # which has read the front matter back
        if document is entity.document:
            after = entity_from(self.catalog, entity.path, edited, revision_of(edited.text.encode()))
        else:
            after = self.parse(entity.path, edited)
        details: Json
        if after.state == entity.state:
            fields = changed_fields(entity, after)
            summary, details = (
                f"Updated {', '.join(fields) or 'the text'}: {_brief(after)}",
                {"updated": fields},
            )
            event = event or contract.event("updated")
        else:
            home = home_of(self.project, contract, after.path, after.state, after.created)
            after = replace(after, path=home or after.path)
            summary, details = (
                f"{entity.state} -> {after.state}: {_brief(after)}",
                {"from_state": entity.state, "to_state": after.state},
            )
            event = event or contract.events.get(after.state or "") or contract.event("transitioned")
            self._release_claim(after)
        with self.event(event, summary, entity.id, **details):
            self.put(entity, after)
            self.check(entity, after)
            self._drop_mirrored_links(entity, after)
        if (
            after.path != entity.path
            and contract.lifecycle
            and contract.lifecycle.initial not in contract.sharding.states
        ):
            self.log(contract.event("archive-moved"), f"Moved to {after.path}", entity.id, path=after.path)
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
        given = with_full_ids(self, contract, given, {})
        if "timestamp" in given and not normal_time(given["timestamp"]):
            raise InvalidArgument(f"timestamp: {given['timestamp']!r} is not an ISO time.", field="timestamp")
        entry = self.log(given.pop("event_type"), summary, given.pop("subject", None), **without_nulls(details or {}))
        entry.fields = given
        self.check(None, logbook.as_entity(self, entry, []))
        return entry

    def check(self, before: Entity | None, after: Entity) -> None:
        """Every rule that a change must keep, whether a tool or a hand made it."""
        if before and before.contract.append_only:
            raise AppendOnly(f"{before.id} is a {before.contract.name}, which never changes.", id=before.id)
        if before and (before.id, before.kind) != (after.id, after.kind):
            raise InvalidArgument("An entity keeps its id and kind.", "Rename it with a migration's rename_entity.")
        if lifecycle := after.contract.lifecycle:
            state = before.state if before else lifecycle.initial
            if after.state != state:
                lifecycle.check_step(state, after.state)
        self._validate(before, after)
        check_new_references(self, before, after)
        run_guards(self, before, after)

    def accept(self, drift: Drift, *, force: bool = False, reason: str | None = None) -> None:
        """Seal a hand edit. Raises Drifted for one that the tools would have refused, unless forced."""
        assert drift.id
        self._accepted.add(drift.id)
        before = self.ledger.expected_version(self.index, drift)
        row = self.find(drift.id)
        after = self.load(row) if row else None
        fields = changed_fields(before, after) if before and after else None
        summary = f"Accepted a hand edit ({', '.join(fields or [drift.change])}): {_brief(after or before) or drift.id}"
        details = present(change=drift.change, fields=fields, forced=force or None, reason=reason)
        with self.event(ACCEPTED, summary, drift.id, **details):
            self.seal(drift.id, drift.path, next(iter(drift.expected), None), drift.found)
            try:
                if not force:
                    self._check_hand_edit(drift, before, after)
            except PkdError as error:
                problem = f"{drift.id} was {drift.change} by hand in a way that the tools refuse: {error.message}"
                raise Drifted(problem, id=drift.id, cause=error.code, why=error.message) from None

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

    def _drop_mirrored_links(self, before: Entity, after: Entity) -> None:
        """processkit's users often state a link on both sides; removing it from one must remove the link."""
        for edge in set(stated_edges(before)).difference(stated_edges(after)):
            ends = (self.canonical(edge.source), self.canonical(edge.target))
            if after.id in ends:
                self.unlink(ends[0], edge.relation, ends[1], except_in=after.id)

    def _check_hand_edit(self, drift: Drift, before: Entity | None, after: Entity | None) -> None:
        assert drift.id
        if after is None:
            if before and before.contract.append_only:
                raise AppendOnly("Log entries are never deleted.")
            links = [*self.links([drift.id], outgoing=False), *self.links([drift.id], outgoing=True)]
            if holders := sorted({link.edge.holder for link in links if link.edge.relation != "mentions"}):
                raise InvalidArgument(f"It is still referenced by {', '.join(holders[:5])}.")
        elif drift.expected and before is None:
            if after.contract.append_only:
                raise AppendOnly("Log entries never change.")
            self._validate(None, after)  # what it was before is gone, so validity is all that can be checked
        else:
            self.check(before, after)

    def _validate(self, before: Entity | None, after: Entity) -> None:
        found = violations(after)
        old = set(violations(before)) if before and found else set()
        added = [violation for violation in found if violation not in old]
        if added and after.validation_mode == "strict":
            listed = [{"field": violation.field, "message": violation.message} for violation in added]
            problems = " ".join(violation.message for violation in added[:3])
            raise ValidationFailed(
                f"Not a valid {after.contract.name}. {problems}", field=added[0].field, violations=listed
            )
        self.warnings += [violation.message for violation in found]
        for name in after.spec.keys() - after.contract.fields.keys() - (before.spec.keys() if before else set()):
            if hint := did_you_mean(name, after.contract.fields, likeness=0.8):
                self.warnings.append(f"{name} is stored, but is not a field of {after.contract.name}.{hint}")

    def _require_sound_file(self, entity_id: str) -> None:
        paths = [copy.path for copy in self.index.copies(entity_id) if not copy.location]
        if len(paths) > 1:
            raise DuplicateId(f"{entity_id} is the id of several files: {', '.join(paths)}.", paths=paths)
        for fault in self.ledger.file_faults(self.index):
            if fault.path in paths:
                raise BrokenFile(f"{fault.path}:{fault.line}: {fault.message}", fault.line, path=fault.path)

    def _restore(self, entity: Entity, location: str) -> Entity:
        restored = self.project.parse(entity.path, packs.extract(self.project.disk, location))
        assert restored
        with self.event(RESTORED, f"Restored: {_brief(restored)}", entity.id, storage_location=location):
            self.write_entity(restored, None)
            self._stage(entity, entity.id, restored)
        return restored

    def _release_claim(self, entity: Entity) -> None:
        lifecycle = entity.contract.lifecycle
        if self.project.git and lifecycle and entity.state == lifecycle.initial:
            claims = Claims(self.project.git)
            self.on_commit.append(lambda: claims.release(entity.id))

    def _with_defaults(self, contract: Contract, spec: Json) -> Json:
        """The title and state come first, where a reader looks for them."""
        first = present(
            {contract.title_field: spec.get(contract.title_field)},
            state=contract.lifecycle and contract.lifecycle.initial,
        )
        defaults = {
            name: field["default"]
            for name, field in contract.fields.items()
            if isinstance(field, dict) and "default" in field
        }
        return first | present(defaults) | spec

    def _stamp(self, contract: Contract, spec: Json, state: Any) -> Json:
        field = contract.stamps.get(state) if isinstance(state, str) else None
        return {field: stamp(self.now)} if field and field not in spec else {}

    def _new_id(self, contract: Contract, spec: Json, chosen: str | None, slug: str | None) -> str:
        if chosen is None and contract.id_field:
            chosen = f"{contract.prefix}-{slugify(str(spec.get(contract.id_field, '')), words=20) or 'unnamed'}"
        if chosen is None:
            return self.allocate_id(contract, slug or str(spec.get(contract.slug_field or contract.title_field, "")))
        if not looks_like_id(chosen) or not chosen.startswith(f"{contract.prefix}-") or ".." in chosen:
            raise InvalidArgument(
                f"The id of a {contract.name} is {contract.prefix}- and then letters, digits, - or _.",
                field="id",
            )
        if (taken := self.find(chosen)) and chosen.lower() in map(str.lower, [taken.id, *self.load(taken).former_ids]):
            raise DuplicateId(f"{taken.id} exists already.", "Choose another name, or update that one.", id=taken.id)
        return chosen


def _envelope(contract: Contract, metadata: Json, spec: Json) -> Json:
    if contract.kind != SKILL:
        return {"apiVersion": API_VERSION, "kind": contract.stored_kind, "metadata": metadata, "spec": spec}
    top = present(name=spec.get("name"), description=spec.get("description"))
    own = {
        "apiVersion": API_VERSION,
        **metadata,
        **{key: value for key, value in spec.items() if key not in top},
    }
    return top | {"metadata": {"processkit": own}}


def _brief(entity: Entity | None) -> str:
    return " ".join((entity.title or entity.id)[:200].split()) if entity else ""
