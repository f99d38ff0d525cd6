"""Likely duplicates, going by titles alone: no write waits for the model."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import islice

from pkd.index import titles
from pkd.index.reader import Row
from pkd.index.words import is_filler, with_parts
from pkd.rules.view import View

_SHOWN = 3
_LIKE_ENOUGH = 0.65
_MOST_WORDS = 14
_LONGEST_TITLE = 120  # characters that are read
_STEM_LENGTH = 6
_WORD = re.compile(r"\d+(?:[.-]\d+)+|[^\W_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$")
_LAST_LETTER = re.compile(r"(?<=\w{3})(?:ie|[eiy])$|(?<=(\w))\1$")
_ACCENTS = re.compile("[\u0300-\u036f]")
# These say that there is work, and not what it is about.
_GENERAL = frozenset(["add", "bug", "create", "fix", "implement", "make", "new", "support", "task", "update"])


def open_duplicates(view: View, kind: str, title: str, besides: Collection[str]) -> list[Row]:
    """The likest first. What the same call has made is left out: a plan's items are often worded alike."""
    if not (words := _key_words(title)):
        return []
    sharing = titles.sharing_words(view.index, words)
    likeness = {entity_id: _likeness(title, theirs) for entity_id, theirs in sharing.items()}
    alike = [each for each in likeness if likeness[each] >= _LIKE_ENOUGH and each not in besides]
    rows = map(view.find, sorted(alike, key=lambda each: (-likeness[each], each)))
    return list(islice((row for row in rows if row and row.open and row.kind == kind), _SHOWN))


def are_alike(title: str, other: str) -> bool:
    return _likeness(title, other) >= _LIKE_ENOUGH


def _likeness(title: str, other: str) -> float:
    """The share of the two titles' words that both have. Titles with different numbers are a series, and short
    ones that differ in a word, such as `Login page layout` and `Signup page layout`, are about different things."""
    ours, theirs = _stems(title), _stems(other)
    shared, own_words = ours & theirs, (ours - theirs, theirs - ours)
    if len(shared) < 1 + sum(map(bool, own_words)):
        return 0
    if not any(all(map(str.isalpha, own)) for own in own_words):
        return 0
    return 2 * len(shared) / (len(ours) + len(theirs))


def _key_words(title: str) -> list[str]:
    """Those that tell it from other titles."""
    words = dict.fromkeys(_WORD.findall(with_parts(title[:_LONGEST_TITLE]).lower()))
    meaningful = [word for word in words if not is_filler(word)] or list(words)
    return ([word for word in meaningful if word not in _GENERAL] or meaningful)[:_MOST_WORDS]


@lru_cache(maxsize=1024)
def _stems(title: str) -> frozenset[str]:
    return frozenset(map(_stem, _key_words(title)))


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    """Rough: it need only give the same for `copy` and `copies`, or `log` and `logging`."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return _LAST_LETTER.sub("", _ENDING.sub("", plain))[:_STEM_LENGTH] if plain.isalpha() else plain
