"""Taking in what a source changed since the last import, and keeping what was changed here.

`metadata.imported` has a short digest of each value that an import last set: for a list or the labels, of each item.
It also says when the source last changed the item.
"""

import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import orjson

from pkd.exchange.formats.drafts import BODY
from pkd.exchange.imports.shaping import FORMER_IDS
from pkd.model.differences import LABELS
from pkd.model.digests import meaning_of
from pkd.model.entity import Entity
from pkd.model.values import Json, as_list, as_text
from pkd.model.wording import wording

IMPORTED = "metadata.imported"
_AS_OF = "/as_of"

Digests = dict[str, list[str]]  # by field


class Merged(NamedTuple):
    changes: Json  # None removes a field
    clashes: list[str]  # the fields that both sides changed, which stay as they are here


def fingerprint(values: Json, as_of: str | None) -> str:
    return _spelled({name: _digests(name, value) for name, value in values.items()} | {_AS_OF: as_list(as_of)})


def is_outdated(entity: Entity, as_of: str | None) -> bool:
    """Whether a later version than the source's of that time was imported before."""
    return as_of is not None and [as_of] < _last_set(entity).get(_AS_OF, [])


def value_here(entity: Entity, name: str) -> Any:
    if name == BODY:
        return entity.body.strip("\n") or None
    return entity.metadata.get(name.removeprefix("metadata.")) if "." in name else entity.spec.get(name)


def merged(entity: Entity, values: Json, unsaid: Collection[str], as_of: str | None = None) -> Merged:
    """`unsaid` are the fields of which the source says nothing this time."""
    base = _last_set(entity)
    stamps = set(entity.contract.stamps.values())
    changes: Json = {}
    clashes = []
    for name in sorted((values | base).keys() - {_AS_OF}, key=lambda name: (name != "state", name)):
        theirs, ours = values.get(name), value_here(entity, name)
        old, new = base.get(name, []), _digests(name, theirs)
        if old == new or name in unsaid or (name in stamps and "state" in unsaid):
            continue
        if name in stamps and changes.get("state", entity.state) != values.get("state"):
            continue  # a time goes with its state
        if _has_items(name, theirs) or _has_items(name, ours):
            changes[name] = _with_their_items(name, old, theirs, ours)
        elif _digests(name, ours) in (old, new):
            changes[name] = theirs
        else:
            clashes.append(name)
            continue
        base[name] = new
    changes[IMPORTED] = _spelled(base | ({_AS_OF: [as_of]} if as_of else {}))
    different = {name: value for name, value in changes.items() if value != value_here(entity, name)}
    return Merged(different, clashes)


def fields_set(entity: Entity) -> set[str]:
    return set(_last_set(entity))


def reads_alike(one: Any, other: Any) -> bool:
    return bool(meaning_of(one) == meaning_of(other))


def _last_set(entity: Entity) -> Digests:
    pairs = (pair.partition("=") for pair in as_text(value_here(entity, IMPORTED) or "").split())
    return {name: digests.split(",") for name, _, digests in pairs}


def _with_their_items(name: str, old: list[str], theirs: Any, ours: Any) -> Any:
    """Ours, less the items that the source has removed, with those that it has added."""
    own, new = ({_digest(item): item for item in _items(name, value)} for value in (ours, theirs))
    items = {digest: item for digest, item in own.items() if digest in new or digest not in old}
    items |= {digest: item for digest, item in new.items() if digest not in old}
    if name == LABELS:
        return dict(items.values()) or None
    return list(items.values()) or None


def _has_items(name: str, value: Any) -> bool:
    return isinstance(value, list) or name in (LABELS, FORMER_IDS)


def _items(name: str, value: Any) -> list[Any]:
    if name != LABELS:
        return as_list(value)
    return (
        [list(pair) for pair in value.items()] if isinstance(value, dict) else [[key, True] for key in as_list(value)]
    )


def _digests(name: str, value: Any) -> list[str]:
    """A body's is blind to what a formatter does."""
    if name == BODY and value:
        return [_digest("".join(wording(value)))]
    return sorted(map(_digest, _items(name, value)))


def _digest(value: Any) -> str:
    return f"{zlib.crc32(orjson.dumps(meaning_of(value), option=orjson.OPT_SORT_KEYS)):08x}"


def _spelled(digests: Digests) -> str:
    return " ".join(f"{name}={','.join(each)}" for name, each in sorted(digests.items()) if each)
