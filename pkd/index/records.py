"""From files to the rows that the index holds for them."""

import itertools
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import orjson

from pkd.index import tables
from pkd.index.reader import Reader, Row
from pkd.index.texts import Text
from pkd.model import comments, limits
from pkd.model.digests import revision_of, revision_or_none
from pkd.model.edges import BLOCKS, mention_edges, stated_edges
from pkd.model.entity import Entity
from pkd.model.errors import BrokenFile, LimitExceeded, PkdError, UnsafePath
from pkd.model.findings import ERROR, Finding
from pkd.model.ids import slugify, split_id
from pkd.model.moves import logged_moves, stamped_move
from pkd.model.paths import anchor_of, declared_patterns, spelled_paths
from pkd.model.seals import REQUEST, own_seal, seals_in
from pkd.model.times import next_month, normal_time, parse_time
from pkd.model.values import as_list, as_text, at_path
from pkd.schema import validate
from pkd.store import layout, packs
from pkd.store.project import Project

_FAULTS = {
    BrokenFile: "broken_file",
    LimitExceeded: "too_large",
    UnsafePath: "symlink",
    packs.DamagedPack: "damaged_pack",
}

_TRIAGE_FIELDS = ("type", "priority", "due", "defer_until")


class RowNumbers:
    """A row's number begins with its group, so that entities are told from log entries without reading the row.
    What is read from a pack has groups of its own, so that a search for open work can pass it by."""

    GROUP_BITS = 40
    FIRST_LOG = 2 << GROUP_BITS
    ENDS = (1 << GROUP_BITS, 2 << GROUP_BITS, 3 << GROUP_BITS, 4 << GROUP_BITS)

    def __init__(self, *highest: int) -> None:
        self._counter = itertools.count(1 + max(number % self.ENDS[0] for number in highest))

    @classmethod
    def following(cls, reader: Reader) -> "RowNumbers":
        return cls(*(reader.value("SELECT max(n) FROM entities WHERE n < ?", end) or 0 for end in cls.ENDS))

    def next(self, *, is_log: bool, is_cold: bool) -> int:
        return (2 * is_log + is_cold) << self.GROUP_BITS | next(self._counter)


def row_of(entity: Entity, n: int = 0, location: str | None = None) -> Row:
    contract, state = entity.contract, entity.state
    timestamp = normal_time(entity.spec.get("timestamp")) if entity.is_log else None
    return Row(
        n,
        entity.id,
        contract.kind,
        contract.discriminator,
        entity.title,
        state,
        entity.created,
        entity.updated,
        entity.path,
        location,
        _warm_from(entity, timestamp),
        entity.api_version,
        contract.name,
        entity.digest,
        entity.revision,
        contract.lifecycle is not None and not contract.is_finished(state),
        timestamp or entity.created or "",
        timestamp or entity.changed,
        entity.text_of(contract.owner_field) if contract.owner_field else None,
    )


def other_names(entity: Entity) -> list[tuple[str, bool]]:
    """What else the entity answers to, each with whether it is the token of its id."""
    names = [(name, False) for name in entity.former_ids]
    if "Actor" in entity.contract.interfaces:
        spoken = filter(None, map(entity.text_of, ("name", "handle", "slug")))
        names += [(person_id(name), False) for name in spoken]
    if not entity.is_log and (parts := split_id(entity.id)):
        names.append((parts.token, True))
    return names


def person_id(name: str) -> str:
    """The id that a bare name stands for until a person of that name is recorded."""
    return f"ACTOR-{slugify(name) or revision_of(name.encode())[:12]}"


def current_revision(project: Project, path: str) -> str | None:
    """What `files.revision` would be if the file were read now."""
    try:
        return _read(project, path)[1]
    except (OSError, PkdError):
        return ""


