"""Two fingerprints: one of a file's bytes, one of what it means. Seals store the second, so it is a format."""

import hashlib
import re
import unicodedata
from typing import Any

import orjson

from pkd.model.times import normal_time
from pkd.model.values import Json, as_text

_TRAILING_SPACE = re.compile(r"(?<![ \t])[ \t]++$", re.MULTILINE)


def revision_of(content: bytes) -> str:
    """Git's blob id, so that a file can be compared with a commit without reading either again."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def revision_or_none(content: bytes | None) -> str | None:
    """None stands for a file that is not there."""
    return None if content is None else revision_of(content)


def digest_of(data: Json, body: str) -> str:
    """Blind to key order, quoting, comments, line ends, empty values and the spelling of times."""
    if " \n" in body or "\t\n" in body:
        body = _TRAILING_SPACE.sub("", body)
    canonical = orjson.dumps([meaning_of(data), body.strip()], option=orjson.OPT_SORT_KEYS)
    if not canonical.isascii():
        canonical = unicodedata.normalize("NFC", canonical.decode()).encode()
    return hashlib.sha256(canonical).hexdigest()[:32]


def meaning_of(value: Any) -> Any:
    if type(value) is str:
        return (value[4:5] == "-" and value[0] in "12" and normal_time(value)) or value.rstrip("\n")
    if isinstance(value, dict):
        return {key: meaning_of(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [meaning_of(item) for item in value]
    return None if value is None else as_text(value)
