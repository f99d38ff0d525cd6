"""The drift ledger: the latest verdicts, what waits to be judged, and what waits to be told."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import orjson

from pkd.drift.verdicts import Docket, Verdicts
from pkd.index.reader import Reader
from pkd.index.storing import JUDGED
from pkd.model.drift import Drift
from pkd.store.project import Project


class Ledger:
    """Only the indexer changes it. A review runs between `begin_review` and `end_review`, one at a time, while
    further changes are noted for the next."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._docket = Docket(everything=True)
        self._in_review: Docket | None = None
        self._written_in_review: list[tuple[Collection[str], Collection[str]]] = []
        self._unindexed: dict[str, Drift] = {}  # by path
        self.verdicts = Verdicts(project)
        self.untold: set[str] | None = None  # what was judged, if there has been a review since alerts were given

    @property
    def is_behind(self) -> bool:
        return self._in_review is not None or bool(self._docket)

    @property
    def unindexed_paths(self) -> list[str]:
        return list(self._unindexed)

    def note_edited(self, paths: Iterable[str], ids: Iterable[str]) -> None:
        self._docket.paths.update(paths)
        self._docket.ids.update(ids)

    def note_git_moved(self) -> None:
        self._docket.git_moved = self._project.git is not None

    def note_everything(self) -> None:
        self._docket.everything = True

    def note_written(self, paths: Collection[str], ids: Collection[str]) -> None:
        """A write may end drift, but never begins any."""
        if self._in_review is not None:
            self._written_in_review.append((paths, ids))
        if ended := self.verdicts.keys_about([*ids, *paths]):
            self.note_edited(paths, ended)

    def note_unindexed(self, drifts: Iterable[Drift]) -> None:
        self._unindexed |= {drift.path: drift for drift in drifts}
        self._enter(self.verdicts, {drift.key for drift in self._unindexed.values()})

    def note_indexed(self, paths: Iterable[str]) -> None:
        if self._unindexed:
            healed = filter(None, (self._unindexed.pop(path, None) for path in paths))
            self._docket.ids.update(drift.key for drift in healed)

    def begin_review(self) -> Docket:
        self._in_review, self._docket = self._docket, Docket()
        return self._in_review

    def end_review(self, outcome: tuple[Verdicts, set[str]] | None) -> None:
        """Given the verdicts and the keys that were judged; or None, and it is all to be judged again."""
        docket, self._in_review = self._in_review, None
        written, self._written_in_review = self._written_in_review, []
        if outcome:
            self._enter(*outcome)
            for paths, ids in written:  # the review may have seen only a part of these
                self.note_written(paths, ids)
        elif docket:
            self.note_edited(docket.paths, docket.ids)
            self._docket.git_moved |= docket.git_moved
            self._docket.everything |= docket.everything

    def as_fact(self) -> str:
        """What lets the next start judge only what has changed."""
        paths = {key: drift.path for key, drift in self.verdicts.open.items()}
        return orjson.dumps([self._circumstances(), self.verdicts.head, paths]).decode()

    def resume(self, index: Reader) -> None:
        circumstances, head, paths = orjson.loads(index.fact(JUDGED) or "[null, null, null]")
        self._docket.everything = circumstances != self._circumstances()
        if not self._docket.everything:
            self.verdicts = replace(self.verdicts, head=head)
            self.note_git_moved()
            self.note_edited(filter(None, paths.values()), [*paths, *self.verdicts.open, *index.displaced_ids()])

    def _enter(self, verdicts: Verdicts, keys: set[str]) -> None:
        unindexed = {drift.key: drift for drift in self._unindexed.values()}
        self.verdicts = replace(verdicts, open={**verdicts.open, **unindexed})
        self.untold = (self.untold or set()) | keys

    def _circumstances(self) -> list[object]:
        return [self._project.git is not None, *self._project.settings.drift_ignore]
