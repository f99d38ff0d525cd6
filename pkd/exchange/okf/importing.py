"""Staging a bundle's concepts as entities. What the project holds already is never changed."""

from collections.abc import Iterator
from contextlib import contextmanager

from pkd.exchange.arrivals import Arrivals, checked_place
from pkd.exchange.okf import concepts
from pkd.exchange.okf.bundle import Bundle, Problem, text_in
from pkd.exchange.okf.conformance import listed
from pkd.exchange.okf.notes import Notes
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, PkdError
from pkd.model.ids import looks_like_id
from pkd.model.values import Json, counted
from pkd.rules.bulk import LISTED
from pkd.rules.transaction import Transaction
from pkd.schema.validate import violations
from pkd.store import layout

IMPORTED = "okf.bundle-imported"

_UNPLACED = f"{layout.CONTEXT}/unplaced.md"  # where an entity is read, to learn where it belongs


class Import:
    """Entities arrive as they were, valid or not: no lifecycle, guard or reference is checked, as in a clone."""

    def __init__(self, tx: Transaction, bundle: Bundle) -> None:
        self._tx, self._bundle = tx, bundle
        self._arrivals = Arrivals(tx)
        self._errors = list(bundle.unreadable)
        self._unchanged = 0
        self._differing: list[str] = []
        foreign = []
        for path, concept in bundle.concepts.items():
            if document := concepts.as_entity_document(concept):
                with self._reporting(path):
                    self._restore(document, text_in(concept.data, concepts.PATH))
            else:
                foreign.append(path)
        self._add_notes(foreign)

    def report(self) -> Json:
        new = self._arrivals.new
        unknown = sorted({f"No schema here describes {each.kind}." for each in new if not each.contract.known})
        invalid = [f"{each.id}: {found[0].message}" for each in new if (found := violations(each))]
        return {
            "ok": not self._errors,
            "bundle": self._bundle.folder,
            "planned_count": len(new),
            "planned": [{"id": each.id, "kind": each.contract.name, "target": each.path} for each in new[:LISTED]],
            "unchanged_count": self._unchanged,
            "differing": self._differing[:LISTED],
            "warnings": [*unknown, *invalid][:LISTED],
            "errors": listed(sorted(self._errors)),
        }

    def stage(self) -> None:
        name = self._bundle.name
        count = len(self._arrivals.new) + len(self._arrivals.changed)
        self._arrivals.stage(IMPORTED, f"Imported {counted(count, 'concept')} from {name}", bundle=name)

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        """One faulty concept does not keep the others out."""
        try:
            yield
        except PkdError as error:
            self._errors.append(Problem(path, error.message))

    def _restore(self, document: Document, old_path: str | None) -> None:
        entity = self._tx.parse(checked_place(old_path) if old_path else _UNPLACED, document)
        row = self._tx.find(entity.id)
        held = self._tx.load(row) if row else None
        if held and entity.id.lower() in map(str.lower, [held.id, *held.former_ids]):
            self._note_held(held.id, is_same=held.digest == entity.digest)
        else:
            self._arrivals.add(entity if old_path and self._arrivals.is_free(old_path) else self._at_home(entity))

    def _add_notes(self, paths: list[str]) -> None:
        notes = Notes(self._tx, self._bundle, paths)
        self._tx.preload(notes.ids.values())
        held = {path for path in paths if self._tx.find(notes.ids[path])}
        for path in sorted(held):
            self._note_held(notes.ids[path], is_same=notes.is_unchanged(path))
        linkable = set(paths)
        for path in (each for each in paths if each not in held):
            with self._reporting(path):
                self._arrivals.add(self._at_home(self._tx.parse(_UNPLACED, notes.document(path, linkable))))

    def _note_held(self, entity_id: str, *, is_same: bool) -> None:
        if is_same:
            self._unchanged += 1
        else:
            self._differing.append(entity_id)

    def _at_home(self, entity: Entity) -> Entity:
        """The entity where this project would create it."""
        if not (entity.contract.known and looks_like_id(entity.id)):
            raise InvalidArgument(f"This project has no place for the {entity.kind} {entity.id!r:.80}.")
        path = layout.path_for(entity.contract, entity.id, entity.spec, entity.created or self._tx.now_text)
        return self._tx.parse(checked_place(path), entity.document)
