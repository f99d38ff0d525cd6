"""A three-way merge of an entity's file, field by field."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import orjson

from pkd.drift.notes import heading_of, split_new_notes, without_repeats
from pkd.model import yaml_read
from pkd.model.digests import meaning_of
from pkd.model.document import Document
from pkd.model.errors import BrokenFile
from pkd.model.text import LINE_END
from pkd.model.times import normal_time
from pkd.model.values import Json, at_path
from pkd.model.yaml_edit import same


class Merged(NamedTuple):
    text: str
    has_conflict: bool = False


class Versions(NamedTuple):
    """A value on each side. Once merged, the three differ only where they conflict."""

    base: Any
    ours: Any
    theirs: Any


class FalseRename(NamedTuple):
    gone_id: str
    added_text: str


MergeLines = Callable[[str, str, str], Merged]  # base, ours, theirs

_ABSENT: Any = object()


def merge_entity(
    base: str, ours: str, theirs: str, merge_lines: MergeLines, *, ours_wins: bool = False
) -> Merged | None:
    """None unless the texts are readable versions of one entity. `base` is empty where both sides made it.
    With `ours_wins`, a field in conflict keeps our value."""
    with suppress(BrokenFile):
        if our := Document.parse(ours):
            their = _parse_like(our, theirs)
            old = _parse_like(our, base) if base else replace(our, tail="", data={})
            if old and their and _identity(our) and _identity(our) == _identity(their):
                return _Merge(old, our, their, merge_lines, ours_wins).result()
    return None


def false_rename(base: str, ours: str, theirs: str) -> FalseRename | None:
    """Entities look alike. Where one side packed or deleted one and added another, git may take that for a rename,
    and merge the other side's changes into the wrong entity."""
    old, *sides = map(Document.parse, (base, ours, theirs))
    if not old or not _identity(old):
        return None
    old_id = str(_identity(old)[0])
    others = [side for side in sides if side and _identity(side) and _identity(side) != _identity(old)]
    if len(others) != 1:
        return None
    [other] = others
    was_renamed = old_id in other.header and _created(other) == _created(old)  # it keeps its old id as an alias
    return None if was_renamed else FalseRename(old_id, other.text)


@dataclass(frozen=True)
class _Merge:
    base: Document
    ours: Document
    theirs: Document
    merge_lines: MergeLines
    ours_wins: bool

    def result(self) -> Merged:
        canvas = self._with_their_comments()
        fields = self._value((), Versions(self.base.data, self.ours.data, self.theirs.data))
        # All three are written on the same text, so conflict markers enclose the disputed fields alone.
        header = self._text(*(canvas.with_data(data).header for data in fields))
        body = self._body()
        closing = (
            canvas.closing
            if canvas.closing.endswith(("\n", "\r")) or not body.text
            else canvas.closing + canvas.newline
        )
        merged = Merged(canvas.opening + header.text + closing + body.text, header.has_conflict or body.has_conflict)
        if not merged.has_conflict:
            Document.parse(merged.text)
        return merged

    def _with_their_comments(self) -> Document:
        """Our document, with whatever they changed in the front matter that is not a value."""
        ours = self.ours
        with suppress(BrokenFile):
            if self.base.data:
                base, theirs = (each.with_data(ours.data).header for each in (self.base, self.theirs))
                header = self._text(base, ours.header, theirs)
                if not (header.has_conflict or self.ours_wins) and same(yaml_read.load(header.text), ours.data):
                    return replace(ours, header=header.text)
        return ours

    def _value(self, path: tuple[str, ...], versions: Versions) -> Versions:
        base, ours, theirs = map(_meaning, versions)
        if theirs in (base, ours):
            return _agreed(versions.ours)
        if _all_are(dict, versions) and (theirs or ours != base):
            return self._mapping(path, versions)
        if ours == base:
            return _agreed(versions.theirs)
        settled = self._settle(path, versions)
        if settled is None:
            return _agreed(versions.ours) if self.ours_wins else versions
        return _agreed(settled)

    def _mapping(self, path: tuple[str, ...], versions: Versions) -> Versions:
        base, ours, theirs = sides = [each if isinstance(each, dict) else {} for each in versions]
        merged = {
            key: self._value((*path, key), Versions(*(side.get(key, _ABSENT) for side in sides)))
            for key in ours | theirs | base
        }
        mappings = (
            {key: value[side] for key, value in merged.items() if value[side] is not _ABSENT} for side in range(3)
        )
        return Versions(*(mapping or _ABSENT for mapping in mappings))

    def _settle(self, path: tuple[str, ...], versions: Versions) -> Any:
        """One value for a field that both sides changed, or None for a conflict."""
        _, ours, theirs = versions
        if _all_are(list, versions):
            united = _united(*(_by_meaning(each if isinstance(each, list) else []) for each in versions))
            return _ABSENT if united == [] else united
        earlier, later = sorted((ours, theirs), key=lambda time: normal_time(time) or "")
        if path == ("metadata", "updated") and normal_time(later):  # one side has none after reverting a first edit
            return later
        if normal_time(earlier):
            if _meaning(versions.base) is None and _is_stamped(self.ours.data, path):
                return earlier
        elif all(isinstance(each, str) for each in versions) and "\n" in versions.base:
            text = self._text(*(each.rstrip("\n") + "\n" for each in versions))
            if not text.has_conflict:
                return text.text if ours.endswith("\n") else text.text.removesuffix("\n")
        return None

    def _body(self) -> Merged:
        """Transition notes that were added go below the merged text, in the order of their times."""
        tails = [each.tail for each in (self.base, self.ours, self.theirs)]
        if len(set(tails)) < len(tails):
            return self._text(*tails)
        texts, added = zip(*(split_new_notes(tail, self.base.tail, self.ours.newline) for tail in tails), strict=True)
        text = self._text(*texts)
        document = replace(self.ours, tail=text.text)
        for note in sorted(dict.fromkeys(note for notes in added for note in notes), key=heading_of):
            document = document.with_paragraph(note)
        if text.has_conflict:
            return Merged(document.tail, has_conflict=True)
        return Merged(without_repeats(document.tail, self.ours.tail, self.theirs.tail))

    def _text(self, base: str, ours: str, theirs: str) -> Merged:
        if theirs in (base, ours):
            return Merged(ours)
        return Merged(theirs) if ours == base else self.merge_lines(base, ours, theirs)


