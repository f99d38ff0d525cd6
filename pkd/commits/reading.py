"""From git's commits to what is kept of each: the names that it mentions, and the code that it changes."""

import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pkd.index.commit_cache import Mention, Reading
from pkd.model.ids import ID_IN_TEXT, ISSUE_NUMBER, WORD_ID, split_id
from pkd.store import git_process, layout
from pkd.store.git_process import GitRefused
from pkd.store.settings import FILE as SETTINGS_FILE

BATCH = 200  # commits that are read together

# How a commit mentions a name.
IN_SUBJECT, IN_MESSAGE, AS_FILE, AS_LOG_ENTRY = "subject", "message", "file", "log"

# A commit beyond these is bulk, and says nothing by what it carries, or of the files that it changes.
MOST_ENTITIES = 8
MOST_FILES = 100
_MOST_LOG_ENTRIES = 100
_MOST_NAMES = 100
_LONGEST_MESSAGE = 20_000
_LONGEST_SUBJECT = 200

_TOKEN = r"(?<![A-Za-z0-9])[A-Za-z][a-z]++(?:[A-Z][a-z]++){1,2}(?![A-Za-z0-9])"
_NAME = re.compile(rf"{ID_IN_TEXT.pattern}(?:\.\d++)*+|{_TOKEN}")  # BACK-24.1 is not BACK-24
_WORD_ID = re.compile(WORD_ID)
_ENDS_NUMBERED = re.compile(r"-[^\W\d]*+\d[\w.]*+\Z")
_FORMER_ID = re.compile(f"{ISSUE_NUMBER}|{WORD_ID}")
_CITING_WORD = r"\b(?:(?:clos|resolv|complet)e[sd]?|fix(?:e[sd])?|refs?|see|issues?|beads?|part of)\b"
_CITATION = re.compile(rf"{_CITING_WORD}:? *+((?:(?:{_FORMER_ID.pattern})(?:,? and |, *| )?)++)", re.IGNORECASE)
_SET_APART = re.compile(rf"(?<=[(\[]){WORD_ID}(?=[])])|^{WORD_ID}(?=:)")
_ENTITY_FILE = re.compile(r"/([A-Z][A-Z0-9]*-[^/]+)\.md\Z")
_LOG_PREFIX = "LOG-"

_NAMES_AND_STATUS = ["-r", "-z", "--name-status", "--relative"]
# Finding an edited rename needs the files' contents, which a partial clone lacks.
_RENAME_OPTIONS = (["-M", "-l400"], ["-M100%"])


class Change(NamedTuple):
    status: str  # as git gives it: A, M, D, or R with the likeness
    path: str
    old: str | None


def key_of(name: str) -> str:
    """The token, which every spelling of an id holds."""
    parts = split_id(name)
    return (parts.token if parts else name).lower()


def walk(root: Path, revisions: Sequence[str]) -> Generator[list[str]]:
    """What `git rev-list` prints, parents first, a batch at a time. Raises GitRefused."""
    asked = ["--no-replace-objects", "rev-list", "--reverse", "--date-order", *revisions, "--"]
    with git_process.start(root, asked) as process:
        assert isinstance(process.stdout, io.RawIOBase)
        try:
            lines = io.TextIOWrapper(io.BufferedReader(process.stdout), "ascii")
            while some := [line.rstrip() for line in islice(lines, BATCH)]:
                yield some
            if process.wait():
                raise GitRefused("Git cannot list the commits.")
        finally:
            process.kill()


def shallow_ends(common_folder: Path) -> bytes:
    """The commits at which a shallow clone is cut off, one a line; empty in a whole one."""
    try:
        return (common_folder / "shallow").read_bytes()
    except FileNotFoundError:
        return b""


def read_commits(root: Path, shas: Sequence[str], ends: bytes) -> list[Reading]:
    """The `ends` of a shallow clone seem to add every file, so only their messages count."""
    options = ["--stdin", "--root", "--always", "--encoding=UTF-8", "--format=%x00%H%x00%ct%x00%B"]
    fields = iter(diff_tree(root, options, "".join(f"{sha}\n" for sha in shas)))
    next(fields, None)
    readings = []
    for sha in fields:
        time, message = int(next(fields) or 0), next(fields)
        readings.append(_reading(sha, time, message, list(changes_in(fields)), is_cut_off=sha.encode() in ends))
    return readings


