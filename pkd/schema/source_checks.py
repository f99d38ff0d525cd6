"""Checks that the parts of a kind agree with each other and with the other kinds. Each raises a Fault."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import jsonschema_rs

from pkd.model.values import Json, as_list, did_you_mean
from pkd.schema.merge import Fault, Keys
from pkd.schema.source_keys import VOCABULARIES

DIALECT = "https://json-schema.org/draft/2020-12/schema"

_FIELDS = ("spec_schema", "properties")
NOT_SCANNED = ("templates", "skills", "schemas", "state-machines")
_ONE_SCHEMA = ["items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else", "contentSchema"]
_ONE_SCHEMA += ["unevaluatedItems", "unevaluatedProperties"]
_NAMED_SCHEMAS = ["properties", "patternProperties", "dependentSchemas", "$defs"]
_LISTED_SCHEMAS = ["allOf", "anyOf", "oneOf", "prefixItems"]
_KEYWORDS = {*_ONE_SCHEMA, *_NAMED_SCHEMAS, *_LISTED_SCHEMAS} | set(
    ["$schema", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "$comment", "type", "enum", "const", "format", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties", "required", "dependentRequired", "contentEncoding", "contentMediaType"]
)


def check_kind(kind: Json) -> None:
    _check_json_schema(kind["spec_schema"])
    _check_fields(kind)
    _check_lifecycle(kind.get("lifecycle", {}))
    _check_states(kind)
    top = [*kind["default_directory"].split("/"), ""][1].lower()
    if top in NOT_SCANNED and (top, kind.get("parent", kind["name"])) != ("skills", "Skill"):
        raise Fault(f"Entities cannot be kept in context/{top}/; choose another folder.", "default_directory")
    if ("parent" in kind) != ("discriminator" in kind):
        raise Fault("A variant has a discriminator, and extends the kind that it varies.", "discriminator")


@dataclass
class Neighbours:
    """What the kinds of a project, the built-in ones included, claim and offer."""

    prefixes: dict[str, str] = field(default_factory=dict)  # prefix -> the kind that had it first
    targets: set[str] = field(default_factory=set)
    guards: set[str] = field(default_factory=set)

    def add(self, kind: Json, *, builtin: bool = False) -> None:
        self.prefixes.setdefault(kind["id_prefix"], _reads_as(kind))
        self.targets |= {kind["name"], *kind["interfaces"]}
        if builtin:
            self.guards |= {name for name, _ in _guards(kind)}

    def check(self, kind: Json) -> None:
        prefix = kind["id_prefix"]
        # A tree's own 0.x Scope schema claims SCOPE without saying that it reads as a Container.
        if (holder := self.prefixes[prefix]) not in (_reads_as(kind), kind["name"]):
            raise Fault(f"The prefix {prefix} belongs to {holder}; choose another id_prefix.", "id_prefix")
        for path, reference in kind.get("references", {}).items():
            for name in reference.get("to", []):
                _among(name, self.targets, "a kind or an interface", "references", path, "to")
        for name, keys in _guards(kind):
            _among(name, self.guards, "a guard", *keys)


def _reads_as(kind: Json) -> str:
    return str(kind.get("reads_as", {}).get("kind") or kind.get("parent") or kind["name"])


def _guards(kind: Json) -> Iterator[tuple[str, Keys]]:
    guards = kind.get("guards", {})
    yield from ((name, ("guards", "always")) for name in guards.get("always", []))
    for state, names in guards.get("entering", {}).items():
        yield from ((name, ("guards", "entering", state)) for name in names)


def _among(name: str, choices: Collection[str], what: str, *keys: str | int) -> None:
    if name not in choices:
        where = "required" if keys[:2] == ("spec_schema", "required") else keys[0]
        raise Fault(f"{name!r} in {where} is not {what}.{did_you_mean(name, sorted(choices))}", *keys)


def _check_json_schema(schema: Json) -> None:
    _check_keywords(schema, ("spec_schema",))
    try:
        jsonschema_rs.meta.validate(schema)
        jsonschema_rs.Draft202012Validator(
            schema, validate_formats=True, ignore_unknown_formats=False, offline=True
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(getattr(error, "message", error)).rstrip(".")
        keys = getattr(error, "instance_path", [])
        raise Fault(f"Invalid JSON Schema: {problem:.200}.", "spec_schema", *keys) from None


def _check_keywords(schema: Any, keys: Keys) -> None:
    """JSON Schema ignores a keyword that it does not know, which would hide a misspelt rule."""
    for key, value in schema.items() if isinstance(schema, dict) else ():
        here = (*keys, key)
        if key not in _KEYWORDS and not key.startswith("x-"):
            hint = (
                " Quote text that holds a comma." if value is None else did_you_mean(key, sorted(_KEYWORDS))
            )
            raise Fault(f"Unknown JSON Schema keyword {key!r}.{hint}", *here)
        if key in ("$ref", "$dynamicRef") and not str(value).startswith("#"):
            raise Fault(f"A {key} stays inside its own schema, so it begins with #.", *here)
        if key == "$schema" and value != DIALECT:
            raise Fault("Schemas are written in JSON Schema draft 2020-12.", *here)
        if key in _ONE_SCHEMA:
            _check_keywords(value, here)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            for name, inner in value.items():
                _check_keywords(inner, (*here, name))
        elif key in _LISTED_SCHEMAS:
            for index, inner in enumerate(as_list(value)):
                _check_keywords(inner, (*here, index))


def _check_fields(kind: Json) -> None:
    fields = kind["spec_schema"]["properties"]
    for key in ("title_field", "owner_field", "slug_field", "id_field"):
        if key in kind:
            _among(kind[key], fields, "a field", key)
    for name in kind["spec_schema"].get("required", []):
        _among(name, fields, "a field", "spec_schema", "required")
    for path in kind.get("references", {}):
        _among(path.partition(".")[0], fields, "a field", "references", path)
    for name, key in (VOCABULARIES | {"state": "lifecycle"}).items():
        if key in kind and fields[name].keys() & {"enum", "const"}:
            raise Fault(f"The values of {name} come from {key}; change that instead.", *_FIELDS, name)
    for name, schema in fields.items():
        if "default" in schema and "enum" in schema and schema["default"] not in schema["enum"]:
            raise Fault(f"The default of {name} is not in its enum.", *_FIELDS, name, "default")


def _check_lifecycle(exits: dict[str, list[str]]) -> None:
    for state, targets in exits.items():
        for target in targets:
            _among(target, exits, "a state; a terminal one is listed with []", "lifecycle", state)
    waiting = list(exits)[:1]
    reached = set(waiting)
    while waiting:
        new = set(exits[waiting.pop()]) - reached
        reached |= new
        waiting += new
    for state in exits:
        if state not in reached:
            raise Fault(
                f"No transition leads from the initial state, {next(iter(exits))!r}, to {state!r}. "
                "To drop an inherited lifecycle, use __merge: replace.",
                "lifecycle",
                state,
            )


def _check_states(kind: Json) -> None:
    states = kind.get("lifecycle", {})
    retention = kind.get("retention", {})
    uses: dict[Keys, Collection[str]] = {
        ("stamps",): kind.get("stamps", {}),
        ("guards", "entering"): kind.get("guards", {}).get("entering", {}),
        ("sharding", "states"): kind.get("sharding", {}).get("states", {}),
        ("retention", "states"): retention.get("states", []),
        ("retention", "hot_states"): retention.get("hot_states", []),
        ("events",): [
            name for name in kind.get("events", {}) if name not in ("created", "updated", "transitioned")
        ],
    }
    for keys, names in uses.items():
        for name in names:
            _among(name, states, "a state of the lifecycle", *keys, name)
    if retention and states and not retention.get("states"):
        raise Fault("retention needs `states`: those in which an entity is finished.", "retention")
