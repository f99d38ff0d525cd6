"""Schema files as data: reading one, layering a project's over a built-in one, and making a contract of it."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from pkd.model import yaml_read
from pkd.model.contract import LONGEST_RETENTION_DAYS, Contract, Reference, Retention, Sharding
from pkd.model.lifecycle import Lifecycle
from pkd.model.values import Json, as_list, at_path, present
from pkd.schema.validate import compile_schema

_VOCABULARIES = {"known_types": "type", "known_kinds": "kind", "known_event_types": "event_type"}
_VALIDATION_KEYS = ("spec_schema", *_VOCABULARIES)
_OWN_FORMAT = "pkd-schema-source-v1"
_PROCESSKITS_TYPES = ("task", "story", "bug", "epic", "spike", "chore")  # in each of its versions
_NEWER_TYPES = ("feature",)
_TEXT_KEYS = ("title_field", "owner_field", "slug_field", "id_field", "file_pattern")
_TEXT: Json = {"type": "string"}
_TEXTS: Json = {"type": "array", "items": _TEXT}


def _each(value: Json, **named: Json) -> Json:
    return {"type": "object", "properties": named, "additionalProperties": value}


_LINK = _each({"type": "boolean"}, relation=_TEXT, to={"anyOf": [_TEXT, _TEXTS]})
# The keys that pkd acts on. A project's file is checked against this, so that nothing later trips over a shape.
_SHAPES = {
    **dict.fromkeys(["events", "stamps", "reads_as", "discriminator"], _each(_TEXT)),
    **dict.fromkeys(["interfaces", *_VOCABULARIES], _TEXTS),
    "guards": _each(_TEXTS, entering=_each(_TEXTS)),
    "sharding": _each(_TEXT, states=_each(_TEXT), fixed={"type": "boolean"}),
    "retention": _each({}, states=_TEXTS, hot_states=_TEXTS),
    "references": _each({"anyOf": [_LINK, {"type": "null"}]}),
    "edge": _LINK,
    "generation": _each({}),
}


@dataclass(frozen=True)
class Definition:
    name: str
    kind: str
    spec: Json
    source: str

    @classmethod
    def parse(cls, source: str, text: str) -> Self | None:
        """None for a YAML file that is not a schema."""
        data = yaml_read.load(text)
        if not data:
            raise ValueError("the file is empty")
        if not isinstance(data, dict) or data.get("kind") != "Schema":
            if at_path(data, "metadata.target_kind"):
                raise ValueError("it has a target_kind, but no `kind: Schema`")
            return None
        kind, spec = str(data["metadata"]["target_kind"]), data["spec"]
        variant = (spec.get("discriminator") or {}).get("value")
        return cls(str(data["metadata"].get("name") or (variant.title() if variant else kind)), kind, spec, source)

    @property
    def variant(self) -> str | None:
        return str(self.spec["discriminator"]["value"]) if self.spec.get("discriminator") else None

    @property
    def key(self) -> tuple[str, str | None]:
        return self.kind.lower(), self.variant

    def check_shapes(self) -> None:
        for key, value in present(self.spec).items():
            if key in _SHAPES and not compile_schema(_SHAPES[key]).is_valid(value):
                raise ValueError(f"spec.{key} does not have the shape that the manual gives")

    def over(self, built_in: "Definition | None") -> "Definition":
        """processkit's files say nothing of references, guards or retention: the built-in kind supplies them."""
        if built_in is None or (self.spec.get("generation") or {}).get("format") == _OWN_FORMAT:
            return self
        inherited = {key: value for key, value in built_in.spec.items() if key not in _VALIDATION_KEYS}
        newer = _newer_types(self.spec, built_in.spec)
        return replace(self, name=built_in.name, spec=inherited | present(self.spec) | newer)

    def under(self, parent: "Definition") -> "Definition":
        """A built-in variant of a kind that the project redefines obeys both."""
        own, theirs = self.spec["spec_schema"], parent.spec["spec_schema"]
        schema = theirs | {
            "properties": own.get("properties", {}) | theirs.get("properties", {}),
            "required": list(dict.fromkeys([*theirs.get("required", []), *own.get("required", [])])),
        }
        shared = {key: parent.spec[key] for key in (*_VOCABULARIES, "validation_mode") if key in parent.spec}
        return replace(self, spec=self.spec | shared | {"spec_schema": schema})

    def contract(self, machines: dict[str, Lifecycle]) -> Contract:
        """Raises ValueError, KeyError or TypeError where the file is not a usable schema."""
        spec, guards = self.spec, self.spec.get("guards") or {}
        reads_as, discriminator = spec.get("reads_as") or {}, spec.get("discriminator") or {}
        own_machine = Lifecycle.from_spec(spec["lifecycle"]) if spec.get("lifecycle") else None
        texts: Json = {key: str(spec[key]) for key in _TEXT_KEYS if spec.get(key)}
        return Contract(
            name=self.name,
            kind=reads_as.get("kind", self.kind),
            stored_kind=self.kind,
            discriminator=reads_as.get("discriminator", self.variant),
            discriminator_field=discriminator.get("field"),
            built_in=spec.get("class", "project") != "project",
            prefix=_checked_prefix(spec.get("id_prefix") or self.kind.upper()),
            directory=checked_directory(spec.get("default_directory") or f"context/{self.kind.lower()}"),
            interfaces=tuple(map(str, spec.get("interfaces") or ["Entity"])),
            validation_mode="tolerant" if spec.get("validation_mode") == "tolerant" else "strict",
            sharding=Sharding(**spec.get("sharding") or {}),
            event_prefix=str(spec.get("event_prefix") or self.kind.lower()),
            append_only=bool(spec.get("append_only")),
            lifecycle=machines.get(spec.get("state_machine") or "", own_machine),
            guards=tuple(guards.get("always") or ()),
            entry_guards=dict(guards.get("entering") or {}),
            references={name: _reference(name, how) for name, how in (spec.get("references") or {}).items()},
            edge=_reference(self.variant or "", spec["edge"]) if spec.get("edge") else None,
            retention=_retention(spec["retention"]) if spec.get("retention") else None,
            spec_schema=_with_vocabularies(spec),
            source=self.source,
            definition=spec,
            events=dict(spec.get("events") or {}),
            stamps=dict(spec.get("stamps") or {}),
            **texts,
        )


