"""One client's standing with a worktree, whatever carries its messages: its options, and what it has been told."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from pkd.daemon.actor import log
from pkd.daemon.notices import Notices
from pkd.model.advice import Advice
from pkd.model.errors import InternalError, PkdError, StorageFailed
from pkd.model.values import Json
from pkd.tools.call import Caller, Progress, no_progress
from pkd.tools.holders import Holder

QUEUED_NOTICES = 256


class Backend(Protocol):
    notices: Notices

    async def call(self, name: str, arguments: Json, caller: Caller) -> Json: ...


@dataclass
class Options:
    tools: str | None = None
    read_only: bool = False
    actor: str | None = None
    for_people: bool = False  # advice names commands, not tools
    is_command: bool = False  # it ends with its call, whether or not its user stays

    def encoded(self, value: Json) -> bytes:
        if not self.for_people:
            return orjson.dumps(value)
        return orjson.dumps(value, default=_plain_for_people, option=orjson.OPT_PASSTHROUGH_SUBCLASS)


@dataclass
class Session:
    backend: Backend
    options: Options = field(default_factory=Options)
    on_notice: Callable[[Json], Awaitable[None]] | None = None

    def __post_init__(self) -> None:
        self.holder = None if self.options.is_command else Holder()
        self._told = self.backend.notices.announced

    def close(self) -> None:
        if self.holder:
            self.holder.is_connected = False

    async def deliver(self) -> None:
        """Give each notice to `on_notice`, if there is one, until cancelled."""
        if self.on_notice:
            with self.backend.notices.queued(QUEUED_NOTICES) as queued:
                async for notice in queued:
                    await self.on_notice(orjson.loads(self.options.encoded(notice)))

    async def call(
        self, name: str, arguments: Json, client: str, progress: Progress = no_progress
    ) -> tuple[bytes, bool]:
        """A tool's result or refusal as JSON, with the notices that are new to this client; and whether it failed."""
        caller = Caller(self.options.actor or client, self.options.read_only, progress, self.holder)
        failed = True
        try:
            result = await self.backend.call(name, arguments, caller)
            failed = False
        except PkdError as error:
            result = error.as_json()
        except OSError as error:
            result = StorageFailed.because(error, f"{name} could not use a file").as_json()
        except Exception as error:
            log.exception("%s failed", name)
            result = InternalError(f"{name} failed: {type(error).__name__}: {error}").as_json()
        if notices := self.backend.notices.since(self._told):
            self._told = self.backend.notices.announced
            result = {"notices": notices} | result  # first, where a client that shortens a result still shows them
        return self.options.encoded(result), failed


def _plain_for_people(value: Any) -> Any:
    """An instance of a subclass, as its built-in type."""
    if isinstance(value, Advice):
        return value.for_people
    return dict(value) if isinstance(value, dict) else str(value)
