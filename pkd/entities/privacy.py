"""Keeping private entities out of what is passed on: their files, and their ids in other files."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from pkd.index import census
from pkd.index.reader import Row
from pkd.model.contract import BINDING
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.rules.view import View

Masking = Callable[[str], str]

_PLACEHOLDER = "(private)"
_ID_AND_MORE = re.compile(r"(?<![A-Z0-9])[A-Z][A-Z0-9]*+-[\w.-]{1,300}+", re.IGNORECASE)
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z.-]*")  # such as Sign-in
_SEPARATOR = re.compile(r"[-_.]|\Z")


class Privacy:
    def __init__(self, view: View, rows: list[Row]) -> None:
        self._view = view
        files = {row.id: (row.location or row.path).partition("::")[0] for row in rows}
        is_private = view.project.privacy()
        self.ids = {entity_id for entity_id, file in files.items() if is_private(file)}
        self._public = {entity_id.lower() for entity_id in files.keys() - self.ids}
        self._names = {name.lower() for name in view.names(self.ids) if view.canonical(name) in self.ids}
        self._prefixes = tuple({f"{name.partition('-')[0]}-" for name in self._names})

    def cleared(self, entity: Entity) -> Entity | None:
        """The entity without private ids; None for one that would still tell of a private entity."""
        if not self._names:
            return entity
        data, body = self._without_names(entity.document.data), self.masked(entity.body)
        if (data, body) == (entity.document.data, entity.body):
            return entity
        ends = [entity.text_of("subject"), entity.text_of("target")] if entity.kind == BINDING else []
        if entity.is_log or any(map(self._is_name, ends)) or self.masked(entity.path) != entity.path:
            return None
        return self._view.project.parse(entity.path, Document.new(data, body).text)

    def _without_names(self, value: Any) -> Any:
        """A reference goes whole, since a placeholder would not be a valid one."""
        if isinstance(value, dict):
            kept = ((key, item) for key, item in value.items() if not self._is_name(key) and not self._is_name(item))
            return {self.masked(key): self._without_names(item) for key, item in kept}
        if isinstance(value, list):
            return [self._without_names(item) for item in value if not self._is_link(item)]
        return self.masked(value) if isinstance(value, str) else value

    def _is_link(self, item: Any) -> bool:
        return self._is_name(item.get("target") if isinstance(item, dict) else item)

    def _is_name(self, value: Any) -> bool:
        return isinstance(value, str) and value.strip().lower() in self._names

    def masked(self, text: str) -> str:
        return _ID_AND_MORE.sub(lambda match: _PLACEHOLDER if self._holds_name(match[0].lower()) else match[0], text)

    def _holds_name(self, word: str) -> bool:
        """An id may run on into a file name or a hyphenated word. Where ids overlap, the longest is meant."""
        cuts = [match.start() for match in _SEPARATOR.finditer(word)]
        starts = (start for start in (0, *(cut + 1 for cut in cuts)) if word.startswith(self._prefixes, start))
        for start in starts:
            parts = (word[start:end] for end in reversed(cuts) if end > start)
            if next((part for part in parts if part in self._names or part in self._public), None) in self._names:
                return True
        return False


def masking(view: View) -> Masking:
    """Gives a text without its private ids. Entities are listed only once a text has what could be an id."""
    privacy = cache(lambda: Privacy(view, census.every_entity(view.index)))

    def masked(text: str) -> str:
        may_hold_id = not all(map(_PLAIN_WORDS.fullmatch, _ID_AND_MORE.findall(text)))
        return privacy().masked(text) if may_hold_id else text

    return masked
