"""White space in the values that a write sets."""

from collections.abc import Callable
from typing import Any

from pkd.model.contract import Contract
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, one_line, trimmed

# Schemas do not say which fields are one line, and processkit's cannot be made to: these go by their names.
_ONE_LINE = frozenset(
    ["title", "name", "type", "kind", "category", "handle", "email", "slug", "version", "format", "channel", "tags"]
)
_PATHS = frozenset(["location", "source"])
_PROSE = frozenset(["description", "rationale", "statement"])  # which some kinds have in place of a title


def tidied(contract: Contract, fields: Json, before: Json) -> Json:
    """The fields without stray white space. A value that was there `before` is left as it is, and so is prose.
    Raises InvalidArgument for a blank title."""
    tidy = dict(fields)
    for name, value in fields.items():
        if value != before.get(name) and (clean := _cleaner(contract, name)):
            tidy[name] = _cleaned(value, clean)
            if name == contract.title_field and tidy[name] == "":
                raise InvalidArgument(f"{name}: it is blank.", "Say in a few words what this is.", field=name)
    return tidy


def _cleaner(contract: Contract, name: str) -> Callable[[str], str] | None:
    if name == contract.title_field:
        return trimmed if name in _PROSE else one_line
    if name in _ONE_LINE:
        return one_line
    return trimmed if name in _PATHS or name in contract.references else None


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [clean(item) if isinstance(item, str) else item for item in value]
    return clean(value) if isinstance(value, str) else value
