"""A form as the page's script sends it: its fields, and what the person saw of the entities that it is about."""

from dataclasses import dataclass
from functools import cached_property

import orjson

from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, as_text
from pkd.rules.view import View

BODY = "/body"  # in place of a field's name


@dataclass
class Form:
    view: View
    fields: dict[str, str]
    seen: list[Json]  # for each entity that it is about, the arguments of expect_unchanged

    def __getitem__(self, name: str) -> str:
        if name not in self.fields:
            raise InvalidArgument(f"The form lacks its {name}.", "Load the page again.", field=name)
        return self.fields[name]

    def filled(self, *names: str) -> Json:
        return {name: self.fields[name] for name in names if self.fields.get(name, "").strip()}

    @cached_property
    def items(self) -> list[Entity]:
        if not self.seen:
            raise InvalidArgument("Nothing is chosen.", "Focus or select something first.")
        return [self.view.entity(each["id"]) for each in self.seen]

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @property
    def named(self) -> str:
        first, *others = self.ids
        return f"{first} and {len(others):,} more" if others else first


def read_form(body: bytes) -> tuple[dict[str, str], list[Json]]:
    """A request's fields, and what was seen."""
    try:
        match orjson.loads(body):
            case {"fields": dict(fields), "seen": list(seen)} if all(map(_is_seen, seen)):
                return {name: as_text(value) for name, value in fields.items()}, seen
    except orjson.JSONDecodeError:
        pass
    raise InvalidArgument("The request must be a JSON object with fields and seen.")


def _is_seen(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) and value[key] for key in ("id", "revision"))
