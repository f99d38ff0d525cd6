"""Writing a change set's events out as sealed log entries, keeping private entities out of tracked ones."""

from collections.abc import Callable
from dataclasses import replace

from pkd.model.changes import described
from pkd.model.contract import LOG_ENTRY
from pkd.model.digests import digest_of, revision_of
from pkd.model.document import Document
from pkd.model.entity import Entity, with_value
from pkd.model.forms import API_VERSION
from pkd.model.ids import ID_IN_TEXT
from pkd.model.seals import CONVERSATION, OWN_SEAL, SAME_WRITE, SEALS, Seal
from pkd.model.times import stamp
from pkd.model.values import Json, present, strings_in
from pkd.rules.changeset import ChangeSet, Entry, Sealing
from pkd.schema.reading import entity_from
from pkd.store import layout


def write_entries(changes: ChangeSet) -> list[Entity]:
    """Stage the file of every pending entry."""
    is_private = changes.is_private_path

    def names_a_private_entity(text: str) -> bool:
        return any(is_private(path) for name in _ids_in(text) if (path := _path_of(changes, name)))

    parts: list[tuple[Entry, bool]] = []
    for entry in list(changes.entries):
        private = {name for name, path in _entities_named(changes, entry).items() if is_private(path)}
        parts += _parts(changes, entry, private)
    if len(parts) > 1:
        times = sorted(part.time for part, _ in parts)
        span = f"{times[0].isoformat()}/{times[-1].isoformat()}"
        parts = [(replace(part, details=part.details | {SAME_WRITE: span}), private) for part, private in parts]

    last_sealed_in: dict[str, str] = {}
    written = []
    for part, in_private in parts:
        seals = []
        for entity_id, sealing in part.sealed.items():
            earlier = [last_sealed_in[entity_id]] if entity_id in last_sealed_in else None
            follows = earlier or sorted(seal.log for seal in changes.index.newest_seals(entity_id))
            fields = _fields_told(sealing, (lambda text: False) if in_private else names_a_private_entity)
            seals.append(Seal(entity_id, part.id, sealing.digest, sealing.replaces, tuple(follows), fields))
            last_sealed_in[entity_id] = part.id
        log = as_entity(changes, part, seals, private=in_private)
        changes.write_entity(log, None)
        written.append(log)
    return written


def as_entity(changes: ChangeSet, entry: Entry, seals: list[Seal], *, private: bool = False) -> Entity:
    contract, timestamp = changes.catalog.named(LOG_ENTRY), entry.time.isoformat()
    subject = changes.find(entry.subject) if entry.subject else None
    details = entry.details | present(
        {CONVERSATION: changes.conversation, SEALS: [seal.as_json() for seal in seals] or None}
    )
    spec = present(
        event_type=entry.event_type,
        timestamp=timestamp,
        summary=entry.summary,
        subject=entry.subject,
        subject_kind=subject.kind if subject else None,
        actor=entry.actor,
    )
    spec |= entry.fields | {"details": details}
    metadata = {"id": entry.id, "created": stamp(entry.time)}
    data = {"apiVersion": API_VERSION, "kind": LOG_ENTRY, "metadata": metadata, "spec": spec}
    document = Document.new(with_value(data, ("spec", "details", OWN_SEAL), digest := digest_of(data, "")))
    path = layout.path_for(contract, entry.id, spec, str(spec["timestamp"]))
    if private:
        path = private_path(changes, f"{entry.id}.md", timestamp)
    content = document.text.encode()
    if entry.is_plain:
        return entity_from(changes.catalog, path, document, revision_of(content), digest)
    log = changes.project.parse(path, content)
    assert log
    return log


def private_path(changes: ChangeSet, file_name: str, timestamp: str) -> str:
    """Where a log entry goes that names a private entity."""
    folder = changes.private_folder(changes.catalog.named(LOG_ENTRY))
    return f"{folder}/{timestamp[:4]}/{timestamp[5:7]}/{file_name}"


def _fields_told(sealing: Sealing, hides: Callable[[str], bool]) -> Json | None:
    return described(sealing.after, sealing.before, sealing.accepted_over, hides) if sealing.after else None


def _entities_named(changes: ChangeSet, entry: Entry) -> dict[str, str]:
    """The path of each entity whose id the entry would hold."""
    text = " ".join([entry.summary, entry.subject or "", *strings_in(entry.details)])
    paths = {entity_id: sealing.path for entity_id, sealing in entry.sealed.items() if sealing.path}
    others = {*_ids_in(text), *entry.sealed, entry.subject or ""} - paths.keys()
    return paths | {name: path for name in others if (path := _path_of(changes, name))}


def _ids_in(text: str) -> set[str]:
    return {match[0] for match in ID_IN_TEXT.finditer(text)}


def _path_of(changes: ChangeSet, name: str) -> str | None:
    """An entity whose file is gone is as private as the log entry that last sealed it."""
    if row := changes.find(name) or changes.index.row(name):
        return row.path
    logs = changes.index.rows_of([seal.log for seal in changes.index.newest_seals(name)]) if name else []
    return max((log.path for log in logs), key=changes.is_private_path, default=None)


def _parts(changes: ChangeSet, entry: Entry, private: set[str]) -> list[tuple[Entry, bool]]:
    """An entry that names a private entity is private. Its seals of tracked entities must still travel, so
    they go into a second entry that says nothing else."""
    if not private and not entry.is_private:
        return [(entry, False)]
    hidden = {entity_id: sealing for entity_id, sealing in entry.sealed.items() if entity_id in private}
    tracked = {entity_id: sealing for entity_id, sealing in entry.sealed.items() if entity_id not in private}
    parts = [(replace(entry, sealed=hidden), True)]
    if tracked:
        log_id, subject = (changes.allocate_id(changes.catalog.named(LOG_ENTRY), entry.event_type), next(iter(tracked)))
        bare = Entry(log_id, entry.time, entry.event_type, f"Changed {subject}", entry.actor, subject, sealed=tracked)
        parts.append((bare, False))
    return parts
