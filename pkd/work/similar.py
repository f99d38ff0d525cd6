"""Open work that may be the same as a new item."""

import math
from collections.abc import Collection
from itertools import islice

from pkd.index import titles
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.rules.view import View

_SHOWN = 3
_LIKE_ENOUGH = 0.6


def similar_work(view: View, title: str, besides: Collection[str]) -> list[Row]:
    """The likest first. What the same call has made is left out: a plan's items are often worded alike."""
    if not (words := titles.key_words(title)):
        return []
    least_shared = math.ceil(len(words) * _LIKE_ENOUGH / (2 - _LIKE_ENOUGH))
    sharing = titles.sharing_words(view.index, words, max(least_shared, min(2, len(words))))
    likeness = {entity_id: _likeness(set(words), set(theirs)) for entity_id, theirs in sharing}
    alike = [each for each in likeness if likeness[each] >= _LIKE_ENOUGH and each not in besides]
    rows = map(view.find, sorted(alike, key=lambda each: (-likeness[each], each)))
    return list(islice((row for row in rows if row and row.open and row.kind == WORK_ITEM), _SHOWN))


def _likeness(ours: set[str], theirs: set[str]) -> float:
    """The share of the two titles' words that both have. Titles with different numbers are a series, and short
    ones that differ in a word, such as `Login page layout` and `Signup page layout`, are about different things."""
    shared, own_words = ours & theirs, (ours - theirs, theirs - ours)
    if all(any(map(_is_numbered, own)) for own in own_words):
        return 0
    if len(shared) < 1 + sum(map(bool, own_words)):
        return 0
    return 2 * len(shared) / (len(ours) + len(theirs))


def _is_numbered(word: str) -> bool:
    return any(map(str.isdigit, word))
