"""Reading a word that no text holds as the beginning of one, or as a slip of one letter."""

from collections.abc import Iterator, Sequence
from functools import reduce
from string import ascii_lowercase

from pkd.index import search
from pkd.index.reader import Reader
from pkd.index.words import phrase
from pkd.search.query import Query, Term

_SHORTEST_BEGINNING = 3  # in a sentence, where a short word is more likely a word of its own
_SHORTEST_SLIP, _LONGEST_SLIP = 5, 20
_MOST_SLIPS = 2  # words of one query; each costs hundreds of look-ups
# The index holds stems, so `shardi` begins nothing in it. Completed by one of these, it has the stem of `sharding`.
_ENDINGS = """
    ability able ably ally ance ancy ant ate ated ating ation ational ative ator ed ement ence ency ent er ful ibility
    ible ical icate icity ies ing ion ism ity ive ivity ization ize ized izer izing ment ness ous ously
"""


def mended(query: Query, readers: Sequence[Reader]) -> tuple[Query, dict[str, str]]:
    """The query with its unknown words replaced, and the word that was taken for each slip."""

    def occurring(matches: Sequence[str]) -> list[str]:
        return [match for reader in readers for match in search.occurring(reader, matches)]

    known = occurring([term.match for term in query.terms])
    terms, slips, slips_tried = list(query.terms), dict[str, str](), 0
    for position, term in enumerate(terms):
        word = term.text.lower()
        if term.match in known or term.is_quoted or (len(word) < _SHORTEST_BEGINNING and not query.is_keywords):
            continue
        if longer := occurring([f"{phrase(word)}*", *map(phrase, _completions(word))]):
            terms[position] = term._replace(forms=tuple(dict.fromkeys(longer)))
        elif _may_be_a_slip(word) and slips_tried < _MOST_SLIPS:
            slips_tried += 1
            if meant := occurring(list(dict.fromkeys(_one_letter_from(word)))):
                slips[term.text] = max(meant, key=lambda each: search.count(readers[0], "search", each))
                terms[position] = Term.of(slips[term.text])
    text = reduce(lambda text, slip: text.replace(*slip), slips.items(), query.text)
    return query._replace(text=text, terms=terms), slips


def _completions(word: str) -> Iterator[str]:
    for ending in _ENDINGS.split():
        yield from (word + ending[typed:] for typed in range(1, len(ending)) if word.endswith(ending[:typed]))


def _may_be_a_slip(word: str) -> bool:
    """Short words, and those with digits, are one letter away from too many others."""
    return _SHORTEST_SLIP <= len(word) <= _LONGEST_SLIP and word.isascii() and word.isalpha()


def _one_letter_from(word: str) -> Iterator[str]:
    """The likelier slips first: two letters swapped, one left out, one too many, a wrong one. In lower-case letters
    alone, so each is an FTS5 expression as it is. The first letter is seldom the wrong one."""
    cuts = [(word[:position], word[position:]) for position in range(len(word))]
    yield from (start + end[1] + end[0] + end[2:] for start, end in cuts[:-1])
    yield from (start + letter + end for start, end in cuts[1:] for letter in ascii_lowercase)
    yield from (start + end[1:] for start, end in cuts)
    yield from (start + letter + end[1:] for start, end in cuts[1:] for letter in ascii_lowercase)
