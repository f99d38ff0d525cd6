"""Kinds, people, entities and times in a reader's words."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from markupsafe import Markup

from pkd.index import imported
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.model.contract import LOG_ENTRY
from pkd.model.ids import PERSON_PREFIXES, short_id, split_id
from pkd.model.times import parse_time, span
from pkd.model.values import as_text
from pkd.rules.view import View
from pkd.tools.prose import person, shortened
from pkd.web.markdown import NAME_IN_TEXT, Known, entity_url, markdown, with_ids_replaced

TIERS = {"hot": "Live", "warm": "Finished", "cold": "Packed"}

_OWN_WORDS = {
    DECISION: "Decision",
    "workitem": "work item",
    "metadata.labels": "labels",
    "body": "text",
    "due": "due date",
    "applies_to": "paths",
    "drift: edited": "edited by hand",
    "drift: added": "added by hand",
    "drift: duplicate": "duplicate",
}
_WORD_START = re.compile(r"(?<=[a-z])[A-Z]|(?<=[A-Z])[A-Z](?=[a-z])")
_KIND_LIKE = re.compile(r"(?<= )(?:[A-Z][a-z]+){2,}\b")
_NOTE_HEADING = re.compile(r"^## Transition note \(([^)\n]*)\)", re.MULTILINE)
_QUOTED_ID = re.compile(r"'([A-Z][A-Z0-9]+-[\w-]+)'")
_NOTE_IN_A_SNIPPET = re.compile(r"(?:#* *Transition )?note \(\d{4}-[\d:+TZ.-]*\)?|#{2,} ")
_PACK_PREFIX = "ARCHIVE-"
_PACK_PATH = re.compile(rf"(?<!\S)\S*/({_PACK_PREFIX}[\w-]+)\.tar\.gz")
_TITLE_IN_A_SENTENCE = 70
_LINK = Markup('<a href="{}">{}</a>')
_NO_LINK = Markup('<span title="{}">{}</span>')


def spoken(name: object) -> str:
    """`in-progress` as `In progress`, `WorkItem` as `Work item`, and `gate.passed` as `Gate passed`."""
    text = _OWN_WORDS.get(str(name)) or " ".join(_OWN_WORDS.get(each, each) for each in str(name).split("."))
    words = _WORD_START.sub(lambda letter: f" {letter[0].lower()}", re.sub("[-_]", " ", text))
    return words[:1].upper() + words[1:]


class Wording:
    """For one snapshot of the project, and one reader's time zone. Only what exists is linked."""

    def __init__(self, view: View, zone: tzinfo | None) -> None:
        self._view, self._zone = view, zone

    def find(self, name: str) -> Row | None:
        """Here, or else in another tree."""
        view = self._view
        return view.find(name) or (
            view.abroad.find(name) if name in view.elsewhere.only_there and view.abroad else None
        )

    def title(self, row: Row) -> str:
        if not row.title:
            return f"{spoken(row.kind)} {short_id(row.id)}"
        return self.plain(self._kinds_in_words(row.title)) if row.kind == LOG_ENTRY else row.title

    def person(self, name: object) -> str:
        row = self._view.find(str(name))
        return row.title if row and row.title and self._view.is_a(row, ["Actor"]) else person(str(name))

    def plain(self, text: str, titles: Mapping[str, str] | None = None) -> str:
        """With a token for each id. Given `titles`, of entities that may be gone, with each one's title instead."""

        def name(written: str) -> str:
            if written.startswith(PERSON_PREFIXES):
                return self.person(written)
            row = self.find(written) if titles is not None else None
            title = (titles or {}).get(written) or (row and row.title)
            return f"“{shortened(title, _TITLE_IN_A_SENTENCE)}”" if title else short_id(written)

        return "".join(with_ids_replaced(text, name))

    def snippet(self, text: str) -> str:
        return self.plain(_NOTE_IN_A_SNIPPET.sub("", text))

    def linked(self, value: object) -> Markup:
        """A sentence of the tools, in which each entity is a link under its title, or its token if that is there."""
        text = _QUOTED_ID.sub(r"\1", self._kinds_in_words(as_text(value)))
        text = _PACK_PATH.sub(r"\1", text)

        def link(written: str) -> str:
            if row := self.find(written):
                is_titled = row.title and row.title not in text
                label = shortened(self.title(row), _TITLE_IN_A_SENTENCE) if is_titled else short_id(row.id)
                return _LINK.format(entity_url(row.id), label)
            if written.startswith(_PACK_PREFIX):
                return _NO_LINK.format(written, "a pack")
            parts = split_id(written)
            if written.startswith(PERSON_PREFIXES) or (parts and parts.time):
                return _NO_LINK.format(written, person(written))
            return written

        return Markup().join(with_ids_replaced(text, link))

    def markdown(self, text: str, first_criterion: int | None = None) -> Markup:
        text = _NOTE_HEADING.sub(lambda heading: f"## Note of {self.time(heading[1])}", text)
        prefixes, matches = self._view.catalog.prefixes, list(NAME_IN_TEXT.finditer(text))
        names = {match[0].rstrip("-_") for match in matches if match[1] in prefixes}
        names.update(imported.former_ids_among(self._view.index, {match[0] for match in matches}))
        self._view.preload(names)
        known = (Known(name, row.id, row.title or row.id) for name in names if (row := self.find(name)))
        return markdown(text, frozenset(known), first_criterion)

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone)

    def midnight(self, day: datetime) -> datetime:
        """The start of that date for the reader, whatever time and zone it comes with."""
        return datetime(day.year, day.month, day.day, tzinfo=self._zone).astimezone(self._zone)

    def time(self, text: str | None, form: str = "%-d %b %Y, %H:%M") -> str:
        """A bare date is the same day everywhere."""
        with suppress(OverflowError, ValueError):
            if text and (moment := parse_time(text)):
                return f"{moment:%-d %b %Y}" if len(text) <= 10 else self.local(moment).strftime(form)
        return text or ""

    def ago(self, text: str | None) -> str:
        """Such as `5 minutes ago`; after a week, the date."""
        age = self._view.now - (parse_time(text) or datetime.min.replace(tzinfo=self._view.now.tzinfo))
        if not timedelta(minutes=-1) < age < timedelta(days=7):
            return self.time(text, "%-d %b %Y")
        return "just now" if age < timedelta(minutes=1) else f"{span(age)} ago"

    def _kinds_in_words(self, text: str) -> str:
        return _KIND_LIKE.sub(
            lambda word: spoken(word[0]).lower() if self._view.catalog.find(word[0]) else word[0], text
        )
