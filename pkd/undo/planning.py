"""Trying the reversals together, and leaving whatever would break a rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from pkd.index import comments
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import LOG_ENTRY
from pkd.model.edges import ACYCLIC, MENTIONS, Edge, referenced_ids, stated_edges
from pkd.model.entity import Entity
from pkd.model.errors import PkdError
from pkd.model.seals import Seal
from pkd.rules import graph
from pkd.rules.bulk import is_taken
from pkd.rules.claiming import is_started, is_unstarted
from pkd.rules.holds import holds_on
from pkd.rules.references import names_a_person
from pkd.rules.transaction import Transaction
from pkd.rules.validation import check_validity
from pkd.store.blocking import about_to_block
from pkd.undo.reversal import Reversal
from pkd.undo.writes import QUICK, Logged

_ANY_DEPTH = 1 << 30


class Plan:
    """Stages nothing. Guards do not run: they are about steps forward, and each state here was reached before."""

    def __init__(self, tx: Transaction, entries: Sequence[Logged]) -> None:
        self._tx = tx
        self._trial = Transaction(tx, tx.actor)
        self._trial.looked_at = tx.looked_at
        seals: dict[str, list[Seal]] = defaultdict(list)
        self._first_written: dict[str, str] = {}
        for entry in entries:
            for seal in entry.changes:
                seals[seal.id].append(seal)
                self._first_written.setdefault(seal.id, entry.row.born)
        if len(seals) > QUICK:
            about_to_block()
        logs = [row for row in map(tx.find, seals) if row and row.kind == LOG_ENTRY]
        # The comments that an import brought go with it; the rest of the history that it brought stays.
        self.imported_logs = {row.id for row in logs if not Logged(tx, row).is_comment}
        self._own_logs = {row.id for row in logs} | {entry.id for entry in entries}
        self._was_private = {
            seal.id for entry in entries if tx.project.is_private(entry.row.path) for seal in entry.seals
        }
        # Newest first: what is new tends to refer to what is older.
        ids = [entity_id for entity_id in reversed(seals) if entity_id not in self.imported_logs]
        self.reversals = {entity_id: self._reversal(entity_id, seals[entity_id]) for entity_id in ids}
        self._freed: set[str] = set()  # the paths of what is to be deleted
        self._cyclic: set[str] = set()  # the relations whose new links must each be checked
        self._settle()

    def changing(self) -> list[Reversal]:
        return [each for each in self.reversals.values() if each.changes_something]

    def _reversal(self, entity_id: str, seals: list[Seal]) -> Reversal:
        row = self._tx.index.row(entity_id)
        exists = row is not None and self._tx.find(entity_id) is not None
        reversal = Reversal(self._tx, entity_id, None)
        try:
            if exists:
                reversal = Reversal(self._tx, entity_id, self._trial.open(entity_id))
            reversal.take_back(seals)
        except PkdError as error:
            reversal.give_up(error.message)
        return reversal

    def _settle(self) -> None:
        """What one entity keeps may hold back another, so this goes on until nothing more is given up."""
        for reversal in self.changing():
            self._trial.suppose(reversal.id, reversal.target)
        is_settled = False
        while not is_settled:
            is_settled = True
            self._freed = {each.current.path for each in self.changing() if each.current and not each.target}
            self._cyclic = set(filter(self._has_cycle, ACYCLIC))
            for reversal in self.changing():
                if why := self._objection(reversal, reversal.target):
                    self._narrow(reversal, why)
                    self._trial.suppose(reversal.id, reversal.target)
                    is_settled = False

    def _has_cycle(self, relation: str) -> bool:
        """Whether the links that come back lead to one. One walk for all, since they may form a long chain."""
        added = (edge for each in self.changing() for edge in _edges(each.target) - _edges(each.current))
        frontier = {self._trial.canonical(edge.target) for edge in added if edge.relation == relation}
        onward: dict[str, list[str]] = {}
        while frontier:
            onward |= {each: [] for each in frontier}
            links = self._trial.links(frontier, relation, outgoing=True)
            for link in links:
                onward[link.own].append(link.other)
            frontier = {link.other for link in links if link.other not in onward}
        try:
            TopologicalSorter(onward).prepare()
        except CycleError:
            return True
        return False

    def _narrow(self, reversal: Reversal, why: str) -> None:
        """Take back as many of its fields as can be."""
        if not (reversal.current and reversal.target):
            return reversal.give_up(why)
        kept: list[str] = []
        left = {}
        for step in reversal.steps():
            self._trial.suppose(reversal.id, attempt := reversal.only([*kept, *step]))
            if objection := self._objection(reversal, attempt):
                left["state" if "state" in step else step[0]] = objection
            else:
                kept += step
        if not left:
            return reversal.give_up(why)
        reversal.target = reversal.only(kept)
        reversal.left |= left

    def _objection(self, reversal: Reversal, target: Entity | None) -> str | None:
        current = reversal.current
        if target is None:
            assert current
            return next(self._against_deleting(current), None)
        return next(self._against_placing(current, target), None) or next(self._against_links(current, target), None)

    def _against_deleting(self, entity: Entity) -> Iterator[str]:
        tx = self._tx
        for edge in (link.edge for link in graph.all_links(tx, entity.id)):
            if edge.relation != MENTIONS and edge.holder != entity.id and self._would_dangle(edge, entity.id):
                yield f"{edge.holder} refers to it, so it is not deleted."
        for comment in comments.latest_on(tx.index, tx.names([entity.id]), len(self._own_logs) + 1):
            if comment.id not in self._own_logs and comment.timestamp >= self._first_written[entity.id]:
                yield f"{comment.actor} has commented on it, so it is not deleted."
        for former in entity.former_ids:
            if former in self.reversals and not self.reversals[former].target:
                yield f"It cannot become {former} again."

    def _would_dangle(self, edge: Edge, entity_id: str) -> bool:
        holder = self.reversals.get(edge.holder)
        edges = _edges(holder.target) if holder else {edge}
        names = {name for each in edges for name in (each.source, each.target)}
        return any(self._tx.canonical(name) == entity_id and not self._trial.find(name) for name in names)

    def _against_placing(self, current: Entity | None, target: Entity) -> Iterator[str]:
        tx = self._tx
        if target.path != (current and current.path) and target.path not in self._freed and is_taken(tx, target.path):
            yield f"Another file is at {target.path} now."
        if current:
            try:
                check_validity(self._trial, current, target)
            except PkdError as error:
                yield error.message
        elif (successor := tx.find(target.id)) and self._trial.find(successor.id):
            yield f"It lives on as {successor.id}."
        elif target.id in self._was_private and not tx.project.is_private(target.path):
            yield f"It was private, and git would now track {target.path}."
        if target.kind == WORK_ITEM and is_unstarted(current) and is_started(target):
            yield from (hold.described("It") for hold in holds_on(tx, target.id)[:1])

    def _against_links(self, current: Entity | None, target: Entity) -> Iterator[str]:
        """A reference that never led anywhere comes back as it was."""
        tx, trial = self._tx, self._trial
        for reference in target.contract.references_in(target.spec):
            for name in set(referenced_ids(target, reference)) - {
                *(referenced_ids(current, reference) if current else ())
            }:
                is_gone = not trial.find(name) and (tx.find(name) or tx.index.newest_seals(name))
                if is_gone and not names_a_person(tx, reference, name):
                    yield f"It would refer to {name}, which is deleted."
        old, new = _edges(current), _edges(target)
        for edge in new - old:
            source, start = trial.canonical(edge.source), trial.canonical(edge.target)
            onward = graph.traverse(trial, start, edge.relation, "out", _ANY_DEPTH)
            if edge.relation in self._cyclic and any(step.id == source for step in onward):
                yield f"That would make a cycle of {edge.relation!r} links."
        for edge in old - new:
            other = self.reversals.get(edge.target if edge.source == target.id else edge.source)
            if other and other.left and other.target and edge[:3] in (each[:3] for each in stated_edges(other.target)):
                yield f"{other.id} stays, and states the same link."


def _edges(entity: Entity | None) -> set[Edge]:
    return set(stated_edges(entity)) if entity else set()