def _parse_like(model: Document, text: str) -> Document | None:
    """With the model's line ends, so that a change of those alone disputes no line."""
    document = Document.parse(text)
    if document and document.newline != model.newline:
        return Document.parse(LINE_END.sub(model.newline, text))
    return document


def _identity(document: Document) -> list[Any]:
    return at_path(document.data, "metadata.id") if "apiVersion" in document.data else []


def _created(document: Document) -> list[Any]:
    return list(map(meaning_of, at_path(document.data, "metadata.created")))


def _meaning(value: Any) -> Any:
    return None if value is _ABSENT else meaning_of(value)


def _agreed(value: Any) -> Versions:
    return Versions(value, value, value)


def _all_are(kind: type, versions: Versions) -> bool:
    """A missing list or mapping is an empty one: the tools remove the field with its last entry."""
    return all(each is _ABSENT or each is None or isinstance(each, kind) for each in versions)


def _is_stamped(data: Json, path: tuple[str, ...]) -> bool:
    """Whether the field is a time that pkd sets by itself, as `started_at` when both sides start the work."""
    from pkd.schema.catalog import Catalog  # slow to load, and few merges come here

    spec = data.get("spec")
    contract = Catalog().for_spec(str(data.get("kind")), spec if isinstance(spec, dict) else {})
    return path in [("metadata", "created"), *(("spec", field) for field in contract.stamps.values())]


_Items = dict[tuple[bytes, int], Any]


def _by_meaning(items: list[Any]) -> _Items:
    """Keyed by what an item means, and by how often that came before."""
    seen = Counter[bytes]()
    keyed = {}
    for item in items:
        meaning = orjson.dumps(meaning_of(item), option=orjson.OPT_SORT_KEYS)
        keyed[meaning, seen[meaning]] = item
        seen[meaning] += 1
    return keyed


def _united(base: _Items, ours: _Items, theirs: _Items) -> list[Any] | None:
    """What either side added, without what either removed. None where both rewrote one item."""
    items = theirs | ours
    gone_from_both = [base[key] for key in base if key not in items]
    if ours.keys() - base.keys() != theirs.keys() - base.keys() and not all(map(_is_name, gone_from_both)):
        return None
    kept = [key for key in base if key in ours and key in theirs]
    leading, other = (ours, theirs) if [key for key in theirs if key in kept] == kept else (theirs, ours)
    order = [key for key in leading if key in kept or key not in base]
    position = len(order)
    for key in reversed(other):
        if key in kept:
            position = order.index(key)
        elif key not in base and key not in leading:
            order.insert(position, key)
    return [items[key] for key in order]


def _is_name(item: Any) -> bool:
    """An id or a tag is added or removed, but a sentence or a mapping may have been edited."""
    return isinstance(item, str) and len(item.split()) == 1
