"""A Markdown file with YAML front matter, held so that it can be written back byte for byte."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pkd.model import yaml_edit, yaml_read, yaml_write
from pkd.model.errors import BrokenFile
from pkd.model.values import Json

_OPENING = re.compile(r"\ufeff?(?:[ \t]*\r?\n)*+---[ \t]*\r?\n")
_CLOSING = re.compile(r"---(?<=\n---)[ \t]*(?:\r?\n|\Z)")
_CODE_FENCE_OR_CONFLICT = re.compile(r"^(?: {0,3}(```|~~~)|<{7}[ \r\n])", re.MULTILINE)
_LEADING_BLANK_LINES = re.compile(r"\s*\n")


def decode(content: bytes) -> str:
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BrokenFile("The file is not UTF-8 text; save it as UTF-8.", line) from None
    if "\0" in text:
        raise BrokenFile("The file holds NUL bytes, so it is not UTF-8 text; save it as UTF-8.")
    return text


def refuse_conflict_markers(text: str) -> None:
    """Markers inside a fenced code block are quoted, not left by git."""
    if "<<<<<<<" not in text or "\n>>>>>>>" not in text:
        return
    fence = None
    for match in _CODE_FENCE_OR_CONFLICT.finditer(text):
        if not match[1] and not fence:
            raise BrokenFile("The file holds git conflict markers.", text.count("\n", 0, match.start()) + 1)
        if match[1] and fence in (None, match[1]):
            fence = None if fence else match[1]


def body_of(text: str) -> str:
    """The body of a document's text, without parsing its front matter."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return _clean_body(text[closing.end() :] if closing else text)


def _clean_body(tail: str) -> str:
    text = tail.replace("\r\n", "\n")
    return text[blank.end() :] if (blank := _LEADING_BLANK_LINES.match(text)) else text


@dataclass(frozen=True, slots=True)
class Document:
    opening: str
    header: str
    closing: str
    tail: str
    data: Json

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None where the text has no front matter. Raises BrokenFile where it has, but unreadable."""
        if not (opening := _OPENING.match(text)):
            return None
        refuse_conflict_markers(text)
        first_line = opening[0].count("\n") + 1
        if not (closing := _CLOSING.search(text, opening.end())):
            raise BrokenFile("The front matter has no closing --- line.", first_line - 1)
        header = text[opening.end() : closing.start()]
        data = yaml_read.load(header, first_line) or {}
        if not isinstance(data, dict):
            raise BrokenFile("The front matter is not a mapping of keys to values.", first_line)
        return cls(opening[0], header, closing[0], text[closing.end() :], data)

    @classmethod
    def new(cls, data: Json, body: str = "") -> Self:
        return cls("---\n", yaml_write.dump(data), "---\n", "", data).with_body(body)

    @property
    def text(self) -> str:
        return self.opening + self.header + self.closing + self.tail

    @property
    def body(self) -> str:
        return _clean_body(self.tail)

    @property
    def newline(self) -> str:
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
        closing = self.closing if self.closing.endswith("\n") else self.closing + self.newline
        gap = "\n\n" if self.tail and not self.tail.endswith("\n") else "\n"
        added = gap + paragraph.replace("\r\n", "\n").removesuffix("\n") + "\n"
        return replace(self, closing=closing, tail=self.tail + added.replace("\n", self.newline))

    def line_of(self, path: Sequence[str | int]) -> int:
        return self.opening.count("\n") + yaml_edit.line_of(self.header, path)
