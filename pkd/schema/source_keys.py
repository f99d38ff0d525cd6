"""The keys that a composed source may hold, in the order that generated files list them."""

from typing import Any

import jsonschema_rs

from pkd.model.values import Json, did_you_mean
from pkd.schema.merge import Fault

KIND_NAME = "[A-Z][A-Za-z0-9]{0,63}"
VOCABULARIES = {"type": "known_types", "kind": "known_kinds", "event_type": "known_event_types"}


def _matching(pattern: str, meaning: str) -> Json:
    return {"type": "string", "pattern": f"^(?:{pattern})$", "maxLength": 200, "description": meaning}


def _list_of(item: Json) -> Json:
    return {"type": "array", "items": item}


def _mapping_to(value: Json) -> Json:
    return {"type": "object", "additionalProperties": value}


def _record(*required: str, **keys: Json) -> Json:
    return {"type": "object", "properties": keys, "required": list(required), "additionalProperties": False}


_TEXT: Json = {"type": "string", "minLength": 1}
_FLAG: Json = {"type": "boolean"}
_NAME = _matching(KIND_NAME, "letters and digits that begin with a capital, such as Incident")
_WORD = _matching("[a-z0-9][a-z0-9_-]{0,63}", "lower-case letters, digits, - and _")
_PART = r"[\w-][\w.-]*"
_SHARD_PART = r"(?:[\w-]|\{(?:year|month|state)\})+"
_SHARD = _matching(f"{_SHARD_PART}(?:/{_SHARD_PART})*", "a relative folder that may use {year}, {month} and {state}")
_PATTERN_PART = r"(?:[\w-]|\{\w+\})+"

KEYS: Json = {
    "name": _NAME,
    "version": {"type": ["string", "number"]},
    "description": _TEXT,
    "id_prefix": _matching("[A-Z][A-Z0-9]{0,63}", "upper-case letters and digits that begin with a letter"),
    "default_directory": _matching(
        f"context(?:/{_PART})*/?", "a folder under context/, with no part that begins with a dot"
    ),
    "interfaces": _list_of(_NAME),
    "validation_mode": {"enum": ["strict", "tolerant"]},
    "parent": _NAME,
    "discriminator": _record("field", "value", field={"enum": ["kind", "type"]}, value=_WORD),
    "reads_as": _record("kind", "discriminator", kind=_NAME, discriminator=_WORD),
    "title_field": _TEXT,
    "owner_field": _TEXT,
    "slug_field": _TEXT,
    "id_field": _TEXT,
    "file_pattern": _matching(
        rf"{_PATTERN_PART}(?:/{_PATTERN_PART})*\.md", "a relative path that ends in .md and may use {field}"
    ),
    "sharding": _record(template=_SHARD, states=_mapping_to(_SHARD), fixed=_FLAG),
    "event_prefix": _WORD,
    "events": _mapping_to(_TEXT),
    "append_only": _FLAG,
    "state_machine": _WORD,
    "lifecycle": _mapping_to(_list_of(_TEXT)) | {"propertyNames": _WORD, "minProperties": 1},
    "stamps": _mapping_to(_TEXT),
    "guards": _record(always=_list_of(_TEXT), entering=_mapping_to(_list_of(_TEXT))),
    "references": _mapping_to(
        _record(to=_list_of(_NAME), relation=_WORD, reverse=_FLAG, container=_FLAG, person=_FLAG, loose=_FLAG)
    ),
    "edge": _record("relation", relation=_WORD, reverse=_FLAG),
    "retention": _record(
        "after_days",
        states=_list_of(_TEXT),
        hot_states=_list_of(_TEXT),
        after_days={"type": "integer", "minimum": 0, "maximum": 100_000},
        by_month=_FLAG,
    ),
    **{key: _list_of(_TEXT) | {"minItems": 1} for key in VOCABULARIES.values()},
    "spec_schema": {
        "type": "object",
        "properties": {"properties": _mapping_to({"type": "object"}), "required": _list_of(_TEXT)},
    },
}
_SHAPE = _record("name", **KEYS)
_VALIDATOR = jsonschema_rs.Draft202012Validator(_SHAPE)


def check_shape(values: Json) -> None:
    """Raises a Fault for an unknown key, or for a value of the wrong form."""
    for error in _VALIDATOR.iter_errors(values):
        keys = error.instance_path
        rule: Any = _SHAPE
        for step in error.schema_path[:-1]:
            rule = rule[step]
        where = ".".join(map(str, keys)).replace("spec_schema.properties", "fields")
        if rule.get("additionalProperties") is False and error.schema_path[-1] == "additionalProperties":
            known = [*rule["properties"], *([] if keys else ["extends", "fields", "required"])]
            key = next(key for key in dict(error.instance) if key not in rule["properties"])  # type: ignore[arg-type]
            raise Fault(f"Unknown key {key!r}{where and ' in '}{where}.{did_you_mean(key, known)}", *keys, key)
        if "description" in rule:
            raise Fault(f"{where} takes {rule['description']}, not {error.instance!r:.80}.", *keys)
        raise Fault(f"{where}: {error.message:.200}.", *keys)