def checked_directory(directory: str) -> str:
    """A folder under context/ that pkd scans."""
    parts = PurePosixPath(directory).parts
    if parts[:1] != ("context",) or ".." in parts or parts[1:2] == ("templates",):
        raise ValueError(f"the folder {directory!r} is not under context/, or is under context/templates/")
    return "/".join(parts)


def _checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9]*", prefix):
        raise ValueError(f"the id prefix {prefix!r} is not made of capital letters and digits")
    return prefix


def _reference(field: str, how: Json | None) -> Reference:
    options = dict(how or {})
    to = tuple(as_list(options.pop("to", None)))
    return Reference(field, str(options.pop("relation", field)), to, **options)


def _retention(spec: Json) -> Retention:
    states, hot_states = (tuple(as_list(spec.get(key))) for key in ("states", "hot_states"))
    if not 0 <= (days := float(spec["after_days"])) <= LONGEST_RETENTION_DAYS:
        raise ValueError(f"after_days must be from 0 to {LONGEST_RETENTION_DAYS}")
    return Retention(days, states, hot_states, bool(spec.get("by_month")))


def _newer_types(own: Json, built_in: Json) -> Json:
    """processkit's list of types gains those that pkd added. A list that the project made its own stays."""
    field = (_with_vocabularies(own)["properties"]).get("type")
    listed = field.get("enum", []) if isinstance(field, dict) else []
    newer = [each for each in _NEWER_TYPES if each in built_in.get("known_types", ()) and each not in listed]
    return {"known_types": [*listed, *newer]} if newer and all(each in listed for each in _PROCESSKITS_TYPES) else {}


def _with_vocabularies(spec: Json) -> Json:
    schema = spec.get("spec_schema") or {}
    properties = dict(schema.get("properties") or {})
    for key, field in _VOCABULARIES.items():
        if spec.get(key):
            properties[field] = properties.get(field, {}) | {"enum": list(spec[key])}
    return schema | {"properties": properties}
