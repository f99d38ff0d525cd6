"""The indexer: keeps the index equal to the files that it is told about, and sweeps for the rest."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import anyio
from anyio import to_thread

from pkd.daemon.actor import Actor, log
from pkd.daemon.notices import Notices
from pkd.drift.ledger import Ledger
from pkd.index.database import BUILT_WITH, Database
from pkd.index.records import Batch, current_revision
from pkd.model.digests import revision_or_none
from pkd.model.drift import Drift
from pkd.model.entity import Entity
from pkd.store import layout
from pkd.store.journal import FileChange
from pkd.store.project import Project
from pkd.tools.call import Progress, no_progress

_REPAIR_SECONDS = 1
_BUILDER_SECONDS = 0.01
_FEW = 64
_CHANGES_NAMED = 200


class Indexer(Actor):
    def __init__(
        self, project: Project, database: Database, ledger: Ledger, notices: Notices, builder: int | None
    ) -> None:
        self._builder = builder
        self._project, self._database, self._ledger, self._notices = project, database, ledger, notices
        self._own: dict[str, str | None] = {}  # what the writer has lately put on disk, or is about to
        self._needs_repair = anyio.Event()
        self._is_first_build = False
        # Held from reading or writing files until their rows are in, so that no older row can follow a newer.
        self.lock = anyio.Lock(fast_acquire=True)

    async def run(self) -> None:
        """Repair the rows of writes whose index update failed."""
        while True:
            await self._needs_repair.wait()
            await anyio.sleep(_REPAIR_SECONDS)
            self._needs_repair = anyio.Event()
            try:
                await self.reread(self._ledger.unindexed_paths, time.time())
            except (sqlite3.Error, OSError) as error:
                log.warning("The index cannot be repaired yet: %s", error)
                self._needs_repair.set()

    async def open(self, *, discard: bool = False) -> None:
        async with self.lock:
            while self._builder and not os.waitpid(self._builder, os.WNOHANG)[0]:
                await anyio.sleep(_BUILDER_SECONDS)
            self._builder = None
            await self._database.open(discard=discard)
            with self._database.snapshot() as index:
                self._is_first_build = index.memo(BUILT_WITH) is None
                self._ledger.resume(index)

    def is_stale(self) -> bool:
        """Whether the rows were made with other schemas than those in force."""
        with self._database.snapshot() as index:
            return index.memo(BUILT_WITH) != self._project.catalog.fingerprint

    def really_changed(self, paths: Collection[str], *, sure: bool) -> set[str]:
        """Most of what the watcher hears is the writer's own work. A few others are compared with the index, if
        it is `sure` that no older version is on its way there."""
        others = {path for path in paths if not self._is_own(path)}
        if not (sure and 0 < len(others) <= _FEW):
            return others
        with self._database.snapshot() as index:
            indexed = index.revisions(others)
        return {path for path in others if current_revision(self._project, path) != indexed.get(path)}

    def expect(self, changes: Sequence[FileChange]) -> None:
        self._own |= {each.path: revision_or_none(each.after) for each in changes}
        for path in filter(layout.is_manifest, (each.path for each in changes)):
            self._own[path] = f"{self._own[path]}{self._own.get(layout.pack_of(path))}"

    async def publish(self) -> None:
        """For when the writer rests."""
        self._own = {path: self._own[path] for path in self._ledger.unindexed_paths if path in self._own}
        with suppress(sqlite3.Error):  # the watcher finds the index lost, and sweeps
            await self._database.publish()

    def forget(self, paths: Collection[str]) -> None:
        for path in paths:
            self._own.pop(path, None)

    async def record(self, changes: Sequence[FileChange], entities: Sequence[Entity], *, slow: bool) -> str | None:
        """Index what the writer wrote, under the lock that it holds. Returns why that failed, if it did."""
        written = {entity.path: entity for entity in entities}
        paths = [each.path for each in changes if layout.is_indexed(each.path)]

        def rows() -> Batch:
            batch = Batch(self._project, self._database.numbers)
            for path in paths:
                if path in written:
                    batch.written(written[path])
                else:
                    batch.read([path], {path: ""})
            return batch

        try:
            if slow:
                await self._database.apply(batch := await to_thread.run_sync(rows))
            else:
                await self._database.apply_recent(batch := rows())
        except (sqlite3.Error, OSError) as error:
            log.error("A write is on disk, but the index could not follow: %s", error)
            self._ledger.note_unindexed(
                Drift(written[p].id if p in written else None, p, "index", str(error)) for p in paths
            )
            self._needs_repair.set()
            return f"The write stands, but the index could not be updated ({error}); it will be repaired."
        self._ledger.note_written(set(paths), batch.ids)
        self._publish(batch, by_hand=False)
        return None

    async def sweep(
        self,
        listings: Sequence[layout.Listing],
        since: float,
        progress: Progress = no_progress,
        *,
        rebuild: bool = False,
    ) -> None:
        """Bring the first listing's folder, and all below it, up to date. `since` is when it last was."""
        top, catalog = listings[0].folder, self._project.catalog
        findings = self._database.folder_findings
        kept = {folder: found for folder, found in findings.items() if not f"{folder}/".startswith(f"{top}/")}
        self._database.folder_findings = kept | {each.folder: each.findings for each in listings if each.findings}
        paths = await to_thread.run_sync(self._differing, listings, rebuild)
        await self.reread(paths, since, progress, force=rebuild)
        if rebuild:
            await self._database.remember({BUILT_WITH: catalog.fingerprint})
            self._is_first_build = False
            self._ledger.reset()

    async def reread(
        self, paths: Sequence[str], since: float, progress: Progress = no_progress, *, force: bool = False
    ) -> None:
        """In slices, between which writes get their turn."""
        done = 0
        while done < len(paths):
            async with self.lock:
                with anyio.CancelScope(shield=True):
                    done += await self.reread_slice(paths[done : done + Batch.FILES], since, force=force)
            await progress(done, len(paths), "Indexing files")

    async def reread_slice(self, paths: Sequence[str], since: float, *, force: bool = False) -> int:
        """Read as many of the files as make one slice, under a lock that the caller holds."""
        batch = Batch(self._project, self._database.numbers, 0 if self._is_first_build else since)

        def read() -> int:
            with self._database.snapshot() as index:
                count = batch.read(paths, index.revisions(paths), force=force)
                batch.include_former_ids(index)
            return count

        count = await to_thread.run_sync(read)
        if batch.edited or (force and batch):
            await self._database.apply(batch)
        elif batch:
            with suppress(sqlite3.Error):  # newer stamps only spare the next sweep some reading
                await self._database.apply(batch)
        self.forget(paths[:count])
        self._ledger.note_indexed(paths[:count])
        if batch.edited and not self._is_first_build:
            self._ledger.note(batch.edited, batch.ids)
            self._publish(batch, by_hand=True)
        return count

    async def judge(self) -> None:
        """Bring the drift ledger up to date, under a lock that the caller holds."""

        def judge() -> None:
            with self._database.snapshot() as index:
                self._ledger.judge(index)

        before = self._ledger.open
        await to_thread.run_sync(judge)
        if self._ledger.open != before:
            self._notices.publish({"type": "change", "ids": [], "count": 0, "by_hand": False, "drift": True})

    def _is_own(self, path: str) -> bool:
        return self._own.get(path, "") != "" and current_revision(self._project, path) == self._own.get(path, "")

    def _differing(self, listings: Sequence[layout.Listing], everything: bool) -> list[str]:
        disk = self._project.disk
        with self._database.snapshot() as index:
            stamps = index.stamps_under(listings[0].folder)

        def present() -> Iterator[str]:
            for path in (path for listing in listings for path in listing.paths):
                stamp = stamps.pop(path, None)
                if everything or ((not stamp or stamp != layout.stamp_of(disk, path)) and not self._is_own(path)):
                    yield path

        unreadable = tuple(f"{listing.folder}/" for listing in listings if listing.is_unreadable)
        return [*present(), *(path for path in stamps if not path.startswith(unreadable) and not self._is_own(path))]

    def _publish(self, batch: Batch, *, by_hand: bool) -> None:
        if self._notices.has_listeners:
            ids = sorted(batch.ids)
            self._notices.publish(
                {"type": "change", "ids": ids[:_CHANGES_NAMED], "count": len(ids), "by_hand": by_hand}
            )
