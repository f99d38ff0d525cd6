"""The one path by which entities from elsewhere join a project: whole, sealed, and in few log entries."""

from collections import defaultdict

from pkd.model import limits
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.errors import DuplicateId, LimitExceeded, UnsafePath
from pkd.model.seals import TOMBSTONE, Seal, heads, seals_in
from pkd.model.values import counted
from pkd.rules import log_entries
from pkd.rules.bulk import batches, is_taken
from pkd.rules.changeset import Entry
from pkd.rules.keeping import check_it_is_kept
from pkd.rules.transaction import Transaction
from pkd.store import layout
from pkd.store.blocking import give_way
from pkd.store.disk import checked_parts

_LONGEST_NAME = 255  # bytes, on the usual file systems


class Arrivals:
    """Entities arrive as they are, as in a clone: no lifecycle or guard is asked. Only `stage` changes anything."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._new: dict[str, Entity] = {}  # by id, in lower case
        self._paths: set[str] = set()
        self.changed: list[Entity] = []  # new versions of entities that are here

    @property
    def new(self) -> list[Entity]:
        return list(self._new.values())

    def is_free(self, path: str) -> bool:
        return path.lower() not in self._paths and not is_taken(self._tx, path)

    def add(self, entity: Entity) -> None:
        """Raises DuplicateId, UnsafePath or LimitExceeded for one that cannot join the others."""
        if entity.id.lower() in self._new:
            raise DuplicateId(f"Another item of the source holds {entity.id}.")
        if not self.is_free(checked_place(entity.path)):
            raise DuplicateId(f"{entity.path} exists already, and is not {entity.id}.")
        self._new[entity.id.lower()] = _within_limits(entity)
        self._paths.add(entity.path.lower())

    def replace(self, entity: Entity) -> None:
        self.changed.append(_within_limits(entity))

    def stage(self, event_type: str, summary: str, **details: object) -> None:
        """`summary` tells of the whole, however many log entries that takes."""
        tx, brought_seals = self._tx, defaultdict(list)
        for entry in (each for each in self._new.values() if each.is_log):
            for seal in seals_in(entry):
                brought_seals[seal.id].append(seal)
        # Outside the import's events, so that a hand edit that is accepted here is not undone along with it one day.
        earlier = {entity.id: tx.open(entity.id) for entity in self.changed}
        parts = list(batches([*self._new.values(), *self.changed]))
        for number, some in enumerate(parts, 1):
            told = summary if number == 1 else f"{summary}, part {number} of {len(parts)}"
            with tx.event(event_type, told, None, **details, count=len(some)):
                for entity in some:
                    give_way()
                    if not entity.is_log and entity.id not in earlier:
                        check_it_is_kept(tx, entity.contract, entity.path, asked_private=False)
                    if entity.id in brought_seals:
                        tx.write_entity(entity, None)
                    else:
                        tx.put(earlier.get(entity.id), entity)
        self._continue_histories(event_type, brought_seals)
        tx.subject = None

    def _continue_histories(self, event_type: str, brought_seals: dict[str, list[Seal]]) -> None:
        """Imported log entries bring their seals. Where those end in something other than what is here, a seal
        must follow them, or the entity would read as drift; one beside them would fork its history."""
        tx = self._tx
        seals: dict[bool, list[Seal]] = {False: [], True: []}  # by whether the entity is private
        for entity_id, imported in sorted(brought_seals.items()):
            here = self._new.get(entity_id.lower()) or tx.index.row(entity_id)
            tips, digest = heads([*tx.index.seals(entity_id), *imported]), here.digest if here else TOMBSTONE
            if [tip.digest for tip in tips] != [digest] and entity_id not in tx.drift.open:
                seal = Seal(entity_id, "", digest, None, tuple(sorted({tip.log for tip in tips})))
                seals[here is not None and tx.project.is_private(here.path)].append(seal)
        for private, found in seals.items():
            for some in batches(found):
                log_id = tx.allocate_id(tx.catalog.named(LOG_ENTRY), event_type)
                summary = f"Joined the imported history of {counted(len(some), 'entity', 'entities')}"
                entry = Entry(log_id, tx.project.clock.now(), event_type, summary, tx.actor)
                tx.write_entity(log_entries.as_entity(tx, entry, list(some), private=private), None)


def checked_place(path: str) -> str:
    """A source may choose where its entities go, but only among the places where entities can be."""
    is_plain = all(len(part.encode()) <= _LONGEST_NAME and not part.startswith(".") for part in checked_parts(path))
    if not (is_plain and path.endswith(".md") and layout.is_indexed(path)):
        raise UnsafePath(f"{path!r:.200} is not a place for an entity.")
    return path


def _within_limits(entity: Entity) -> Entity:
    if len(entity.document.text.encode()) > limits.FILE_BYTES:
        raise LimitExceeded(f"An entity holds at most {limits.FILE_BYTES // limits.MEGABYTE} MB.")
    return entity
