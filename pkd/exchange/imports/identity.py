"""Which entity each draft is: one that an earlier import made, or a new one whose id follows from the source."""

import hashlib
import itertools
import re
from collections import defaultdict

from pkd.exchange.formats.drafts import Draft, Ref, Source
from pkd.exchange.imports.shaping import Shapes, title_of
from pkd.index import imported
from pkd.index.reader import Row
from pkd.model.ids import IdStyle, new_token, slugify, split_id
from pkd.model.values import Json, as_text, present
from pkd.rules.transaction import Transaction

_MIDNIGHT = "T00:00:00"
_NO_TIME = "0000-00-00T00:00"


class Identities:
    def __init__(self, tx: Transaction, format_name: str, source: Source, shapes: Shapes) -> None:
        self._tx, self._format, self._shapes = tx, format_name, shapes
        self.held: dict[Ref, Row] = {}  # also what earlier imports made of items that the source now lacks
        self.new: dict[Ref, str] = {}
        self.deleted_here: set[Ref] = set()
        self._find_held(source)
        self._deleted = set(map(_timeless, imported.deleted_on_purpose(tx.index)))
        self._tokens: set[str] = set()
        for draft in source.drafts.values():
            if draft.ref not in self.held:
                self._name(draft)

    def id_of(self, ref: Ref) -> str | None:
        return self.held[ref].id if ref in self.held else self.new.get(ref)

    def _find_held(self, source: Source) -> None:
        unclaimed: dict[str, list[tuple[Ref, Row]]] = defaultdict(list)
        for row, origin in imported.from_format(self._tx.index, self._format):
            ref = _ref_in(origin)
            unclaimed[ref.key].append((ref, row))
        for is_same in (self._is_in_place, self._has_moved):
            for draft in source.drafts.values():
                candidates = () if draft.ref in self.held else unclaimed.get(draft.ref.key, ())
                if match := next((each for each in candidates if is_same(draft, *each)), None):
                    unclaimed[draft.ref.key].remove(match)
                    self.held[draft.ref] = match[1]
        self.held |= {ref: row for each in unclaimed.values() for ref, row in each if ref not in source.drafts}

    def _is_in_place(self, draft: Draft, ref: Ref, row: Row) -> bool:
        """Where no place is known, one with another time and another title is from another project."""
        if ref.place != draft.ref.place:
            return False
        return bool(ref.place) or draft.created in (None, row.created) or self._is_titled(draft, row)

    def _has_moved(self, draft: Draft, ref: Ref, row: Row) -> bool:
        """As when a repository is renamed, or an export does not say where it is from."""
        if draft.created not in (None, row.created):
            return False
        is_to_the_second = draft.created is not None and _MIDNIGHT not in draft.created
        return is_to_the_second or None in (ref.place, draft.ref.place) or self._is_titled(draft, row)

    def _is_titled(self, draft: Draft, row: Row) -> bool:
        return title_of(self._shapes.contract(draft.kind), draft) == row.title

    def _name(self, draft: Draft) -> None:
        """The slug is the old id, since a title may change, and every clone must come to the same id."""
        tx, prefix = self._tx, self._shapes.contract(draft.kind).prefix
        slug = slugify(draft.name.replace("#", "gh-")) if tx.project.settings.ids.slug else ""
        for attempt in itertools.count():
            token, digits = drawn(tx.project.settings.ids, self._format, draft.ref.key, draft.created, attempt)
            entity_id = derived_id(tx.project.settings.ids, prefix, draft.created, token, slug or digits)
            if self._deleted and _timeless(entity_id) in self._deleted:
                return self.deleted_here.add(draft.ref)
            if token not in self._tokens and not tx.index.has_name(token):
                break
        self._tokens.add(token)
        tx.looked_at.add(token.lower())  # so that of two imports at once, the second is planned again
        self.new[draft.ref] = entity_id


def origin_of(draft: Draft) -> Json:
    """By which a later import knows the entity."""
    key = draft.ref.key if draft.ref.key != draft.name.lower() else None
    return present(id=draft.name, key=key, place=draft.ref.place)


def drawn(style: IdStyle, *seed: object) -> tuple[str, str]:
    """A token and six hex digits, which are the same for the same seed."""
    digest = hashlib.sha256(repr(seed).encode()).digest()
    return new_token(style, int.from_bytes(digest[:16])), digest[16:19].hex()


def derived_id(style: IdStyle, prefix: str, time: str | None, *parts: str) -> str:
    minute = re.sub("[-:]", "", (time or _NO_TIME)[:16]).replace("T", "_") if style.datetime_prefix else ""
    return "-".join(filter(None, [prefix, minute, *parts]))


def _ref_in(origin: Json) -> Ref:
    place = origin.get("place")
    return Ref(as_text(origin.get("key", as_text(origin.get("id")).lower())), None if place is None else as_text(place))


def _timeless(entity_id: str) -> str:
    parts = split_id(entity_id)
    return entity_id.replace(f"-{parts.time}", "", 1) if parts and parts.time else entity_id
