"""All-or-nothing, durable changes to several files, at the price of one flush.

A commit appends the new contents to the journal and flushes it; that is the point of no return. The files
are then replaced by rename, and flushed later by a checkpoint, which empties the journal. Recovery redoes
what a crash or power cut kept from the files, but only in the checkout that the write was made in, and never
overwrites bytes that it does not recognise.

The journal ends in zeros, which commits overwrite: a flush is several times as quick if the file has not grown.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from pkd.client import system
from pkd.model import limits
from pkd.model.digests import revision_or_none
from pkd.model.errors import OutcomeUnknown, PkdError, RevisionConflict, StorageFailed
from pkd.model.values import counted
from pkd.store.checkouts import Checkout, current_checkout, has_left
from pkd.store.disk import opened
from pkd.store.project import Project

JOURNAL = "journal"

_FRAME = struct.Struct("<QI")  # length and checksum
_APPLIED = b"applied"
_HELD_OPEN = 100
_ROOM = 128 << 10


class FileChange(NamedTuple):
    path: str
    before: str | None  # the revision that must be there, or no file
    after: bytes | None  # None removes the file
    read_back: bool = False  # prove that the disk holds it before anything else changes


class Kept(NamedTuple):
    """Contents that recovery could not put back, and has saved."""

    message: str
    path: str


class UnexpectedBytes(RevisionConflict):
    """A file changed while pkd was about to write it."""


THIS_BOOT = system.boot_id()


def first_commit(project: Project) -> bytes:
    """Tells the journal's present contents from those after a checkpoint. Empty where it holds nothing."""
    with suppress(OSError), open(project.state.path / JOURNAL, "rb") as journal:
        return journal.read(_FRAME.size).strip(b"\0")
    return b""


def staging_name(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}.pkd-{zlib.crc32(name.encode()):08x}-{name[:80]}.tmp"


def _origins(changes: Sequence[FileChange]) -> dict[str, str]:
    """For each new file that has a removed file's bytes, that file's path, so that a move keeps its permissions."""
    removed: dict[str | None, list[str]] = {}
    for change in changes:
        if change.after is None:
            removed.setdefault(change.before, []).append(change.path)
    origins = {}
    for change in reversed(changes) if removed else ():  # files with equal bytes pair up in their order
        is_new = change.before is None and change.after is not None
        if is_new and (paths := removed.get(revision_or_none(change.after))):
            origins[change.path] = paths.pop()
    return origins


@dataclass
class _History:
    """What the journal knows of one path."""

    revisions: set[str | None] = field(default_factory=set)
    contents: list[bytes] = field(default_factory=list)
    final: FileChange | None = None
    git_moved_on: bool = False  # since the final change


class _Commit(NamedTuple):
    changes: list[FileChange]
    boot: str | None
    checkout: Checkout | None
    applied: bool


