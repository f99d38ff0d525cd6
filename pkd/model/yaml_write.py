"""Block-style YAML that YAML 1.1 and 1.2 readers agree on, with Unicode left unescaped."""

import json
import re
from functools import lru_cache
from typing import Any

from pkd.model.values import as_text

_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(rf"[\t\n{_UNPRINTABLE}]")
_NO_LITERAL_BLOCK = re.compile(rf"[{_UNPRINTABLE}]|\A\s|\n\s*\n\Z|\n[ \t]+\Z")
_OPENS_PLAINLY = re.compile(r"[^\W\d]")
_NOT_PLAIN_IN_FLOW = re.compile(r"[][{},:?]")
_KEYWORDS = frozenset(["", "y", "n", "yes", "no", "on", "off", "true", "false", "null"])


def dump(mapping: dict[str, Any], indent: int = 0) -> str:
    margin = " " * indent
    return "".join([f"{margin}{_key(key)}:{after_key(value, indent)}\n" for key, value in mapping.items()])


def dump_items(items: list[Any], indent: int) -> str:
    margin = " " * indent
    return "".join([f"{margin}- {_item(item, indent)}" for item in items])


def after_key(value: Any, indent: int) -> str:
    """What follows the colon of a key at `indent`, without the last line end."""
    if isinstance(value, str):
        if "\n" in value and not _NO_LITERAL_BLOCK.search(value):
            margin = " " * (indent + 2)
            lines = [margin + line if line else "" for line in value.removesuffix("\n").split("\n")]
            return (" |\n" if value.endswith("\n") else " |-\n") + "\n".join(lines)
    elif value and isinstance(value, dict):
        return "\n" + dump(value, indent + 2)[:-1]
    elif value and isinstance(value, list):
        return "\n" + dump_items(value, indent)[:-1]
    return " " + inline(value)


def inline(value: Any, *, flow: bool = False, quote: str = "") -> str:
    """A value on one line. `quote` asks for that style of quotes where the value is text."""
    if isinstance(value, str):
        if quote == '"' or _NEEDS_ESCAPE.search(value):
            escaped = json.dumps(value, ensure_ascii=False)
            return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", escaped)
        misread = not _OPENS_PLAINLY.match(value) or ": " in value or " #" in value or value.endswith((":", " "))
        misread = misread or (len(value) < 6 and value.lower() in _KEYWORDS)
        if quote or misread or (flow and _NOT_PLAIN_IN_FLOW.search(value)):
            return "'" + value.replace("'", "''") + "'"
        return value
    if isinstance(value, dict):
        pairs = (f"{inline(key, flow=True)}: {inline(item, flow=True)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, flow=True) for item in value) + "]"
    return "null" if value is None else as_text(value)


@lru_cache(maxsize=1024)
def _key(key: str) -> str:
    return inline(key)


def _item(item: Any, indent: int) -> str:
    if item and isinstance(item, dict):
        return dump(item, indent + 2)[indent + 2 :]
    if item and isinstance(item, list):
        return dump_items(item, indent + 2)[indent + 2 :]
    return after_key(item, indent)[1:] + "\n"
