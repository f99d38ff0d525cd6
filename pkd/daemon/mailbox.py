"""How one task has another do something: messages, served one at a time and in order."""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from pkd.model.errors import InternalError, PkdError, StorageFailed

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Mailbox:
    """Each sender waits for its reply, so there are never more messages than senders."""

    def __init__(self) -> None:
        self._messages: deque[tuple[Callable[[], Awaitable[Any]], asyncio.Future[Any]]] = deque()
        self._arrived = asyncio.Event()

    def __len__(self) -> int:
        return len(self._messages)

    def ask(self, job: Callable[[], Awaitable[Result]]) -> Awaitable[Result]:
        """The job is done even if the sender is cancelled meanwhile."""
        reply = asyncio.Future[Result]()
        self._messages.append((job, reply))
        self._arrived.set()
        return reply

    async def serve(self) -> None:
        """Until cancelled. A job's error goes to its sender; one that is no fault of the disk is raised here too."""
        while True:
            while not self._messages:
                self._arrived.clear()
                await self._arrived.wait()
            job, reply = self._messages.popleft()
            try:
                answer(reply, await job())
            except (PkdError, OSError, sqlite3.Error) as error:
                refuse(reply, error)
            except Exception as error:
                refuse(reply, InternalError(f"pkd failed: {type(error).__name__}: {error}"))
                raise
            except BaseException:
                refuse(reply, StorageFailed("The daemon was stopping or restarting.", "Try again."))
                raise


def answer(reply: asyncio.Future[Result], result: Result) -> None:
    if not reply.done():  # else the sender has gone
        reply.set_result(result)


def refuse(reply: asyncio.Future[Any], error: BaseException) -> None:
    if not reply.done():
        reply.set_exception(error)


class _HasMailbox(Protocol):
    _mailbox: Mailbox


Owner = TypeVar("Owner", bound=_HasMailbox)


def message(
    handler: Callable[Concatenate[Owner, Arguments], Awaitable[Result]],
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    """A method that runs on its owner's task, whoever calls it. The owner must not call it itself."""

    @wraps(handler)
    async def send(owner: Owner, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return await owner._mailbox.ask(partial(handler, owner, *arguments, **named))

    return send
