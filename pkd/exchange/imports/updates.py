"""New versions of the entities that an earlier import made."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pkd.exchange.formats.drafts import BODY, Draft, Source
from pkd.exchange.imports import merging
from pkd.exchange.imports.linking import ACYCLIC_FIELDS, CYCLE, closing_edges
from pkd.exchange.imports.mapping import STATUS, nearest_state
from pkd.exchange.imports.shaping import refused_in, set_aside
from pkd.index import census
from pkd.index.reader import Row
from pkd.model.contract import Reference
from pkd.model.differences import LABELS, UPDATED, stored_path_of
from pkd.model.entity import Entity, with_value
from pkd.model.lifecycle import CANCELLED
from pkd.model.times import stamp
from pkd.model.values import Json, as_list, as_text, one_line, present
from pkd.rules.bulk import Obstacles
from pkd.rules.placement import home_of
from pkd.rules.transaction import Transaction

_CLASH = "changes to fields that were also changed here, and keep their value"
_LONGEST_SHOWN = 30


class _Pending(NamedTuple):
    name: str  # in the source
    entity: Entity
    changes: Json


class Updates:
    def __init__(self, tx: Transaction, format_name: str, source: Source) -> None:
        self._tx, self._format, self._source = tx, format_name, source
        self._pending: list[_Pending] = []
        self.unchanged_count = 0

    def merge(self, draft: Draft, entity: Entity, values: Json, kept: Json) -> None:
        """Raises PkdError where the result could not be stored."""
        if merging.is_outdated(entity, draft.updated):
            return self._source.leave_out("older versions than were imported before", draft.name)
        unsaid = {LABELS if name == "labels" else name for name in draft.unsaid}
        changes, clashes = merging.merged(entity, values, unsaid, draft.updated)
        if changes and (refused := refused_in(self._changed(entity, changes)) & changes.keys() & values.keys()):
            set_aside(self._source, draft, refused, values, kept)
            changes, clashes = merging.merged(entity, values, unsaid, draft.updated)
        if clashes:
            told = (_clash(name, merging.value_here(entity, name), values.get(name)) for name in clashes)
            self._source.leave_out(_CLASH, f"{draft.name}: {', '.join(told)}")
        earlier = entity.spec[self._format]
        if unsaid:
            kept = earlier | kept | present({STATUS: earlier.get(STATUS) if "state" in unsaid else None})
        if not merging.reads_alike(kept, earlier):
            changes[self._format] = kept
        if draft.updated and draft.updated > (entity.changed or ""):
            changes[UPDATED] = draft.updated
        self._pending.append(_Pending(draft.name, entity, changes))

    def cancel(self, row: Row) -> None:
        """Open work that the source has deleted."""
        entity = self._tx.load(row)
        if row.open and (lifecycle := entity.contract.lifecycle):
            name, state = str(entity.spec[self._format].get("id")), nearest_state(lifecycle, CANCELLED)
            changes, clashes = merging.merged(entity, {"state": state}, merging.fields_set(entity) - {"state"})
            self._pending.append(_Pending(name, entity, changes))
            if clashes:
                self._source.leave_out(_CLASH, f"{name}: its deletion")

    def versions(self, new: list[Entity]) -> Iterator[Entity]:
        """Once all are merged. `new` are the entities that arrive with them."""
        for field in ACYCLIC_FIELDS:
            self._keep_acyclic(field, new)
        obstacles = Obstacles(self._tx)
        for name, entity, changes in self._pending:
            if not changes:
                self.unchanged_count += 1
            elif why := self._why_not(obstacles, entity):
                self._source.leave_out("changes to items that must be mended first", f"{name}: {why}")
            else:
                yield self._changed(entity, {UPDATED: stamp(self._tx.now)} | changes)

    def _why_not(self, obstacles: Obstacles, entity: Entity) -> str | None:
        if obstacle := obstacles.to_moving(self._tx.row(entity.id)):
            return obstacle.message
        drift = self._tx.drift.open.get(entity.id)
        return "Its file lacks writes that its log records." if drift and drift.loses_writes else None

    def _keep_acyclic(self, field: str, new: list[Entity]) -> None:
        """The source has no cycle, and nor has the project, but a link from each may make one."""
        if not (gaining := [each for each in self._pending if each.changes.get(field)]):
            return
        onward = self._links_afterwards(gaining[0].entity.contract.references[field], new)
        if not any(closing_edges(onward)):
            return
        for name, entity, changes in gaining:
            for target in sorted(set(as_list(changes[field])).difference(as_list(entity.spec.get(field)))):
                if entity.id in _reached(onward, target):
                    onward[entity.id].remove(target)
                    if isinstance(changes[field], list):
                        changes[field] = [each for each in changes[field] if each != target] or None
                    else:
                        del changes[field]
                    self._source.leave_out(CYCLE, f"{name} {field} {target}")

    def _links_afterwards(self, reference: Reference, new: list[Entity]) -> dict[str, set[str]]:
        """By the entity that holds them."""
        tx, field, onward = self._tx, reference.field, defaultdict(set)
        for source, _, target, _ in census.links_in_force(tx.index, reference.relation, tx.now_text):
            holder, other = (target, source) if reference.reverse else (source, target)
            onward[holder].add(other)
        for _, entity, changes in self._pending:
            if field in changes:
                onward[entity.id] -= set(as_list(entity.spec.get(field)))
                onward[entity.id] |= set(as_list(changes[field]))
        for entity in new:
            onward[entity.id].update(as_list(entity.spec.get(field)))
        return dict(onward)

    def _changed(self, entity: Entity, changes: Json) -> Entity:
        document, data = entity.document, entity.document.data
        for name, value in changes.items():
            if name == BODY:
                document = document.with_body(value or "")
            else:
                data = with_value(data, stored_path_of(entity, name), value)
        after = self._tx.parse(entity.path, document.with_data(data))
        if after.state == entity.state:
            return after
        home = home_of(self._tx.project, after.contract, after.path, after.state, after.created)
        return replace(after, path=home or after.path)


def _clash(name: str, ours: object, theirs: object) -> str:
    """With both values, where they are short."""
    here, there = (one_line(as_text(value)) if value is not None else "none" for value in (ours, theirs))
    if name == BODY or max(len(here), len(there)) > _LONGEST_SHOWN:
        return name.lstrip("/")
    return f"{name} ({here} here, {there} there)"


def _reached(onward: dict[str, set[str]], start: str) -> Iterator[str]:
    seen, waiting = {start}, [start]
    while waiting:
        yield (node := waiting.pop())
        waiting += onward.get(node, set()) - seen
        seen |= onward.get(node, set())
