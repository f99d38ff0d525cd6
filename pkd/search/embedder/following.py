"""One worktree's index, as the embedder follows it."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pkd.index import embeddable
from pkd.index.embeddable import NO_MARK, Mark, Version
from pkd.index.texts import Querying, texts_of
from pkd.index.vectors import Embedded, Signs, VectorCache
from pkd.search.embedder.neighbours import Neighbours
from pkd.search.embedder.passages import wording

_OVERLAP = 1000  # rows; one may be stored a little later than others with higher numbers


class Job(NamedTuple):
    """A text that no worktree has had embedded."""

    version: Version
    digest: bytes
    wording: str


class IndexUnreadable(Exception):
    """It is gone, replaced or damaged, which is for the daemon to mend."""


class Following:
    def __init__(self, file: Path, cache: VectorCache) -> None:
        self.neighbours = Neighbours()
        self.mark = NO_MARK
        self._file, self._cache = file, cache
        self._inode = _inode_of(file)
        self._digests: dict[str, str] = {}  # of the latest version of each id
        self._waiting: list[Version] = []  # the newest last
        self._under_way: list[Job] = []

    @property
    def waiting(self) -> int:
        return len(self._waiting) + len(self._under_way)

    def is_replaced(self) -> bool:
        return _inode_of(self._file) != self._inode

    def catch_up(self, mark: Mark) -> None:
        """Take in the rows that are new, unless the daemon's `mark` says that there are none."""
        if mark == self.mark:
            return
        with self._snapshot() as index:
            versions = embeddable.after(index, [number - _OVERLAP for number in self.mark])
            self.mark = embeddable.mark_of(index)
        still_waiting = {version.id: version for version in self._waiting}
        fresh = [each for each in versions if self._digests.get(each.id) != each.digest or each.id in still_waiting]
        self._digests.update((version.id, version.digest) for version in fresh)
        known = self._cache.of_versions([version.digest for version in fresh])
        self._add([(version.id, known[version.digest]) for version in fresh if version.digest in known])
        still_waiting.update((version.id, version) for version in fresh)
        self._waiting = sorted(version for version in still_waiting.values() if version.digest not in known)

    def take(self, count: int) -> list[Job]:
        """Go through the newest that wait. Those whose texts have vectors are done, and the others need `finish`."""
        with self._snapshot() as index:
            texts = texts_of(index, [version.n for version in self._waiting[-count:]])
        jobs, known = list[Job](), list[tuple[Version, Signs]]()
        for version in self._waiting[-count:]:
            if version.n not in texts:  # it has gone, or will come again under another number
                self._digests.pop(version.id, None)
                continue
            worded = wording(texts[version.n])
            digest = _digest_of(worded)
            if signs := self._cache.of_text(digest):
                known.append((version, signs))
            else:
                jobs.append(Job(version, digest, worded))
        del self._waiting[-count:]
        self._under_way += jobs
        with self._cache.writing():
            self._note(known)
        return jobs

    def finish(self, jobs: Sequence[Job], results: Sequence[Embedded]) -> None:
        self._under_way = [job for job in self._under_way if job not in jobs]
        with self._cache.writing():
            done = zip(jobs, results, strict=True)
            self._note([(job.version, self._cache.add_text(job.digest, result)) for job, result in done])

    def under_way(self) -> list[Job]:
        return list(self._under_way)

    @contextmanager
    def _snapshot(self) -> Iterator[Querying]:
        try:
            with embeddable.snapshot_of(self._file) as index:
                yield index
        except sqlite3.Error as error:
            raise IndexUnreadable from error
        if self.is_replaced():  # so its rows have other numbers
            raise IndexUnreadable

    def _note(self, embedded: list[tuple[Version, Signs]]) -> None:
        for version, signs in embedded:
            self._cache.add_version(version.digest, signs)
        latest = [(each.id, signs) for each, signs in embedded if self._digests.get(each.id) == each.digest]
        self._add(latest)

    def _add(self, found: list[tuple[str, Signs]]) -> None:
        """The vector of no words is somewhat near to every question."""
        blank = self._cache.of_text(_digest_of(""))
        self.neighbours.add([(name, signs) for name, signs in found if not blank or signs.text != blank.text])


def _digest_of(worded: str) -> bytes:
    return hashlib.sha256(worded.encode()).digest()[:16]


def _inode_of(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None
