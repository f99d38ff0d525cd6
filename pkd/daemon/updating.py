"""The indexer's two ways of updating rows: from files that changed outside, and from what the writer wrote."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import anyio
from anyio import to_thread

from pkd.daemon.notices import Notices
from pkd.daemon.own_writes import Write
from pkd.drift.ledger import Ledger
from pkd.index import storing
from pkd.index.database import Database
from pkd.index.memory import Version
from pkd.index.reader import Reader
from pkd.index.records import Batch
from pkd.index.storing import Statement
from pkd.index.tables import File
from pkd.model import limits
from pkd.store.project import Project

_ONE_SAVE = 8  # entities and files; so few are stored sooner than a thread can be asked


class Rows(NamedTuple):
    paths: set[str]
    batch: Batch
    statements: list[Statement]
    are_few: bool


class Updating:
    """Part of the indexer. Each update reaches the ledger, the clients and whoever tracks."""

    def __init__(self, project: Project, database: Database, ledger: Ledger, notices: Notices) -> None:
        self._project, self._database, self._ledger, self._notices = project, database, ledger, notices
        self._trackers: dict[object, set[str]] = {}
        self._being_stored: set[str] = set()
        self.outside_edits = 0

    @contextmanager
    def tracking(self) -> Iterator[set[str]]:
        self._trackers[key := object()] = set(self._being_stored)
        try:
            yield self._trackers[key]
        finally:
            del self._trackers[key]

    def note_changed(self, names: Collection[str]) -> None:
        for tracker in self._trackers.values():
            tracker.update(names)

    async def reread(self, paths: Sequence[str], since: float, *, skip: Callable[[str], bool]) -> int:
        """Read as many of the files as make one slice, and say how many that were. `since` is when they were last
        known to be as the index has them; with 0, what they displace is not remembered."""
        if not (wanted := [path for path in paths if not skip(path)]):
            return len(paths)
        batch = Batch(self._project, self._database.numbers)
        self._database.commit_recent()
        with anyio.CancelScope(shield=True):
            count, statements = await to_thread.run_sync(self._read, batch, wanted, since)
            if batch.edited:
                await self._store_edits(batch, statements)
            elif batch:
                with suppress(sqlite3.Error):  # newer stamps only spare the next sweep some reading
                    await self._database.apply(statements)
        self._ledger.note_indexed(wanted[:count])
        return len(paths) if count == len(wanted) else paths.index(wanted[count])

    def rows_of(self, index: Reader, write: Write, paths: Sequence[str], are_few: bool) -> Rows:
        """The rows for some of a write's files. What they replace is kept so that it can be put back, and what
        was written in case the index is lost."""
        batch, memory = Batch(self._project, self._database.numbers), self._database.memory
        batch.packed([write.packed[path] for path in paths if path in write.packed])
        manifests = {member.manifest for member in write.packed.values()}
        others = [path for path in paths if path not in write.packed]
        indexed = index.revisions(others)
        for path in others:
            if path in manifests:
                batch.rows["files"].append(File(path, "", write.revisions[path] or ""))
            elif path in write.entities and write.catalog is self._project.catalog:
                batch.written(write.entities[path], is_new=path not in indexed)
            else:
                batch.read([path], {path: ""})
        if indexed:
            memory.keep(version for version in index.versions_in(indexed) if version.id in write.names)
        written = (write.entities[path] for path in paths if path in write.entities)
        memory.keep(Version(each.id, each.digest, each.path, each.document.text) for each in written if not each.is_log)
        if not are_few:
            memory.save()
        return Rows(set(paths), batch, storing.statements(batch, searchable=not are_few), are_few)

    async def record(self, rows: Rows) -> None:
        if rows.are_few:
            await self._database.apply_recent(rows.statements, len(rows.batch.entities))
        else:
            await self._database.apply(rows.statements)
        self._ledger.note_written(rows.paths, rows.batch.ids)
        self._tell_clients(rows.batch, by_hand=False)

    def _read(self, batch: Batch, paths: Sequence[str], since: float) -> tuple[int, list[Statement]]:
        with self._database.snapshot() as index:
            count = batch.read(paths, index.revisions(paths))
            if batch.edited and since:
                found = index.versions_in(set(batch.edited).intersection(batch.replaced))
                self._database.memory.displace(found, index.unknown_among(batch.entities), since)
            batch.ids.update(index.ids_in_files(batch.edited))
        return count, storing.statements(batch)

    async def _store_edits(self, batch: Batch, statements: list[Statement]) -> None:
        """A snapshot may see the rows a moment before the ledger hears of them, so trackers hear first."""
        self._being_stored = {*batch.edited, *batch.ids, *batch.in_blocks}
        self.note_changed(self._being_stored)
        try:
            if len(batch.ids) + len(batch.replaced) <= _ONE_SAVE:
                await self._database.apply_recent(statements, len(batch.entities))
                self._database.commit_recent()
            else:
                await self._database.apply(statements)
        finally:
            self._being_stored = set()
        self.outside_edits += 1
        self._ledger.note_edited(batch.edited, batch.ids)
        self._tell_clients(batch, by_hand=True)

    def _tell_clients(self, batch: Batch, *, by_hand: bool) -> None:
        if self._notices.has_listeners:
            ids = sorted(batch.ids)
            self._notices.publish(
                {"type": "change", "ids": ids[: limits.IDS_IN_A_NOTICE], "count": len(ids), "by_hand": by_hand}
            )
