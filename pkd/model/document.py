"""A Markdown file with YAML front matter, held so that it can be written back byte for byte."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pkd.model import yaml_edit, yaml_read, yaml_write
from pkd.model.errors import BrokenFile
from pkd.model.text import decode as decode
from pkd.model.text import line_at, without_lone_crs
from pkd.model.values import Json

_Fences = tuple[re.Match[str] | None, re.Match[str] | None]

_OPENING = re.compile(r"[\ufeff\r\n]*+(?:[ \t]*+[\r\n]\ufeff*+)*+---[ \t]*+(?:\r?\n|\r(?!\r\n))")
_CLOSING = re.compile(r"---(?<=\n---)[ \t]*(?:\r?\n|\Z)")
# YAML's own end mark, unless a --- line follows it with nothing but comments between.
_CLOSING_DOTS = re.compile(r"\.\.\.(?<=\n\.\.\.)[ \t]*+(?:\r?\n|\Z)(?!(?:\s|#.*+)*+(?<=\n)---[ \t]*(?:\r?\n|\Z))")
_KEY_OF_AN_ENTITY = re.compile(r"\b(?:apiVersion|kind|metadata|spec|name)['\"]?[ \t]*:")
_KEY_THAT_MAKES_AN_ENTITY = re.compile(r"^['\"]?(?:apiVersion|name)['\"]?[ \t]*:", re.MULTILINE)
_CODE_FENCE_OR_CONFLICT = re.compile(r"^(?: {0,3}(```|~~~)|<{7}[ \r\n])", re.MULTILINE)
_LEADING_BLANK_LINES = re.compile(r"\s*\n")


def refuse_conflict_markers(text: str) -> None:
    """Markers inside a fenced code block are quoted, not left by git."""
    if "<" not in text or "<<<<<<<" not in text or "\n>>>>>>>" not in text:
        return
    fence = None
    for match in _CODE_FENCE_OR_CONFLICT.finditer(text):
        if not match[1] and not fence:
            raise BrokenFile("The file holds git conflict markers.", text.count("\n", 0, match.start()) + 1)
        if match[1] and fence in (None, match[1]):
            fence = None if fence else match[1]


def body_of(text: str) -> str:
    """The body of a document's text, without parsing its front matter."""
    text = _in_lines(text)
    _, closing = _fences(text)
    return _clean_body(text[closing.end() :] if closing else text)


def _in_lines(text: str) -> str:
    """A CR by itself ends lines only in a file whose opening fence ends in one."""
    opening = _OPENING.match(text) if "\r" in text else None
    return without_lone_crs(text) if opening and opening[0].endswith("\r") else text


def _fences(text: str) -> _Fences:
    """The lines that open and close the front matter.

    A header above it, as sync tools add one, is passed over if it holds none of an entity's keys.
    """
    topmost = opening, closing = _fences_at(text, 0)
    while opening and closing and not _KEY_OF_AN_ENTITY.search(text, opening.end(), closing.start()):
        is_doubled_fence = opening.end() == closing.start() and not _OPENING.match(text, closing.end())
        opening, closing = _fences_at(text, closing.start() if is_doubled_fence else closing.end())
        if opening and closing and _KEY_THAT_MAKES_AN_ENTITY.search(text, opening.end(), closing.start()):
            return opening, closing
    return topmost


def _fences_at(text: str, position: int) -> _Fences:
    if not (opening := _OPENING.match(text, position)):
        return None, None
    dashes = _CLOSING.search(text, opening.end())
    dots = _CLOSING_DOTS.search(text, opening.end(), dashes.end() if dashes else len(text))
    return opening, dots or dashes


def _clean_body(tail: str) -> str:
    text = tail.replace("\r\n", "\n") if "\r" in tail else tail  # looking for one character is much faster
    return text[blank.end() :] if (blank := _LEADING_BLANK_LINES.match(text)) else text


@dataclass(frozen=True, slots=True)
class Document:
    """The file's text in four parts, and the value of the second."""

    opening: str  # all down to the end of the opening fence
    header: str
    closing: str
    tail: str
    data: Json

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None where the text has no front matter. Raises BrokenFile where it has, but unreadable."""
        lines = _in_lines(text)
        opening, closing = _fences(lines)
        if not opening:
            return None
        refuse_conflict_markers(lines)
        first_line = lines.count("\n", 0, opening.end()) + 1
        if not closing:
            raise BrokenFile("The front matter has no closing --- line.", first_line - 1)
        start, end = opening.end(), closing.start()
        data = yaml_read.load(lines[start:end], first_line) or {}
        if not isinstance(data, dict):
            raise BrokenFile("The front matter is not a mapping; each line needs the form `key: value`.", first_line)
        return cls(text[:start], text[start:end], text[end : closing.end()], text[closing.end() :], data)

    @classmethod
    def new(cls, data: Json, body: str = "") -> Self:
        return cls("---\n", yaml_write.dump(data), "---\n", "", data).with_body(body)

    @property
    def text(self) -> str:
        return self.opening + self.header + self.closing + self.tail

    @property
    def body(self) -> str:
        return _clean_body(without_lone_crs(self.tail) if self.opening.endswith("\r") else self.tail)

    @property
    def newline(self) -> str:
        if self.opening.endswith("\r"):
            return "\r"
        return "\r\n" if self.opening.endswith("\r\n") else "\n"

    def with_data(self, data: Json) -> Self:
        return replace(self, header=yaml_edit.edit(self.header, self.data, data, self.newline), data=data)

    def with_body(self, body: str) -> Self:
        if _clean_body(body).rstrip("\n") == self.body.rstrip("\n"):
            return self
        return replace(self, tail="").with_paragraph(body)

    def with_paragraph(self, paragraph: str) -> Self:
        """The document with a paragraph added below its body."""
        if not paragraph.strip():
            return self
        line_ends = ("\n", self.newline)
        closing = self.closing if self.closing.endswith(line_ends) else self.closing + self.newline
        if not self.tail.strip():  # below dots, a rule in the new text could pass for the closing fence
            closing = closing.replace("...", "---")
        gap = "\n\n" if self.tail and not self.tail.endswith(line_ends) else "\n"
        added = gap + paragraph.replace("\r\n", "\n").removesuffix("\n") + "\n"
        return replace(self, closing=closing, tail=self.tail + added.replace("\n", self.newline))

    def line_of(self, path: Sequence[str | int]) -> int:
        lines_above = line_at(self.opening, len(self.opening)) - 1
        return lines_above + yaml_edit.line_of(self.header, path)
