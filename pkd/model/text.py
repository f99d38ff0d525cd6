"""A file's bytes as text, and what a person cannot see in it."""

import re

from pkd.model.errors import BrokenFile

BOM = "\ufeff"
LINE_END = re.compile(r"\r\n?|\n")

_LONE_CR = re.compile(r"\r(?!\n)")
_FROM_COPY_AND_PASTE = {
    r"[\xa0\u2007\u202f]": "There is a non-breaking space here; type an ordinary one.",
    r"[\u2000-\u200a\u3000]": "There is a typographic space here; type an ordinary one.",
    r"[\u200b\u200e\u200f\u2060\ufeff]": "There is an invisible character here; type the line again.",
    r"(^|[-:=\[{,]) *[\u2018-\u201e]": "Curly quotes do not quote; type straight ones.",
}


def decode(content: bytes) -> str:
    """Raises BrokenFile for anything but UTF-8."""
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BrokenFile("The file is not UTF-8 text; save it as UTF-8.", line) from None
    if "\0" in text:
        line = line_at(text, text.index("\0"))
        raise BrokenFile("The file holds NUL bytes, so it is not UTF-8 text; save it as UTF-8.", line)
    return text


def line_at(text: str, position: int) -> int:
    """The number, from 1, of the line that holds `position`."""
    line_ends = text.count("\n", 0, position) + text.count("\r", 0, position) - text.count("\r\n", 0, position)
    return line_ends + 1


def without_lone_crs(text: str) -> str:
    """LF for each CR that ends a line by itself. Every position stays."""
    return _LONE_CR.sub("\n", text) if "\r" in text else text


def hidden_cause(line: str) -> str:
    """A sentence, led by a space, on a character in a faulty line that passes for another; else empty."""
    for pattern, sentence in _FROM_COPY_AND_PASTE.items():
        if re.search(pattern, line):
            return f" {sentence}"
    return ""
