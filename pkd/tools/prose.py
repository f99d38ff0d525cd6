"""Entities, people and times as they are named in sentences."""

import re
from datetime import timedelta

from pkd.index.reader import Row
from pkd.model.ids import ID_IN_TEXT, PERSON_PREFIXES, person_name, short_id
from pkd.model.times import parse_time
from pkd.model.values import printable
from pkd.rules.view import View

_LONGEST_TITLE = 200
_MARKUP = re.compile(
    r"""
    [\\`*\[\]<|~$]
    | (?<![^\W_])_ | _(?![^\W_])  # inside a word it is no emphasis
    | &(?=\#?\w+;)
    | ^[-+>\#] | (?<=\s)\#(?=\#*$)  # the start of a block, and the end of a heading
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


class Shortened(str):
    """A text of which something was cut."""


def shortened(value: object, length: int) -> str:
    """On one line."""
    text = " ".join(str(value).split())
    return text if len(text) <= length else Shortened(text[: length - 1] + "…")


def joined(*parts: str, between: str = "") -> str:
    """Shortened, if any part is."""
    text = between.join(filter(None, parts))
    return Shortened(text) if any(isinstance(part, Shortened) for part in parts) else text


def token_of(view: View, entity_id: str) -> str:
    """The whole id, where the token would not lead to this entity alone."""
    token = short_id(entity_id)
    return token if (row := view.find(token)) and row.id == entity_id else entity_id


def named(view: View, row: Row) -> str:
    return joined(shortened(row.title or row.kind, _LONGEST_TITLE), f" ({token_of(view, row.id)})")


def with_names(view: View, text: str, *, titles: bool = True) -> str:
    """The text with a token for each id, beside its title unless the text has that already."""

    def name(entity_id: str) -> str:
        if entity_id.startswith(PERSON_PREFIXES):
            return person(entity_id)
        if not (row := view.find(entity_id)):
            return entity_id
        return named(view, row) if titles and row.title and row.title not in text else token_of(view, row.id)

    return ID_IN_TEXT.sub(lambda match: name(match[0]), text)


def person(name: str | None) -> str:
    return person_name(name or "someone")


def age(view: View, time: str | None) -> timedelta:
    return view.now - (parse_time(time) or view.now)


def escaped(text: str) -> str:
    """On one line, and read by Markdown as the very text."""
    escaped = _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)
