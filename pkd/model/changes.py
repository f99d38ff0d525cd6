"""What a seal says of an entity's fields: a digest of each, and how the write changed them. This is a format."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import orjson

from pkd.model.differences import LABELS, UPDATED, body_field, fields_of
from pkd.model.digests import meaning_of
from pkd.model.entity import Entity
from pkd.model.ids import looks_like_id
from pkd.model.seals import Seal
from pkd.model.times import normal_time
from pkd.model.values import Json, present, strings_in, without_nulls
from pkd.model.wording import wording

HOLDS, SET, ACCEPTED_EDIT, MOVED = "holds", "set", "accepted", "moved"
IDENTITY = "/"  # one digest for the fields that hardly ever change
MODULUS = 1 << 32

_IDENTITY_FIELDS = ("/apiVersion", "/kind", "metadata.id", "metadata.created")
_MOST_TERMS = 12
_MOST_VALUES = 20
_LONGEST_VALUE = 200


class Mark(NamedTuple):
    """The digest of one field. A value is made of parts: a text's lines, a list's items, a mapping's entries."""

    whole: int
    parts: int  # the sum of the parts' digests, so that two changes to different parts add up

    def __str__(self) -> str:
        return f"{self.whole:08x}" if self.whole == self.parts else f"{self.whole:08x}.{self.parts:08x}"

    @classmethod
    def parse(cls, text: str) -> "Mark":
        return cls(int(text.partition(".")[0], 16), int(text.rpartition(".")[2], 16))


ABSENT = Mark(0, 0)


class Marks(dict[str, Mark]):
    """By field."""

    def __missing__(self, name: str) -> Mark:
        return ABSENT

    def differing_from(self, other: "Marks") -> list[str]:
        return [name for name in self | other if self[name].whole != other[name].whole]


class Step(NamedTuple):
    """One change to one field."""

    was: Mark
    terms: list[int]  # what it added to the sum of the parts


def marks_of(entity: Entity) -> Marks:
    return Marks({name: _marked(entity, name, value)[0] for name, value in _fields(entity).items()})


def mark_of(value: Any) -> Mark:
    """For any field but the body."""
    return _mark_and_terms(_parts(meaning_of(value)))[0]


def read_alike(one: Entity, other: Entity) -> bool:
    """Whether the two differ in formatting at most."""
    return one.digest == other.digest or not marks_of(one).differing_from(marks_of(other))


def described(after: Entity, before: Entity | None, accepted_over: Entity | None, hides: Callable[[str], bool]) -> Json:
    """A seal's `changes`. `accepted_over` is the version before a hand edit that the write took on. A value with
    a text that `hides` is left out, as prose is."""
    holds = " ".join(f"{_quoted(name)}={mark}" for name, mark in marks_of(after).items())
    written = before and _differences(before, after, hides)
    accepted = accepted_over and _differences(accepted_over, before or after, hides)
    moved = {"from": before.path, "to": after.path} if before and before.path != after.path else None
    return present({HOLDS: holds, SET: written or None, ACCEPTED_EDIT: accepted or None, MOVED: moved})


def sealed_marks(seal: Seal) -> Marks | None:
    """None for a seal that does not say, or says it unreadably."""
    try:
        pairs = (pair.split("=") for pair in (seal.changes or {})[HOLDS].split())
        return Marks({unquote(name): Mark.parse(mark) for name, mark in pairs})
    except (KeyError, ValueError, AttributeError):
        return None


def steps_of(seal: Seal, name: str, result: Mark) -> list[Step]:
    """How the seal's write changed the field to `result`, latest first."""
    steps = []
    for section in (SET, ACCEPTED_EDIT):
        try:
            change = (seal.changes or {})[section][name]
            if "was" in change:
                was, terms = Mark.parse(change["was"]), [int(term, 16) for term in change.get("parts", "").split()]
            else:
                (was, old), (_, new) = (_mark_and_terms(_parts(meaning_of(change.get(end)))) for end in ("from", "to"))
                terms = _terms_between(old, new)
        except (KeyError, ValueError, AttributeError, TypeError):
            continue
        steps.append(Step(was, terms or [result.parts, -was.parts]))
        result = was
    return steps


