"""The syntax of a Migration's operations. They are data: no value is ever evaluated."""

from typing import Any

from pkd.model import limits
from pkd.model.errors import InvalidArgument, LimitExceeded
from pkd.model.values import Json, did_you_mean

# Each operation's choices: exactly one key of every tuple must be given.
_CHOICES: dict[str, list[tuple[str, ...]]] = {
    "move_path": [("path",), ("to",)],
    "update_field": [("id", "kind"), ("field",), ("value", "unset", "rename_to")],
    "rename_entity": [("id",), ("to",)],
    "rewrite_reference": [("id",), ("to",)],
    "archive_payload": [("id", "ids")],
}
_OPTIONAL = {"update_field": ["where"]}

SUMMARY = (
    "each {op, ...}: move_path(path, to); update_field(id | kind [+ where], field, value | unset | rename_to); "
    "rename_entity(id, to); rewrite_reference(id, to); archive_payload(id | ids)"
)


def checked(operations: Any) -> list[Json]:
    if not isinstance(operations, list):
        raise InvalidArgument("operations: expected a list.", f"Write {SUMMARY}.", field="operations")
    if len(operations) > limits.BATCH_OPERATIONS:
        raise LimitExceeded(f"A Migration holds at most {limits.BATCH_OPERATIONS} operations.")
    for number, operation in enumerate(operations, 1):
        if problem := _problem_with(operation):
            raise InvalidArgument(
                f"Operation {number}: {problem}", f"Write {SUMMARY}.", field="operations", operation=number
            )
    return operations


def _problem_with(operation: Any) -> str | None:
    name = str(operation.get("op")) if isinstance(operation, dict) else ""
    if name not in _CHOICES:
        return f"op must be one of {', '.join(_CHOICES)}.{did_you_mean(name, _CHOICES)}"
    keys = ["op", *(key for choice in _CHOICES[name] for key in choice), *_OPTIONAL.get(name, [])]
    for key, value in operation.items():
        if key not in keys:
            return f"{name} has no key {key!r:.80}.{did_you_mean(key, keys)}"
        if expected := _expected(key, value):
            return f"{key} must be {expected}."
    for choice in _CHOICES[name]:
        if sum(key in operation for key in choice) != 1:
            return f"{name} needs {'exactly one of ' if choice[1:] else ''}{', '.join(choice)}."
    return "where goes with kind, not with id." if {"where", "id"} <= operation.keys() else None


def _expected(key: str, value: Any) -> str | None:
    """What the value should have been, if it is not."""
    match key:
        case "value":
            return None if value is not None else "a value; unset: true removes a field"
        case "unset":
            return None if value is True else "true"
        case "where":
            return None if isinstance(value, dict) else "a mapping of fields to values"
        case "ids":
            return None if value and isinstance(value, list) and all(map(_is_text, value)) else "a list of ids"
        case "field" | "rename_to":
            parts = value.split(".") if isinstance(value, str) else [""]
            return None if all(parts) and len(parts) < limits.NESTING else "a name such as priority or labels.team"
        case _:
            return None if _is_text(value) else "text"


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
