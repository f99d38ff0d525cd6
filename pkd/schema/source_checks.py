"""Checks that the parts of a kind agree with each other and with the other kinds. Each raises a Fault."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import jsonschema_rs

from pkd.model import limits
from pkd.model.values import Json, as_list, did_you_mean
from pkd.schema.merge import Fault, Keys, resolved
from pkd.schema.source_keys import VOCABULARIES

DIALECT = "https://json-schema.org/draft/2020-12/schema"

_FIELDS = ("spec_schema", "properties")
NOT_SCANNED = ("templates", "skills", "schemas", "state-machines")
_ONE_SCHEMA = {
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else", "contentSchema"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs"}
_LISTED_SCHEMAS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_KEYWORDS = {
    *_ONE_SCHEMA,
    *_NAMED_SCHEMAS,
    *_LISTED_SCHEMAS,
    *("$schema", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "$comment"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("type", "enum", "const", "multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("format", "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "dependentRequired", "minProperties", "maxProperties"),
}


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


def count_patterns(schema: Any) -> int:
    """At least the number of regular expressions that a validator for `schema` would compile."""
    if isinstance(schema, list):
        return sum(map(count_patterns, schema))
    if not isinstance(schema, dict):
        return 0
    keyed = resolved(schema.get("patternProperties"))
    own = ("pattern" in schema) + (len(keyed) if isinstance(keyed, dict) else 0)
    return own + sum(map(count_patterns, schema.values()))


@dataclass
class Neighbours:
    """What the kinds of a project, the built-in ones included, claim and offer."""

    prefixes: dict[str, list[str]] = field(default_factory=dict)  # prefix -> the kinds that claim it
    targets: set[str] = field(default_factory=set)
    variants: dict[tuple[str, str], str] = field(default_factory=dict)  # parent and value -> built-in name
    guards: set[str] = field(default_factory=set)

    def add(self, kind: Json) -> None:
        self.prefixes.setdefault(kind["id_prefix"], []).append(_reads_as(kind))
        self.targets |= {kind["name"], *kind["interfaces"]}

    def add_builtin(self, kind: Json) -> None:
        self.add(kind)
        self.guards |= {name for name, _ in _guards(kind)}
        if variant := kind.get("discriminator"):
            self.variants[kind["parent"], variant["value"]] = kind["name"]

    def check(self, kind: Json) -> None:
        if variant := kind.get("discriminator"):
            holder = self.variants.get((kind["parent"], variant["value"]), kind["name"])
            if holder != kind["name"]:
                raise Fault(f"The value {variant['value']!r} belongs to {holder}.", "discriminator")
        prefix = kind["id_prefix"]
        for holder in self.prefixes[prefix]:
            if holder != _reads_as(kind):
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
    references = {}
    for keys, value in _keywords(schema, ("spec_schema",)):
        _check_keyword(keys, value)
        if keys[-1] == "$ref":
            references[f"'{value[1:]}'"] = keys
    try:
        jsonschema_rs.meta.validate(schema)
        jsonschema_rs.Draft202012Validator(
            schema,
            validate_formats=True,
            ignore_unknown_formats=False,
            offline=True,
            pattern_options=jsonschema_rs.FancyRegexOptions(size_limit=limits.MEGABYTE),
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(getattr(error, "message", error)).rstrip(".")
        # An error for a dangling $ref quotes the pointer, but has no path to it.
        quoted = (keys for pointer, keys in references.items() if pointer in problem)
        keys = next(quoted, ("spec_schema", *getattr(error, "instance_path", [])))
        raise Fault(f"Invalid JSON Schema: {problem:.200}.", *keys) from None


def _keywords(schema: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    """The path and value of each keyword, in the schema and in those inside it."""
    for key, value in schema.items() if isinstance(schema, dict) else ():
        yield (*keys, key), value
        if key in _ONE_SCHEMA:
            yield from _keywords(value, (*keys, key))
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            for name, inner in value.items():
                yield from _keywords(inner, (*keys, key, name))
        elif key in _LISTED_SCHEMAS:
            for index, inner in enumerate(as_list(value)):
                yield from _keywords(inner, (*keys, key, index))


def _check_keyword(keys: Keys, value: Any) -> None:
    key = str(keys[-1])
    # JSON Schema ignores a keyword that it does not know, which would hide a misspelt rule.
    if key not in _KEYWORDS and not key.startswith("x-"):
        hint = " Quote text that holds a comma." if value is None else did_you_mean(key, sorted(_KEYWORDS))
        raise Fault(f"Unknown JSON Schema keyword {key!r}.{hint}", *keys)
    if key in ("$ref", "$dynamicRef") and not str(value).startswith("#"):
        raise Fault(f"A {key} stays inside its own schema, so it begins with #.", *keys)
    if key == "$schema" and value != DIALECT:
        raise Fault("Schemas are written in JSON Schema draft 2020-12.", *keys)


def _check_fields(kind: Json) -> None:
    fields = kind["spec_schema"]["properties"]
    for key in ("title_field", "owner_field", "slug_field", "id_field"):
        if key in kind:
            _among(kind[key], fields, "a field", key)
    for name in kind["spec_schema"].get("required", []):
        _among(name, fields, "a field", "spec_schema", "required")
    for name in re.findall(r"\{(\w+)\}", kind.get("file_pattern", "")):
        _among(name, fields, "a field", "file_pattern")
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
        ("events",): [name for name in kind.get("events", {}) if name not in ("created", "updated", "transitioned")],
    }
    for keys, names in uses.items():
        for name in names:
            _among(name, states, "a state of the lifecycle", *keys, name)
    if retention and states and not retention.get("states"):
        raise Fault("retention needs `states`: those in which an entity is finished.", "retention")
