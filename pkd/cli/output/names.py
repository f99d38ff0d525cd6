"""The shortest name by which a person can ask for an entity."""

from collections.abc import Iterator

from pkd.cli.output.terminal import Styled, is_terminal
from pkd.client.client import Client, Json
from pkd.client.connection import Refusal
from pkd.model.ids import ID_IN_TEXT, short_id, split_id


class Names:
    """A name is shown only once the daemon has resolved it. A pipe gets full ids, which stay unambiguous."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._entities: dict[str, Json] = {}

    def __call__(self, entity_id: str) -> Styled:
        return Styled(self.short(entity_id), "cyan")

    def short(self, entity_id: str) -> str:
        names = _shorter_names(entity_id) if is_terminal() else ()
        return next((name for name in names if self._meant_by(name).get("id") == entity_id), entity_id)

    def in_text(self, text: str) -> str:
        return ID_IN_TEXT.sub(lambda match: self.short(match[0]), text)

    def entity(self, entity_id: str) -> Json:
        """Empty where there is none. By its short name, under which it has usually been fetched already."""
        return self._meant_by(self.short(entity_id))

    def _meant_by(self, name: str) -> Json:
        if name not in self._entities:
            try:
                self._entities[name] = self._client.call("get_entity", {"id": name})
            except Refusal:
                self._entities[name] = {}
        return self._entities[name]


def _shorter_names(entity_id: str) -> Iterator[str]:
    """Ever longer, because entities may share a token."""
    token, parts = short_id(entity_id), split_id(entity_id)
    if parts and token != entity_id:
        yield token
        yield f"{parts.prefix}-{token}"
        words = parts.slug.split("-") if parts.slug else []
        yield from ("-".join([token, *words[:count]]) for count in range(1, len(words) + 1))