class Journal:
    def __init__(self, project: Project, boot: str | None) -> None:
        self._project, self._disk, self._state, self._boot = project, project.disk, project.state, boot
        self._descriptor: int | None = None
        self._unflushed: set[str] = set()
        self._replaced: list[int] = []  # held open until the checkpoint, so that no caller waits while they are freed
        self.must_recover = True
        self.size = 0  # without the zeros
        self._capacity = 0

    def commit(self, changes: Sequence[FileChange]) -> None:
        try:
            self.recover()
            before = [self._expected_content(change) for change in changes]
            descriptor = self._open()
        except OSError as error:
            raise _storage_failed(error) from error
        start = self.size
        done: list[FileChange] = []
        try:
            self._append(descriptor, _encode(changes, self._boot, current_checkout(self._project.git)))
            if self.size > self._capacity:
                self._make_room(descriptor)
            self._disk.flush_data(descriptor)
            self._unflushed.update(change.path for change in changes)
            self._apply(changes, done)
        except (OSError, PkdError) as error:
            self._undo(descriptor, start, changes, list(zip(done, before, strict=False)))
            raise _storage_failed(error) if isinstance(error, OSError) else error from None
        try:
            self._append(descriptor, _APPLIED)
        except OSError:
            self.must_recover = True  # the write stands; recovery clears the half-written mark

    def checkpoint(self) -> None:
        """Flush the files, so that the journal is no longer needed for them."""
        if self.must_recover or self._descriptor is None or not self.size:
            return
        self._free_replaced()
        self._disk.flush_paths(self._unflushed)
        self._cut(self._descriptor, 0)
        self._unflushed.clear()
        self._make_room(self._descriptor)
        self._disk.flush(self._descriptor)

    def recover(self) -> list[Kept]:
        """Finish what was cut off, and say what could not be put back."""
        if not self.must_recover:
            return []
        descriptor = self._open()
        self._capacity = os.fstat(descriptor).st_size
        content = os.pread(descriptor, self._capacity, 0)
        self.size = os.lseek(descriptor, len(content.rstrip(b"\0")), os.SEEK_SET)
        histories: dict[str, _History] = {}
        for commit in _decode(content):
            self._unflushed.update(change.path for change in commit.changes)
            kernel_has_it = commit.boot is not None and commit.boot == self._boot
            if commit.applied and kernel_has_it:
                continue  # so whatever is there now came later
            git_moved_on = commit.checkout is not None and has_left(self._project.git, commit.checkout)
            for change in commit.changes:
                history = histories.setdefault(change.path, _History())
                history.revisions.add(change.before)
                history.contents += [change.after] if change.after and not kernel_has_it else []
                history.final, history.git_moved_on = change, git_moved_on
        kept = self._redo(histories)
        self.must_recover = False
        self.checkpoint()
        return kept

    def close(self) -> None:
        self._free_replaced()
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor, self.size, self.must_recover = None, 0, True

    def _free_replaced(self) -> None:
        while self._replaced:
            os.close(self._replaced.pop())

    def _open(self) -> int:
        if self._descriptor is not None and not os.fstat(self._descriptor).st_nlink and not self.must_recover:
            self.checkpoint()  # the journal was deleted, so the files must stand without it
            os.close(self._descriptor)
            self._descriptor, self._capacity = None, 0
        if self._descriptor is None:
            flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
            descriptor = os.open(self._state.file(JOURNAL), flags, 0o600)
            try:
                for folder in (self._state.path, self._state.path.parent):
                    with opened(str(folder)) as entry:
                        self._disk.flush(entry)
            except OSError:
                os.close(descriptor)
                raise
            self._descriptor = descriptor
        return self._descriptor

    def _append(self, descriptor: int, payload: bytes) -> None:
        frame = _FRAME.pack(len(payload), zlib.crc32(payload)) + payload
        self._disk.append(descriptor, frame)
        self.size += len(frame)

    def _make_room(self, descriptor: int) -> None:
        with suppress(OSError):  # it only saves time
            self._capacity = self.size + os.pwrite(descriptor, bytes(_ROOM), self.size)

    def _cut(self, descriptor: int, size: int) -> None:
        self._disk.truncate(descriptor, size)
        self.size = self._capacity = os.lseek(descriptor, size, os.SEEK_SET)
        self._disk.flush(descriptor)

    def _expected_content(self, change: FileChange) -> bytes | None:
        content = self._disk.read(change.path, limits.UNPACKED_BYTES)
        if revision_or_none(content) != change.before:
            raise UnexpectedBytes(f"{change.path} changed while it was being written.", path=change.path)
        return content

    def _apply(self, changes: Sequence[FileChange], done: list[FileChange]) -> None:
        """Everything that needs space comes first; after that, only renames and removals can fail."""
        moved_from = _origins(changes)
        for change in changes:
            if change.after is not None:
                staged = staging_name(change.path)
                self._disk.stage(staged, change.after, like=moved_from.get(change.path, change.path))
                if change.read_back:
                    self._disk.flush_paths([staged])
                    if self._disk.read(staged, limits.UNPACKED_BYTES) != change.after:
                        raise StorageFailed(f"{change.path} did not read back as it was written.")
        for change in changes:
            self._expected_content(change)
            if change.before and len(self._replaced) < _HELD_OPEN:
                self._replaced.append(os.open(self._disk.locate(change.path), os.O_RDONLY | os.O_NOFOLLOW))
            if change.after is None:
                self._disk.remove(change.path)
            else:
                self._disk.rename(staging_name(change.path), change.path)
            done.append(change)

    def _undo(
        self, descriptor: int, size: int, changes: Sequence[FileChange], done: list[tuple[FileChange, bytes | None]]
    ) -> None:
        try:
            for change in changes:
                self._remove_staged(change.path)
            self._apply([FileChange(each.path, revision_or_none(each.after), old) for each, old in reversed(done)], [])
            self._disk.flush_paths([each.path for each, _ in done])
            self._cut(descriptor, size)
        except (OSError, PkdError) as error:
            self.must_recover = True
            raise OutcomeUnknown(f"The write failed and could not be taken back ({error}).") from error

    def _redo(self, histories: dict[str, _History]) -> list[Kept]:
        redo, edited, left_behind = [], list[str](), list[str]()
        for path, history in histories.items():
            assert history.final
            wanted = history.final.after
            with suppress(PkdError):
                self._remove_staged(path)
                found = self._disk.read(path, limits.UNPACKED_BYTES)
                if found == wanted:
                    continue
                is_torn = found is not None and any(each.startswith(found.rstrip(b"\0")) for each in history.contents)
                if is_torn or (revision_or_none(found) in history.revisions and not history.git_moved_on):
                    redo.append(history.final._replace(before=revision_or_none(found)))
                    continue
            if wanted is not None:
                (left_behind if history.git_moved_on else edited).append(self._state.keep(path, wanted))
        self._apply(sorted(redo, key=lambda change: change.after is None), [])
        said = "A file was edited while pkd was writing it. The edit stands; pkd's version is in"
        kept = [Kept(f"{said} {path}.", path) for path in edited]
        if left_behind:
            said = "pkd was cut off, and git has changed the files since, so its last writes were not made again here."
            where = f"The texts of {counted(len(left_behind), 'file')} are kept, the last in {left_behind[-1]}."
            kept.append(Kept(f"{said} {where}", left_behind[-1]))
        return kept

    def _remove_staged(self, path: str) -> None:
        """A read-only disk refuses to remove even what is not there."""
        if os.path.lexists(self._disk.locate(staged := staging_name(path))):
            self._disk.remove(staged)


