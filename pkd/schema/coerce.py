"""Reading values in the types that a schema asks for, as people type them."""

import re
from collections.abc import Callable
from typing import Any

from pkd.model.times import normal_time
from pkd.model.values import as_list, as_text

Coercion = Callable[[Any], Any]

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.ASCII)


def coercion(schema: Any) -> Coercion:
    """A function that brings a value to the schema's type and spelling where it can, and else leaves it."""
    if not isinstance(schema, dict):
        return _as_it_is
    types = [name for name in as_list(schema.get("type")) if name != "null"]
    choices = schema.get("enum") or as_list(schema.get("const"))
    if spelled := {choice.lower(): choice for choice in choices if isinstance(choice, str)}:
        return lambda value: value if value in choices else spelled.get(as_text(value).strip().lower(), value)
    if "properties" in schema or "additionalProperties" in schema:
        fields = {name: coercion(each) for name, each in schema.get("properties", {}).items()}
        return _mapping(fields, coercion(schema.get("additionalProperties")))
    if types == ["array"]:
        item = coercion(schema.get("items"))
        return lambda value: [item(each) for each in as_list(value) if each is not None]
    if types == ["string"]:
        return _FORMATS.get(schema.get("format", ""), _text)
    return _SCALARS.get(types[0], _as_it_is) if len(types) == 1 else _as_it_is


def _mapping(fields: dict[str, Coercion], other: Coercion) -> Coercion:
    def coerce(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: fields.get(key, other)(item) for key, item in value.items() if item is not None}

    return coerce


def _as_it_is(value: Any) -> Any:
    return value


def _text(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


def _time(value: Any) -> Any:
    return normal_time(value) or _text(value)


def _date(value: Any) -> Any:
    return (normal_time(value) or "").removesuffix("T00:00:00+00:00") or _text(value)


def _boolean(value: Any) -> Any:
    return _BOOLEANS.get(value.strip().lower(), value) if isinstance(value, str) else value


def _number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _INTEGER.fullmatch(value.strip()):
        return int(value)
    return float(value) if _NUMBER.fullmatch(value.strip()) else value


_FORMATS = {"date-time": _time, "date": _date}
_SCALARS = {"boolean": _boolean, "integer": _number, "number": _number}