def _differences(before: Entity, after: Entity, hides: Callable[[str], bool]) -> Json:
    old_fields, new_fields, changes = _fields(before), _fields(after), {}
    for name in old_fields | new_fields:
        old, new = old_fields.get(name), new_fields.get(name)
        if old == new or name == UPDATED:
            continue
        (was, old_terms), (now, new_terms) = _marked(before, name, old), _marked(after, name, new)
        if was == now:
            continue
        texts = strings_in([old, new])
        if _is_plain(after, name, old) and _is_plain(after, name, new) and not any(map(hides, texts)):
            changes[name] = without_nulls({"from": old, "to": new})
            continue
        changes[name] = {"was": str(was)}
        terms = _terms_between(old_terms, new_terms)
        if max(len(old_terms), len(new_terms)) > 1 and 0 < len(terms) <= _MOST_TERMS:
            changes[name]["parts"] = " ".join(f"{term:+x}" for term in terms)
    return changes


def _is_plain(entity: Entity, name: str, value: Any) -> bool:
    """Whether the value is no prose. The field decides, since a pasted secret is a single word too."""
    contract, texts = entity.contract, strings_in(value)
    if len(texts) > _MOST_VALUES or any(len(text) > _LONGEST_VALUE or "\n" in text for text in texts):
        return False
    if isinstance(value, bool | int | float) or all(map(normal_time, texts)):
        return True
    if reference := contract.references.get(name):
        return reference.person or all(map(looks_like_id, texts))
    schema = contract.fields.get(name)
    return name in ("state", "tags", LABELS, contract.owner_field) or (isinstance(schema, dict) and "enum" in schema)


def _fields(entity: Entity) -> Json:
    fields = fields_of(entity)
    identity = " ".join(str(meaning_of(fields.pop(name, None))) for name in _IDENTITY_FIELDS)
    return present({IDENTITY: identity} | fields)


def _marked(entity: Entity, name: str, value: Any) -> tuple[Mark, tuple[int, ...]]:
    if not isinstance(value, str):
        return _mark_and_terms(_parts(meaning_of(value)))
    return _marked_text(value, name == body_field(entity))


@lru_cache(maxsize=64)  # a write asks for each text twice, and most writes leave the long ones as they were
def _marked_text(text: str, is_body: bool) -> tuple[Mark, tuple[int, ...]]:
    return _mark_and_terms(wording(text) if is_body else _parts(meaning_of(text)))


def _parts(meaning: Any) -> Iterator[str]:
    if isinstance(meaning, str):
        yield from (f"{line}\n" for line in meaning.split("\n"))
    elif isinstance(meaning, list):
        items = [f"- {orjson.dumps(item, option=orjson.OPT_SORT_KEYS).decode()}" for item in meaning]
        # Ids and tags come in whatever order a rebase adds them.
        yield from sorted(items) if all(isinstance(item, str) and " " not in item for item in meaning) else items
    elif isinstance(meaning, dict):
        yield from (f"{key}: {part}" for key in sorted(meaning) for part in _parts(meaning[key]))


def _mark_and_terms(parts: Iterable[str]) -> tuple[Mark, tuple[int, ...]]:
    if not (listed := list(parts)):
        return ABSENT, ()
    terms = tuple(_digest(part) for part in listed if part != "\n")
    return Mark(_digest("".join(listed)), sum(terms) % MODULUS), terms


def _terms_between(old: tuple[int, ...], new: tuple[int, ...]) -> list[int]:
    if new[: len(old)] == old:
        return list(new[len(old) :])
    counts = Counter(new)
    counts.subtract(old)
    return [*counts.elements(), *(-term for term in (-counts).elements())]


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(unicodedata.normalize("NFC", text).encode()).digest()[:4])


@lru_cache(maxsize=512)
def _quoted(name: str) -> str:
    return quote(name)
