"""Taking one change out of a value that may have been changed again since."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import orjson

from pkd.model.digests import meaning_of
from pkd.store.blocking import about_to_block

_QUICK_LINES = 300


class Clash(Exception):
    """A later change touched the same thing."""


def taken_back(old: Any, new: Any, now: Any) -> Any:
    """`now` without the change from `old` to `new`. None stands for no value. Raises Clash."""
    if meaning_of(now) == meaning_of(new):
        return old
    if meaning_of(old) in (meaning_of(now), meaning_of(new)):
        return now
    given = [value for value in (old, new, now) if value is not None]
    if all(isinstance(value, dict) for value in given):
        old, new, now = old or {}, new or {}, now or {}
        entries = {key: taken_back(old.get(key), new.get(key), now.get(key)) for key in now | old}
        return {key: value for key, value in entries.items() if value is not None} or None
    if all(isinstance(value, list) for value in given):
        return _items(old or [], new or [], now or []) or None
    if all(isinstance(value, str) for value in given) and any("\n" in value.strip() for value in given):
        text = "\n".join(_lines(*(value.rstrip("\n").split("\n") if value else [] for value in (old, new, now))))
        return text.strip("\n") + ("\n" if now and now.endswith("\n") else "") if text.strip() else None
    raise Clash


def _items(old: list[Any], new: list[Any], now: list[Any]) -> list[Any]:
    had, got, has = (Counter(map(_key, items)) for items in (old, new, now))
    surplus, missing = (got - had) & (has - had), (had - got) & (had - has)
    kept = []
    for item in now:
        surplus[key := _key(item)] -= 1
        if surplus[key] < 0:
            kept.append(item)
    for position, item in enumerate(old):
        missing[key := _key(item)] -= 1
        if missing[key] >= 0:
            kept.insert(position, item)
    return kept


def _key(item: Any) -> bytes:
    return orjson.dumps(meaning_of(item), option=orjson.OPT_SORT_KEYS)


def _lines(old: list[str], new: list[str], now: list[str]) -> list[str]:
    """Unlike in git's merge, changes to neighbouring lines do not clash: two boxes of one list are ticked apart."""
    if len(old) + len(new) + len(now) > _QUICK_LINES:
        about_to_block()
    ours, theirs = list(_edits(new, old)), list(_edits(new, now))
    edits = [*theirs, *(edit for edit in ours if edit not in theirs)]
    lines: list[str] = []
    position = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        if start < position:
            raise Clash
        lines += [*new[position:start], *replacement]
        position = end
    return lines + new[position:]


def _edits(base: list[str], other: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Which lines of `base` give way to which. As many new lines as old ones count as changed one by one."""
    for tag, start, end, other_start, other_end in SequenceMatcher(None, base, other).get_opcodes():
        if tag == "replace" and end - start == other_end - other_start:
            yield from ((start + n, start + n + 1, [other[other_start + n]]) for n in range(end - start))
        elif tag != "equal":
            yield start, end, other[other_start:other_end]
