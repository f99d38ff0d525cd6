"""Judging whether an entity is as the tools left it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from pkd.index.reader import Displaced, Reader, Row
from pkd.model.contract import LOG_ENTRY
from pkd.model.drift import Drift
from pkd.model.findings import Finding
from pkd.model.forms import form_at
from pkd.model.seals import TOMBSTONE, Seal, earlier_digests, has_gap, heads, is_forked, own_seal
from pkd.store.project import Project

_GIT_TAKES_SECONDS = 2


class Committed(NamedTuple):
    """An entity as git's HEAD has it, where the working tree's file differs."""

    id: str
    digest: str
    path: str
    blob: str


@dataclass
class Judge:
    project: Project
    index: Reader
    committed: dict[str, Committed]  # by id
    head_blobs: dict[str, str]  # of the paths in question

    def broken(self, finding: Finding) -> Drift | None:
        if self._is_exempt(finding.path):
            return None
        last_good = next(iter(self.index.in_file(finding.path)), None)
        in_head = next((each for each in self.committed.values() if each.path == finding.path), None)
        entity_id = last_good.id if last_good else in_head.id if in_head else None
        expected = self._expected(entity_id, last_good) if entity_id else ()
        revision = self.index.revisions([finding.path]).get(finding.path)
        return Drift(entity_id, finding.path, "broken", revision, expected, finding)

    def entity(self, entity_id: str, copies: Sequence[Row]) -> Drift | None:
        row = copies[0] if copies else None
        seals, displaced = self.index.seals(entity_id), self.index.displaced(entity_id)
        path = row.path if row else self._last_path(entity_id, displaced)
        if self._is_exempt(path) or (not path and self._was_foreign(entity_id)):
            return None
        found = row.digest if row else None
        expected = self._expected(entity_id, row, seals, displaced)
        if len(plain := [copy for copy in copies if not copy.location]) > 1:
            # `git stash` after a move leaves the new file beside the old one.
            digests = {copy.digest for copy in plain}
            stashed = len(digests) == len(plain) and digests <= earlier_digests(seals)
            change, shown = ("behind", plain[0]) if stashed else ("duplicate", plain[1])
            return Drift(entity_id, shown.path, change, " ".join(sorted(digests)), expected)
        if found in expected or (found is None and not expected):
            return None
        if row is None:
            if seals:
                elsewhere = entity_id not in self.committed and self._is_elsewhere(path, seals, displaced)
                return Drift(entity_id, path, "behind" if elsewhere else "deleted", None, expected)
            by_hand = entity_id in self.committed or self._vanished_alone(displaced)
            return Drift(entity_id, path, "deleted", None, expected) if by_hand else None
        if found in earlier_digests(seals):
            return Drift(entity_id, path, "behind", found, expected)
        if not expected:
            is_welcome = row.location or (row.kind == LOG_ENTRY and self._is_valid(row))
            return None if is_welcome else Drift(entity_id, path, "added", found)
        if is_forked(seals) and self._is_valid(row):
            merged = self._committed_merge(row, seals) or self._remembered_merge(row, seals)
            if merged in (None, found):
                return Drift(entity_id, path, "merged", found, expected)
            expected = (str(merged),)
        return Drift(entity_id, path, "edited", found, expected)

    def _expected(
        self,
        entity_id: str,
        row: Row | None,
        seals: Sequence[Seal] | None = None,
        displaced: Sequence[Displaced] | None = None,
    ) -> tuple[str, ...]:
        if seals := self.index.seals(entity_id) if seals is None else seals:
            digests = tuple(seal.digest for seal in heads(seals))
            return () if TOMBSTONE in digests and (row is None or len(digests) == 1) else digests
        if row and self.index.is_tampered(row):
            entry = self.project.parse(row.path, self.index.text(row))
            return (own_seal(entry) or "",) if entry else ()
        if row and (self.head_blobs.get(row.path) == row.revision or row.location):
            return (row.digest,)
        if entity_id in self.committed:
            return (self.committed[entity_id].digest,)
        displaced = self.index.displaced(entity_id) if displaced is None else displaced
        original = displaced[0].digest if displaced else row.digest if row else None
        return (original,) if original else ()

    def _vanished_alone(self, displaced: Sequence[Displaced]) -> bool:
        """Whether a file that was here went while git did nothing, so that no checkout or stash took it."""
        if not displaced:
            return False
        git = self.project.git
        return git is None or git.last_active() < displaced[-1].seen - _GIT_TAKES_SECONDS

    def _is_elsewhere(self, path: str, seals: Sequence[Seal], displaced: Sequence[Displaced]) -> bool:
        """Whether a stash or another branch has the entity, and only its uncommitted log entry stayed here."""
        git = self.project.git
        if not git or self._vanished_alone(displaced):
            return False
        return has_gap(seals) or bool(
            path and git.has_ever_tracked([path], "--all") and not git.has_ever_tracked([path])
        )

    def _committed_merge(self, row: Row, seals: Sequence[Seal]) -> str | None:
        """The digest that git's last joining of these seals gave, if they are all committed."""
        git, tips = self.project.git, heads(seals)
        logs = [log.path for log in self.index.rows_of([tip.log for tip in tips]) if not log.location]
        if not git or (logs and not git.committed(logs).keys() >= set(logs)):
            return None
        missing = {log for tip in tips for log in tip.follows} - {seal.log for seal in seals}
        names = [f"{log}.md" for log in (*(tip.log for tip in tips), *missing)]
        joined = self.project.parse_or_none(row.path, git.last_joined(row.path, names))
        return joined.digest if joined else None

    def _remembered_merge(self, row: Row, seals: Sequence[Seal]) -> str | None:
        logs, _, digest = (self.index.memo(merge_memo(row.id)) or "").rpartition(" ")
        return digest if logs == logs_of(heads(seals)) else None

    def _last_path(self, entity_id: str, displaced: Sequence[Displaced]) -> str:
        known = [each.path for each in (self.committed.get(entity_id), *displaced) if each and each.path]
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


def merge_memo(entity_id: str) -> str:
    """Where the result of a merge is remembered, so that a hand edit on top of it is still noticed."""
    return f"merged {entity_id}"


def logs_of(seals: Collection[Seal]) -> str:
    return " ".join(sorted(seal.log for seal in seals))
