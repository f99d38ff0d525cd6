"""The words of open entities' titles, by which a new title finds those like it.

The full-text index would serve, but a write would have to wait for it, and its cost grows with how common a word is.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from pkd.index.reader import Reader, Row
from pkd.index.words import separated, terms_of, words_in

_MOST_WORDS = 12
_LONGEST_TITLE = 120  # characters that are read
_CANDIDATES = 12
_ROWS_READ = 300  # for one title, however common its words
_STEM_LENGTH = 6
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$")
_LAST_LETTER = re.compile(r"(?<=\w{3})(?:ie|[eiy])$|(?<=(\w))\1$")
_ACCENTS = re.compile("[\u0300-\u036f]")
# These say that there is work, and not what it is about.
_GENERAL = frozenset(["add", "bug", "create", "fix", "implement", "make", "new", "support", "task", "update"])


def key_words(title: str) -> list[str]:
    """The stems of the words that tell it from other titles, sorted."""
    plain = separated(title[:_LONGEST_TITLE].casefold())
    if not plain.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFD", plain))
    _, meaningful = terms_of(" ".join(words_in(plain)[: 2 * _MOST_WORDS]))
    telling = [word for word in meaningful if word not in _GENERAL] or meaningful
    return sorted(set(map(_stem, telling[:_MOST_WORDS])))


def rows_for(entities: Iterable[tuple[object, ...]]) -> Iterator[tuple[str, int, str]]:
    """For `title_words`. All of a title's words together count as one more word, which no other title has."""
    for values in entities:
        row = Row._make(values[: len(Row._fields)])
        if row.open and row.title and (words := key_words(row.title)):
            together = _together(words)
            yield from ((word, row.n, together) for word in (*words, together))


def sharing_words(reader: Reader, words: list[str], least: int) -> list[tuple[str, list[str]]]:
    """The id and key words of open entities that have at least that many of these. For a common word, only the
    latest titles are looked at."""
    looked_up = [*words, _together(words)]
    shared = " + ".join(["(instr(words, ?) > 0)"] * len(words))
    latest = f"""
        SELECT * FROM (
            SELECT n, words FROM title_words WHERE word = ? ORDER BY n DESC
            LIMIT {_ROWS_READ // len(words)}
        )
    """
    query = f"""
        SELECT id, words FROM (
            SELECT DISTINCT n, words, {shared} AS shared FROM ({" UNION ALL ".join([latest] * len(looked_up))})
            WHERE shared >= ? ORDER BY shared DESC, length(words) LIMIT {_CANDIDATES}
        ) CROSS JOIN entities USING (n) WHERE NOT shadowed
    """
    found = reader.all(query, *(_together([word]) for word in words), *looked_up, least)
    return [(entity_id, together.split()) for entity_id, together in found]


def _together(words: list[str]) -> str:
    return f" {' '.join(words)} "


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    """Rough: it need only give the same for `copy` and `copies`, or `log` and `logging`."""
    return _LAST_LETTER.sub("", _ENDING.sub("", word))[:_STEM_LENGTH] if word.isalpha() else word
