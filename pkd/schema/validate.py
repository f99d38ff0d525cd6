"""Checking an entity against its contract: JSON Schema 2020-12 with formats on, and the lifecycle's states."""

from functools import lru_cache
from typing import NamedTuple

import jsonschema_rs

from pkd.model.contract import Contract
from pkd.model.entity import Entity
from pkd.model.findings import ERROR, WARNING, Finding
from pkd.model.forms import FieldPath
from pkd.model.text import hidden_cause
from pkd.model.values import Json, did_you_mean

_LONGEST_MESSAGE = 240
_CHOICES_SHOWN = 12
_FINDINGS_A_FILE = 10  # finding each one's line reads the front matter again


class Violation(NamedTuple):
    code: str
    path: FieldPath
    message: str

    @property
    def field(self) -> str:
        return ".".join(map(str, self.path[1:]))


def compile_schema(schema: Json) -> jsonschema_rs.Draft202012Validator:
    """Raises ValueError for a schema that is invalid or refers to anything outside itself."""
    try:
        return jsonschema_rs.Draft202012Validator(schema, validate_formats=True, offline=True)
    except jsonschema_rs.ReferencingError as error:
        raise ValueError(str(error)) from None


@lru_cache(maxsize=512)
def _validator(contract: Contract) -> jsonschema_rs.Draft202012Validator:
    return compile_schema(contract.spec_schema)


def violations(entity: Entity) -> list[Violation]:
    validator, lifecycle = _validator(entity.contract), entity.contract.lifecycle
    found = [] if validator.is_valid(entity.spec) else list(map(_violation, validator.iter_errors(entity.spec)))
    if lifecycle and entity.state is not None and entity.state not in lifecycle.steps:
        message = f"state: {entity.state!r} is not one of {', '.join(lifecycle.steps)}."
        found.append(Violation("unknown_state", ("spec", "state"), message))
    for name, parsed in (("created", entity.created), ("updated", entity.updated)):
        if parsed is None and (written := entity.metadata.get(name)) is not None:
            message = f"{name}: {written!r} is not a time such as 2026-05-04T08:59:43Z."
            found.append(Violation("invalid_field", ("metadata", name), message))
    for key in entity.document.data:
        if not key.isascii() and (cause := hidden_cause(key)):
            found.append(Violation("invalid_field", ("spec",), f"{key.strip()}: it is not indented.{cause}"))
    return found


def findings(entity: Entity) -> list[Finding]:
    severity = ERROR if entity.validation_mode == "strict" else WARNING
    return [
        Finding(each.code, severity, entity.path, entity.line_of(*each.path), each.message, entity.id)
        for each in violations(entity)[:_FINDINGS_A_FILE]
    ]


def _violation(error: jsonschema_rs.ValidationError) -> Violation:
    path, kind = ("spec", *error.instance_path), error.kind
    if isinstance(kind, jsonschema_rs.ValidationErrorKind.Required):
        path, problem = (*path, kind.property), "a value is required."
    elif isinstance(kind, jsonschema_rs.ValidationErrorKind.Enum):
        choices = [str(choice) for choice in kind.options]
        listed = ", ".join(choices[:_CHOICES_SHOWN]) + (", …" if len(choices) > _CHOICES_SHOWN else "")
        problem = f"{error.instance!r:.80} is not one of {listed}.{did_you_mean(str(error.instance), choices)}"
    elif len(error.message) > _LONGEST_MESSAGE:
        problem = f"{error.message[:60]}…{error.message[-80:]}."
    else:
        problem = f"{error.message}."
    return Violation("invalid_field", path, f"{'.'.join(map(str, path[1:])) or 'spec'}: {problem}")
