"""The line that shows why an entity was found."""

import re
from collections.abc import Iterator

from pkd.index.texts import Text
from pkd.index.words import in_parts, words_in
from pkd.model.values import strings_in
from pkd.search.irregular import other_forms
from pkd.search.plain import plain
from pkd.search.query import Query

_BEFORE, _LENGTH = 50, 160
_ROOM_FOR_MARKS = 80
_PLACES_A_WORD, _MOST_WORDS = 4, 8
_FIRST_HEADING = re.compile(r"\s*#{1,6}[ \t]+(.*)\s*")
_BETWEEN_PARTS = r"[\W_]{0,3}"


class Snippets:
    def __init__(self, query: Query) -> None:
        # Roughly their stems, since the index matched by those.
        words = [word.lower() for term in query.terms for word in term.pieces() or words_in(term.text)]
        words += [form for word in words for form in other_forms(word)]
        self._stems = list(dict.fromkeys(word[: max(4, len(word) - 3)] for word in words))[:_MOST_WORDS]
        compounds = (words_in(in_parts(term.text).lower()) for term in query.terms if query.is_keywords)
        wholes = "|".join(_BETWEEN_PARTS.join(parts) for parts in compounds if len(parts) > 1)
        self._whole = re.compile(wholes) if wholes else None

    def of(self, text: Text) -> str:
        """Plain text from where a phrase or an identifier stands whole, or else where most of the words are close
        together. Failing that, the field that holds one, by its name; or else the beginning."""
        if len(self._stems) == 1:
            body = _below_title(text.body, text.title)
            if (position := body.lower().find(self._stems[0])) >= 0:
                return _around(body, position)
        prose = _prose_of(text)
        if self._whole and (whole := self._whole.search(prose.lower())):
            return _around(prose, whole.start())
        if (position := self._best_place(prose.lower())) < 0:
            return next(self._fields_with_a_word(text), None) or _around(prose, 0)
        return _around(prose, position)

    def _best_place(self, text: str) -> int:
        places = sorted((position, stem) for stem in self._stems for position in _positions(text, stem))
        best, most = -1, 0
        for number, (start, _) in enumerate(places):
            near = {stem for position, stem in places[number : number + _MOST_WORDS] if position < start + 2 * _BEFORE}
            if len(near) > most:
                best, most = start, len(near)
        return best

    def _fields_with_a_word(self, text: Text) -> Iterator[str]:
        """Not a word that the title shows already."""
        stems = [stem for stem in self._stems if stem not in text.title.lower()]
        for name, value in text.fields.items():
            told = ", ".join(strings_in(value))
            for position in (position for stem in stems for position in _positions(told.lower(), stem)):
                yield f"{name.replace('_', ' ')}: {_around(told, position)}"


def opening_of(text: Text) -> str:
    return _around(_prose_of(text), 0)


def _prose_of(text: Text) -> str:
    return "\n".join(_below_title(part, text.title) for part in text.prose())


def _below_title(markdown: str, title: str) -> str:
    """Without a first heading that only repeats the title."""
    heading = _FIRST_HEADING.match(markdown)
    return (
        markdown[heading.end() :] if heading and words_in(heading[1].lower()) == words_in(title.lower()) else markdown
    )


def _positions(text: str, stem: str) -> Iterator[int]:
    position = -1
    for _ in range(_PLACES_A_WORD):
        if (position := text.find(stem, position + 1)) < 0:
            return
        yield position


def _around(markdown: str, position: int) -> str:
    start = line_start = markdown.rfind("\n", 0, position) + 1
    if position - line_start > _BEFORE:
        start = markdown.find(" ", position - _BEFORE, position) + 1 or position - _BEFORE
    end = start + _LENGTH + _ROOM_FOR_MARKS
    words = plain(markdown[start:end])
    is_cut = len(words) > _LENGTH or bool(markdown[end : end + _LENGTH].strip())
    return ("…" if start > line_start else "") + words[:_LENGTH] + ("…" if is_cut else "")
