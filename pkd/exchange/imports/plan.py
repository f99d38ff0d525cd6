"""One import: what it would make of a source, and then staging that."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pkd.exchange.arrivals import Arrivals
from pkd.exchange.formats.drafts import BODY, Draft, Source
from pkd.exchange.formats.people import without_addresses
from pkd.exchange.imports import merging
from pkd.exchange.imports.comments import Comments
from pkd.exchange.imports.identity import Identities, origin_of
from pkd.exchange.imports.linking import ACYCLIC_FIELDS, CYCLE, Links, closing_edges
from pkd.exchange.imports.mapping import STATUS, Mapping, Overrides, nearest_state, overrides_in
from pkd.exchange.imports.shaping import LABELS, Shapes
from pkd.index import census, filters, undoing
from pkd.index.reader import Row
from pkd.model.contract import Contract
from pkd.model.document import Document
from pkd.model.entity import Entity, with_value
from pkd.model.errors import InvalidArgument, PkdError, ValidationFailed
from pkd.model.forms import API_VERSION
from pkd.model.lifecycle import CANCELLED
from pkd.model.times import stamp
from pkd.model.values import Json, as_list, at_path, counted, present, without_nulls
from pkd.rules.bulk import Obstacles
from pkd.rules.drafts import with_defaults
from pkd.rules.placement import home_of
from pkd.rules.transaction import Transaction
from pkd.schema.validate import violations
from pkd.store import layout
from pkd.store.blocking import give_way

IMPORTED = "project.imported"

_CLASH = "changes in the source to what was changed here too, which stays"


class Plan:
    """Making one stages nothing. `source` gains what must be left out, so it serves only one plan."""

    def __init__(self, tx: Transaction, format_name: str, source: Source, overrides: Overrides) -> None:
        self._tx, self._format, self.source = tx, format_name, source
        self._overrides = self._earlier_overrides() | overrides
        self.mapping = Mapping(self._overrides)
        self._shapes = Shapes(tx, self.mapping, source.people)
        self._identities = Identities(tx, format_name, source, self._shapes)
        self.links = Links(tx, source, self._identities, self._shapes)
        self._obstacles, self._comments = Obstacles(tx), Comments(tx, source.people)
        self.arrivals = Arrivals(tx)
        self.states: Counter[tuple[str, str | None]] = Counter()  # by kind and state, as the source has them
        self.comment_count = self.unchanged_count = 0
        self._pending: dict[str, tuple[str, Entity, Json]] = {}  # the old id, entity and changes of what is held
        for draft in source.drafts.values():
            give_way()
            self._take(draft)
        self.mapping.refuse_unused(overrides)
        self._cancel_deleted()
        for field in ACYCLIC_FIELDS:
            self._keep_acyclic(field)
        for name, entity, changes in self._pending.values():
            self._change(name, entity, changes)

    def stage(self, source_name: str) -> None:
        def summary(count: int) -> str:
            return f"Imported {counted(count, 'item or comment', 'items and comments')} from {source_name}"

        mapped = [f"{field}:{word}={value}" for (field, word), value in self._overrides.items()]
        self.arrivals.stage(IMPORTED, summary, format=self._format, source=source_name, map=mapped or None)
        self._comments.withdraw_rewritten()

    def _earlier_overrides(self) -> Overrides:
        """They hold until they are overridden in turn, or a second run would take back what the first was told."""
        tx = self._tx
        for event in filters.events(tx.index, filters.EventFilters([IMPORTED]), -1):
            spec = tx.spec(tx.row(event.id))
            if at_path(spec, "details.format") == [self._format] and not undoing.standing_undo(tx.index, event.id):
                return overrides_in(list(map(str, at_path(spec, "details.map"))))
        return {}

    def _take(self, draft: Draft) -> None:
        if draft.ref in self._identities.deleted_here:
            return self.source.leave_out("items that were deleted here", draft.name)
        contract, row = self._shapes.contract(draft.kind), self._identities.held.get(draft.ref)
        (values, unshaped), (references, unlinked) = self._shapes.values(draft), self.links.values(draft)
        values |= references
        kept = without_addresses(without_nulls(unshaped | draft.kept)) | unlinked
        kept = (origin := origin_of(draft)) | kept | origin
        said = [comment for comment in draft.comments if comment.text.strip()]
        try:
            entity = self._merge(draft, row, values, kept) if row else self._create(draft, contract, values, kept)
            self.states[contract.name, values.get("state")] += 1
            self.comment_count += len(said)
            for comment in self._comments.new_on(entity, said, is_held=row is not None):
                self.arrivals.add(comment)
        except PkdError as error:
            raise InvalidArgument(f"{draft.name} cannot be imported. {error.message}", error.remedy) from None

    def _create(self, draft: Draft, contract: Contract, values: Json, kept: Json) -> Entity:
        entity = self._composed(draft, contract, values, kept)
        if refused := {str(each.path[1]) for each in violations(entity) if each.path[1:]} & values.keys():
            self._set_aside(draft, refused, values, kept)
            entity = self._composed(draft, contract, values, kept)
        self.arrivals.add(_valid(entity))
        return entity

    def _composed(self, draft: Draft, contract: Contract, values: Json, kept: Json) -> Entity:
        entity_id, created = self._identities.new[draft.ref], draft.created or draft.updated or stamp(self._tx.now)
        own = {name: value for name, value in values.items() if "." not in name and name != BODY}
        variant = {contract.discriminator_field: contract.discriminator} if contract.discriminator_field else {}
        spec = with_defaults(contract, own | variant) | {self._format: kept}
        # Without a time of change, an entity counts as having reached its state when it was made.
        is_unstarted = not contract.lifecycle or spec["state"] == contract.lifecycle.initial
        updated = draft.updated or draft.closed or (None if is_unstarted else created)
        metadata = present(id=entity_id, created=created, updated=updated)
        metadata |= {name.partition(".")[2]: value for name, value in values.items() if "." in name}
        metadata["imported"] = merging.fingerprint(values)
        data = {"apiVersion": API_VERSION, "kind": contract.stored_kind, "metadata": metadata, "spec": spec}
        path = layout.path_for(contract, entity_id, spec, created)
        return self._tx.parse(path, Document.new(data, values.get(BODY, "")))

    def _set_aside(self, draft: Draft, fields: set[str], values: Json, kept: Json) -> None:
        for field in sorted(fields):
            kept.setdefault(field, values.pop(field))
            self.source.leave_out(
                "values that this project's schemas refuse, which are kept apart", f"{draft.name}: {field}"
            )

    def _merge(self, draft: Draft, row: Row, values: Json, kept: Json) -> Entity:
        entity = self._tx.load(row)
        unsaid = {LABELS if name == "labels" else name for name in draft.unsaid}
        changes, clashes = merging.merged(entity, values, unsaid)
        if changes.keys() - {merging.IMPORTED}:
            found = violations(self._changed(entity, changes))
            if refused := {str(each.path[1]) for each in found if each.path[1:]} & changes.keys() & values.keys():
                self._set_aside(draft, refused, values, kept)
                changes, clashes = merging.merged(entity, values, unsaid)
        if clashes:
            self.source.leave_out(_CLASH, f"{draft.name}: {', '.join(name.lstrip('/') for name in clashes)}")
        earlier = entity.spec[self._format]
        kept = earlier | kept | ({STATUS: earlier.get(STATUS)} if "state" in unsaid else {}) if unsaid else kept
        changes |= {self._format: kept} if not merging.reads_alike(kept, earlier) else {}
        if draft.updated and draft.updated > (entity.changed or ""):
            changes["metadata.updated"] = draft.updated
        self._pending[entity.id] = draft.name, entity, changes
        return entity

    def _cancel_deleted(self) -> None:
        """Open work that an earlier import brought, and that the source has deleted since."""
        for row in filter(None, map(self._identities.held.get, self.source.deleted)):
            entity = self._tx.load(row)
            if row.open and row.id not in self._pending and (lifecycle := entity.contract.lifecycle):
                state = {"state": nearest_state(lifecycle, CANCELLED)}
                changes, clashes = merging.merged(entity, state, merging.fields_set(entity) - {"state"})
                name = str(entity.spec[self._format].get("id"))
                self._pending[row.id] = name, entity, changes
                if clashes:
                    self.source.leave_out(_CLASH, f"{name}: its deletion")

    def _keep_acyclic(self, field: str) -> None:
        """The source has no cycle, and nor has the project, but a link from each may make one."""
        gaining = [each for each in self._pending.values() if each[2].get(field)]
        if not gaining:
            return
        onward = self._links_afterwards(field, gaining[0][1].contract)
        for name, entity, changes in gaining if any(closing_edges(onward)) else ():
            for target in set(as_list(changes[field])).difference(as_list(entity.spec.get(field))):
                if entity.id in _reached(onward, target):
                    onward[entity.id].remove(target)
                    others = [each for each in as_list(changes[field]) if each != target]
                    changes[field] = others or (None if isinstance(changes[field], list) else entity.spec.get(field))
                    self.source.leave_out(CYCLE, f"{name} {field} {target}")

    def _links_afterwards(self, field: str, contract: Contract) -> dict[str, set[str]]:
        tx, reference, onward = self._tx, contract.references[field], defaultdict(set)
        for source, _, target, _ in census.links_in_force(tx.index, reference.relation, tx.now_text):
            holder, other = (target, source) if reference.reverse else (source, target)
            onward[holder].add(other)
        for _, entity, changes in self._pending.values():
            if field in changes:
                onward[entity.id] -= set(as_list(entity.spec.get(field)))
                onward[entity.id] |= set(as_list(changes[field]))
        for entity in self.arrivals.new:
            onward[entity.id].update(as_list(entity.spec.get(field)))
        return dict(onward)

    def _change(self, name: str, entity: Entity, changes: Json) -> None:
        row, drift = self._tx.row(entity.id), self._tx.drift.open.get(entity.id)
        if not changes:
            self.unchanged_count += 1
        elif obstacle := self._obstacles.to_moving(row):
            self.source.leave_out("changes to items that must be mended first", f"{name}: {obstacle.message}")
        elif drift and drift.loses_writes:
            self.source.leave_out("changes to items that must be mended first", f"{name}: See `pkd drift`.")
        else:
            self.arrivals.replace(self._changed(entity, {"metadata.updated": stamp(self._tx.now)} | changes))

    def _changed(self, entity: Entity, changes: Json) -> Entity:
        document, data = entity.document, entity.document.data
        for name, value in changes.items():
            if name == BODY:
                document = document.with_body(value or "")
            else:
                data = with_value(data, tuple(name.split(".")) if "." in name else ("spec", name), value)
        after = self._tx.parse(entity.path, document.with_data(data))
        home = after.state != entity.state and home_of(
            self._tx.project, after.contract, after.path, after.state, after.created
        )
        return replace(after, path=home) if home else after


def _valid(entity: Entity) -> Entity:
    if entity.validation_mode == "strict" and (found := violations(entity)):
        raise ValidationFailed(
            f"It is no valid {entity.contract.name} here. {found[0].message}",
            f"Allow that in {entity.contract.source}.",
        )
    return entity


def _reached(onward: dict[str, set[str]], start: str) -> Iterator[str]:
    seen, waiting = {start}, [start]
    while waiting:
        yield (node := waiting.pop())
        waiting += onward.get(node, set()) - seen
        seen |= onward.get(node, set())
