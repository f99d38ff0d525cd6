"""What git has, and what it can have done to the files. Outside git, it did nothing."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from posixpath import basename

from pkd.drift.repository import GIT_TAKES_SECONDS, Repository
from pkd.drift.versions import Committed
from pkd.index.reader import Reader, Row
from pkd.model.changes import marks_of
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.lineage import Lineage
from pkd.model.seals import Seal, earlier_digests, has_gap, heads
from pkd.store import layout
from pkd.store.project import Project


class Witness:
    def __init__(
        self, project: Project, index: Reader, committed: Mapping[str, Committed], in_head: Mapping[str, bool]
    ) -> None:
        """`committed` and `in_head` are as the `Judge` has them."""
        self._project, self._index, self._committed, self._in_head = project, index, committed, in_head
        self.repository = Repository(project.git) if project.git else None

    @property
    def left_out(self) -> Collection[str]:
        """The files that a sparse checkout keeps off the disk."""
        return self.repository.left_out if self.repository else ()

    def could_have_put_back(self, row: Row, entity: Entity, seals: Sequence[Seal]) -> bool:
        """Whether this is an earlier version that git has, while it lacks the newest log entries."""
        was_sealed = row.digest in earlier_digests(seals)
        if not self.repository or not (was_sealed or self._is_as_committed(row)):
            return False
        if self._are_committed(heads(seals)) or not self._has(row):
            return False
        settled = [] if was_sealed else [seal for seal in seals if self._are_committed([seal])]
        return not settled or Lineage(settled).proves(marks_of(entity))

    def did_put_back(self, row: Row, expected: Collection[str]) -> bool:
        """Whether git wrote the file just now, or holds the newer version, as in a stash."""
        assert self.repository
        if row.location:
            return not self.vanished_alone(row.id)
        if self.repository.just_wrote(row.path):
            return True
        past = (self._project.parse_or_none(*each) for each in self.repository.past_versions([basename(row.path)]))
        return any(each and each.digest != row.digest and each.digest in expected for each in past)

    def stashed_a_move(self, files: Sequence[Row]) -> bool:
        """`git stash` after a move puts the old file back, and leaves the new one, which it does not track."""
        digests, seals = {file.digest for file in files}, self._index.seals(files[0].id)
        return (
            len(digests) == len(files)
            and digests <= earlier_digests(seals)
            and len(tips := heads(seals)) == 1
            and self._project.git is not None
            and len(self._project.git.tracked([file.path for file in files])) == 1
            and not self._are_committed(tips)
        )

    def took_elsewhere(self, path: str, seals: Sequence[Seal]) -> bool:
        """Whether a stash or another branch has an entity whose uncommitted log entry stayed here."""
        if not (git := self._project.git) or self._are_committed(heads(seals)):
            return False
        if has_gap(seals):
            return True
        return bool(path) and git.has_ever_tracked([path], "--all") and not git.has_ever_tracked([path])

    def vanished_alone(self, entity_id: str) -> bool:
        """Whether a file that was here went while git did nothing, so that no checkout or stash took it."""
        if not (displaced := self._index.displaced(entity_id)):
            return False
        git = self._project.git
        return git is None or git.last_active() < displaced[-1].seen - GIT_TAKES_SECONDS

    def is_out_of_sight(self, row: Row) -> bool:
        """Whether a sparse checkout may hide the seal, or the newer file, of what git put here."""
        if (in_head := self._committed.get(row.id)) and in_head.path in self.left_out:
            return True
        return self._hides_logs and self._is_as_committed(row)

    def may_have_left_out(self, entity_id: str) -> bool:
        return self._hides_logs or any(path.endswith(f"/{entity_id}.md") for path in self.left_out)

    @cached_property
    def _hides_logs(self) -> bool:
        logs = f"{self._project.catalog.named(LOG_ENTRY).directory}/"
        return any(path.startswith(logs) or layout.is_manifest(path) for path in self.left_out)

    def _is_as_committed(self, row: Row) -> bool:
        in_head = self._committed.get(row.id)
        return in_head.digest == row.digest if in_head else bool(row.location or self._in_head.get(row.path))

    def _has(self, row: Row) -> bool:
        """Committed or staged."""
        if self._is_as_committed(row):
            return True
        staged = self.repository.staged_content(row.path) if self.repository else None
        return (entity := self._project.parse_or_none(row.path, staged)) is not None and entity.digest == row.digest

    def _are_committed(self, seals: Collection[Seal]) -> bool:
        paths = [log.path for log in self._index.rows_of([seal.log for seal in seals]) if not log.location]
        return self.repository is not None and self.repository.has_committed(paths)
