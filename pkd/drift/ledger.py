"""The drift ledger: the latest verdicts, and what waits to be judged."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import orjson

from pkd.drift.verdicts import Docket, Verdicts
from pkd.index.reader import Reader
from pkd.model.drift import Drift
from pkd.store.project import Project

JUDGED = "judged"


class Ledger:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.verdicts = Verdicts(project)
        self._docket = Docket(everything=True)
        self._unindexed: dict[str, Drift] = {}  # by path
        self.judged: set[str] | None = None  # what was looked at, if `judge` has run since alerts were given

    @property
    def open(self):  # type: ignore[no-untyped-def]
        return self.verdicts.open

    @property
    def git_moved(self) -> bool:
        return self._docket.git_moved

    @git_moved.setter
    def git_moved(self, moved: bool) -> None:
        self._docket.git_moved = moved

    @property
    def is_behind(self) -> bool:
        return bool(self._docket)

    @property
    def unindexed_paths(self) -> list[str]:
        return list(self._unindexed)

    def note(self, paths: Iterable[str], ids: Iterable[str]) -> None:
        self._docket.paths.update(paths)
        self._docket.ids.update(ids)

    def reset(self) -> None:
        self._docket.everything = True

    def as_memo(self) -> dict[str, str]:
        paths = {key: drift.path for key, drift in self.open.items()}
        return {JUDGED: orjson.dumps([self._circumstances(), self.verdicts.head, paths]).decode()}

    def resume(self, index: Reader) -> None:
        self.reset()
        circumstances, head, paths = orjson.loads(index.memo(JUDGED) or "[null, null, null]")
        if circumstances == self._circumstances():
            self.verdicts = replace(self.verdicts, head=head)
            self._docket.everything, self.git_moved = False, True
            self.note(filter(None, paths.values()), [*paths, *self.open, *index.displaced_ids()])

    def note_written(self, paths: Collection[str], ids: Collection[str]) -> None:
        if ended := [drift for drift in self.open.values() if drift.id in ids or drift.path in paths]:
            self.note(paths, [drift.key for drift in ended])

    def note_unindexed(self, drifts: Iterable[Drift]) -> None:
        self._unindexed |= {drift.path: drift for drift in drifts}
        self._enter(self.verdicts, {drift.key for drift in self._unindexed.values()})

    def note_indexed(self, paths: Iterable[str]) -> None:
        if self._unindexed:
            healed = filter(None, (self._unindexed.pop(path, None) for path in paths))
            self._docket.ids.update(drift.key for drift in healed)

    def judge(self, index: Reader) -> None:
        docket, self._docket = self._docket, Docket()
        self._enter(*self.verdicts.reviewed(index, docket))

    def _enter(self, verdicts: Verdicts, keys: set[str]) -> None:
        unindexed = {drift.key: drift for drift in self._unindexed.values()}
        self.verdicts = replace(verdicts, open={**verdicts.open, **unindexed})
        self.judged = (self.judged or set()) | keys

    def _circumstances(self) -> list[object]:
        return [self._project.git is not None, *self._project.settings.drift_ignore]