def diff_tree(root: Path, arguments: Sequence[str], given: str = "") -> list[str]:
    """Its fields, with as many renames as this clone can tell. Raises GitRefused."""

    def fields(renames: list[str]) -> list[str]:
        asked = ["--no-replace-objects", "diff-tree", *_NAMES_AND_STATUS, *renames, *arguments]
        return git_process.answer(root, asked, given.encode()).decode(errors="replace").split("\0")

    try:
        return fields(_RENAME_OPTIONS[0])
    except GitRefused:
        return fields(_RENAME_OPTIONS[1])


def changes_in(fields: Iterator[str]) -> Iterator[Change]:
    """Up to the empty field that ends a commit's."""
    while status := next(fields, "").strip():
        old = next(fields) if status.startswith("R") else None
        yield Change(status, next(fields), old)


def is_code(path: str) -> bool:
    """Anything but the project's memory. Skills are written and reviewed as code is."""
    if not path.startswith(f"{layout.CONTEXT}/"):
        return path != SETTINGS_FILE
    is_memory = layout.is_indexed(path) or path.startswith(f"{layout.ARCHIVES}/")
    return not is_memory or path.startswith(f"{layout.CONTEXT}/skills/")


def carried_by(changes: Iterable[Change]) -> list[Mention]:
    """The log entries that are added, and the entities that are added or changed. A mere move is neither."""
    carried = []
    for change in changes:
        if change.status in ("D", "R100") or is_code(change.path) or not (file := _ENTITY_FILE.search(change.path)):
            continue
        if not file[1].startswith(_LOG_PREFIX):
            carried.append(Mention(file[1], AS_FILE, key_of(file[1])))
        elif not change.old or not change.old.endswith(file[0]):  # git may take a new entry for a packed one, renamed
            carried.append(Mention(file[1], AS_LOG_ENTRY, file[1].lower()))
    return carried


def _reading(sha: str, time: int, message: str, changes: list[Change], *, is_cut_off: bool) -> Reading:
    subject, _, body = message[:_LONGEST_MESSAGE].strip().partition("\n")
    code = [change for change in changes if is_code(change.path)]
    added = [change.path for change in code if change.status == "A" or change.old]
    if is_cut_off:
        code = changes = []
    mentions = [*_named_in(subject, IN_SUBJECT), *_named_in(body, IN_MESSAGE)][:_MOST_NAMES]
    if 0 < len(code) <= MOST_FILES and not _is_bulk(carried := carried_by(changes)):
        mentions += carried
    is_telling = mentions and len(code) <= MOST_FILES
    changed = [(change.path, change.status == "A") for change in code] if is_telling else []
    renames = [(change.path, change.old) for change in code if change.old]
    return Reading(sha, time, subject.strip()[:_LONGEST_SUBJECT], len(code), mentions, changed, renames, added)


def _named_in(text: str, how: str) -> list[Mention]:
    own = [match[0].rstrip("-_") for match in _NAME.finditer(text)]
    return [Mention(name, how, key_of(name)) for name in dict.fromkeys([*own, *_former_ids_in(text)])]


def _former_ids_in(text: str) -> list[str]:
    """`bd-a1b2` counts anywhere. `bd-eclx` looks like any word, and `#12` may be a step or another repository's pull
    request, so those count only where the message cites them."""
    numbered = filter(_ENDS_NUMBERED.search, _WORD_ID.findall(text))
    cited = (name for names in _CITATION.findall(text) for name in _FORMER_ID.findall(names))
    return [*numbered, *cited, *_SET_APART.findall(text)]


def _is_bulk(carried: list[Mention]) -> bool:
    entities = sum(mention.how == AS_FILE for mention in carried)
    return entities > MOST_ENTITIES or len(carried) - entities > _MOST_LOG_ENTRIES
