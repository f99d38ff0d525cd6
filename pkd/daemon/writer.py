"""The writer: every change to the project's files. Jobs that wait are committed as a group."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.indexer import Indexer
from pkd.daemon.mailbox import answer, refuse
from pkd.daemon.own_writes import Write
from pkd.daemon.pace import Pace
from pkd.daemon.plans import Order, Plan, reporting
from pkd.model.errors import OutcomeUnknown, PkdError, RevisionConflict, StorageFailed
from pkd.model.values import Json
from pkd.store import layout
from pkd.store.blocking import WouldBlock, without_blocking
from pkd.store.journal import FileChange, Journal, UnexpectedBytes
from pkd.tools.call import Progress, no_progress

_MAILBOX = 256
_GROUP = 32
_PLANS_ASIDE = 2  # before a long write is planned while the others wait
_ATTEMPTS = 3
_IDLE_SECONDS = 0.25  # before a checkpoint
_LONGEST_JOURNAL_SECONDS = 5
_LARGEST_JOURNAL = 8 << 20
_SMALL_FILES, _SMALL_BYTES = 16, 64 << 10


class _Overtaken(Exception):
    """What a plan looked at has changed since."""


@dataclass(slots=True, eq=False)
class _Job:
    order: Order
    slow: bool = False  # to be planned in a thread
    planned: tuple[Plan, set[str]] | None = None  # already, with all that has changed since
    reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    attempts: int = 0

    @property
    def goes_alone(self) -> bool:
        return self.slow or self.planned is not None or self.attempts > 0


class Writer(Actor):
    """Owns the journal, and is the only one to change the project's files.

    A write is answered once it is durable and indexed, or refused with nothing changed; only OutcomeUnknown leaves
    that open. A quick one is planned here, on the event loop. A long one is planned in a thread, on a snapshot,
    while other writes go on, and is planned again if any of them changed what it looked at.
    """

    def __init__(self, journal: Journal, indexer: Indexer, is_gone: Callable[[], bool]) -> None:
        self._journal, self._indexer, self._is_gone = journal, indexer, is_gone
        self._send, self._mailbox = anyio.create_memory_object_stream[_Job](_MAILBOX)
        self._waiting: deque[_Job] = deque()
        self._pace = Pace()
        self._accepted = 0
        self._is_closing = False
        self._checkpointed = time.monotonic()

    def status(self) -> Json:
        return super().status() | {"waiting": self._mailbox.statistics().current_buffer_used + len(self._waiting)}

    async def write(self, order: Order, *, slow: bool, progress: Progress = no_progress) -> Json:
        """Cancelling the caller does not stop a write that has been planned."""
        with self._accepting():
            if not slow:
                with suppress(WouldBlock):
                    return await self._submit(_Job(order))
            with anyio.CancelScope(shield=True), reporting(order, progress):
                result = await self._write_slowly(order)
            return result

    def close(self) -> None:
        """Refuse new writes. `run` returns once those that were accepted are done."""
        self._is_closing = True
        if not self._accepted:
            self._send.close()

    async def run(self) -> None:
        with anyio.CancelScope(shield=True):
            while await self._receive():
                await self._commit_group()
                overdue = time.monotonic() - self._checkpointed > _LONGEST_JOURNAL_SECONDS
                if overdue or self._journal.size > _LARGEST_JOURNAL:
                    await self._checkpoint()
            await self._checkpoint()
            self._mailbox.close()

    async def _write_slowly(self, order: Order) -> Json:
        for _ in range(_PLANS_ASIDE):
            with self._indexer.tracking() as changed, suppress(_Overtaken):
                await self._indexer.judge()
                plan = await self._indexer.read(order.plan, slow=True)
                return await self._submit(_Job(order, planned=(plan, changed)))
        return await self._submit(_Job(order, slow=True))

    @contextmanager
    def _accepting(self) -> Iterator[None]:
        if self._is_closing:
            raise StorageFailed("The daemon is stopping, so nothing was written.", "Try again.")
        self._accepted += 1
        try:
            yield
        finally:
            self._accepted -= 1
            if self._is_closing:
                self.close()

    async def _submit(self, job: _Job) -> Json:
        try:
            self._send.send_nowait(job)
        except anyio.WouldBlock:
            await self._send.send(job)
        return await job.reply

    async def _receive(self) -> bool:
        """Wait for a job, with a checkpoint if that takes a while. False once no more will come."""
        try:
            while not self._waiting:
                with anyio.move_on_after(_IDLE_SECONDS if self._journal.size else None):
                    self._waiting.append(await self._mailbox.receive())
                if not self._waiting:
                    await self._checkpoint()
            if not self._journal.size:
                self._checkpointed = time.monotonic()
            while len(self._waiting) < _GROUP:
                self._waiting.append(self._mailbox.receive_nowait())
        except (anyio.WouldBlock, anyio.EndOfStream):
            pass
        return bool(self._waiting)

    async def _checkpoint(self) -> None:
        self._checkpointed = time.monotonic()
        if self._is_gone():
            self._journal.close()  # it has moved with the files, and is recovered where they are now
            return
        await self._indexer.checkpoint()
        try:
            await to_thread.run_sync(self._journal.checkpoint)
        except OSError as error:
            log.warning("The files could not be flushed, so the journal is kept: %s", error)

    async def _commit_group(self) -> None:
        jobs = list(self._waiting)
        self._waiting.clear()
        try:
            await self._finish_earlier_write()
            await self._commit(self._answering_refusals(await self._plans_for(jobs)))
        except Exception as error:
            for job in jobs:
                if job not in self._waiting:
                    refuse(job.reply, error)

    async def _finish_earlier_write(self) -> None:
        if self._journal.must_recover:
            try:
                await to_thread.run_sync(self._journal.recover)
            except OSError as error:
                raise StorageFailed.because(error, "An earlier write cannot be finished yet") from error

    async def _plans_for(self, jobs: list[_Job]) -> dict[_Job, Plan]:
        """Plans that hold now, for the first jobs. The other jobs go back to wait."""
        first = jobs[0]
        if first.planned:
            self._waiting.extend(jobs[1:])
            plan, changed = first.planned
            if not plan.depends_on(changed):
                return {first: plan}
            refuse(first.reply, _Overtaken())
            return {}
        with self._indexer.tracking() as edited:
            await self._indexer.judge()  # the rules need the drift to be known, even while git is busy
            if first.slow:
                self._waiting.extend(jobs[1:])
                plans = {first: await self._indexer.read(first.order.plan, slow=True)}
            else:
                plans = self._plan_quickly(jobs)
        for job in [job for job, plan in plans.items() if plan.writes_any(edited)]:
            del plans[job]
            self._retry_or_refuse(job, RevisionConflict("Its files keep being edited while they are written."))
        return plans

    def _plan_quickly(self, jobs: list[_Job]) -> dict[_Job, Plan]:
        """The group ends before the first job that looked at what an earlier one wrote."""
        plans, written = dict[_Job, Plan](), set[str]()
        with self._indexer.view() as view:
            for position, job in enumerate(jobs):
                if position and (job.goes_alone or jobs[0].goes_alone):
                    self._waiting.extend(jobs[position:])
                    break
                with without_blocking():
                    plan = job.order.plan(view)
                if plan.looked_at_any(written):
                    self._waiting.extend(jobs[position:])
                    break
                plans[job] = plan
                written |= plan.write.names if plan.write else set()
        return plans

    def _answering_refusals(self, plans: dict[_Job, Plan]) -> dict[_Job, Plan]:
        for job, plan in plans.items():
            if plan.refusal:
                refuse(job.reply, plan.refusal)
        return {job: plan for job, plan in plans.items() if not plan.refusal}

    async def _commit(self, plans: dict[_Job, Plan]) -> None:
        problem = None
        if changes := [change for plan in plans.values() for change in plan.changes]:
            write = Write.joined([plan.write for plan in plans.values() if plan.write])
            is_small = len(plans) == 1 and _is_small(changes)  # beside a group's commit, the loop has other work
            await self._indexer.expect(write)
            try:
                if self._is_gone():
                    raise StorageFailed("The project was moved or deleted.", "Try again where it is now.")
                await self._pace.run(partial(self._journal.commit, changes), is_small=is_small)
            except Exception as error:
                await self._indexer.abandon(write)
                await self._fail(plans, error)
                return
            problem = await self._indexer.record(write)
        for job, plan in plans.items():
            answer(job.reply, plan.result | {"index_updated": not problem} | ({"drift": problem} if problem else {}))

    async def _fail(self, plans: dict[_Job, Plan], error: Exception) -> None:
        """One job's trouble is not its neighbours', and an edit that the watcher missed only needs reading."""
        path = str(error.details["path"]) if isinstance(error, UnexpectedBytes) else ""
        if is_unseen_edit := layout.is_indexed(path):
            await self._indexer.reread([path], time.time())
        may_retry = isinstance(error, PkdError) and not isinstance(error, OutcomeUnknown)
        for job in reversed(plans):
            if not may_retry or not (is_unseen_edit or len(plans) > 1):
                refuse(job.reply, error)
            elif job.planned:
                refuse(job.reply, _Overtaken())
            else:
                self._retry_or_refuse(job, error)

    def _retry_or_refuse(self, job: _Job, error: Exception) -> None:
        job.attempts += 1
        if job.attempts < _ATTEMPTS:
            self._waiting.appendleft(job)
        else:
            refuse(job.reply, error)


def _is_small(changes: list[FileChange]) -> bool:
    return len(changes) <= _SMALL_FILES and sum(len(change.after or b"") for change in changes) <= _SMALL_BYTES