def _storage_failed(error: OSError) -> StorageFailed:
    return StorageFailed.because(error, "The disk refused the write")


def _encode(changes: Sequence[FileChange], boot: str | None, checkout: Checkout | None) -> bytes:
    table = [
        (each.path, each.before, None if each.after is None else len(each.after), each.read_back) for each in changes
    ]
    header = orjson.dumps([boot, table, *(checkout or ())])
    return b"".join([header, b"\n", *(each.after or b"" for each in changes)])


def _frames(journal: bytes) -> Iterator[bytes]:
    """Up to the first torn frame, which belongs to a write that was never acknowledged."""
    position = 0
    while position + _FRAME.size <= len(journal):
        length, checksum = _FRAME.unpack_from(journal, position)
        position += _FRAME.size + length
        payload = journal[position - length : position]
        if not length or len(payload) != length or zlib.crc32(payload) != checksum:
            return
        yield payload


def _decode(journal: bytes) -> Iterator[_Commit]:
    frames = list(_frames(journal))
    for payload, following in zip(frames, [*frames[1:], b""], strict=False):
        if payload == _APPLIED:
            continue
        position = payload.index(b"\n") + 1
        boot, table, *checkout = orjson.loads(payload[:position])
        changes = []
        for path, before, length, read_back in table:
            after = None if length is None else payload[position : position + length]
            position += length or 0
            changes.append(FileChange(path, before, after, read_back))
        yield _Commit(changes, boot, Checkout(*checkout) if checkout else None, applied=following == _APPLIED)
