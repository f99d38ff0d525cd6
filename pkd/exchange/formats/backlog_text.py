"""The text of a Backlog.md task: its description, its comments, and all the rest."""

import re
from typing import NamedTuple

from pkd.exchange.formats.markdown import sections

_MARKS = re.compile(r"^<!-- (?:AC|DOD|COMMENTS|SECTION:[A-Z_]+):(?:BEGIN|END) -->[ \t]*(?:\n|\Z)", re.MULTILINE)
_CRITERION_NUMBER = re.compile(r"^(- \[[ xX]\] )#\d+ ", re.MULTILINE)
_COMMENT = re.compile(
    r"\s*(?:author:([^\n]*)\n)?(?:created:([^\n]*)\n)?---[ \t]*\n(.*?)^---[ \t]*$(?=\s*(?:\Z|author:|created:|---))",
    re.DOTALL | re.MULTILINE,
)


def _fenced(heading: str, mark: str) -> re.Pattern[str]:
    begin, end = (rf"^<!-- {mark}:{side} -->[ \t]*$" for side in ("BEGIN", "END"))
    return re.compile(rf"(?:^## {heading}\s*)?{begin}(.*?){end}\n*", re.DOTALL | re.MULTILINE)


_DESCRIPTION = _fenced("Description", "SECTION:DESCRIPTION")
_COMMENTS = _fenced("Comments", "COMMENTS")


class Texts(NamedTuple):
    description: str | None
    body: str
    comments: list[tuple[str, str, str]]  # the author, time and text of each


def task_texts(text: str) -> Texts:
    comments: list[tuple[str, str, str]] = []

    def without_comments(block: re.Match[str]) -> str:
        """A block that holds anything but comments stays in the text."""
        found, position = [], 0
        while comment := _COMMENT.match(block[1], position):
            author, created, words = comment.groups("")
            found.append((author.strip(), created.strip(), words.strip("\n")))
            position = comment.end()
        if block[1][position:].strip():
            return block[0]
        comments.extend(found)
        return ""

    description, rest = _apart_from_description(_COMMENTS.sub(without_comments, text))
    return Texts(_plain(description) or None, _plain(rest), comments)


def _apart_from_description(text: str) -> tuple[str, str]:
    if fenced := _DESCRIPTION.search(text):
        return fenced[1], text[: fenced.start()] + text[fenced.end() :]
    parts = sections(text)
    described = next((part for part in parts if part.level == 2 and part.heading.lower() == "description"), None)
    return described.text if described else "", "".join(part.whole for part in parts if part is not described)


def _plain(text: str) -> str:
    """Without Backlog.md's own marks. pkd numbers criteria itself."""
    return _CRITERION_NUMBER.sub(r"\1", _MARKS.sub("", text)).strip("\n").rstrip()
