"""YAML as people type it.

A plain scalar becomes a number or boolean only where that loses nothing, so `1.10`, `01234`, `no` and
dates stay text until a schema asks for another type. Duplicate keys are errors; nesting and aliases are capped.
"""

import re
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from pkd.model import limits
from pkd.model.errors import BrokenFile

_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?(e[-+]\d+)?", re.ASCII)
_STANDARD_TAG = "tag:yaml.org,2002:"
_STANDARD_TYPES = {"str", "int", "float", "bool", "null", "timestamp", "map", "seq"}


def load(text: str, first_line: int = 1) -> Any:
    """The value of one YAML document. Raises BrokenFile, counting lines from `first_line`."""
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or bracket is noticed far below the line that needs the repair.
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark
        line = mark.line if mark else 0
        raise BrokenFile(f"Invalid YAML: {error.problem}.{hidden_cause(text, line)}", first_line + line) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode().count(b"\n", 0, error.position)
        raise BrokenFile(f"Invalid YAML: {error.reason}.", line) from None


def hidden_cause(text: str, line: int) -> str:
    """A sentence on what cannot be seen in this line, counted from 0, or the one above; else empty."""
    nearby = "".join(text.split("\n")[max(0, line - 1) : line + 1])
    if "\xa0" in nearby:
        return " There is a non-breaking space here; type an ordinary one."
    return " Lines must end in LF or CRLF." if "\r" in text and "\n" not in text else ""


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text < ":" and (match := _NUMBER.fullmatch(text)):
        number = float(text) if match.lastindex else int(text)
        if repr(number) == text:
            return number
    return text


def _refusal(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Reader:
    def __init__(self, text: str) -> None:
        self._next = CParser(text).get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, expanded size, height
        self._expansion = 0

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(extra := self._next(), yaml.StreamEndEvent):
            raise _refusal("a second document begins here", extra)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is ScalarEvent and not (event.tag or event.anchor):  # by far the most common
            return event.value if event.style else _typed(event.value)
        if kind is AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag.removeprefix(_STANDARD_TAG) not in _STANDARD_TYPES:
            raise _refusal(f"the tag {event.tag} is not supported; quote the value", event)
        if kind is ScalarEvent:
            is_text = event.style or event.tag == _STANDARD_TAG + "str"
            value = event.value if is_text else _typed(event.value)
        elif depth >= limits.NESTING:
            raise _refusal(f"nested deeper than {limits.NESTING} levels", event)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = (value, len(repr(value)), _height(value))
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        next_event = self._next
        while type(key := next_event()) is not MappingEndEvent:
            if type(key) is not ScalarEvent:
                raise _refusal("a key must be plain text; quote the value", key)
            if (name := key.value) in mapping:
                raise _refusal(f"the key {name!r} appears twice", key)
            value = self._value(next_event(), depth)
            if name == "<<" and not key.style:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _refusal("only mappings can be merged with <<", key)
                    inherited = source | inherited
            else:
                mapping[name] = value
        return inherited | mapping if inherited else mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(f"*{event.anchor} names no earlier anchor; quote the value if it is text", event)
        value, size, height = self._anchors[event.anchor]
        self._expansion += size
        if self._expansion > limits.ALIAS_EXPANSION:
            raise _refusal(f"aliases expand to more than {limits.ALIAS_EXPANSION:,} characters", event)
        if depth + height > limits.NESTING:
            raise _refusal(f"nested deeper than {limits.NESTING} levels", event)
        return value


def _height(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_height, value.values() if isinstance(value, dict) else value), default=0)
