"""What a source leaves unsaid: defaults, implied fields, the lifecycle in full, and the envelope."""

import re

from pkd.model.values import Json, as_text, present
from pkd.schema.merge import resolved
from pkd.schema.source_checks import DIALECT, check_kind
from pkd.schema.source_keys import KEYS, VOCABULARIES, check_shape

_API_VERSION = "processkit.projectious.work/v2"
_SOURCE_FORMAT = "pkd-schema-source-v1"


def kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()


def default_directory(name: str) -> str:
    stem = re.sub(r"(?<=[^aeiou])y$", "ie", kebab(name))
    return f"context/{stem}{'es' if stem.endswith(('s', 'x', 'ch', 'sh')) else 's'}"


def completed(composed: Json) -> Json:
    """A composed source with its defaults filled in, checked. A null drops an inherited key."""
    kind = present(resolved(composed))
    check_shape(kind)
    name = kind["name"]
    stored_as: str = kind.get("parent") or name
    defaults = {
        "version": "1.0.0",
        "description": f"The project's {name} entities.",
        "id_prefix": stored_as.upper(),
        "default_directory": default_directory(stored_as),
        "validation_mode": "strict",
        "event_prefix": stored_as.lower(),
        "state_machine": kebab(name),
    }
    kind = defaults | kind
    kind["default_directory"] = kind["default_directory"].removesuffix("/")
    kind["interfaces"] = list(dict.fromkeys(["Entity", *kind.get("interfaces", [])]))
    if "lifecycle" not in kind:
        del kind["state_machine"]
    if variant := kind.get("discriminator"):
        kind[VOCABULARIES[variant["field"]]] = [variant["value"]]
    kind["spec_schema"] = _spec_schema(kind)
    fields = kind["spec_schema"]["properties"]
    kind.setdefault("title_field", next((field for field in ("title", "name") if field in fields), None))
    kind = present(kind)
    check_kind(kind)
    return kind


def file_stem(kind: Json) -> str:
    if "discriminator" in kind:
        return f"{kind['parent'].lower()}-{kind['discriminator']['value']}"
    return str(kind["name"].lower())


def envelope(kind: Json, kind_class: str, source: str) -> Json:
    """The document of a generated file."""
    spec = {"description": kind["description"].strip(), "class": kind_class}
    for key in KEYS:
        if key == "parent":
            spec["generation"] = {"source": source, "format": _SOURCE_FORMAT}
        if kind.get(key) and key not in ("name", "version", "description"):
            spec[key] = _machine(kind[key]) if key == "lifecycle" else kind[key]
    metadata = {
        "id": f"SCHEMA-{file_stem(kind)}",
        "name": kind["name"],
        "target_kind": kind.get("parent", kind["name"]),
        "version": as_text(kind["version"]),
    }
    return {"apiVersion": _API_VERSION, "kind": "Schema", "metadata": metadata, "spec": spec}


def _spec_schema(kind: Json) -> Json:
    schema: Json = kind.get("spec_schema", {})
    fields, required = schema.get("properties", {}), schema.get("required", [])
    if "lifecycle" in kind:
        fields.setdefault("state", {"type": "string", "description": "Its place in the lifecycle."})
        required.append("state")
    stamped: dict[str, list[str]] = {}
    for state, name in kind.get("stamps", {}).items():
        stamped.setdefault(name, []).append(state)
    for name, states in stamped.items():
        description = f"When it first became {' or '.join(states)}."
        fields.setdefault(name, {"type": "string", "format": "date-time", "description": description})
    for name, key in VOCABULARIES.items():
        if key in kind:
            kind[key] = list(dict.fromkeys(kind[key]))
            field = fields.setdefault(name, {"type": "string"})
            if len(kind[key]) == 1:
                field["default"] = kind[key][0]
            elif field.get("default") not in kind[key]:
                field.pop("default", None)  # inherited with a vocabulary that has since been replaced
    if "discriminator" in kind:
        required.append(kind["discriminator"]["field"])
    derived = {"required": list(dict.fromkeys(required)), "properties": fields}
    return {"$schema": DIALECT, "type": "object"} | derived | schema | derived


def _machine(exits: dict[str, list[str]]) -> Json:
    return {
        "initial": next(iter(exits)),
        "terminal": [state for state, targets in exits.items() if not targets],
        "states": {
            state: {"transitions": [{"to": target} for target in dict.fromkeys(targets)]}
            for state, targets in exits.items()
        },
    }
