"""Adding lines to a text, so that taking them out again leaves the very bytes that were there."""

import re
from dataclasses import dataclass

from pkd.model.errors import BrokenFile

_LAST_BREAK = re.compile(r"\r?\n\Z")
_LAST_BLANK_LINE = re.compile(r"^\r?\n\Z", re.MULTILINE)


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def with_paragraph(text: str | None, lines: str) -> str:
    """After a blank line, and ending in a line break unless the text did not."""
    if text is None:
        return lines + "\n"
    added = f"\n\n{lines}" if text and not text.endswith("\n") else f"\n{lines}\n"
    return text + added.replace("\n", newline_of(text))


def without_paragraph(text: str, start: int, end: int) -> str | None:
    """None where the text was nothing else."""
    before, after = text[:start], text[end:]
    if not before and not after:
        return None
    if not after or after[0] in "\r\n":
        before = _LAST_BLANK_LINE.sub("", before)
    return (before if text[end - 1] == "\n" else _LAST_BREAK.sub("", before)) + after


@dataclass(frozen=True)
class Block:
    """Lines between two comments that mark them as pkd's."""

    comment: str  # a template, such as `# {}`
    content: str

    @property
    def lines(self) -> str:
        return "\n".join([self._marker("begin"), self.content, self._marker("end")])

    def span_in(self, text: str) -> tuple[int, int] | None:
        either = "|".join(re.escape(self._marker(word)) for word in ("begin", "end"))
        markers = list(re.finditer(rf"^({either})[ \t]*(?:\r?\n|\Z)", text, re.MULTILINE))
        if not markers:
            return None
        if [marker[1] for marker in markers] != [self._marker("begin"), self._marker("end")]:
            problem = f"There must be one {self._marker('begin')} and then one {self._marker('end')}."
            raise BrokenFile(problem, text.count("\n", 0, markers[0].start()) + 1)
        return markers[0].start(), markers[1].end()

    def add(self, text: str | None) -> str:
        """A block that is there already is brought up to date where it stands."""
        if text is None or not (span := self.span_in(text)):
            return with_paragraph(text, self.lines)
        start, end = span
        lines = self.lines + "\n" * (text[end - 1] == "\n")
        return text[:start] + lines.replace("\n", newline_of(text)) + text[end:]

    def remove(self, text: str | None) -> str | None:
        return without_paragraph(text, *span) if text and (span := self.span_in(text)) else text

    def _marker(self, word: str) -> str:
        return self.comment.format(f"pkd:{word}")
