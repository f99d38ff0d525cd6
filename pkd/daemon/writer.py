"""The writer: every change to the project's files. Jobs that wait are committed as a group."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.indexer import Indexer
from pkd.drift.ledger import Ledger
from pkd.index.database import Database
from pkd.model.entity import Entity
from pkd.model.errors import OutcomeUnknown, PkdError, StorageFailed
from pkd.model.values import Json
from pkd.rules import receipts
from pkd.rules.transaction import Transaction
from pkd.store import layout
from pkd.store.journal import Journal, UnexpectedBytes
from pkd.store.project import Project

_MAILBOX = 256
_GROUP = 32
_ATTEMPTS = 3
_IDLE_SECONDS = 0.25  # before a checkpoint
_LONGEST_JOURNAL_SECONDS = 5
_LARGEST_JOURNAL = 8 << 20


@dataclass(slots=True, eq=False)
class _Job:
    work: Callable[[Transaction], Json]
    actor: str
    slow: bool
    reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)
    alone: bool = False
    attempts: int = 0

    def answer(self, outcome: Json | Exception) -> None:
        if self.reply.done():
            return  # the caller has gone
        if isinstance(outcome, Exception):
            self.reply.set_exception(outcome)
        else:
            self.reply.set_result(outcome)


@dataclass(slots=True)
class _Plan:
    job: _Job
    tx: Transaction
    result: Json
    entities: list[Entity]


class Writer(Actor):
    def __init__(
        self, project: Project, journal: Journal, database: Database, ledger: Ledger, indexer: Indexer
    ) -> None:
        self._project, self._journal, self._database = project, journal, database
        self._ledger, self._indexer = ledger, indexer
        self._send, self._mailbox = anyio.create_memory_object_stream[_Job](_MAILBOX)
        self._waiting: deque[_Job] = deque()
        self._checkpointed = time.monotonic()

    def status(self) -> Json:
        return super().status() | {"waiting": self._mailbox.statistics().current_buffer_used + len(self._waiting)}

    async def submit(self, work: Callable[[Transaction], Json], actor: str, *, slow: bool) -> Json:
        job = _Job(work, actor, slow, alone=slow)
        try:
            try:
                self._send.send_nowait(job)
            except anyio.WouldBlock:
                await self._send.send(job)
        except anyio.ClosedResourceError:
            raise StorageFailed("The daemon is stopping, so nothing was written.", "Call again.") from None
        return await job.reply

    def close(self) -> None:
        """Refuse new jobs. `run` returns once those that were accepted are done."""
        self._send.close()

    async def run(self) -> None:
        with anyio.CancelScope(shield=True):
            while await self._receive():
                async with self._indexer.lock:
                    await self._commit_group()
                overdue = time.monotonic() - self._checkpointed > _LONGEST_JOURNAL_SECONDS
                if overdue or self._journal.size > _LARGEST_JOURNAL:
                    await self._checkpoint()
            await self._checkpoint()
            self._mailbox.close()

    async def _receive(self) -> bool:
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
        await self._indexer.publish()
        try:
            await to_thread.run_sync(self._journal.checkpoint)
        except OSError as error:
            log.warning("The files could not be flushed, so the journal is kept: %s", error)

    async def _commit_group(self) -> None:
        jobs, plans = list(self._waiting), list[_Plan]()
        self._waiting.clear()
        try:
            await self._prepare()
            if jobs[0].slow:
                plans = await to_thread.run_sync(self._plan, jobs, asyncio.get_running_loop().call_soon_threadsafe)
            else:
                plans = self._plan(jobs, lambda answer, outcome: answer(outcome))
            await self._commit(plans)
        except Exception as error:
            for job in jobs:
                if job not in self._waiting:
                    job.answer(error)

    async def _prepare(self) -> None:
        """Rules need the files, the index and the drift ledger to agree, even while git is busy."""
        if self._journal.must_recover:
            try:
                await to_thread.run_sync(self._journal.recover)
            except OSError as error:
                raise StorageFailed(f"An earlier write cannot be finished yet: {error.strerror}.") from error
        if self._ledger.is_behind:
            await self._indexer.judge()

    def _plan(self, jobs: list[_Job], answer: Callable[..., object]) -> list[_Plan]:
        """Run each job's rules. The group ends before the first job that looked at what an earlier one wrote."""
        plans, written = list[_Plan](), set[str]()
        with self._database.snapshot() as index:
            for position, job in enumerate(jobs):
                if position and (job.alone or jobs[0].alone):
                    self._waiting.extend(jobs[position:])
                    break
                tx = Transaction(self._project, index, self._ledger.verdicts, job.actor)
                outcome: _Plan | Exception
                try:
                    outcome = _Plan(job, tx, *receipts.close(tx, job.work(tx)))
                except Exception as error:
                    outcome = error
                if not (written.isdisjoint(tx.looked_at) and written.isdisjoint(tx.files)):
                    _run_all(tx.on_abort)
                    self._waiting.extend(jobs[position:])
                    break
                if isinstance(outcome, Exception):
                    _run_all(tx.on_abort)
                    answer(job.answer, outcome)
                else:
                    plans.append(outcome)
                    written |= tx.wrote
        return plans

    async def _commit(self, plans: list[_Plan]) -> None:
        changes = [change for plan in plans for change in plan.tx.files.values()]
        problem = None
        if changes:
            self._indexer.expect(changes)
            try:
                await to_thread.run_sync(self._journal.commit, changes)
            except PkdError as error:
                self._indexer.forget([change.path for change in changes])
                await self._fail(plans, error)
                return
            entities = [entity for plan in plans for entity in plan.entities]
            problem = await self._indexer.record(changes, entities, slow=plans[0].job.slow)
        for plan in plans:
            _run_all(plan.tx.on_commit)
            plan.job.answer(plan.result | {"index_updated": not problem} | ({"drift": problem} if problem else {}))

    async def _fail(self, plans: list[_Plan], error: PkdError) -> None:
        """One job's trouble is not its neighbours', and an edit that the watcher missed only needs reading."""
        unseen_edit = isinstance(error, UnexpectedBytes) and layout.is_indexed(path := str(error.details["path"]))
        for plan in reversed(plans):
            _run_all(plan.tx.on_abort)
            job = plan.job
            job.attempts += 1
            may_retry = (unseen_edit or len(plans) > 1) and not isinstance(error, OutcomeUnknown)
            if may_retry and job.attempts < _ATTEMPTS:
                job.alone = True
                self._waiting.appendleft(job)
            else:
                job.answer(error)
        if unseen_edit:
            await self._indexer.reread_slice([path], time.time())


def _run_all(actions: list[Callable[[], object]]) -> None:
    for action in actions:
        with suppress(OSError):  # these only tidy claims, which end with their worktree anyway
            action()
