"""What a person typed, read as terms."""

import re
from collections.abc import Collection
from typing import NamedTuple

from pkd.index.words import any_of, in_parts, is_filler, phrase, unspaced_pairs, words_in
from pkd.model import limits
from pkd.model.errors import LimitExceeded
from pkd.search.irregular import other_forms
from pkd.search.plain import plain

_TERM = re.compile(r'"([^"]+)"|([^\s"]+)')
_QUOTE = re.compile('["“”„]')  # phones and word processors curl them
_PIECE = re.compile(r"\d+(?:[.-]\d+)+|[^\W_]+")  # a version or a date stays whole
_AROUND_A_WORD = re.compile(r"['’]s[?!.,:;]*$|[?!.,:;)]+$|^\(")
_MOST_KEYWORDS = 3
_CHARACTERS_A_WORD = 100
_OPENING_CHARACTERS, _OPENING_WORDS = 500, 20


class Term(NamedTuple):
    """A word, or a quoted phrase."""

    text: str
    forms: tuple[str, ...]  # the FTS5 phrases that find it
    is_quoted: bool = False

    @classmethod
    def of(cls, text: str, *, is_quoted: bool = False) -> "Term":
        """`getUser` also finds `get_user`."""
        return cls(text, tuple(map(phrase, dict.fromkeys([text, in_parts(text)]))), is_quoted)

    @property
    def match(self) -> str:
        return any_of(self.forms)

    def in_all_forms(self) -> "Term":
        return self if self.is_quoted else self._replace(forms=(*self.forms, *map(phrase, other_forms(self.text))))

    def pieces(self) -> list[str]:
        """The words that it is made of, if it is a compound such as `rate-limit` or `getUser`."""
        if self.is_quoted:
            return []
        whole = _PIECE.findall(self.text)
        pieces = dict.fromkeys([*whole, *_PIECE.findall(in_parts(self.text)), *unspaced_pairs(self.text)])
        return [piece for piece in pieces if not is_filler(piece)] if len(pieces) > 1 else []


class Query(NamedTuple):
    text: str
    terms: list[Term]  # those that say what it is about
    is_question: bool

    @classmethod
    def of(cls, text: str) -> "Query":
        longest = limits.SEARCH_WORDS * _CHARACTERS_A_WORD
        typed = dict.fromkeys(_TERM.findall(_QUOTE.sub('"', text[:longest].replace("\0", " "))))
        terms = [
            Term.of(quoted or _AROUND_A_WORD.sub("", bare) or bare, is_quoted=bool(quoted))
            for quoted, bare in typed
            if words_in(quoted or bare)
        ]
        if len(terms) > limits.SEARCH_WORDS or len(text) > longest:
            raise LimitExceeded(f"A search takes at most {limits.SEARCH_WORDS} words.", "Search for fewer words.")
        telling = [term for term in terms if term.is_quoted or not is_filler(term.text)] or terms
        fillers = len(terms) - len(telling)
        is_question = fillers > 1 or (len(terms) > 2 and text.rstrip().endswith("?"))
        return cls(text, telling, is_question)

    @classmethod
    def like(cls, text: str) -> "Query":
        """For what resembles a text of any length, going by how it begins."""
        opening = _QUOTE.sub(" ", plain(text[:_OPENING_CHARACTERS]))
        words = dict.fromkeys(word for word in opening.split() if not is_filler(word))
        return cls.of(" ".join(list(words)[:_OPENING_WORDS]))._replace(text=opening)

    def in_all_forms(self) -> "Query":
        return self._replace(terms=[term.in_all_forms() for term in self.terms])

    def text_without(self, terms: Collection[Term]) -> str:
        left_out = {term.text for term in terms}
        return " ".join(word for word in self.text.split() if _AROUND_A_WORD.sub("", word) not in left_out)

    @property
    def is_quoted(self) -> bool:
        return all(term.is_quoted for term in self.terms)

    @property
    def is_keywords(self) -> bool:
        """Whether it asks for texts that hold every term. Long texts hold all of a sentence's words by chance, and
        the right one seldom does."""
        return self.is_quoted or (len(self.terms) <= _MOST_KEYWORDS and not self.is_question)

    @property
    def has_meaning(self) -> bool:
        """To the model, one id, number or hash is much like another."""
        return any(not any(map(str.isdigit, term.text)) for term in self.terms)

    @property
    def every_term(self) -> str:
        return " AND ".join(term.match for term in self.terms)
