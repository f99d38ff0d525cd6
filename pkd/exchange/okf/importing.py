"""Staging a bundle's concepts as entities. What the project holds already is never changed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from pkd.exchange.okf import concepts
from pkd.exchange.okf.bundle import Bundle, Problem, text_in
from pkd.exchange.okf.conformance import listed
from pkd.exchange.okf.notes import Notes
from pkd.model import limits
from pkd.model.contract import LOG_ENTRY
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.model.errors import DuplicateId, InvalidArgument, LimitExceeded, PkdError, UnsafePath
from pkd.model.ids import looks_like_id
from pkd.model.seals import TOMBSTONE, Seal, heads, seals_in
from pkd.model.values import Json, counted
from pkd.rules import log_entries
from pkd.rules.bulk import LISTED, batches, is_taken
from pkd.rules.changeset import Entry
from pkd.rules.transaction import Transaction
from pkd.schema.validate import violations
from pkd.store import layout
from pkd.store.disk import checked_parts

IMPORTED = "okf.bundle-imported"

_UNPLACED = f"{layout.CONTEXT}/unplaced.md"  # where an entity is read, to learn where it belongs
_LONGEST_NAME = 255  # bytes, on the usual file systems


class Import:
    """Entities arrive as they were, valid or not: no lifecycle, guard or reference is checked, as in a clone."""

    def __init__(self, tx: Transaction, bundle: Bundle) -> None:
        self._tx, self._bundle = tx, bundle
        self._new: dict[str, Entity] = {}  # by id, in lower case
        self._paths: set[str] = set()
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
        new = list(self._new.values())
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
        tx, arriving = self._tx, defaultdict(list)
        for entry in (each for each in self._new.values() if each.is_log):
            for seal in seals_in(entry):
                arriving[seal.id].append(seal)
        for some in batches(list(self._new.values())):
            summary = f"Imported {counted(len(some), 'concept')} from {self._bundle.folder}"
            with tx.event(IMPORTED, summary, None, bundle=self._bundle.folder, count=len(some)):
                for entity in some:
                    if entity.id in arriving:
                        tx.write_entity(entity, None)
                    else:
                        tx.put(None, entity)
        self._continue_histories(arriving)

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        """One faulty concept does not keep the others out."""
        try:
            yield
        except PkdError as error:
            self._errors.append(Problem(path, error.message))

    def _restore(self, document: Document, old_path: str | None) -> None:
        entity = self._tx.parse(_checked(old_path) if old_path else _UNPLACED, document)
        row = self._tx.find(entity.id)
        held = self._tx.load(row) if row else None
        if held and entity.id.lower() in map(str.lower, [held.id, *held.former_ids]):
            self._note_held(held.id, is_same=held.digest == entity.digest)
        else:
            self._add(entity if old_path and self._is_free(old_path) else self._at_home(entity))

    def _add_notes(self, paths: list[str]) -> None:
        notes = Notes(self._tx, self._bundle, paths)
        self._tx.preload(notes.ids.values())
        held = {path for path in paths if self._tx.find(notes.ids[path])}
        for path in sorted(held):
            self._note_held(notes.ids[path], is_same=notes.is_unchanged(path))
        linkable = set(paths)
        for path in (each for each in paths if each not in held):
            with self._reporting(path):
                self._add(self._at_home(self._tx.parse(_UNPLACED, notes.document(path, linkable))))

    def _note_held(self, entity_id: str, *, is_same: bool) -> None:
        if is_same:
            self._unchanged += 1
        else:
            self._differing.append(entity_id)

    def _at_home(self, entity: Entity) -> Entity:
        """The entity where this project would create it."""
        if not (entity.contract.known and looks_like_id(entity.id)):
            raise InvalidArgument(f"This project has no place for the {entity.kind} {entity.id!r:.80}.")
        path = _checked(layout.path_for(entity.contract, entity.id, entity.spec, entity.created or self._tx.now_text))
        if not self._is_free(path):
            raise DuplicateId(f"{path} exists already, and is not {entity.id}.")
        return self._tx.parse(path, entity.document)

    def _is_free(self, path: str) -> bool:
        return path.lower() not in self._paths and not is_taken(self._tx, path)

    def _add(self, entity: Entity) -> None:
        if entity.id.lower() in self._new:
            raise DuplicateId(f"Another concept of the bundle holds {entity.id}.")
        if len(entity.document.text.encode()) > limits.FILE_BYTES:
            raise LimitExceeded(f"An entity holds at most {limits.FILE_BYTES // limits.MEGABYTE} MB.")
        self._new[entity.id.lower()] = entity
        self._paths.add(entity.path.lower())

    def _continue_histories(self, arriving: dict[str, list[Seal]]) -> None:
        """Imported log entries bring their seals. Where those end in something other than what is here, a seal
        must follow them, or the entity would read as drift; one beside them would fork its history."""
        tx = self._tx
        seals: dict[bool, list[Seal]] = {False: [], True: []}  # by whether the entity is private
        for entity_id, imported in sorted(arriving.items()):
            here = self._new.get(entity_id.lower()) or tx.index.row(entity_id)
            tips, digest = heads([*tx.index.seals(entity_id), *imported]), here.digest if here else TOMBSTONE
            if [tip.digest for tip in tips] != [digest] and entity_id not in tx.drift.open:
                seal = Seal(entity_id, "", digest, None, tuple(sorted({tip.log for tip in tips})))
                seals[here is not None and tx.project.is_private(here.path)].append(seal)
        for private, found in seals.items():
            for some in batches(found):
                log_id = tx.allocate_id(tx.catalog.named(LOG_ENTRY), IMPORTED)
                summary = f"Joined the imported history of {counted(len(some), 'entity', 'entities')}"
                entry = Entry(log_id, tx.project.clock.now(), IMPORTED, summary, tx.actor)
                tx.write_entity(log_entries.as_entity(tx, entry, list(some), private=private), None)


def _checked(path: str) -> str:
    """A bundle chooses where its entities go, but only among the places where entities can be."""
    is_plain = all(len(part.encode()) <= _LONGEST_NAME and not part.startswith(".") for part in checked_parts(path))
    if not (is_plain and path.endswith(".md") and layout.is_indexed(path)):
        raise UnsafePath(f"{path!r:.200} is not a place for an entity.")
    return path
