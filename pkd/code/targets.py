"""What a caller asks about: a file, some of its lines, or a folder."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pkd.commits.chronicle import Reach
from pkd.model.errors import InvalidArgument
from pkd.store.blocking import about_to_block

_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?:?", re.DOTALL)
_LONGEST_PATH = 4096
_MOST_RENAMES = 20
_FILES_SAMPLED = 300


class Target(NamedTuple):
    path: str  # from the project's root, which is itself empty
    is_folder: bool = False
    lines: tuple[int, int] | None = None  # the first and the last

    def __str__(self) -> str:
        if self.lines:
            return f"{self.path}:{'-'.join(map(str, dict.fromkeys(self.lines)))}"
        return f"{self.path or '.'}/" if self.is_folder else self.path


class Name(NamedTuple):
    """A path that a target has, or had."""

    target: Target
    until: int | None = None  # the number of the commit that renamed it


def target_of(root: Path, given: str) -> Target:
    """From `PATH`, `PATH:LINE` or `PATH:FIRST-LAST`, absolute or from the root. The file need not exist."""
    if not given.strip() or "\0" in given or len(given) > _LONGEST_PATH:
        raise InvalidArgument(f"{given!r:.80} is not a path.", "Give a file or a folder of the project.", field="paths")
    text, lines = given, None
    if not os.path.lexists(root / text):
        text = text.strip()
        if match := _LINES.fullmatch(text):
            text, lines = match[1], (int(match[2]), int(match[3] or match[2]))
    if lines and not 1 <= lines[0] <= lines[1]:
        raise InvalidArgument(f"{given!r:.80} names no lines.", "Count from 1, as in app.py:10-20.", field="paths")
    path = _from_root(root, text)
    is_folder = text.endswith("/") or os.path.isdir(root / path)
    if lines and is_folder:
        raise InvalidArgument(f"{text!r:.80} is a folder, which has no lines.", "Leave the line out.", field="paths")
    return Target(path, is_folder, lines)


def _from_root(root: Path, text: str) -> str:
    location = os.path.normpath(root / text)
    # The second is the same place, for a caller who came to the project through a symbolic link.
    for spelling in (Path(location), Path(os.path.realpath(location))):
        if spelling.is_relative_to(root):
            path = "/".join(spelling.relative_to(root).parts)
            return os.fsencode(path).decode(errors="replace")
    raise InvalidArgument(f"{text!r:.200} is outside the project.", f"Give a path inside {root}.", field="paths")


def names_of(reach: Reach | None, target: Target) -> list[Name]:
    """Its path, and then those from which it was renamed. For a folder, those of the files that were moved in."""
    names = [Name(target)]
    for each, until in names:
        renames = reach.cache.renames_to(each.path, is_folder=each.is_folder) if reach and each.path else []
        for number, old, _ in renames:
            is_inside = target.is_folder and old.startswith(f"{target.path}/")
            if reach and number in reach and (until is None or number < until) and not is_inside:
                names.append(Name(Target(old), number))
            if len(names) > _MOST_RENAMES:
                return names
    return names


def some_files_in(root: Path, folder: str) -> list[str]:
    """Enough to tell which globs bear on the folder."""
    about_to_block()

    def files() -> Iterator[str]:
        for location, folders, names in os.walk(root / folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (os.path.relpath(os.path.join(location, name), root) for name in sorted(names))

    return list(islice(files(), _FILES_SAMPLED))
