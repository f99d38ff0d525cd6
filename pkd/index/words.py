"""Turning text into what the full-text index holds, and what a person typed into a safe query."""

import re
import unicodedata

from pkd.model import limits
from pkd.model.errors import LimitExceeded

BETWEEN_FIELDS = "\x1e"

_SEPARATOR = "\u200b"
_THAI_TO_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = _THAI_TO_KHMER + _CJK
_AROUND_UNSPACED = re.compile(f"(?<=[{_UNSPACED}])|(?=[{_UNSPACED}])")
_TERM = re.compile(r'"([^"]+)"|([^\s"]+)')
_WORD = re.compile(r"[^\W_]+")
_FILLER = """
a about after all also am an and any are as at be because been before being but by can could did do does for
from get got had has have how i if in into is it its me my of on or our out should so than that the their them
then there these they this those to us was we were what when where whether which while who whom whose why will
with would you your
"""
_FILLER_WORDS = frozenset(_FILLER.split())


def separated(text: str) -> str:
    """Scripts that are written without spaces get one token a character; a phrase then finds any word."""
    return text if text.isascii() else _AROUND_UNSPACED.sub(_SEPARATOR, unicodedata.normalize("NFC", text))


def joined(text: str) -> str:
    return text.replace(_SEPARATOR, "")


def terms_of(text: str) -> tuple[list[str], list[str]]:
    """What was typed, and of that the terms that carry meaning. A quoted phrase is one term."""
    typed = [quoted or bare for quoted, bare in _TERM.findall(text.replace("\0", " "))]
    typed = [term for term in dict.fromkeys(typed) if _WORD.search(term)]
    if len(typed) > limits.SEARCH_WORDS or len(text) > limits.SEARCH_WORDS * 100:
        raise LimitExceeded(f"A search takes at most {limits.SEARCH_WORDS} words.", "Search for fewer words.")
    return typed, [term for term in typed if term.lower().strip("?!.,:;") not in _FILLER_WORDS] or typed


def phrase(term: str) -> str:
    """Quoted, so that nothing in it is query syntax."""
    return '"' + separated(term).replace('"', " ") + '"'


def words_in(term: str) -> list[str]:
    return _WORD.findall(term)
