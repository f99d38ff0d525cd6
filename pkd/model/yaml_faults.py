"""Why YAML cannot be read: the parser's complaint, as the line to repair and its cause in plain words."""

import re

import yaml

from pkd.model import limits
from pkd.model.text import LINE_END, hidden_cause, line_at

Fault = tuple[int, str]  # a line, from 1, and a sentence

_QUOTE_IT = "put the whole value in quotes."
_TAB = "a tab stands where only spaces may; replace it with spaces."
_INDENTATION = "the indentation of this line does not fit the lines above it."
_NO_KEY = "this line is not `key: value`; it needs a colon and a space, or more indentation if it continues a text."
_NO_SPACE = "a space is missing after the colon."
_ESCAPE = "a backslash between double quotes begins an escape; double it, or use single quotes."
_ANCHOR = f"* and & begin a name of letters, digits, - and _; if this is text, {_QUOTE_IT}"
_TAG = f"! begins a tag, and this one is not known; if this is text, {_QUOTE_IT}"

# Words in the parser's complaint that settle the cause.
_BY_COMPLAINT = {
    "tab character": _TAB,
    "escape": _ESCAPE,
    "hexdecimal": _ESCAPE,
    "an alias": _ANCHOR,
    "an anchor": _ANCHOR,
    " tag": _TAG,
    "a block scalar": f"| and > begin a text on the lines below; if the text begins with one, {_QUOTE_IT}",
    "directive": f"a line cannot begin with %; if this is text, {_QUOTE_IT}",
    "nesting": f"the nesting is deeper than {limits.NESTING} levels.",
    "sequence entries": f"a dash and a space begin a list item, which needs a line of its own; else {_QUOTE_IT}",
    "mapping keys": f"a value cannot begin with a question mark and a space; {_QUOTE_IT}",
}
_COLON_WITHOUT_SPACE = re.compile(r"\s*[\w-]+:(?!//)[^ \t]")
_COMMENT_IN_BRACKETS = re.compile(r"[\[{][^\]}]*[\s,\[{]#.*[\]}]|[\[{]#")


class Refusal(Exception):
    """YAML that parses, but that pkd does not take."""

    def __init__(self, cause: str, position: int) -> None:
        super().__init__(cause)
        self.position = position


def fault_of(error: Exception, text: str) -> Fault:
    if isinstance(error, Refusal):
        return line_at(text, error.position), f"{error}."
    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position) + 1
        return line, f"there is a control character here (U+{int(error.character):04X}); delete it."
    assert isinstance(error, yaml.MarkedYAMLError)
    lines = LINE_END.split(text)
    line, cause = _syntax_fault(error, text, lines)
    return line, cause + hidden_cause(lines[line - 1])


def _syntax_fault(error: yaml.MarkedYAMLError, text: str, lines: list[str]) -> Fault:
    complaint = f"{error.context}: {error.problem}"
    position = error.problem_mark.index if error.problem_mark else 0
    # An unclosed quote or bracket is noticed far below the line that needs the repair.
    start = error.context_mark.index if error.context_mark else position
    line, start_line = line_at(text, position), line_at(text, start)
    found = text[position : position + 1]

    for words, cause in _BY_COMPLAINT.items():
        if words in complaint:
            return line, cause
    if "quoted scalar" in complaint:
        return start_line, "the quote that opens here is never closed."
    if "simple key" in complaint:
        return start_line, _NO_SPACE if _COLON_WITHOUT_SPACE.match(lines[start_line - 1]) else _NO_KEY
    if found == "\t":
        return line, _TAB
    if lines[line - 1].startswith("```"):
        return line, "this is a Markdown code fence; remove it and its partner."
    if "any token" in complaint:
        return line, f"a value cannot begin with {found}; {_QUOTE_IT}"
    if "flow" in complaint or "unexpected ':'" in complaint:
        return _bracket_fault(min(start_line, line_at(text, len(text.rstrip()))), lines)
    if "mapping values" in complaint:
        return _colon_fault(text, position, lines)
    return _stray_text_fault(text, position, lines)


def _bracket_fault(line: int, lines: list[str]) -> Fault:
    if _COMMENT_IN_BRACKETS.search(lines[line - 1]):
        return line, "a # begins a comment, which hides the closing bracket; put that item in quotes."
    return (
        line,
        f"a bracket here is not closed, or a comma or colon in it is out of place; if this is text, {_QUOTE_IT}",
    )


def _colon_fault(text: str, position: int, lines: list[str]) -> Fault:
    """A key and its colon stand where a value was being read."""
    line = line_at(text, position)
    if ": " in _before(text, position):
        return line, f"a colon before a space or at the end of a line ends a key; {_QUOTE_IT}"
    above = _line_above(line, lines)
    if _COLON_WITHOUT_SPACE.match(lines[above - 1]):
        return above, _NO_SPACE
    if ":" not in lines[above - 1] and _margin(lines[above - 1]) <= _margin(lines[line - 1]):
        return above, _NO_KEY
    return line, f"this key is indented under a value; line it up with the others, or if it is text, {_QUOTE_IT}"


def _stray_text_fault(text: str, position: int, lines: list[str]) -> Fault:
    """Text follows a value that was already complete."""
    line, before = line_at(text, position), _before(text, position).rstrip()
    if before.endswith(("'", '"')):
        if opened := _quote_left_open(line, lines):
            return opened, "the quote that opens here is not closed on its line."
        return line, f"text follows the closing quote; {_QUOTE_IT} Write a ' between single quotes twice."
    if before.endswith(("]", "}")):
        return line, f"text follows the closing bracket; if this is text, {_QUOTE_IT}"
    if text.startswith(":", position):
        return line, "a key is missing before the colon."
    if before:
        return line, f"a value cannot go on with {text[position : position + 1]}; {_QUOTE_IT}"
    above = _line_above(line, lines)
    if _COLON_WITHOUT_SPACE.match(lines[above - 1]):
        return above, _NO_SPACE
    if " #" in lines[above - 1] and ":" not in lines[line - 1]:
        return above, f"a # after a space begins a comment, which ends the text here; {_QUOTE_IT}"
    return line, _INDENTATION + hidden_cause(lines[above - 1][:1])


def _quote_left_open(line: int, lines: list[str]) -> int | None:
    """The nearest line above whose value opens a quote and does not close it."""
    for number in range(line - 1, 0, -1):
        value = lines[number - 1].partition(": ")[2].strip()
        if value.startswith(("'", '"')):
            return number if value.count(value[0]) == 1 else None
    return None


def _before(text: str, position: int) -> str:
    return LINE_END.split(text[:position])[-1]


def _line_above(line: int, lines: list[str]) -> int:
    """The nearest line above that is neither blank nor a comment; without one, `line` itself."""
    above = (number for number in range(line - 1, 0, -1) if lines[number - 1].strip()[:1] not in ("", "#"))
    return next(above, line)


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
