"""A tool's arguments: their JSON Schema from its signature, and their values from what models really send."""

import inspect
import re
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import orjson

from pkd.model import limits
from pkd.model.errors import InvalidArgument, LimitExceeded
from pkd.model.labels import labels_from
from pkd.model.values import Json, as_list, as_text, between_commas, did_you_mean, present
from pkd.schema.coerce import Coercion, coercion

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array"}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {name: (type_,) for type_, name in _JSON_TYPES.items()} | {
    "number": (int, float)
}

# What other trackers call an argument. Where a tool has several of these, the first is meant.
_OTHER_NAMES = {
    "criteria_met": "criteria acceptance_criteria checked numbers met",
    "numbers": "criteria criteria_met criterion indexes indices items number",
    "acceptance_criteria": "criteria acceptance checklist ac definition_of_done",
    "blocked_by": "depends_on dependencies deps blockers requires after needs",
    "description": "body text details content desc notes",
    "text": "query q search body comment message content note",
    "note": "comment message reason summary text body",
    "title": "name summary subject",
    "parent": "epic epic_id parent_id container",
    "container": "epic epic_id parent parent_id scope",
    "to_state": "state status to",
    "resolution": "state status to_state outcome",
    "state": "status",
    "assignee": "owner assigned_to",
    "owner": "assignee assigned_to",
    "labels": "tags label",
    "label": "tags tag",
    "type": "kind issue_type",
    "due": "due_date deadline",
    "sort": "order order_by sort_by",
    "id": "ids item item_id workitem workitem_id issue_id task_id entity_id",
    "from_id": "from source",
    "to_id": "to target",
    "set": "fields changes updates spec",
}

DONE_ELSEWHERE: dict[str, dict[str, str]] = {}  # for a tool and an argument that it lacks, what does that job


@dataclass(frozen=True)
class ReadBy:
    """In an annotation: the argument is taken in more shapes than its schema names, and this function reads them."""

    read: Callable[[Any], Any]


def _texts(value: Any) -> list[str]:
    items = [item for item in as_list(value) if item not in (None, "")]
    if any(isinstance(item, dict | list) for item in items):
        raise InvalidArgument(f"Expected a text or a list of texts, got {value!r:.80}.")
    return list(map(as_text, items))


def _tags(value: Any) -> list[str]:
    return between_commas(value) if isinstance(value, str) else _texts(value)


Several = Annotated[str | list[str], ReadBy(_texts)]
Ids = Several
Texts = Annotated[list[str], ReadBy(_texts)]
Tags = Annotated[list[str], ReadBy(_tags)]
Labels = Annotated[Json, ReadBy(labels_from)]


@dataclass(frozen=True)
class Parameter:
    name: str
    schema: Json
    required: bool = False
    read_by: ReadBy | None = None

    @cached_property
    def _coerce(self) -> Coercion:
        return coercion(self.schema)

    def accept(self, value: Any) -> Any:
        wanted = self.schema["type"]
        takes_json = self.read_by or wanted in ("array", "object")
        if takes_json and isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
            with suppress(orjson.JSONDecodeError):
                value = orjson.loads(value)
        if wanted == "integer" and isinstance(value, float) and value.is_integer():
            value = int(value)
        _check_depth(value, limits.NESTING - 4)  # the envelope around a stored value takes the rest
        if self.read_by:
            return self.read_by.read(value)
        value = self._coerce(value)
        self._check(value, self.schema)
        return value

    def _check(self, value: Any, schema: Json) -> None:
        if type(value) not in _PYTHON_TYPES[schema["type"]]:
            raise InvalidArgument(f"{self.name}: expected {schema['type']}, got {value!r:.80}.", field=self.name)
        if "enum" in schema and value not in schema["enum"]:
            problem = f"{value!r:.80} is not one of {', '.join(schema['enum'])}.{did_you_mean(value, schema['enum'])}"
            raise InvalidArgument(f"{self.name}: {problem}", field=self.name, choices=schema["enum"])
        for item in value if "items" in schema else ():
            self._check(item, schema["items"])


def parameters_of(function: Callable[..., Any]) -> Iterator[Parameter]:
    """Every parameter but the first. `**shared: Unpack[Typed]` stands for that dictionary's keys."""
    hints = get_type_hints(function, include_extras=True)
    for parameter in list(inspect.signature(function).parameters.values())[1:]:
        hint = hints[parameter.name]
        if parameter.kind is parameter.VAR_KEYWORD:
            shared = get_type_hints(get_args(hint)[0], include_extras=True)
            yield from (Parameter(name, schema_for(each), read_by=_read_by(each)) for name, each in shared.items())
        elif parameter.default is parameter.empty:
            yield Parameter(parameter.name, schema_for(hint), required=True, read_by=_read_by(hint))
        else:
            goes_unsaid = parameter.name == "limit" or parameter.default is False  # with no limit, a page is what fits
            default = None if goes_unsaid else parameter.default
            yield Parameter(parameter.name, schema_for(hint) | present(default=default), read_by=_read_by(hint))


def schema_for(hint: Any) -> Json:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        description = next((each for each in arguments[1:] if isinstance(each, str)), None)
        return schema_for(arguments[0]) | present(description=description)
    if origin in (Union, types.UnionType):
        return schema_for(arguments[0])  # some clients refuse a schema with alternatives
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": schema_for(arguments[0])}
    return {"type": _JSON_TYPES[origin or hint]}


def bind(tool: str, parameters: dict[str, Parameter], given: Json) -> Json:
    """The arguments in their declared types. A null is an argument that was left out."""
    bound = {}
    for name, value in given.items():
        if name not in parameters and (remedy := DONE_ELSEWHERE.get(tool, {}).get(name)):
            raise InvalidArgument(f"{tool} has no argument {name!r}.", remedy, field=name)
        if name not in parameters:
            message = f"{tool} has no argument {name!r:.80}.{_hint(name, parameters)}"
            raise InvalidArgument(message, f"Its arguments are: {', '.join(parameters) or 'none'}.", field=name)
        if value is not None:
            bound[name] = parameters[name].accept(value)
    for name, parameter in parameters.items():
        if parameter.required and name not in bound:
            raise InvalidArgument(f"{tool} needs the argument {name!r}.", field=name)
    return bound


def _hint(name: str, parameters: dict[str, Parameter]) -> str:
    spelling = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name[:100]).lower()
    meant = (each for each, others in _OTHER_NAMES.items() if spelling in others.split() and each in parameters)
    return did_you_mean(next(meant, spelling), parameters)


def _read_by(hint: Any) -> ReadBy | None:
    return hint if isinstance(hint, ReadBy) else next(filter(None, map(_read_by, get_args(hint))), None)


def _check_depth(value: Any, room: int) -> None:
    if isinstance(value, dict | list):
        if room <= 0:
            raise LimitExceeded(f"Values nest at most {limits.NESTING} levels deep.", "Flatten the value.")
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, room - 1)
