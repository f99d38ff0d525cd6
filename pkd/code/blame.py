"""The commits that last changed some lines of a file as it is now."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from pkd.code.targets import Target
from pkd.model.errors import InvalidArgument
from pkd.model.values import counted
from pkd.store import git_process
from pkd.store.git import Git

_ORIGIN = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


class Blame(NamedTuple):
    shas: list[str]
    gap: str | None = None


def blame(git: Git, head: str, target: Target, shallow_ends: bytes) -> Blame:
    """Git is asked about HEAD's text only, since it would pass the working file through the repository's filters."""
    assert target.lines
    first, last = target.lines
    file = git.root / target.path
    current = file.read_bytes() if file.is_file() and file.resolve().is_relative_to(git.root) else None
    committed = git.content(f"{head}:./{target.path}") if head else None
    if current is None and committed is None:
        return Blame([], f"{target} cannot be traced, since the last commit has no such file.")
    now = _lines(committed or b"" if current is None else current)
    if first > len(now):
        raise InvalidArgument(f"{target.path} has {counted(len(now), 'line')}.", "Name one of them.", field="paths")
    asked = range(first, min(last, len(now)) + 1)
    wanted = _committed_numbers(_lines(committed or b""), now, asked)
    if not wanted:
        return Blame([], f"{target} is not committed yet.")
    options = ["--incremental", "--no-textconv", "-w", f"-L{min(wanted)},{max(wanted)}"]
    try:
        said = git_process.answer(git.root, ["--no-replace-objects", "blame", *options, head, "--", target.path])
    except git_process.GitRefused as refusal:
        return Blame([], f"{target} cannot be traced. {refusal.message}")
    origins = (
        (sha.decode(), range(int(start), int(start) + int(count))) for sha, start, count in _ORIGIN.findall(said)
    )
    shas = list(dict.fromkeys(sha for sha, numbers in origins if not wanted.isdisjoint(numbers)))
    # Git credits all that is older to the commit where a shallow clone ends.
    traced = [sha for sha in shas if sha.encode() not in shallow_ends]
    gaps = [f"Part of {target} is not committed yet."] if len(wanted) < len(asked) else []
    if traced != shas:
        gaps.append(f"{'Part of ' if traced else ''}{target} cannot be traced in this shallow clone.")
    return Blame(traced, " ".join(gaps) or None)


def _lines(content: bytes) -> list[bytes]:
    """As git counts them, without what a checkout may add to their ends."""
    return [line.rstrip() for line in content.removesuffix(b"\n").split(b"\n")] if content else []


def _committed_numbers(committed: list[bytes], now: list[bytes], numbers: range) -> set[int]:
    if committed == now:
        return set(numbers)
    blocks = SequenceMatcher(None, committed, now).get_matching_blocks()
    return {old + step for old, new, size in blocks for step in range(1, size + 1) if new + step in numbers}