class Batch:
    """The rows of some files, which replace the rows that they had."""

    FILES, BYTES = 400, 2 * limits.MEGABYTE  # what one slice of a long job holds

    def __init__(self, project: Project, numbers: RowNumbers) -> None:
        self._project, self._numbers = project, numbers
        self.rows: dict[str, list[Any]] = {table: [] for table in tables.COLUMNS}
        self.edited: list[str] = []  # the files that were read, and differ from what the index held
        self.replaced: list[str] = []  # the files whose old rows go
        self.unreadable: list[str] = []
        self.moved: list[tables.Packed] = []
        self.entities: list[str] = []
        self.ids: set[str] = set()  # of the entities, and of those that the log entries seal
        self.in_blocks: set[str] = set()  # either end of each `blocks` link
        self.seals: list[tuple[str, str]] = []  # the entity and log entry of each seal, and of each that one follows

    def __bool__(self) -> bool:
        return bool(self.replaced or self.rows["files"])

    def read(self, paths: Sequence[str], indexed: dict[str, str]) -> int:
        """Add files as they are on disk until the batch is full, and say how many that were. `indexed` has the
        revisions that the index holds. Each step is taken for all files before the next: that is a third faster."""
        contents: dict[str, bytes] = {}
        count = size = 0
        while count < len(paths) and size < self.BYTES:
            path, count = paths[count], count + 1
            if (content := self._fetch(path, indexed.get(path))) is not None:
                contents[path] = content
                size += len(content)
        parsed = [self._parse(path, content, was_indexed=path in indexed) for path, content in contents.items()]
        for each in parsed:
            if isinstance(each, Entity):
                self._entity(each, each.path)
            elif each:
                self._pack(each)
        return count

    def written(self, entity: Entity, *, is_new: bool = False) -> None:
        """Add an entity that pkd has just written. A file that `is_new` to the index has no rows to remove."""
        self._entity(entity, entity.path)
        if not is_new:
            self.replaced.append(entity.path)
        self.rows["files"].append(tables.File(entity.path, "", entity.revision))

    def packed(self, members: Sequence[tables.Packed]) -> None:
        self.moved += members
        self.ids.update(member.id for member in members)

    def forget_unreadable(self) -> None:
        """For when the last good rows are another worktree's."""
        self.replaced += self.unreadable

    def _fetch(self, path: str, indexed: str | None) -> bytes | None:
        """The content, if it must be parsed."""
        stamp, content, failure = layout.stamp_of(self._project.disk, path), None, None
        try:
            content, revision = _read(self._project, path)
        except (OSError, PkdError) as error:
            stamp, revision, failure = "", "", error  # nothing says when it becomes readable, so every sweep tries
        if revision is not None:
            self.rows["files"].append(tables.File(path, stamp, revision))
        if revision == indexed:
            return None
        self.edited.append(path)
        if failure:
            self._fault(path, failure)
        elif content is None:
            self.replaced.append(path)
        return content

    def _parse(self, path: str, content: bytes, *, was_indexed: bool) -> Entity | packs.Manifest | None:
        try:
            parsed = (
                packs.parse_manifest(path, content) if layout.is_manifest(path) else self._project.parse(path, content)
            )
        except PkdError as error:
            self._fault(path, error)
            return None
        if was_indexed:
            self.replaced.append(path)
        return parsed

    def _pack(self, manifest: packs.Manifest) -> None:
        try:
            payloads = packs.read_pack(self._project.disk, manifest)
        except (OSError, PkdError) as error:
            self._findings(manifest.path, [Finding("damaged_pack", ERROR, manifest.pack_path, 1, str(error))])
            payloads = {}
        for member in manifest.members:
            entity = self._member(member, payloads.get(member.path)) or self._member(member, member.from_manifest())
            if entity:
                self._entity(entity, manifest.path, manifest.location(member))
            else:
                message = f"The packed entity {member.id} cannot be read."
                self._findings(manifest.path, [Finding("damaged_pack", ERROR, manifest.path, 1, message, member.id)])

    def _member(self, member: packs.Member, content: bytes | None) -> Entity | None:
        try:
            return self._project.parse(member.path, content or b"")
        except BrokenFile:
            return None

    def _fault(self, path: str, error: Exception) -> None:
        self.unreadable.append(path)
        message = f"The file cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        code = _FAULTS.get(type(error), "unreadable")
        self._findings(path, [Finding(code, ERROR, path, getattr(error, "line", 1), message)])

    def _findings(self, file: str, findings: Iterable[Finding]) -> None:
        self.rows["findings"] += [(*finding, file) for finding in findings]

    def _entity(self, entity: Entity, file: str, location: str | None = None) -> None:
        rows, is_log = self.rows, entity.is_log
        n = self._numbers.next(is_log=is_log, is_cold=location is not None)
        row, labels, whole = row_of(entity, n, location), entity.labels, entity.document.text
        tampered = is_log and own_seal(entity) not in (None, entity.digest)
        triage = (None if is_log else entity.text_of(name) for name in _TRIAGE_FIELDS)
        rows["entities"].append(row + tables.Placement(_priority(entity), tampered, len(whole.encode()), file, *triage))
        stored_spec = orjson.dumps([entity.spec, labels]).decode()
        rows["contents"].append(tables.Content(n, stored_spec, whole))
        rows["names"] += [tables.Name(n, name, is_token) for name, is_token in other_names(entity)]
        for key, values in labels.items():
            spellings = [key, *(f"{key}={as_text(value)}" for value in as_list(values))]
            rows["labels"] += [tables.Label(n, label) for label in spellings]
        searched = Text(is_log, row.title, stored_spec, entity.body)
        text, is_comment = searched.all_but_title, is_log and comments.is_comment(entity.text_of("event_type"))
        rows["new_words"].append(tables.Words(n, is_comment, *searched.indexed(is_comment=is_comment)))
        subjects = self._event(n, entity, row) if is_log else []
        if move := stamped_move(entity):
            rows["moves"].append((n, *move))
        self._edges(n, entity, f"{row.title}\n{text}", subjects)
        if not is_log:
            self._paths(n, entity, f"{row.title}\n{text}")
        self.entities.append(entity.id)
        self.ids.add(entity.id)
        if location is None:
            self._findings(file, validate.findings(entity))

    def _edges(self, n: int, entity: Entity, text: str, subjects: list[str]) -> None:
        edges = list(stated_edges(entity))
        self.in_blocks.update(end for edge in edges if edge.relation == BLOCKS for end in (edge.source, edge.target))
        known = {entity.id, *subjects, *(end for edge in edges for end in (edge.source, edge.target))}
        edges += mention_edges(entity, text, self._project.catalog.prefixes, known)
        self.rows["edges"] += [(n, position, *edge) for position, edge in enumerate(edges)]

    def _paths(self, n: int, entity: Entity, text: str) -> None:
        patterns = declared_patterns(entity.spec)
        self.rows["paths"] += [tables.Path(n, True, anchor_of(each)) for each in patterns if not each.startswith("!")]
        as_patterns = {each.strip("!/") for each in patterns} | {anchor_of(each.lstrip("!")) for each in patterns}
        self.rows["paths"] += [tables.Path(n, False, path) for path in spelled_paths(text) if path not in as_patterns]

    def _event(self, n: int, entry: Entity, row: Row) -> list[str]:
        """Returns the ids that the entry is about."""
        event_type, actor, subject, summary = map(entry.text_of, ("event_type", "actor", "subject", "summary"))
        request = next(map(str, at_path(entry.spec, f"details.{REQUEST}.key")), None)
        self.rows["events"].append(tables.Event(n, entry.id, row.born, event_type, actor, subject, summary, request))
        if comments.is_comment(event_type):
            is_handover = event_type in comments.HANDOVER_EVENTS
            self.rows["comments"].append(tables.Comment(n, entry.id, subject, row.born, actor, is_handover))
        elif event_type == comments.WITHDRAWN and (withdrawn := at_path(entry.spec, "details.comment")):
            self.rows["withdrawals"].append(tables.Withdrawal(n, str(withdrawn[0])))
        seals = seals_in(entry)
        self.rows["moves"] += [(n, *move) for move in logged_moves(entry, seals)]
        for seal in seals:
            self.rows["seals"].append((n, *seal))
            self.rows["followed"] += [tables.Followed(n, seal.id, log) for log in seal.follows]
            self.seals += [(seal.id, log) for log in (seal.log, *seal.follows)]
            self.ids.add(seal.id)
        other_end = at_path(entry.spec, "details.target") if (event_type or "").endswith("linked") else []
        about = [*(seal.id for seal in seals), *(str(name) for name in (subject, *other_end) if name)]
        self.rows["subjects"] += [tables.Subject(n, name) for name in dict.fromkeys(about)]
        return about


def _read(project: Project, path: str) -> tuple[bytes | None, str | None]:
    """A file's content and revision. A manifest's revision covers its pack."""
    if not layout.is_manifest(path):
        content = project.disk.read(path)
        return content, revision_or_none(content)
    if (content := project.disk.read(path, limits.MANIFEST_BYTES)) is None:
        return None, None
    pack = project.disk.read(layout.pack_of(path), limits.UNPACKED_BYTES)
    return content, revision_of(content) + revision_of(pack or b"")


def _priority(entity: Entity) -> int | None:
    lifecycle = entity.contract.lifecycle
    is_unstarted = lifecycle is not None and entity.state == lifecycle.initial
    return entity.contract.rank_of(entity.text_of("priority")) if is_unstarted else None


def _warm_from(entity: Entity, timestamp: str | None) -> str | None:
    """When the entity stops being hot; None while it is live."""
    retention, state = entity.contract.retention, entity.state
    if retention and (retention.by_month or state in retention.hot_states):
        moment = parse_time(timestamp or entity.changed)
        if moment is None or moment.year > datetime.max.year - 200:
            return None
        return (next_month(moment) if retention.by_month else moment + timedelta(retention.after_days)).isoformat()
    return "" if entity.contract.is_finished(state) else None
