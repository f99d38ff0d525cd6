"""Turning text into what the full-text tables hold, and what a person typed into a safe query."""

import re
import unicodedata
from collections.abc import Sequence

_SEPARATOR = "\u200b"
_THAI_TO_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = _THAI_TO_KHMER + _CJK
_AROUND_UNSPACED = re.compile(f"(?<=[{_UNSPACED}])|(?=[{_UNSPACED}])")
_UNSPACED_PAIR = re.compile(f"(?=([{_UNSPACED}]{{2}}))")
_WORD = re.compile(r"[^\W_]+")
# A capital that begins a part of an identifier. With the capital first, the pattern skips other text quickly.
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9][A-Z])|(?<=[A-Z]{2})(?=[a-z]{2}))")
_FILLER = """
a about after all also am an and any are as at be because been before being but by can could did do does for
from get got had has have how i if in into is it its me my of on or our out should so than that the their them
then there these they this those to us was we were what when where whether which while who whom whose why will
with would you your aren't can't couldn't didn't doesn't don't hasn't haven't isn't shouldn't wasn't won't
"""
_FILLER_WORDS = frozenset(_FILLER.split())


def separated(text: str) -> str:
    """Scripts that are written without spaces get one token a character; a phrase then finds any word."""
    return text if text.isascii() else _AROUND_UNSPACED.sub(_SEPARATOR, unicodedata.normalize("NFC", text))


def with_parts(text: str) -> str:
    """The text as it is indexed. The parts of its identifiers follow it, so that `email` finds `getUserByEmail`."""
    if _HUMP.search(text):
        identifiers = " ".join(filter(_HUMP.search, text.split()))
        text = f"{text} {in_parts(' '.join(filter(_HUMP.search, words_in(identifiers))))}"
    return separated(text)


def in_parts(text: str) -> str:
    """`getUserByEmail` becomes `get User By Email`."""
    return _HUMP.sub(lambda capital: f" {capital[0]}", text)


def unspaced_pairs(text: str) -> list[str]:
    """Where a script has no spaces, each two characters in a row may be a word."""
    return _UNSPACED_PAIR.findall(text)


def is_filler(word: str) -> bool:
    """Whether it says nothing of what a text is about."""
    return word.lower().replace("’", "'").strip("?!.,:;") in _FILLER_WORDS


def phrase(term: str) -> str:
    """Quoted, so that nothing in it is query syntax."""
    return '"' + separated(term).replace('"', " ") + '"'


def any_of(matches: Sequence[str]) -> str:
    return matches[0] if len(matches) == 1 else f"({' OR '.join(matches)})"


def words_in(term: str) -> list[str]:
    return _WORD.findall(term)
