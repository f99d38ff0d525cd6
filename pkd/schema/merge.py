"""How a schema source is laid over what it inherits. Neither operand is ever changed."""

from typing import Any

from pkd.model.values import did_you_mean

Keys = tuple[str | int, ...]

_OPERANDS: dict[str, tuple[type, str]] = {
    "replace": (object, "values"),
    "concat": (list, "lists"),
    "name-merge": (dict, "mappings"),
}


class Fault(Exception):
    """Something wrong at `keys` in a schema, before it is traced to a file and line."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.message = message
        self.keys = keys


def merge(inherited: Any, own: Any, keys: Keys = ()) -> Any:
    """Mappings merge key by key and other values replace, unless `own` names another strategy."""
    strategy = _strategy(own, keys)
    value = own["value"] if strategy else own
    if strategy == "replace" or not (strategy or isinstance(value, dict)):
        return value
    if waiting := _strategy(inherited, keys):
        # The inherited wrapper has met nothing to merge with yet, so the result goes on waiting.
        return {"__merge": waiting, "value": merge(inherited["value"], own, keys)}
    if strategy and not isinstance(inherited, _OPERANDS[strategy][0]):
        raise Fault(f"{strategy} joins two {_OPERANDS[strategy][1]}; the inherited value is not one.", *keys)
    if strategy == "concat":
        return inherited + value
    if not isinstance(inherited, dict):
        return value
    return inherited | {
        key: merge(inherited[key], item, (*keys, key)) if inherited.get(key) is not None else item
        for key, item in value.items()
    }


def resolved(value: Any, keys: Keys = ()) -> Any:
    """A copy in which each wrapper that never met an inherited value stands for its own."""
    while _strategy(value, keys):
        value = value["value"]
    if isinstance(value, dict):
        return {key: resolved(item, (*keys, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [resolved(item, (*keys, index)) for index, item in enumerate(value)]
    return value


def _strategy(value: Any, keys: Keys) -> str:
    if not isinstance(value, dict) or "__merge" not in value:
        return ""
    strategy = str(value["__merge"])
    if strategy not in _OPERANDS:
        hint = did_you_mean(strategy, _OPERANDS)
        raise Fault(f"__merge is replace, concat or name-merge, not {strategy!r}.{hint}", *keys, "__merge")
    if value.keys() != {"__merge", "value"}:
        raise Fault("A mapping with __merge has one other key, value.", *keys)
    if not isinstance(value["value"], _OPERANDS[strategy][0]):
        raise Fault(f"{strategy} joins two {_OPERANDS[strategy][1]}; this value is not one.", *keys)
    return strategy
