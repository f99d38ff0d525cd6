"""Adding and removing one value in JSON that may hold comments and trailing commas, while every other byte stays."""

import json
import re
from typing import Any, NamedTuple

from pkd.cli.integrations.blocks import newline_of
from pkd.model.errors import BrokenFile
from pkd.model.values import Json

COMMENT, TRAILING_COMMA, BOM = "a comment", "a trailing comma", "a byte order mark"

_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENTS = re.compile(_STRING + r"|//[^\r\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMAS = re.compile(_STRING + r"|,(?=\s*[\]}])")
_BETWEEN = re.compile(r"[\s:,]*")
_COMMA = re.compile(r"\s*,")
_INDENT = re.compile(r"^[ \t]+(?=\")", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()

Place = tuple[str | int, ...]  # the keys and positions that lead to a value


class _Member(NamedTuple):
    name: str | int  # in an array, its position
    start: int
    value: int
    end: int
    comma: int | None


class _Holder(NamedTuple):
    start: int
    members: list[_Member]
    close: int


def load(text: str) -> Json:
    strict = _blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text))
    try:
        data = json.loads(strict) if strict.strip() else {}
    except json.JSONDecodeError as error:
        raise BrokenFile(f"Invalid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise BrokenFile("The JSON is too deep or too large to read.") from None
    if not isinstance(data, dict):
        raise BrokenFile("The JSON is not an object.")
    return data


def liberties_in(text: str) -> dict[str, int]:
    """What `load` accepts and plain JSON does not, each with the line where it first is."""
    bare = _blanked(_COMMENTS, text)
    found = {}
    for liberty, pattern, searched in ((COMMENT, _COMMENTS, text), (TRAILING_COMMA, _TRAILING_COMMAS, bare)):
        if first := next((match for match in pattern.finditer(searched) if not match[1]), None):
            found[liberty] = text.count("\n", 0, first.start()) + 1
    return found


def with_entry(text: str | None, section: str, name: str, entry: Json) -> str:
    return with_value(text, (section, name), entry)


def without_entry(text: str, section: str, name: str) -> str | None:
    return without_value(text, (section, name))


def with_value(text: str | None, place: Place, value: Any) -> str:
    """Adds what is not there yet, with the objects and arrays that lead to it. An array takes it at its end."""
    text = text or ""
    if not _blanked(_COMMENTS, text).strip():
        text += ("\n{}\n" if text and not text.endswith("\n") else "{}\n").replace("\n", newline_of(text))
    holder, (name, *rest) = _holder(text), place
    while member := _member(holder, name):
        holder, (name, *rest) = _holder(text, member.value), rest
    for inner in reversed(rest):
        value = [value] if isinstance(inner, int) else {inner: value}
    return _with_member(text, holder, name, value)


def without_value(text: str, place: Place) -> str | None:
    """An object or array that this leaves bare goes too. None where nothing at all is left."""
    holders = [_holder(text)]
    for name in place[:-1]:
        if not (member := _member(holders[-1], name)):
            return text
        holders.append(_holder(text, member.value))
    for holder, name in zip(reversed(holders), reversed(place), strict=True):
        text = _without_member(text, _holder(text, holder.start), name)
        left = _holder(text, holder.start)
        if text[left.start + 1 : left.close].strip():
            break
    return None if "".join(text.split()) == "{}" else text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of what matches outside strings, so that every position stays."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def _holder(text: str, start: int = 0) -> _Holder:
    """The object or array at or after `start`, in a text that `load` accepts."""
    bare = _blanked(_COMMENTS, text)
    strict = _blanked(_TRAILING_COMMAS, bare)

    def next_token(position: int) -> int:
        gap = _BETWEEN.match(strict, position)
        return gap.end() if gap else position

    start, members = next_token(start), list[_Member]()
    position = next_token(start + 1)
    while strict[position] not in "}]":
        name, name_end = _DECODER.raw_decode(strict, position) if strict[start] == "{" else (len(members), position)
        _, end = _DECODER.raw_decode(strict, value := next_token(name_end))
        comma = _COMMA.match(bare, end)
        members.append(_Member(name, position, value, end, comma.end() - 1 if comma else None))
        position = next_token(end)
    return _Holder(start, members, position)


def _member(holder: _Holder, name: str | int) -> _Member | None:
    named = [member for member in holder.members if member.name == name]
    if len(named) > 1:
        raise BrokenFile(f'The key "{name}" appears twice.')
    return named[0] if named else None


def _with_member(text: str, holder: _Holder, name: str | int, value: Any) -> str:
    last = holder.members[-1] if holder.members else None
    has_lines = "\n" in text[holder.start : holder.close]
    key = "" if isinstance(name, int) else f"{json.dumps(name)}: "
    if last and not has_lines:
        added = f" {key}{json.dumps(value)}"
    else:
        unit = found[0] if (found := _INDENT.search(text)) else "  "
        outer = _indent_at(text, holder.start)
        inner = _indent_at(text, last.start) if last else outer + unit
        added = f"\n{key}{json.dumps(value, indent=unit)}".replace("\n", "\n" + inner)
        added += "" if has_lines else "\n" + outer
    position = len(text[: holder.close].rstrip())  # below the comments of the last member
    before, after = text[:position], text[position:]
    if last and last.comma:
        added += ","
    elif last:
        before = f"{before[: last.end]},{before[last.end :]}"
    return before + added.replace("\n", newline_of(text)) + after


def _without_member(text: str, holder: _Holder, name: str | int) -> str:
    if not (member := _member(holder, name)):
        return text
    before, after = text[: member.start], text[member.end :]
    if member.comma:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(holder.members) > 1 and (comma := holder.members[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    # The line above may end in a comment, which must not swallow what follows the member on its line.
    return (before.rstrip() if _REST_OF_LINE.match(after) else before.rstrip(" \t")) + after


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
