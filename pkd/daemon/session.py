"""One client's standing with a worktree, whatever carries its messages: its options, and what it has been told."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from pkd.client.conversations import Presence, conversation_of_call, new_conversation
from pkd.client.following import ASTRAY
from pkd.daemon.actor import log
from pkd.daemon.notices import Notices
from pkd.model.advice import Advice
from pkd.model.errors import InternalError, PkdError, StorageFailed
from pkd.model.values import Json
from pkd.store.project import Project
from pkd.tools.call import Caller, Progress, no_progress

QUEUED_NOTICES = 256


class Backend(Protocol):
    notices: Notices
    project: Project

    async def call(self, name: str, arguments: Json, caller: Caller) -> Json: ...


@dataclass
class Options:
    tools: str | None = None
    read_only: bool = False
    actor: str | None = None
    conversation: str | None = None  # a relay gives one, and shows that it is connected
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
        is_direct = not (self.options.is_command or self.options.conversation)
        self._conversation = new_conversation() if is_direct else self.options.conversation
        self._presence = Presence() if is_direct else None
        self._told_last = self.backend.notices.announced
        self._told: dict[str | None, int] = {}  # by conversation, since one client may have several

    def close(self) -> None:
        if self._presence:
            self._presence.withdraw()

    async def deliver(self) -> None:
        """Give each notice to `on_notice`, if there is one, until cancelled."""
        if self.on_notice:
            with self.backend.notices.queued(QUEUED_NOTICES) as queued:
                async for notice in queued:
                    await self.on_notice(orjson.loads(self.options.encoded(notice)))

    async def call(
        self, name: str, arguments: Json, client: str, meta: Mapping[str, object], progress: Progress = no_progress
    ) -> tuple[bytes, bool]:
        """A tool's result or refusal as JSON, with the notices that are new to this client; and whether it failed."""
        options, conversation = self.options, conversation_of_call(meta) or self._conversation
        caller = Caller(options.actor or client, options.read_only, progress, conversation, not options.is_command)
        if self._presence and conversation:
            self._presence.show(conversation, caller.actor)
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
        if notices := self._untold(conversation) + self._if_astray(meta):
            result = {"notices": notices} | result  # first, where a client that shortens a result still shows them
        return self.options.encoded(result), failed

    def _untold(self, conversation: str | None) -> list[Json]:
        notices = self.backend.notices.since(self._told.get(conversation, self._told_last))
        self._told[conversation] = self._told_last = self.backend.notices.announced
        return notices

    def _if_astray(self, meta: Mapping[str, object]) -> list[Json]:
        if not (folder := meta.get(ASTRAY)):
            return []
        message = (
            f"You are working in {folder}, but pkd's tools read and write the project in {self.backend.project.root}."
        )
        return [{"type": "folder", "message": message}]


def _plain_for_people(value: Any) -> Any:
    """An instance of a subclass, as its built-in type."""
    if isinstance(value, Advice):
        return value.for_people
    return dict(value) if isinstance(value, dict) else str(value)
