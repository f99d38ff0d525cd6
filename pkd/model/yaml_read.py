"""YAML as people type it.

A plain scalar becomes a number or boolean only where that loses nothing, so `1.10`, `01234`, `no` and
dates stay text until a schema asks for another type. Duplicate keys are errors; nesting and aliases are capped.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from pkd.model import limits
from pkd.model.errors import BrokenFile
from pkd.model.text import BOM
from pkd.model.yaml_faults import Refusal, fault_of

T = TypeVar("T")
NextEvent = Callable[[], Any]

STANDARD_TAG = "tag:yaml.org,2002:"
MERGE_KEY = "<<"

_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?(e[-+]\d+)?", re.ASCII)
_TEXT_TAGS = {STANDARD_TAG + "str", STANDARD_TAG + "binary"}
_OTHER_TYPES = ("int", "float", "bool", "null", "timestamp", "map", "seq", "set", "omap", "pairs")
_KNOWN_TAGS = {"!", *_TEXT_TAGS, *(STANDARD_TAG + name for name in _OTHER_TYPES)}
# libyaml says this of valid YAML too: of a block text that opens with a tab, and of `{key:}`.
_LIBYAML_GAPS = ("found a tab character where an indentation space is expected", "found unexpected ':'")


def load(text: str, first_line: int = 1) -> Any:
    """The value of one YAML document. Raises BrokenFile, counting lines from `first_line`."""
    text = text.lstrip(BOM)
    try:
        return walk(text, _document)
    except (yaml.YAMLError, Refusal) as error:
        line, cause = fault_of(error, text)
        raise BrokenFile(f"Invalid YAML: {cause}", first_line + line - 1) from None


def walk(text: str, visit: Callable[[NextEvent], T]) -> T:
    """What `visit` makes of the parser's events. PyYAML's own parser, ten times slower, fills libyaml's gaps."""
    try:
        return visit(CParser(text).get_event)
    except yaml.MarkedYAMLError as error:
        if error.problem in _LIBYAML_GAPS:
            with suppress(yaml.YAMLError, ValueError, OverflowError):  # the last two: an escape beyond Unicode
                return visit(yaml.BaseLoader(text).get_event)
        raise


def aliased_values(text: str) -> dict[int, Any]:
    """What each alias in readable YAML stands for, by its position."""

    def visit(next_event: NextEvent) -> dict[int, Any]:
        reader = _Reader(next_event)
        reader.document()
        return reader.aliased

    return walk(text, visit)


def _document(next_event: NextEvent) -> Any:
    return _Reader(next_event).document()


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text < ":" and (match := _NUMBER.fullmatch(text)):
        number = float(text) if match.lastindex else int(text)
        if repr(number) == text:
            return number
    return text


def _scalar(event: Any) -> Any:
    return event.value if event.style or event.tag in _TEXT_TAGS else _typed(event.value)


def _refusal(cause: str, event: Any) -> Refusal:
    return Refusal(cause, event.start_mark.index)


class _Anchored(NamedTuple):
    value: Any
    size: int  # in characters, with its own aliases written out
    height: int
    as_key: str | None  # a scalar as typed


class _Reader:
    """Builds the value from the parser's events, which is faster than PyYAML's nodes and constructors."""

    def __init__(self, next_event: NextEvent) -> None:
        self.aliased: dict[int, Any] = {}
        self._next = next_event
        self._anchors: dict[str, _Anchored] = {}
        self._expansion = 0

    def document(self) -> Any:
        self._next()  # the stream starts
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()  # the document ends
        if not isinstance(extra := self._next(), yaml.StreamEndEvent):
            raise _refusal("a second document begins here", extra)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is ScalarEvent and not (event.tag or event.anchor):
            return event.value if event.style else _typed(event.value)
        if kind is AliasEvent:
            return self._alias(event, depth).value
        if event.tag and event.tag not in _KNOWN_TAGS:
            tag = event.tag.replace(STANDARD_TAG, "!!")
            raise _refusal(f"the tag {tag} is not supported; if this is text, put the whole value in quotes", event)
        if kind is ScalarEvent:
            value = _scalar(event)
        elif depth >= limits.NESTING:
            raise _refusal(f"nested deeper than {limits.NESTING} levels", event)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._remember(event, value)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        next_event = self._next
        while type(key := next_event()) is not MappingEndEvent:
            name = key.value if type(key) is ScalarEvent and not key.anchor else self._unusual_key(key, depth)
            if name in mapping:
                raise _refusal(f"the key {name!r} appears twice", key)
            event = next_event()
            if name == MERGE_KEY and type(key) is ScalarEvent and not key.style:
                inherited = _merged(self._value(event, depth), key) | inherited
            elif type(event) is ScalarEvent and not (event.tag or event.anchor):  # by far the most common
                mapping[name] = event.value if event.style else _typed(event.value)
            else:
                mapping[name] = self._value(event, depth)
        return inherited | mapping if inherited else mapping

    def _unusual_key(self, key: Any, depth: int) -> str:
        """The name of a key that has an anchor, or is an alias."""
        position = key.start_mark.index
        if type(key) is ScalarEvent:
            if key.anchor not in self._anchors:  # sealed digests rest on a key never taking over a value's anchor
                self._remember(key, _scalar(key))
            return str(key.value)
        if type(key) is AliasEvent and (name := self._alias(key, depth).as_key) is not None:
            self.aliased[position] = name
            return name
        raise _refusal("a list or mapping cannot be a key; if this is text in brackets, put it in quotes", key)

    def _remember(self, event: Any, value: Any) -> None:
        as_key = event.value if type(event) is ScalarEvent else None
        self._anchors[event.anchor] = _Anchored(value, len(repr(value)), _height(value), as_key)

    def _alias(self, event: Any, depth: int) -> _Anchored:
        if not (anchored := self._anchors.get(event.anchor)):
            cause = f"*{event.anchor} names no anchor that ends above it; if this is text, put it in quotes"
            raise _refusal(cause, event)
        self._expansion += anchored.size
        if self._expansion > limits.ALIAS_EXPANSION:
            raise _refusal(f"aliases expand to more than {limits.ALIAS_EXPANSION:,} characters", event)
        if depth + anchored.height > limits.NESTING:
            raise _refusal(f"nested deeper than {limits.NESTING} levels", event)
        self.aliased[event.start_mark.index] = anchored.value
        return anchored


def _merged(sources: Any, key: Any) -> dict[str, Any]:
    """The entries that `<<` brings in. Of several sources, the first wins."""
    merged: dict[str, Any] = {}
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise _refusal("only mappings can be merged with <<", key)
        merged = source | merged
    return merged


def _height(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_height, value.values() if isinstance(value, dict) else value), default=0)
