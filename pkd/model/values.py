"""Small helpers for the JSON-like values that entities are made of."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

Json = dict[str, Any]


def present(values: Mapping[str, Any] | None = None, /, **more: Any) -> Json:
    """The entries that were given: no null is ever stored."""
    return {key: value for key, value in {**(values or {}), **more}.items() if value is not None}


def as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def as_text(value: Any) -> str:
    """A scalar as YAML spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif value is not None:
        yield as_text(value)


def at_path(value: Any, path: str) -> list[Any]:
    """What a dotted path leads to, through any lists on the way."""
    found = [value]
    for key in path.split("."):
        found = [item for each in found if isinstance(each, dict) for item in as_list(each.get(key))]
    return found


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest choice, led by a space; empty where none is near."""
    spelled = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word[:100].lower(), spelled, n=1, cutoff=0.5)
    return f" Did you mean {spelled[nearest[0]]!r}?" if nearest else ""


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
