"""People keep their names, and lose their e-mail addresses."""

import re
from typing import Any

from pkd.model.values import one_line

# Not the user of a URL or of an ssh remote, nor a package's version.
_ADDRESS = re.compile(r"(?<![\w.+/%-])([\w.+%-]++)@[^\W\d_][\w-]*+(?:\.[\w-]++)*+(?!:\S)")
_BRACKETED = re.compile(r"[<(](?:mailto:)?[^<>()\s@]+@[^<>()\s]+[>)]")


class People:
    def __init__(self) -> None:
        self._addresses: set[str] = set()

    def name(self, written: str | None) -> str | None:
        """Of `Ann Lee <ann@example.com>` that is `Ann Lee`, and of `ann@example.com` or `@ann` it is `ann`."""
        name = one_line(written or "")
        if "@" in name:
            self._addresses.update(match[0].lower() for match in _ADDRESS.finditer(name))
            name = one_line(_BRACKETED.sub("", name)) or name.strip("<>()")
            name = _ADDRESS.sub(r"\1", name).removeprefix("@")
        return name or None

    def masked(self, text: str) -> str:
        """Prose without the addresses of the people who were named. Any other is part of what the text says."""
        if "@" not in text or not self._addresses:
            return text
        return _ADDRESS.sub(lambda match: f"{match[1]}@…" if match[0].lower() in self._addresses else match[0], text)


def without_addresses(value: Any) -> Any:
    """For the fields that pkd does not know, any of which may name a person."""
    if isinstance(value, dict):
        return {without_addresses(key): without_addresses(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_addresses, value))
    return _ADDRESS.sub(r"\1@…", value) if isinstance(value, str) and "@" in value else value
