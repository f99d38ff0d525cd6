"""The indexer: the one owner of the index, of what pkd remembers, and of the drift ledger."""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial

import anyio
from anyio import from_thread, to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.judging import Judging
from pkd.daemon.mailbox import Mailbox, message
from pkd.daemon.notices import Notices
from pkd.daemon.own_writes import OwnWrites, Write
from pkd.daemon.updating import Rows, Updating
from pkd.drift.alerts import alert_memo
from pkd.drift.ledger import Ledger
from pkd.index import building
from pkd.index.database import Database
from pkd.index.records import Batch, current_revision
from pkd.index.storing import BUILT_WITH, JUDGED
from pkd.model.drift import Drift
from pkd.model.values import Json
from pkd.rules.elsewhere import NOWHERE
from pkd.rules.view import View
from pkd.store import layout
from pkd.store.blocking import WouldBlock, begin_job, without_blocking
from pkd.store.project import Project
from pkd.tools.call import Progress, Result, no_progress

_REPAIR_SECONDS = 1
_BUILDER_SECONDS = 0.01
_FEW = 64  # files that may be read, or have their rows made, on the event loop


class Indexer(Actor):
    """Keeps the index equal to the files that it is told about, and judges their drift.

    Everything that changes the index is a message, and each is short: a long job sends one slice at a time, so
    that others get their turn. Reading is no message. It takes a snapshot, and waits for nobody.
    """

    def __init__(self, project: Project, notices: Notices, builder: int | None) -> None:
        """`builder` is a child process that is building the first index."""
        self._project, self._builder = project, builder
        self._mailbox = Mailbox()
        self._database, self._ledger, self._own = Database(project.state), Ledger(project), OwnWrites(project)
        self._updating = Updating(project, self._database, self._ledger, notices)
        self._judging = Judging(self._ledger, notices, self._read_in_thread)
        self._needs_repair, self._rebuilding = anyio.Event(), anyio.Lock()
        self.elsewhere = NOWHERE  # the lookout's latest, for every view

    def status(self) -> Json:
        return super().status() | {"waiting": len(self._mailbox)}

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._judging.run)
            tasks.start_soon(self._repair_when_needed)
            await self._mailbox.serve()

    async def close(self) -> None:
        """Once `run` has ended."""
        await self._database.close()
        self._database.memory.close()

    # Reading

    @contextmanager
    def view(self) -> Iterator[View]:
        """For the event loop. Not to be held across an await."""
        with self._database.snapshot() as index:
            yield View(self._project, index, self._ledger.verdicts, self.elsewhere)

    async def read(self, job: Callable[[View], Result], *, slow: bool = False) -> Result:
        """Run `job` on one snapshot: in a thread if it is `slow`, or turns out to be."""
        if not slow:
            with suppress(WouldBlock), without_blocking(), self.view() as view:
                return job(view)
        return await self._read_in_thread(job)

    def tracking(self) -> AbstractContextManager[set[str]]:
        """Gathers the names of all that changes from now on, or is just changing."""
        return self._updating.tracking()

    def edited_among(self, paths: Collection[str], *, sure: bool) -> set[str]:
        """Most of what the watcher hears is the writer's own work. A few others are compared with the index, if
        it is `sure` that no older version is on its way there."""
        others = {path for path in paths if not self._own.puts_off(path) and not self._own.is_as_written(path)}
        if not (sure and 0 < len(others) <= _FEW):
            return others
        with self._database.snapshot() as index:
            indexed = index.revisions(others)
        return {path for path in others if current_revision(self._project, path) != indexed.get(path)}

    def is_lost(self) -> bool:
        """Whether the index must be opened and swept again."""
        return self._database.is_lost()

    def is_stale(self) -> bool:
        """Whether the rows were made with other schemas than those in force."""
        with self._database.snapshot() as index:
            return index.fact(BUILT_WITH) != self._project.catalog.fingerprint

    def last_written(self) -> float:
        return self._database.last_written()

    @property
    def outside_edits(self) -> int:
        """Grows whenever rows change otherwise than by the writer's work."""
        return self._updating.outside_edits

    @property
    def has_unjudged(self) -> bool:
        return self._ledger.is_behind

    @property
    def withdrawn(self) -> frozenset[Drift]:
        return self._ledger.verdicts.withdrawn

    @property
    def untold(self) -> list[Drift] | None:
        """The drift that was found since alerts were given. None where there is nothing to do about alerts now."""
        keys, drifts = self._ledger.untold, self._ledger.verdicts.open
        if keys is None or self._ledger.is_behind or self._own.under_way:
            return None
        return [drifts[key] for key in keys if key in drifts]

    # From the watcher

    @message
    async def open(self, *, discard: bool = False) -> None:
        """An index that is damaged, replaced or of another version gives way to a new one."""
        while self._builder and not os.waitpid(self._builder, os.WNOHANG)[0]:
            await anyio.sleep(_BUILDER_SECONDS)
        self._builder, database = None, self._database
        discard = discard or database.is_replaced()
        await database.close()
        await to_thread.run_sync(database.memory.open)
        if discard or not building.is_usable(self._project.state.path / building.FILE):
            build = partial(building.build, self._project, lambda *_: from_thread.check_cancelled(), borrow=not discard)
            await to_thread.run_sync(build)
        await database.open()
        self._own.forget_all()
        self._updating.outside_edits += 1
        with database.snapshot() as index:
            self._ledger.resume(index)

    @message
    async def reload(self) -> bool:
        """Read the settings and schemas again, and look for git. Says whether any of that changed."""
        if changed := await to_thread.run_sync(lambda: self._project.reload() | self._project.look_for_git()):
            self._ledger.note_everything()
        return changed

    async def sweep(self, listings: Sequence[layout.Listing], since: float, progress: Progress = no_progress) -> None:
        """Bring the first listing's folder, and all below it, up to date. `since` is when it last was."""
        await self._note_folders(listings)
        await self.reread(await self._read_in_thread(partial(self._differing, listings)), since, progress)

    async def reread(self, paths: Sequence[str], since: float, progress: Progress = no_progress) -> None:
        """Index these files as they are now. Those that have not changed are not parsed."""
        done = 0
        while done < len(paths):
            done += await self._reread_slice(paths[done : done + Batch.FILES], since)
            await self._flush_if_due()
            await progress(done, len(paths), "Indexing files")

    async def rebuild(self, progress: Progress = no_progress) -> None:
        """Parse every file again, into a new index, while the old one goes on serving. Sweep first: an edit that
        only this finds leaves no memory of what it displaced."""

        def report(done: int, total: int) -> None:
            from_thread.check_cancelled()
            from_thread.run(progress, done, total, "Indexing files")

        async with self._rebuilding:
            with self.tracking() as changed, closing(building.NewIndex(self._project)) as new:
                await to_thread.run_sync(partial(new.fill, report, borrow=False))
                with anyio.CancelScope(shield=True):
                    while not await self._change_over(new, changed):
                        await anyio.sleep(_BUILDER_SECONDS)

    def note_git_moved(self) -> None:
        """The one message that has no reply and needs no turn."""
        self._ledger.note_git_moved()

    async def judge(self) -> None:
        """Return once everything that is indexed by now has been judged."""
        if self._ledger.is_behind:
            await self._judging.review()

    async def give_alerts(self) -> None:
        """Announce the drift that is new, if all is judged."""
        if self.untold is not None and (given := await self._judging.alert()):
            await self._note_alerts(*given)

    # From the writer

    @message
    async def expect(self, write: Write) -> None:
        """From now until `record` or `abandon`, the write's files are the writer's alone."""
        self._own.begin(write)

    async def record(self, write: Write) -> str | None:
        """Index what the writer has put on disk. Returns why that failed, if it did."""
        problem = None
        try:
            for paths in write.slices():
                await self._record(await self._rows_of(write, paths))
                await self._flush_if_due()
        except Exception as error:
            log.error("A write is on disk, but the index could not follow: %s", error)
            problem = str(error)
        await self._finish(write, written=True, problem=problem)
        return problem and f"The write stands, but the index could not be updated ({problem}); it will be repaired."

    async def abandon(self, write: Write) -> None:
        await self._finish(write, written=False, problem=None)

    async def checkpoint(self) -> None:
        """Store what waits in memory: the latest rows, and the texts that writes replaced."""
        self._own.forget_all(but=self._ledger.unindexed_paths)
        with suppress(sqlite3.Error):  # the next call finds the index lost, and has it swept
            await self._commit_recent()
            await to_thread.run_sync(self._database.flush)

    @message
    async def remember(self, memos: Mapping[str, str]) -> None:
        await to_thread.run_sync(self._database.memory.remember, memos)

    # The steps

    async def _read_in_thread(self, job: Callable[[View], Result]) -> Result:
        def run() -> Result:
            begin_job()
            with self.view() as view:
                return job(view)

        if self._database.holds_recent_rows:
            await self._commit_recent()
        return await to_thread.run_sync(run)

    async def _flush_if_due(self) -> None:
        """On the sender's task, so that no other message waits for the disk."""
        if self._database.is_due_a_flush:
            with suppress(sqlite3.Error):
                await to_thread.run_sync(self._database.flush)

    @message
    async def _commit_recent(self) -> None:
        self._database.commit_recent()

    @message
    async def _reread_slice(self, paths: Sequence[str], since: float) -> int:
        count = await self._updating.reread(paths, since, skip=self._own.puts_off)
        self._own.forget(paths[:count])
        return count

    async def _rows_of(self, write: Write, paths: Sequence[str]) -> Rows:
        """Making rows changes none, so it needs no turn."""
        is_quick = len(write.revisions) <= _FEW and write.needs_no_parsing(paths, self._project.catalog)
        return await self.read(
            lambda view: self._updating.rows_of(view.index, write, paths, is_quick), slow=not is_quick
        )

    @message
    async def _record(self, rows: Rows) -> None:
        await self._updating.record(rows)

    async def _finish(self, write: Write, *, written: bool, problem: str | None) -> None:
        """End the write, and catch up on outside edits to its files."""
        if problem:
            ids = {path: entity.id for path, entity in write.entities.items()}
            self._ledger.note_unindexed(Drift(ids.get(path), path, "index", problem) for path in write.revisions)
            self._needs_repair.set()
        if written:
            self._updating.note_changed(write.names)
        put_off = self._own.end(written=written)

        def edited() -> list[str]:
            return [path for path in put_off if not self._own.is_as_written(path)]

        if put_off and not problem:
            with suppress(sqlite3.Error, OSError):  # the next sweep finds them
                await self.reread(edited() if len(put_off) <= _FEW else await to_thread.run_sync(edited), time.time())

    @message
    async def _note_folders(self, listings: Sequence[layout.Listing]) -> None:
        top, findings = listings[0].folder, self._database.folder_findings
        kept = {folder: found for folder, found in findings.items() if not f"{folder}/".startswith(f"{top}/")}
        self._database.folder_findings = kept | {each.folder: each.findings for each in listings if each.findings}

    @message
    async def _change_over(self, new: building.NewIndex, changed: set[str]) -> bool:
        """False while a write is under way, since its rows are made for the old index."""
        if self._own.under_way:
            return False
        database, paths = self._database, list(filter(layout.is_indexed, changed))

        def catch_up() -> None:
            with database.snapshot() as old:
                new.catch_up(old, paths)

        database.commit_recent()
        await to_thread.run_sync(catch_up)
        await database.exchange(new)
        self._updating.outside_edits += 1
        self._ledger.note_everything()
        return True

    @message
    async def _note_alerts(self, keys: set[str], memos: Mapping[str, str]) -> None:
        """What is clean again needs no memory, unless it may have been edited since it was judged."""
        memory, ledger = self._database.memory, self._ledger
        await to_thread.run_sync(memory.remember, memos)
        if ledger.is_behind:
            ledger.untold = (ledger.untold or set()) | keys
            return
        clean = [key for key in keys if key not in ledger.verdicts.open]
        await self._database.set_fact(JUDGED, ledger.as_fact())
        await to_thread.run_sync(memory.forget, clean, list(map(alert_memo, clean)))

    async def _repair_when_needed(self) -> None:
        """The rows of writes whose index update failed."""
        while True:
            await self._needs_repair.wait()
            await anyio.sleep(_REPAIR_SECONDS)
            self._needs_repair = anyio.Event()
            try:
                await self.reread(self._ledger.unindexed_paths, since=0)
            except (sqlite3.Error, OSError) as error:
                log.warning("The index cannot be repaired yet: %s", error)
                self._needs_repair.set()

    def _differing(self, listings: Sequence[layout.Listing], view: View) -> list[str]:
        """The files that may not be as the index has them, going by their stamps."""
        disk, own, stamps = self._project.disk, self._own, view.index.stamps_under(listings[0].folder)

        def may_differ(path: str, stamp: str | None) -> bool:
            if own.under_way and path in own.under_way.revisions:
                return True  # the slice puts it off
            return not (stamp and stamp == layout.stamp_of(disk, path)) and not own.is_as_written(path)

        present = {path: stamps.pop(path, None) for listing in listings for path in listing.paths}
        unreadable = tuple(f"{listing.folder}/" for listing in listings if listing.is_unreadable)
        gone = [path for path in stamps if not path.startswith(unreadable) and may_differ(path, None)]
        return [path for path, stamp in present.items() if may_differ(path, stamp)] + gone
