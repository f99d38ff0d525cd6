"""The text of an entity that is searched. No table holds it: it is made again from `contents` when it is needed."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Protocol

import orjson

from pkd.index.reader import EACH, packed
from pkd.index.words import separated, with_parts
from pkd.model import comments
from pkd.model.document import body_of
from pkd.model.seals import RESERVED_DETAILS
from pkd.model.values import Json, strings_in

_BETWEEN_FIELDS = "\x1e"
_UNSEARCHED_FIELDS = frozenset(["state", "timestamp", "subject_kind"])
_SPACES_IN_PROSE = 2


class Querying(Protocol):
    def all(self, query: str, *arguments: Any) -> list[Any]: ...


class Text:
    """The full-text tables can only forget a row if they are given the same words again, so all of this follows
    from what the index stores."""

    def __init__(self, is_log: bool, title: str | None, stored_spec: str, body: str) -> None:
        self._is_log, self._stored_spec = is_log, stored_spec
        self.title = "" if is_log else (title or "").partition("\0")[0]  # where SQLite cuts it
        self.body = body

    @cached_property
    def fields(self) -> Json:
        """Those of the spec that are searched, and the labels."""
        spec, labels = orjson.loads(self._stored_spec)
        if self._is_log and spec.get("event_type") in comments.OWN_EVENTS:
            return {"text": comments.comment_text(spec)}
        told_already = (self.title, self.body.strip())
        fields = {
            name: value for name, value in spec.items() if name not in _UNSEARCHED_FIELDS and value not in told_already
        }
        if self._is_log and isinstance(details := fields.get("details"), dict):
            fields["details"] = {key: value for key, value in details.items() if key not in RESERVED_DETAILS}
        return fields | {"labels": [*labels, *strings_in(labels)]} if labels else fields

    @cached_property
    def all_but_title(self) -> str:
        return _BETWEEN_FIELDS.join([self.body, *strings_in(self.fields)]).replace("\0", " ")

    def prose(self) -> list[str]:
        """What is written in sentences: fields first, because they tend to sum up what the body spells out."""
        sentences = [text for text in strings_in(self.fields) if text.count(" ") >= _SPACES_IN_PROSE]
        return [*sentences, self.body] if self.body.strip() else sentences

    def indexed(self, *, is_comment: bool) -> tuple[str, str]:
        """The title and the rest. Other log entries are full of ids, whose parts are not worth their room."""
        prepared = separated if self._is_log and not is_comment else with_parts
        return with_parts(self.title), prepared(self.all_but_title)


def texts_of(reader: Querying, numbers: Collection[int]) -> dict[int, Text]:
    query = (
        f"SELECT n, kind = 'LogEntry', title, spec, text FROM entities CROSS JOIN contents USING (n) WHERE n IN {EACH}"
    )
    return {n: _stored(*values) for n, *values in reader.all(query, packed(numbers))}


def indexed_words(is_comment: bool, *stored: Any) -> str:
    """For SQL: `Text.indexed`, as a JSON array."""
    return packed(_stored(*stored).indexed(is_comment=is_comment))


def _stored(is_log: bool, title: str | None, spec: str, text: str) -> Text:
    return Text(is_log, title, spec, body_of(text))
