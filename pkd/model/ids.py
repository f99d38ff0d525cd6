"""Ids: `PREFIX-[YYYYMMDD_HHMM-]Token[-slug]`."""

import random
import re
import unicodedata
import uuid
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pkd.model.words import ADJECTIVES, NOUNS

PERSON_PREFIXES = ("ACTOR-", "TEAMMEMBER-")
ID_IN_TEXT = re.compile(r"([A-Z](?<![\w-][A-Z])[A-Z0-9]++)-[A-Za-z0-9][A-Za-z0-9_-]*+")
# What may be an id from before an import: `beads_rust-07b` or `BACK-24.1`; and `#12` or `owner/repo#12`.
WORD_ID = r"(?<![\w-])[A-Za-z]\w*+(?:-\w++)++(?:\.\d++)*+"
ISSUE_NUMBER = r"(?<![\w./#-])(?:[\w.-]++/[\w.-]++)?#\d++(?![\w-])"
_ID = re.compile(r"[A-Z][A-Z0-9]*-[A-Za-z0-9][A-Za-z0-9_.-]{0,180}")
_PARTS = re.compile(
    r"(?P<prefix>[A-Z][A-Z0-9]*)-(?:(?P<time>\d{8}_\d{4})-)?"
    r"(?P<token>[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}|[A-Za-z][a-z]+[A-Z0-9][A-Za-z0-9]+|[^-]+(?:-[^-]+)?)"
    r"(?:-(?P<slug>.+))?"
)
_SLUG_WORDS = 6
_SLUG_LENGTH = 60
_SLUG_SOURCE = 400  # characters that are read
_random = random.SystemRandom()


@dataclass(frozen=True)
class IdStyle:
    format: str = "word"
    word_style: str = "pascal"
    datetime_prefix: bool = True
    slug: bool = True


class IdParts(NamedTuple):
    prefix: str
    time: str | None
    token: str
    slug: str | None


def looks_like_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def split_id(text: str) -> IdParts | None:
    match = _PARTS.fullmatch(text)
    return IdParts(*match.groups()) if match else None


def short_id(entity_id: str) -> str:
    """The token, where it is one that a person can say; else the whole id."""
    parts = split_id(entity_id)
    return parts.token if parts and parts.time and "-" not in parts.token else entity_id


def person_name(person: str) -> str:
    """A person's id as tables and sentences print it."""
    short = short_id(person)
    return next((short.removeprefix(prefix) for prefix in PERSON_PREFIXES if short.startswith(prefix)), short)


def as_pasted(text: str) -> str:
    """Without the brackets, punctuation or file ending that a name is copied with."""
    return text.strip().strip("()[]<>`'\",;:.").removesuffix(".md")


def is_part_of(text: str, entity_id: str) -> bool:
    """Whether `text` is a run of the id's hyphenated words, with or without its time, in any letter case."""
    parts = split_id(entity_id)
    timeless = entity_id.replace(f"-{parts.time}", "", 1) if parts and parts.time else entity_id
    return any(_is_run_in(text, each) for each in (entity_id, timeless))


def holds_token(text: str, entity_id: str) -> bool:
    """Whether `text` includes the part that tells this id from others."""
    parts = split_id(entity_id)
    return _is_run_in(parts.token if parts else entity_id, text)


def _is_run_in(words: str, text: str) -> bool:
    return bool(words) and f"-{words.lower()}-" in f"-{text.lower()}-"


def slugify(text: str, words: int = _SLUG_WORDS) -> str:
    return _slug(text[:_SLUG_SOURCE], words)


@lru_cache(maxsize=256)  # most are the same few event types, years and months
def _slug(text: str, words: int) -> str:
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return "-".join(re.findall(r"[a-z0-9]+", plain)[:words])[:_SLUG_LENGTH].rstrip("-")


def new_token(style: IdStyle, bits: int | None = None) -> str:
    """Three words give millions of tokens, where two would run out. It follows from 128 `bits`, where given."""
    if style.format == "uuid":
        return str(uuid.uuid4() if bits is None else uuid.UUID(int=bits, version=4))[:18]
    draw, noun = divmod(_random.getrandbits(64) if bits is None else bits, len(NOUNS))
    first, second = divmod(draw % len(ADJECTIVES) ** 2, len(ADJECTIVES))
    words = [ADJECTIVES[first], ADJECTIVES[second], NOUNS[noun]]
    if style.word_style == "kebab":
        return "-".join(words)
    token = "".join(word.capitalize() for word in words)
    return words[0] + token[len(words[0]) :] if style.word_style == "camel" else token


def new_id(prefix: str, token: str, slug_text: str, now: datetime, style: IdStyle, *, common_slug: bool) -> str:
    """Where the slug does not tell two clones' ids apart, random digits do."""
    slug = slugify(slug_text) if style.slug else ""
    told_apart = style.format == "uuid" or (slug and not common_slug)
    minute = f"{now:%Y%m%d_%H%M}" if style.datetime_prefix else ""
    digits = "" if told_apart else f"{_random.getrandbits(24):06x}"
    return "-".join(filter(None, [prefix, minute, token, digits, slug]))
