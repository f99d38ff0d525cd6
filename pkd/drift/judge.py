"""Judging whether an entity is as the tools left it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from pkd.drift.memos import alert_memo, remembered_digest
from pkd.drift.unproved import joined_by_git, possible_states
from pkd.drift.versions import Committed, Versions
from pkd.drift.witness import Witness
from pkd.index.reader import Reader, Row
from pkd.model.changes import marks_of, read_alike
from pkd.model.contract import LOG_ENTRY
from pkd.model.drift import Drift
from pkd.model.entity import Entity
from pkd.model.findings import Finding
from pkd.model.forms import form_at
from pkd.model.seals import TOMBSTONE, Seal, earlier_digests, heads, is_forked, own_seal
from pkd.store import packs
from pkd.store.project import Project


@dataclass
class Judge:
    """For one review. It compares each file with what its seals, or else git or pkd's memory, say that it should be.
    Where the two differ, the `Witness` says whether git did that."""

    project: Project
    index: Reader
    committed: Mapping[str, Committed]  # by id
    in_head: Mapping[str, bool]  # the paths in question that HEAD has, and whether the file is the same
    earlier: Mapping[str, Drift]  # the verdicts so far
    is_private: Callable[[str], bool]

    @cached_property
    def _witness(self) -> Witness:
        return Witness(self.project, self.index, self.committed, self.in_head)

    def broken(self, finding: Finding) -> Drift | None:
        """The drift of a file that cannot be read."""
        if self._is_exempt(finding.path):
            return None
        last_good = next(iter(self.index.in_file(finding.path)), None)
        in_head = next((each for each in self.committed.values() if each.path == finding.path), None)
        entity_id = last_good.id if last_good else in_head.id if in_head else None
        expected = self._expected(entity_id, last_good) if entity_id else ()
        revision = self.index.revisions([finding.path]).get(finding.path)
        return Drift(entity_id, finding.path, "broken", revision, expected, finding)

    def entity(self, entity_id: str, copies: Sequence[Row]) -> Drift | None:
        """None where it is clean. `copies` has the one in force first, and is empty if it is gone."""
        row = copies[0] if copies else None
        path = row.path if row else self._last_path(entity_id)
        if self._is_exempt(path) or (not path and self._was_foreign(entity_id)):
            return None
        expected = self._expected(entity_id, row)
        if row is None:
            return self._gone(Drift(entity_id, path, "deleted", None, expected)) if expected else None
        if len(plain := [copy for copy in copies if not copy.location]) > 1:
            return self._several(plain, expected)
        if self._was_withdrawn(row):
            return Drift(entity_id, path, "deleted", row.digest, expected)
        if set(expected) == {row.digest}:
            return None
        if not expected:
            is_welcome = row.location or (row.kind == LOG_ENTRY and self._is_valid(row))
            return (
                None
                if is_welcome or self._witness.is_out_of_sight(row)
                else Drift(entity_id, path, "added", row.digest)
            )
        return self._differing(row, Drift(entity_id, path, "edited", row.digest, expected))

    def _differing(self, row: Row, edited: Drift) -> Drift | None:
        """For a file that is not simply the one that its newest seal names."""
        entity = self.project.parse_or_none(row.path, self.index.text(row))
        if entity is None or packs.is_stand_in(row.location, entity.document.text):
            return None if row.location else edited  # doctor reports the damaged pack
        seals = self.index.seals(row.id)
        versions = self._versions(edited)
        lineage = versions.lineage
        if versions.is_proved(entity) or self._witness.is_out_of_sight(row):
            return None
        is_mute = not lineage.tips or lineage.has_mute_fork  # its seals do not name its fields
        if is_mute and row.digest in edited.expected:
            return None
        if seals and self._is_behind(row, entity, seals, edited):
            return replace(edited, change="behind")
        if row.digest in earlier_digests(seals):
            return replace(edited, loses_writes=True)
        if is_forked(seals) and (is_mute or lineage.is_adrift) and self._is_valid(row):
            return self._unproved_merge(entity, seals, edited, needs_witness=not is_mute)
        if is_mute:
            return None if self._was_only_formatted(entity, edited) else edited
        marks = marks_of(entity)
        loses_writes = lineage.drops_a_line(marks) or lineage.is_stale(marks) or versions.lacks_packed_writes(entity)
        return replace(edited, loses_writes=loses_writes)

    def _unproved_merge(self, entity: Entity, seals: Sequence[Seal], edited: Drift, *, needs_witness: bool) -> Drift:
        """Where the seals cannot prove a merge, git's history or pkd's memory may still show an edit on top of it."""
        repository = self._witness.repository
        joined = repository and joined_by_git(self.project, self.index, repository, entity.path, seals)
        if joined and not read_alike(joined, entity):
            return replace(edited, expected=(joined.digest,))
        remembered = None if joined else remembered_digest(self.index, entity.id)
        if remembered and not self._was_only_formatted(entity, on_top := replace(edited, expected=(remembered,))):
            return on_top
        if needs_witness:
            is_plausible = bool(joined and repository and not repository.is_shallow)
        else:
            states = possible_states(self.index, entity, seals)
            is_plausible = states is None or entity.state in states
        return replace(edited, change="merged") if is_plausible else edited

    def _was_only_formatted(self, entity: Entity, edited: Drift) -> bool:
        """For an entity without a seal that names its fields, the earlier text itself must be found."""
        if entity.is_log and own_seal(entity):
            return False
        if remembered_digest(self.index, entity.id) == entity.digest:
            return True
        before = self._versions(edited).with_digest(edited.expected)
        return before is not None and read_alike(before, entity)

    def _is_behind(self, row: Row, entity: Entity, seals: Sequence[Seal], edited: Drift) -> bool:
        """Whether git took back a write and left its log entry, as a stash does with files that it does not track."""
        if not self._witness.could_have_put_back(row, entity, seals):
            return False
        # Any later git command blurs the times, so the first verdict stands.
        behind = replace(edited, change="behind")
        known = self.index.memo(alert_memo(row.id))
        if known == edited.signature:
            return False
        if known == behind.signature or self.earlier.get(row.id) == behind:
            return True
        return self._witness.did_put_back(row, edited.expected)

    def _several(self, plain: Sequence[Row], expected: tuple[str, ...]) -> Drift:
        change, shown = ("behind", plain[0]) if self._witness.stashed_a_move(plain) else ("duplicate", plain[1])
        digests = sorted({copy.digest for copy in plain})
        return Drift(plain[0].id, shown.path, change, " ".join(digests), expected)

    def _gone(self, deleted: Drift) -> Drift | None:
        entity_id, witness = deleted.key, self._witness
        if deleted.path in witness.left_out:
            return None
        if entity_id in self.committed or witness.vanished_alone(entity_id):
            return deleted
        if not (seals := self.index.seals(entity_id)) or witness.may_have_left_out(entity_id):
            return None
        return replace(deleted, change="behind") if witness.took_elsewhere(deleted.path, seals) else deleted

    def _was_withdrawn(self, row: Row) -> bool:
        """Whether it became private while tracked seals say that it exists. To every other clone it is deleted."""
        if row.kind == LOG_ENTRY or row.location or not self.project.git or not self.is_private(row.path):
            return False
        seals = self.index.seals(row.id)
        logs = self.index.rows_of([seal.log for seal in seals])
        tracked = {log.id for log in logs if log.location or not self.is_private(log.path)}
        digests = [tip.digest for tip in heads([seal for seal in seals if seal.log in tracked])]
        return bool(digests) and TOMBSTONE not in digests

    def _expected(self, entity_id: str, row: Row | None) -> tuple[str, ...]:
        """The digests that would be clean; none where the entity should not exist."""
        if digests := tuple(seal.digest for seal in self.index.newest_seals(entity_id)):
            standing = tuple(digest for digest in digests if digest != TOMBSTONE)
            return () if row is None and standing != digests else standing
        if row and self.index.is_tampered(row):
            entry = self.project.parse(row.path, self.index.text(row))
            return (own_seal(entry) or "",) if entry else ()
        if row and (self.in_head.get(row.path) or row.location):
            return (row.digest,)
        if entity_id in self.committed:
            return (self.committed[entity_id].digest,)
        displaced = self.index.displaced(entity_id)
        original = displaced[0].digest if displaced else row.digest if row else None
        return (original,) if original else ()

    def _versions(self, drift: Drift) -> Versions:
        return Versions(self.project, self.index, drift.key, drift.path, self.committed.get(drift.key))

    def _last_path(self, entity_id: str) -> str:
        places = (self.committed.get(entity_id), *self.index.displaced(entity_id))
        known = [each.path for each in places if each and each.path]
        return known[-1] if known else ""

    def _was_foreign(self, entity_id: str) -> bool:
        """For an entity whose file and path are gone, going by its kind."""
        kinds = (each for each in self.project.catalog if entity_id.startswith(f"{each.prefix}-"))
        return any(form_at(f"{each.directory}/").is_foreign for each in kinds)

    def _is_valid(self, row: Row) -> bool:
        return not self.index.has_errors(row.path)

    def _is_exempt(self, path: str) -> bool:
        forms = (path, path.removeprefix("context/"))
        return form_at(path).is_foreign or any(
            fnmatchcase(form, pattern) or fnmatchcase(form, f"{pattern.rstrip('/')}/*")
            for pattern in self.project.settings.drift_ignore
            for form in forms
        )
