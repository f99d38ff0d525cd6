"""A source's records: out of JSON, and field by field."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pkd.model import limits
from pkd.model.errors import BrokenFile, PkdError
from pkd.model.text import LINE_END, hidden_cause
from pkd.model.times import parse_time, stamp
from pkd.model.values import Json, as_list, as_text, one_line, trimmed

_BLANK = re.compile(r"\s*")
_CAUSES = {
    ("<<<<<<<", "=======", ">>>>>>>"): "The file holds git conflict markers.",
    ("```",): "This is a Markdown code fence; remove it and its partner.",
    ("//", "/*", "#"): "JSON has no comments; remove this one.",
    ("}", "]"): "A comma has nothing after it, or a bracket is one too many.",
}
# The backslash stands first so that the search skips to it, since a search keeps every other thread waiting.
_ESCAPES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w|u0000))", re.IGNORECASE)
_DATABASE = b"SQLite format 3\0"
_EXPORT = "Export it again as JSON; `pkd import --help` shows how."
_LONGEST_NUMBER = 18
_DEEPEST = limits.NESTING - 4  # the envelope around a stored value takes the rest
_DATE_LENGTH = len("2026-05-04")


class UnreadableSource(PkdError):
    """What is to be imported is not in the format that was named. Nothing was imported."""

    remedy = "Repair the file at that line, or export it again."

    @classmethod
    def at(cls, path: str, line: int, message: str, remedy: str | None = None) -> "UnreadableSource":
        return cls(f"{path}:{line}: {message}", remedy, path=path, line=line)


class Located(NamedTuple):
    line: int
    value: Any


def json_values(path: str, content: bytes) -> Iterator[Located]:
    """The values in a file, whether it has one a line, or one array, or an array for each page of a listing."""
    if content.startswith(_DATABASE):
        raise UnreadableSource.at(path, 1, "This is a database, and no export of one.", _EXPORT)
    try:
        text = _storable(content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UnreadableSource.at(path, line, "The file is neither UTF-8 nor UTF-16 text.") from None
    if not text.strip():
        raise UnreadableSource.at(path, 1, "The file is empty.", _EXPORT)
    if "{" not in text and not text.lstrip().startswith("["):
        raise UnreadableSource.at(path, 1, "This is not JSON.", _EXPORT)
    line, counted_to = 1, 0
    try:
        for start, value in _values(text):
            line, counted_to = line + text.count("\n", counted_to, start), start
            yield Located(line, value)
    except json.JSONDecodeError as error:
        raise UnreadableSource.at(path, error.lineno, _fault(error)) from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """An array is taken apart here, so that its items have lines, and other threads run between them."""
    decoder = json.JSONDecoder(parse_int=_whole_number, parse_float=_fraction, parse_constant=str, strict=False)
    position, open_arrays = _past_blanks(text, 0), 0
    while position < len(text) or open_arrays:
        if text.startswith("[", position):
            position, open_arrays = _past_blanks(text, position + 1), open_arrays + 1
            continue
        if open_arrays and text.startswith("]", position):
            end, open_arrays = position + 1, open_arrays - 1
        else:
            try:
                value, end = decoder.raw_decode(text, position)
            except RecursionError:
                raise json.JSONDecodeError("It nests too deeply", text, position) from None
            yield position, value
        position = _past_blanks(text, end)
        if open_arrays and text.startswith(",", position):
            position = _past_blanks(text, position + 1)
        elif open_arrays and not text.startswith("]", position):
            raise json.JSONDecodeError("Expecting ',' or ']'", text, position)


def _past_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    return blanks.end() if blanks else position


def _whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) <= _LONGEST_NUMBER else digits


def _fraction(digits: str) -> float | str:
    """`3.0` is how some programs write the id 3, and the subtask `3.10` is not `3.1`."""
    if digits.endswith(".0"):
        return _whole_number(digits.removesuffix(".0"))
    return float(digits) if repr(float(digits)) == digits else digits


def _storable(text: str) -> str:
    """JSON can spell half a character, or a NUL, and no entity can hold either."""
    return _ESCAPES.sub(lambda match: r"\ufffd" if match[1] else match[0], text).replace("\0", "\ufffd")


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 200]
    for starts, cause in _CAUSES.items():
        if rest.startswith(starts):
            return cause
    if not rest.strip():
        return "The JSON ends too soon, so the file is cut off."
    return f"Invalid JSON in column {error.colno}: {error.msg.removesuffix(' at')}.{hidden_cause(rest[:1])}"


class Record:
    """Each field is taken once. What is not taken, or does not have the shape that was asked for, is the `rest`."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, dict):
            raise BrokenFile(f"A record with fields was expected, not {value!r:.40}.")
        self._fields: Json = dict(value)
        self.odd_times: list[str] = []

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def take(self, *names: str) -> Any:
        """The first of these spellings that has a value."""
        found = None
        for name in reversed(names):
            if (value := self._fields.pop(name, None)) is not None:
                found = value
        return found

    def text(self, *names: str) -> str | None:
        """None where it is blank."""
        value = self.take(*[name for name in names if not isinstance(self._fields.get(name), (dict, list))])
        if value is None:
            return None
        text = as_text(value)
        return (LINE_END.sub("\n", text) if "\r" in text else text).strip("\n").rstrip() or None

    def word(self, *names: str) -> str | None:
        text = self.text(*names)
        return (text and one_line(text)) or None

    def required(self, name: str) -> str:
        if word := self.word(name):
            return word
        raise BrokenFile(f"The record has no {name}.")

    def words(self, *names: str) -> list[str]:
        """Of a list, or of one word that stands for a list."""
        plain = [name for name in names if not any(isinstance(each, dict | list) for each in self._listed(name))]
        words = (trimmed(as_text(each)) for each in as_list(self.take(*plain)) if each is not None)
        return list(dict.fromkeys(filter(None, words)))

    def records(self, name: str) -> list["Record"]:
        if not all(isinstance(each, dict) for each in self._listed(name)):
            return []
        return list(map(Record, as_list(self.take(name))))

    def time(self, *names: str) -> str | None:
        for name in names:
            if written := self._fields.get(name):
                if moment := parse_time(written):
                    self.take(*names)
                    return stamp(moment) if moment.year > 1 else None  # the year 1 is how Go spells no time
                self.odd_times.append(f"{name} {written!r:.40}")
        return None

    def moment(self, *names: str) -> str | None:
        """As `time`, but a date stays a date."""
        is_date = any(len(str(self._fields.get(name) or "")) == _DATE_LENGTH for name in names)
        time = self.time(*names)
        return time[:_DATE_LENGTH] if time and is_date else time

    def rest(self, besides: Collection[str] = ()) -> Json:
        empty: tuple[object, ...] = (None, "", [], {})
        rest = {name: value for name, value in self._fields.items() if name not in besides and value not in empty}
        if _nests_deeper(rest, _DEEPEST):
            raise BrokenFile(f"The record nests more than {_DEEPEST} levels deep.")
        return rest

    def _listed(self, name: str) -> list[Any]:
        return as_list(self._fields.get(name))


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not levels or any(
        _nests_deeper(item, levels - 1) for item in (value.values() if isinstance(value, dict) else value)
    )
