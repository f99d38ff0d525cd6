"""The transition notes in a body. Each says when it was written, so a merge may leave them in any order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

_NOTE = re.compile(r"^(?=## Transition note \()", re.MULTILINE)
_MOST_REORDERED = 5


def split_notes(body: str) -> tuple[str, list[str]]:
    """The text before the first note, and each note with all that follows it up to the next."""
    text, *notes = _NOTE.split(body)
    return text, notes


def heading_of(note: str) -> str:
    return note.splitlines()[0]


def split_new_notes(body: str, base: str, newline: str) -> tuple[str, list[str]]:
    """The text, and the notes at its end that the base lacks. A note that was edited is known by its heading."""
    text, notes = split_notes(body)
    in_base = [note.rstrip() for note in split_notes(base)[1]]
    headings, old = Counter(map(heading_of, in_base)), 0
    for count, note in enumerate(notes, 1):
        headings[heading_of(note)] -= 1
        if headings[heading_of(note)] >= 0 or note.rstrip() in in_base:
            old = count
    text = "".join([text, *notes[:old]]).rstrip("\r\n")
    return text and text + newline, [note.rstrip("\r\n") for note in notes[old:]]


def without_repeats(merged: str, *sides: str) -> str:
    """A note that reached both sides by different ways is kept as often as one side has it."""
    allowed = Counter[str]()
    for side in sides:
        allowed |= Counter(note.rstrip() for note in split_notes(side)[1])
    text, notes = split_notes(merged)
    seen, kept = Counter[str](), []
    for note in notes:
        seen[note.rstrip()] += 1
        if seen[note.rstrip()] <= max(allowed[note.rstrip()], 1):
            kept.append(note)
    if kept == notes:
        return merged
    return "".join([text, *kept]).rstrip() + merged[len(merged.rstrip()) :]


def reorderings(body: str) -> Iterator[str]:
    """The body with its last few notes in every order."""
    text, notes = split_notes(body)
    for last in permutations(notes[-_MOST_REORDERED:]):
        yield "\n\n".join(part.rstrip() for part in (text, *notes[:-_MOST_REORDERED], *last))
