"""One call of a tool, and what the daemon provides to it."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from pkd.model.errors import PkdError, ReadOnly
from pkd.model.values import Json
from pkd.rules.receipts import Request
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store.project import Project
from pkd.tools.definition import Tool, tool_named

Result = TypeVar("Result")
Progress = Callable[[float, float | None, str], Coroutine[Any, Any, None]]


async def no_progress(done: float, total: float | None, message: str) -> None:
    pass


class Runtime(Protocol):
    project: Project

    async def catch_up(self, *, in_a_hurry: bool = False, keeps_asking: bool = False) -> None:
        """Return once the edits that the watcher has heard of are indexed and, unless git is busy, judged. Beside
        long work, a caller `in_a_hurry` may get the verdicts from before. One that `keeps_asking` may get the
        other trees as they were some milliseconds ago."""

    def working_long(self) -> AbstractContextManager[None]:
        """Around work that may take seconds."""

    async def sweep(self, progress: Progress = no_progress, *, rebuild: bool = False) -> None:
        """Return once every earlier edit is indexed and judged, heard of or not."""

    async def read(self, job: Callable[[View], Result], *, slow: bool = False) -> Result:
        """Run `job` on one snapshot of the project."""

    async def write(
        self, job: Callable[[Transaction], Json], actor: str, *, slow: bool = False, progress: Progress = no_progress
    ) -> Json:
        """Run `job` and commit what it staged. Cancelling the caller does not stop a write."""

    async def consult_remote(self, *, tidy: bool) -> PkdError | None:
        """Learn of other machines' claims, if a remote arbitrates them. Returns what prevents that."""

    async def remember(self, key: str, value: str) -> None:
        """Keep a value that outlives the index; `view.index.memo` gives it back."""

    def announce(self, notice: Json) -> None:
        """Tell every connected client."""

    def health(self) -> Json:
        """The state of the daemon and its actors."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Who calls a tool: the name for the log, what they may do, and where to tell them of progress."""

    actor: str
    read_only: bool = False
    progress: Progress = no_progress
    conversation: str | None = None  # an agent's; a person has none
    keeps_asking: bool = False  # it stays connected, as a command does not


@dataclass(frozen=True, slots=True)
class Call:
    """Calls tools for one caller. A task's own steps go through `read` and `write`, each in a thread."""

    runtime: Runtime
    caller: Caller

    def named(self, actor: str) -> "Call":
        """The same caller under another name, unless that is blank."""
        name = actor.strip()
        return Call(self.runtime, replace(self.caller, actor=name)) if name else self

    async def __call__(self, name: str, given: Json) -> Json:
        tool, runtime = tool_named(name), self.runtime
        arguments, shared = tool.bind(given)
        if tool.writes and self.caller.read_only:
            raise ReadOnly(f"{name} writes, and this connection is read-only.", tool=name)
        if tool.indexed:
            await runtime.catch_up(in_a_hurry=not tool.slow, keeps_asking=self.caller.keeps_asking)
        if runtime.project.settings_error and not tool.always:
            raise runtime.project.settings_error.with_traceback(None)
        call = self.named(shared.get("actor", ""))
        if tool.mode == "read":
            job: Callable[[View], Json] = partial(tool.function, **arguments)
            return await runtime.read(job, slow=tool.slow)
        if tool.mode == "write":
            work = partial(run_write, tool=tool, arguments=arguments, shared=shared)
            return await call.write(work, slow=tool.slow)
        result: Json = await tool.function(call, **arguments)
        return result

    async def read(self, job: Callable[[View], Result]) -> Result:
        with self.runtime.working_long():
            return await self.runtime.read(job, slow=True)

    async def write(self, job: Callable[[Transaction], Json], *, slow: bool = True) -> Json:
        if self.caller.read_only:
            raise ReadOnly("That would write, and this connection is read-only.")
        plans: list[Transaction] = []  # the last is the one that is committed

        def planned(tx: Transaction) -> Json:
            plans[:] = [tx]
            tx.conversation = self.caller.conversation
            return job(tx)

        with self.runtime.working_long() if slow else nullcontext():
            result = await self.runtime.write(planned, self.caller.actor, slow=slow, progress=self.caller.progress)
        for tx in plans:
            for notice in tx.announcements:
                self.runtime.announce(notice)
        return result


def run_write(tx: Transaction, tool: Tool, arguments: Json, shared: Json) -> Json:
    key = shared.get("idempotency_key")
    request = Request.of(key, tool.name, arguments) if key else None
    if request and (earlier := request.earlier_reply(tx)):
        return earlier
    tx.expected_revision = shared.get("expected_revision")
    result: Json = tool.function(tx, **arguments)
    if request:
        request.remember(tx, result)
    return result
