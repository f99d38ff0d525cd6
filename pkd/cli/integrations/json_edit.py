"""Adding and removing one entry in JSON that may hold comments and trailing commas, while every other byte stays."""

import json
import re
from typing import Any, NamedTuple

from pkd.cli.integrations.blocks import newline_of
from pkd.model.errors import BrokenFile
from pkd.model.values import Json

_STRING = r'("(?:[^"\\\n]|\\.)*+")'
_COMMENTS = re.compile(_STRING + r"|//[^\r\n]*|/\*[\s\S]*?\*/")
_TRAILING_COMMAS = re.compile(_STRING + r"|,(?=\s*[\]}])")
_BETWEEN = re.compile(r"[\s:,]*")
_COMMA = re.compile(r"\s*,")
_INDENT = re.compile(r"^[ \t]+(?=\")", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    name: str
    start: int
    value: int
    end: int
    comma: int | None


class _Object(NamedTuple):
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


def with_entry(text: str | None, section: str, name: str, entry: Json) -> str:
    text = text or ""
    if not _blanked(_COMMENTS, text).strip():
        text += ("\n{}\n" if text and not text.endswith("\n") else "{}\n").replace("\n", newline_of(text))
    top = _object(text)
    if member := _member(top, section):
        return _with_member(text, _object(text, member.value), name, entry)
    return _with_member(text, top, section, {name: entry})


def without_entry(text: str, section: str, name: str) -> str | None:
    """A section that this leaves bare goes too. None where nothing at all is left."""
    if member := _member(_object(text), section):
        text = _without_member(text, _object(text, member.value), name)
        left = _object(text, member.value)
        if not text[left.start + 1 : left.close].strip():
            text = _without_member(text, _object(text), section)
    return None if "".join(text.split()) == "{}" else text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of what matches outside strings, so that every position stays."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)


def _object(text: str, start: int = 0) -> _Object:
    """The object at or after `start`, in a text that `load` accepts."""
    bare = _blanked(_COMMENTS, text)
    strict = _blanked(_TRAILING_COMMAS, bare)

    def next_token(position: int) -> int:
        gap = _BETWEEN.match(strict, position)
        return gap.end() if gap else position

    start, members = next_token(start), []
    position = next_token(start + 1)
    while strict[position] != "}":
        name, name_end = _DECODER.raw_decode(strict, position)
        _, end = _DECODER.raw_decode(strict, value := next_token(name_end))
        comma = _COMMA.match(bare, end)
        members.append(_Member(name, position, value, end, comma.end() - 1 if comma else None))
        position = next_token(end)
    return _Object(start, members, position)


def _member(holder: _Object, name: str) -> _Member | None:
    named = [member for member in holder.members if member.name == name]
    if len(named) > 1:
        raise BrokenFile(f'The key "{name}" appears twice.')
    return named[0] if named else None


def _with_member(text: str, holder: _Object, name: str, value: Any) -> str:
    last = holder.members[-1] if holder.members else None
    has_lines = "\n" in text[holder.start : holder.close]
    if last and not has_lines:
        added = f" {json.dumps(name)}: {json.dumps(value)}"
    else:
        unit = found[0] if (found := _INDENT.search(text)) else "  "
        outer = _indent_at(text, holder.start)
        inner = _indent_at(text, last.start) if last else outer + unit
        added = f"\n{json.dumps(name)}: {json.dumps(value, indent=unit)}".replace("\n", "\n" + inner)
        added += "" if has_lines else "\n" + outer
    position = len(text[: holder.close].rstrip())  # below the comments of the last member
    before, after = text[:position], text[position:]
    if last and last.comma:
        added += ","
    elif last:
        before = f"{before[: last.end]},{before[last.end :]}"
    return before + added.replace("\n", newline_of(text)) + after


def _without_member(text: str, holder: _Object, name: str) -> str:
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
