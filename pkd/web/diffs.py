"""Two values of a field as the lines of a diff, with the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

from pkd.model import yaml_write
from pkd.model.values import as_text

_CONTEXT = 2
_LONGEST_MARKED = 2000  # characters; comparing words takes quadratic time
_WORD = re.compile(r"\w+|\s+|.")


class Line(NamedTuple):
    change: Literal["same", "removed", "added", "skipped"]
    text: str


def diff(before: object, after: object) -> list[Line]:
    return list(_differences(_lines_of(before), _lines_of(after)))


def _lines_of(value: object) -> list[str]:
    if isinstance(value, dict):
        return yaml_write.dump(value).splitlines()
    if isinstance(value, list):
        return yaml_write.dump_items(value, 0).splitlines()
    return [] if value is None else as_text(value).splitlines()


def _differences(old: list[str], new: list[str]) -> Iterator[Line]:
    for position, hunk in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)):
        if position:
            yield Line("skipped", "⋯")
        for change, old_start, old_end, new_start, new_end in hunk:
            removed, added = old[old_start:old_end], new[new_start:new_end]
            if change == "equal":
                yield from (Line("same", text) for text in removed)
            else:
                yield from (Line("removed", text) for text in _marked(removed, added))
                yield from (Line("added", text) for text in _marked(added, removed))


def _marked(lines: list[str], others: list[str]) -> Iterator[str]:
    """Where lines pair up with their other versions, the words that only they hold are marked."""
    if len(lines) != len(others):
        yield from lines
        return
    for line, other in zip(lines, others, strict=True):
        yield line if len(line) + len(other) > _LONGEST_MARKED else _with_own_words_marked(line, other)


def _with_own_words_marked(line: str, other: str) -> str:
    words = _WORD.findall(line)
    matcher = SequenceMatcher(None, words, _WORD.findall(other))
    if matcher.ratio() < 0.5:  # a line that was rewritten reads better whole
        return line
    runs = ((change, "".join(words[start:end])) for change, start, end, _, _ in matcher.get_opcodes() if start < end)
    return Markup().join(
        escape(run) if change == "equal" else Markup("<mark>{}</mark>").format(run) for change, run in runs
    )
