"""Changing values in YAML text while every other byte stays."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from pkd.model.errors import BrokenFile
from pkd.model.text import BOM, line_at
from pkd.model.values import Json
from pkd.model.yaml_read import MERGE_KEY, STANDARD_TAG, aliased_values, load
from pkd.model.yaml_spans import Entry, Node, Spans
from pkd.model.yaml_write import after_key, dump, dump_items, inline

_QUOTES = ("'", '"')
_BLANK_LINES = re.compile(r"(?:[ \t]*+\r?\n)++")
_SHAPED_TAGS = {STANDARD_TAG + name for name in ("set", "omap", "pairs")}  # which a changed value may not fit


class _Splice(NamedTuple):
    start: int
    end: int
    replacement: str = ""


def edit(text: str, old: Json, new: Json, newline: str = "\n") -> str:
    """`text`, which reads as `old`, changed as little as possible to read as `new`. The result is read back."""
    if text.startswith(BOM):  # which the parser's positions leave out
        return BOM + edit(text[1:], old, new, newline)
    for splices in _attempts(Spans(text), old, new):
        edited = _spliced(text, splices, newline)
        if text.endswith("\n") and not edited.endswith("\n"):  # the line that is now last has another line end
            edited += newline
        with suppress(BrokenFile):
            if same(load(edited), new):
                return edited
    raise BrokenFile("The front matter is laid out in a way that cannot be edited safely; make this change by hand.")


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line, from 1, of the value at `path` or of its nearest ancestor that is there."""
    text = text.lstrip(BOM)
    node = Spans(text).root
    position = node.start
    for step in path:
        if isinstance(step, str) and step in node.entries:
            position, node = node.entries[step].start, node.entries[step].value
        elif isinstance(step, int) and step < len(node.items):
            position, node = node.items[step]
        else:
            break
    return line_at(text, position)


def same(left: Any, right: Any) -> bool:
    """Equality that tells true from 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _attempts(spans: Spans, old: Json, new: Json) -> Iterator[list[_Splice]]:
    """Ways to make the change, the least intrusive first."""
    for editor in (_Editor(spans), _WaryEditor(spans)):
        splices = list(editor.mapping(spans.root, old, new))
        yield splices
        if spans.aliases:
            yield [*splices, *_aliases_written_out(spans, splices)]


def _aliases_written_out(spans: Spans, splices: list[_Splice]) -> Iterator[_Splice]:
    """An alias of a value that changes is replaced by the old value, so that the change stays in its one place."""
    values = aliased_values(spans.text)
    for alias in spans.aliases:
        assert alias.target
        start, end = alias.target.start, spans.next_line(alias.target.end)
        is_replaced = any(each.start <= alias.start < each.end for each in splices)
        if not is_replaced and any(start < each.end and (each.start < end or each.end == end) for each in splices):
            yield _Splice(alias.start, alias.end, inline(values[alias.start], flow=True))


def _spliced(text: str, splices: list[_Splice], newline: str) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces += [text[position:start], replacement.replace("\n", newline)]
        position = end
    return "".join(pieces) + text[position:]


def _keys_of(node: Node) -> set[str]:
    """The keys that a merge with `node` brings in."""
    node = node.target or node
    sources = [item.value for item in node.items]
    if merge := node.entries.get(MERGE_KEY):
        sources.append(merge.value)
    return set(node.entries).union(*map(_keys_of, sources))


def _removed_and_added(node: Node, old: Json, new: Json) -> tuple[set[str], Json]:
    """The entries to take out of a mapping's text, and those to put at its end."""
    removed = old.keys() - new.keys()
    unwritten = {name: value for name, value in new.items() if name not in node.entries}
    merge = node.entries.get(MERGE_KEY)
    if merge and removed & _keys_of(merge.value):  # the merge would bring the key back, so it is written out
        return removed | {MERGE_KEY}, unwritten
    return removed, {name: value for name, value in unwritten.items() if not (name in old and same(old[name], value))}


