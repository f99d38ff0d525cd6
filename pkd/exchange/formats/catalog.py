"""Every format, and reading a source in one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pkd.exchange.files import Files
from pkd.exchange.formats import adr, backlog, beads, github, taskmaster
from pkd.exchange.formats.drafts import UNREADABLE, Source
from pkd.exchange.formats.exports import FROM_BEADS, FROM_GITHUB
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.records import UnreadableSource
from pkd.model.errors import NotFound, PkdError


class Format(NamedTuple):
    name: str
    holds: str
    find: Callable[[Files, str], Found | None]  # at or below a path; the empty one means the usual place
    read: Callable[[Files, Found, Source], None]
    remedy: str  # where nothing is found
    is_one_file: bool  # so that it can come on standard input

    def locate(self, files: Files, start: str) -> Found:
        found = self.find(files, start)
        if found and found.paths:
            return found
        if not (files.is_folder(start) or files.is_file(start)):
            raise NotFound(f"There is no file or folder {files.shown(start)}.", "Correct the path.")
        where = f"in {files.shown(found.where if found else start)}" if start or found else "in the usual place"
        raise NotFound(f"There are no {self.holds} to read {where}.", self.remedy)

    def source_at(self, files: Files, found: Found) -> Source:
        """Raises UnreadableSource where the files are broken, or no record of them is in this format."""
        source = Source(warnings=list(found.warnings))
        self.read(files, found, source)
        if not source.drafts and not source.why_absent and UNREADABLE in source.left_out:
            raise UnreadableSource(source.left_out[UNREADABLE][0], f"Check that these are {self.holds}.")
        return source


FORMATS = {
    each.name: each
    for each in (
        Format("beads", "Beads issues", beads.find, beads.read, f"Give the file's path, or run: {FROM_BEADS}", True),
        Format("backlog", "Backlog.md tasks", backlog.find, backlog.read, "Give the backlog folder's path.", False),
        Format("github", "GitHub issues", github.find, github.read, f"Give a file's path, or run: {FROM_GITHUB}", True),
        Format("taskmaster", "Task Master tasks", taskmaster.find, taskmaster.read, "Give tasks.json's path.", True),
        Format("adr", "decision records", adr.find, adr.read, "Give the path of their folder.", False),
    )
}


class Offer(NamedTuple):
    command: str
    holds: str
    source: str


def noticed(root: str) -> Iterator[Offer]:
    """What the project could import. A source that cannot be read says why once somebody tries."""
    files = Files(root, is_project=True)
    for each in FORMATS.values():
        with suppress(OSError, PkdError):
            if (found := each.find(files, "")) and found.paths:
                yield Offer(f"pkd import {each.name}", each.holds, files.shown(found.where))
            elif found and each.name == "beads":  # whose data is in a database alone
                yield Offer(FROM_BEADS, each.holds, files.shown(found.where))
