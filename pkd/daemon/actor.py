"""Actors, and the supervision that keeps them running."""

import logging
from abc import ABC, abstractmethod

import anyio

from pkd.model.values import Json

log = logging.getLogger("pkd")
log.addHandler(logging.NullHandler())  # inside a client, Python would print users' text to the terminal unescaped

_LONGEST_PAUSE = 5


class Actor(ABC):
    """One task that owns some state. Its state outlives a crash of `run`, which is started again."""

    state = "starting"
    restarts = 0
    last_error: str | None = None

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    async def run(self) -> None:
        """Work until cancelled. A failed job is answered, not raised; what is raised restarts the actor."""

    def status(self) -> Json:
        return {"state": self.state, "restarts": self.restarts, "last_error": self.last_error}

    async def supervise(self) -> None:
        while True:
            self.state = "running"
            try:
                await self.run()
            except Exception as error:
                log.exception("The %s failed and will restart", self.name)
                self.state, self.last_error = "restarting", f"{type(error).__name__}: {error}"
                self.restarts += 1
                await anyio.sleep(min(_LONGEST_PAUSE, 0.02 * self.restarts**2))
            else:
                self.state = "stopped"
                return
