"""One import: what it would make of a source, and then staging that."""

from collections import Counter
from collections.abc import Callable

from pkd.exchange.arrivals import Arrivals
from pkd.exchange.formats.drafts import BODY, Draft, Ref, Source
from pkd.exchange.formats.people import without_addresses
from pkd.exchange.imports import merging
from pkd.exchange.imports.comments import Comments
from pkd.exchange.imports.identity import Identities, origin_of
from pkd.exchange.imports.linking import Links
from pkd.exchange.imports.mapping import Mapping, Overrides, overrides_in
from pkd.exchange.imports.news import in_words
from pkd.exchange.imports.shaping import Shapes, refused_in, set_aside
from pkd.exchange.imports.updates import Updates
from pkd.index import filters, undoing
from pkd.model.contract import Contract
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, LimitExceeded, ValidationFailed
from pkd.model.forms import API_VERSION
from pkd.model.times import stamp
from pkd.model.values import Json, at_path, present, without_nulls
from pkd.rules.drafts import with_defaults
from pkd.rules.transaction import Transaction
from pkd.schema.validate import violations
from pkd.store import layout
from pkd.store.blocking import give_way

IMPORTED = "project.imported"

_UNFIT = "what cannot be stored here"


def planned(tx: Transaction, format_name: str, read: Callable[[], Source], overrides: Overrides) -> "Plan":
    """Whether an item can be stored shows only once its links are made. If one cannot, the others are planned again
    without it, so that none refers to it."""
    plan = Plan(tx, format_name, read(), overrides)
    plan.mapping.refuse_unused(overrides)
    unfit: dict[Ref, str] = {}
    while plan.unfit:
        unfit |= plan.unfit
        source = read()
        for ref, why in unfit.items():
            if draft := source.drafts.pop(ref, None):
                source.leave_out(_UNFIT, f"{draft.name}: {why}", ref)
        plan = Plan(tx, format_name, source, overrides)
    return plan


class Plan:
    """Making one stages nothing. `source` gains what must be left out, so it serves only one plan."""

    def __init__(self, tx: Transaction, format_name: str, source: Source, overrides: Overrides) -> None:
        self._tx, self._format, self.source = tx, format_name, source
        self._overrides = self._earlier_overrides() | overrides
        self.mapping = Mapping(self._overrides)
        self._shapes = Shapes(tx, self.mapping, source.people)
        self._identities = Identities(tx, format_name, source, self._shapes)
        self.links = Links(tx, source, self._identities, self._shapes)
        self.updates, self.arrivals = Updates(tx, format_name, source), Arrivals(tx)
        self._comments = Comments(tx, source.people)
        self.states: Counter[tuple[str, str | None]] = Counter()  # by kind and state, as the source has them
        self.comment_count = 0
        self.unfit: dict[Ref, str] = {}  # why each item cannot be stored
        for draft in source.drafts.values():
            give_way()
            self._take(draft)
        for ref in dict.fromkeys(source.deleted):
            if ref not in source.drafts and (row := self._identities.held.get(ref)):
                self.updates.cancel(row)
        for entity in self.updates.versions(self.arrivals.new):
            self.arrivals.replace(entity)

    @property
    def news(self) -> tuple[int, int, int]:
        """How many items are new, how many comments, and how many items change."""
        new = self.arrivals.new
        comments = sum(entity.is_log for entity in new)
        return len(new) - comments, comments, len(self.arrivals.changed)

    def stage(self, source_name: str) -> None:
        summary = f"Imported {in_words(*self.news)} from {source_name}"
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
        if row and row.kind != contract.kind:
            return self.source.leave_out("changes to items that have become another kind there", draft.name)
        (values, unshaped), (references, unlinked) = self._shapes.values(draft), self.links.values(draft)
        values |= references
        kept = without_addresses(without_nulls(unshaped | draft.kept)) | unlinked
        kept = (origin := origin_of(draft)) | kept | origin
        try:
            if row:
                self.updates.merge(draft, entity := self._tx.load(row), values, kept)
            else:
                entity = self._create(draft, contract, values, kept)
        except (InvalidArgument, LimitExceeded, ValidationFailed) as error:
            self.unfit[draft.ref] = error.message
            return
        self.states[contract.name, values.get("state")] += 1
        self._take_comments(draft, entity, is_held=row is not None)

    def _take_comments(self, draft: Draft, entity: Entity, *, is_held: bool) -> None:
        said = [comment for comment in draft.comments if comment.text.strip()]
        self.comment_count += len(said)
        for comment in self._comments.new_on(entity, said, is_held=is_held):
            try:
                self.arrivals.add(comment)
            except LimitExceeded as error:
                self.source.leave_out(_UNFIT, f"{draft.name}, a comment: {error.message}")

    def _create(self, draft: Draft, contract: Contract, values: Json, kept: Json) -> Entity:
        entity = self._composed(draft, contract, values, kept)
        if refused := refused_in(entity):
            set_aside(self.source, draft, refused & values.keys(), values, kept)
            entity = self._composed(draft, contract, values, kept)
            if entity.validation_mode == "strict" and (found := violations(entity)):
                raise ValidationFailed(f"It is no valid {contract.name}. {found[0].message}")
        self.arrivals.add(entity)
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
        metadata["imported"] = merging.fingerprint(values, draft.updated)
        data = {"apiVersion": API_VERSION, "kind": contract.stored_kind, "metadata": metadata, "spec": spec}
        path = layout.path_for(contract, entity_id, spec, created)
        return self._tx.parse(path, Document.new(data, values.get(BODY, "")))