class _Editor:
    """Finds the splices that turn an old value into a new one, in the style that the text has."""

    def __init__(self, spans: Spans) -> None:
        self._spans = spans

    def mapping(self, node: Node, old: Json, new: Json) -> Iterator[_Splice]:
        if node.style:
            yield from self._flow(node, old, new)
            return
        removed, added = _removed_and_added(node, old, new)
        for name, entry in node.entries.items():
            if name in removed:
                yield self._removal(entry.start, entry.value.end)
            elif name in old and not same(old[name], new[name]):
                yield from self._entry(entry, old[name], new[name])
        if added:
            margin = self._spans.column(next(iter(node.entries.values())).start) if node.entries else 0
            end = self._spans.next_line(node.end)
            yield _Splice(end, end, self._write_entries(added, margin))

    def _entry(self, entry: Entry, old: Any, new: Any) -> Iterator[_Splice]:
        node, margin = entry.value, self._spans.column(entry.start)
        written = self._write_value(new, margin)
        keeps_shape = bool(old) and type(old) is type(new) and node.tag not in _SHAPED_TAGS
        is_plain_or_quoted = node.style in ("", *_QUOTES) and not (node.entries or node.items or node.is_empty)
        if entry.start != entry.key.start or entry.after_colon is None:  # `? key`
            start = self._spans.line_start(entry.start)
            yield _Splice(start, self._spans.next_line(node.end), self._write_entries({entry.key.text: new}, margin))
        elif keeps_shape and node.style in ("[", "{"):
            yield from self._flow(node, old, new)
        elif keeps_shape and node.entries and new:
            yield from self.mapping(node, old, new)
        elif keeps_shape and node.items and new:
            yield from self._sequence(node, old, new)
        elif is_plain_or_quoted and "\n" not in written:
            yield _Splice(node.start, node.end, inline(new, quote=node.style))
        else:
            yield self._whole_value(entry.after_colon, node, written)

    def _whole_value(self, start: int, node: Node, written: str) -> _Splice:
        """Everything after the colon is replaced, but for the comment beside it."""
        text, end = self._spans.text, self._spans.line_end(node.end)
        if node.style in ("|", ">"):
            comment = node.comment
        elif not node.style and (node.entries or node.items):
            beside_key = text[start : self._spans.line_end(start)]
            comment = beside_key if beside_key.lstrip().startswith("#") else ""
        else:
            comment = text[node.end : end]
        if comment.startswith("#"):  # which may touch a quote or a |, but not plain text
            comment = " " + comment
        first_line, line_break, others = written.partition("\n")
        return _Splice(start, end, first_line + comment.rstrip() + line_break + others)

    def _sequence(self, node: Node, old: list[Any], new: list[Any]) -> Iterator[_Splice]:
        margin = self._spans.column(node.items[0].start)
        places = [*(self._spans.line_start(item.start) for item in node.items), self._spans.next_line(node.end)]
        matcher = SequenceMatcher(None, list(map(inline, old)), list(map(inline, new)), autojunk=False)
        for action, first, last, new_first, new_last in matcher.get_opcodes():
            if action != "equal":
                yield _Splice(places[first], places[first], self._write_items(new[new_first:new_last], margin))
                yield from (self._removal(item.start, item.value.end) for item in node.items[first:last])

    def _flow(self, node: Node, old: Any, new: Any) -> Iterator[_Splice]:
        """A value in brackets, or inside them."""
        if same(old, new):
            return
        if node.items and isinstance(new, list) and same(new[: len(old)], old):
            yield self._appended(node.items[-1].value, new[len(old) :])
        elif isinstance(new, dict) and node.entries.keys() & new.keys():
            yield from self._flow_mapping(node, old, new)
        else:
            quote = node.style if node.style in _QUOTES else ""
            yield _Splice(node.start, node.end, inline(new, flow=True, quote=quote))

    def _flow_mapping(self, node: Node, old: Json, new: Json) -> Iterator[_Splice]:
        removed, added = _removed_and_added(node, old, new)
        entries = list(node.entries.values())
        last_kept = max(index for index, name in enumerate(node.entries) if name not in removed)
        for index, entry in enumerate(entries[: last_kept + 1]):
            name, value = entry.key.text, entry.value
            if name in removed:
                yield _Splice(entry.start, entries[index + 1].start)
            elif name not in old or same(old[name], new[name]):
                continue
            elif value.is_empty:
                yield _Splice(entry.key.end, value.end, ": " + inline(new[name], flow=True))
            else:
                yield from self._flow(value, old[name], new[name])
        if added:
            yield self._appended(entries[last_kept].value, added)
        if entries[last_kept + 1 :]:
            gap = " " if entries[last_kept].value.is_empty else ""
            yield _Splice(entries[last_kept].value.end, entries[-1].value.end, gap)

    def _appended(self, last: Node, members: list[Any] | Json) -> _Splice:
        comma = " , " if last.is_empty else ", "  # a comma may not touch a colon
        return _Splice(last.end, last.end, comma + inline(members)[1:-1])

    def _removal(self, start: int, end: int) -> _Splice:
        return _Splice(self._spans.line_start(start), self._spans.next_line(end))

    def _write_value(self, value: Any, margin: int) -> str:
        return after_key(value, margin)

    def _write_entries(self, entries: Json, margin: int) -> str:
        return dump(entries, margin)

    def _write_items(self, items: list[Any], margin: int) -> str:
        return dump_items(items, margin)


class _WaryEditor(_Editor):
    """For where a block text would swallow the blank lines or indented comments that come to stand below it.

    It writes each value on one line, and removes such lines with the value above them.
    """

    def _entry(self, entry: Entry, old: Any, new: Any) -> Iterator[_Splice]:
        yield from super()._entry(entry, old, new)
        if not isinstance(old, dict | list):  # libyaml takes a tab on a blank line only below plain text
            blanks = _BLANK_LINES.match(self._spans.text, self._spans.next_line(entry.value.end))
            if blanks and "\t" in blanks[0]:
                yield _Splice(*blanks.span())

    def _removal(self, start: int, end: int) -> _Splice:
        lines = super()._removal(start, end)
        blank_or_deeper_comment = rf"(?:[ \t]*\r?\n| {{{self._spans.column(start) + 1},}}#.*\n)*+"
        below = re.compile(blank_or_deeper_comment).match(self._spans.text, lines.end)
        return _Splice(lines.start, below.end()) if below else lines

    def _write_value(self, value: Any, margin: int) -> str:
        return " " + inline(value)

    def _write_entries(self, entries: Json, margin: int) -> str:
        return "".join(f"{' ' * margin}{inline(key)}: {inline(value)}\n" for key, value in entries.items())

    def _write_items(self, items: list[Any], margin: int) -> str:
        return "".join(f"{' ' * margin}- {inline(item)}\n" for item in items)
