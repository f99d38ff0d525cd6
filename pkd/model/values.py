"""Small helpers for the JSON-like values that entities are made of."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

Json = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_INVISIBLE = "\u200b\u2060\ufeff"  # which come along with pasted text, and which `str.strip` leaves
_BREAKS_AND_RUNS = re.compile(r"[ \t\n\r\v\f\x85\u2028\u2029]+")


def present(values: Mapping[str, Any] | None = None, /, **more: Any) -> Json:
    """The entries that were given: no null is ever stored."""
    return {key: value for key, value in {**(values or {}), **more}.items() if value is not None}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def as_text(value: Any) -> str:
    """A scalar as YAML spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def trimmed(text: str) -> str:
    blanks = "".join(character for character in set(text) if character.isspace())
    return text.strip(blanks + _INVISIBLE)


def one_line(text: str) -> str:
    """Single spaces between its words. A space that was chosen, such as a no-break one, stays."""
    return _BREAKS_AND_RUNS.sub(" ", trimmed(text))


def between_commas(texts: str | list[str] | None) -> list[str]:
    return [word for text in as_list(texts) for word in map(trimmed, text.split(",")) if word]


def strings_in(value: Any) -> list[str]:
    if not isinstance(value, dict | list):
        return [] if value is None else [as_text(value)]
    found: list[str] = []
    for item in value.values() if isinstance(value, dict) else value:
        found += [item] if isinstance(item, str) else strings_in(item)
    return found


def at_path(value: Any, path: str) -> list[Any]:
    """What a dotted path leads to, through any lists on the way."""
    found = [value]
    for key in path.split("."):
        found = [item for each in found if isinstance(each, dict) for item in as_list(each.get(key))]
    return found


def did_you_mean(word: str, choices: Iterable[str], likeness: float = 0.5) -> str:
    """A sentence naming the nearest choice, led by a space; empty where none is near."""
    spelled = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word[:100].lower(), spelled, n=1, cutoff=likeness)
    return f" Did you mean {spelled[nearest[0]]!r}?" if nearest else ""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def printable(text: str, keep: str = "") -> str:
    """Control characters spelled out, so that users' text cannot steer a terminal or forge a log line."""
    return _CONTROL.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)
