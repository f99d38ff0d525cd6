"""Adding and removing one table in TOML, while comments and layout stay."""

import re

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from pkd.cli.integrations.blocks import with_paragraph, without_paragraph
from pkd.model.errors import BrokenFile
from pkd.model.values import Json


def load(text: str) -> Json:
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise BrokenFile(f"Invalid TOML: {error}.", getattr(error, "line", 1)) from None


def with_entry(text: str | None, section: str, name: str, entry: Json) -> str:
    document = tomlkit.parse(text or "")
    if not isinstance(document.get(section), InlineTable):
        return with_paragraph(text, tomlkit.dumps({section: {name: entry}}).strip())
    inline = tomlkit.inline_table()
    inline.update(entry)
    document[section][name] = inline
    return document.as_string()


def without_entry(text: str, section: str, name: str) -> str | None:
    """None where nothing is left."""
    # tomlkit counts the comments above the next table as part of this one, so whole tables are cut out as text.
    header = rf"""^[ \t]*\[\s*["']?{section}["']?\s*\.\s*["']?{name}["']?\s*[.\]].*\n?"""
    values = r"(?:(?:[ \t]*(?:#.*)?\r?\n)*+[ \t]*[^\s\[#].*\n?)*"
    remaining: str | None = text
    for table in reversed(list(re.finditer(header + values, text, re.MULTILINE))):
        remaining = without_paragraph(remaining or "", *table.span())
    if remaining != text:
        return remaining
    document = tomlkit.parse(text)
    del document[section][name]
    return document.as_string() or None
