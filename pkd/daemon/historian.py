"""The historian: has git's history read as HEAD moves, before anyone asks."""

import anyio

from pkd.commits.history import History, history_of
from pkd.daemon.actor import Actor
from pkd.model.values import Json
from pkd.store.project import Project

_LOOK_SECONDS = 2  # a call looks for itself, so this only spares it the wait


class Historian(Actor):
    def __init__(self, project: Project) -> None:
        self._project = project
        self._history: History | None = None
        self._adopt()

    def status(self) -> Json:
        return super().status() | {"incomplete": self._history and self._history.gap}

    async def run(self) -> None:
        try:
            while True:
                self._adopt()
                if self._history and not (self._project.git and self._project.git.is_busy()):
                    self._history.follow()
                await anyio.sleep(_LOOK_SECONDS)
        except anyio.get_cancelled_exc_class():
            if self._history:
                self._history.stop()
            raise

    def _adopt(self) -> None:
        """A repository may come or go."""
        self._history = history_of(self._project)
        if self._history:
            self._history.is_followed = True
