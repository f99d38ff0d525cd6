"""Changing values in YAML text while every other byte stays."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from pkd.model.errors import BrokenFile
from pkd.model.yaml_read import load
from pkd.model.yaml_write import after_key, dump, dump_items, inline

Splice = tuple[int, int, str]

_COLON = re.compile(r"\s*:")
_BLOCK_HEADER = re.compile(r"[|>]([-+\d]*)([^\r\n]*)")


@dataclass(slots=True)
class _Node:
    """Where a value stands in the text."""

    start: int
    end: int
    column: int
    style: str = ""  # a quote, | or >, [ or { for flow, * for an alias
    entries: dict[str, tuple["_Node", "_Node"]] = field(default_factory=dict)
    items: list["_Node"] = field(default_factory=list)


def edit(text: str, old: dict[str, Any], new: dict[str, Any], newline: str = "\n") -> str:
    """`text`, which reads as `old`, changed as little as possible to read as `new`."""
    for prepare in (_unchanged, _without_aliases):
        with suppress(BrokenFile):
            source = prepare(text, old)
            edited = _splice(source, _Editor(source).mapping(_spans(source), old, new), newline)
            if same(load(edited), new):
                return edited
    raise BrokenFile("The front matter is laid out in a way that cannot be edited safely; make this change by hand.")


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line, from 1, of the value at `path` or of its nearest ancestor that is there."""
    node = _spans(text)
    position = node.start
    for step in path:
        if isinstance(step, str) and step in node.entries:
            key, node = node.entries[step]
            position = key.start
        elif isinstance(step, int) and step < len(node.items):
            node = node.items[step]
            position = node.start
        else:
            break
    return text.count("\n", 0, position) + 1


def same(left: Any, right: Any) -> bool:
    """Equality that tells true from 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _splice(text: str, splices: Iterator[Splice], newline: str) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], replacement.replace("\n", newline)]
        position = end
    return "".join(pieces) + text[position:]


def _unchanged(text: str, value: Any) -> str:
    return text


def _without_aliases(text: str, value: Any) -> str:
    """Aliases written out, so that a change to an anchored value stays in its one place."""

    def expansions(node: _Node, value: Any) -> Iterator[Splice]:
        if node.style == "*":
            yield node.start, node.end, inline(value, flow=True)
        for name, (_, child) in node.entries.items():
            own = name in value
            yield from expansions(
                child, value[name] if own else {k: v for k, v in value.items() if k not in node.entries}
            )
        for child, item in zip(node.items, value if node.items else [], strict=False):
            yield from expansions(child, item)

    return _splice(text, expansions(_spans(text), value), "\n")


def _spans(text: str) -> _Node:
    next_event: Callable[[], Any] = CParser(text).get_event

    def node_from(event: Any) -> _Node:
        node = _Node(event.start_mark.index, event.end_mark.index, event.start_mark.column)
        if isinstance(event, yaml.AliasEvent):
            node.style = "*"
        elif isinstance(event, yaml.ScalarEvent):
            node.style = event.style or ""
            if node.style in ("|", ">"):
                # The span runs on through the blank lines below, which count only with `|+`.
                span, header = text[node.start : node.end], _BLOCK_HEADER.search(text, node.start)
                keeps_blanks = header and "+" in header[1]
                node.end = node.start + len(span.removesuffix("\n") if keeps_blanks else span.rstrip())
        else:
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            while not issubclass(type(inner := next_event()), yaml.CollectionEndEvent):
                child = node_from(inner)
                if is_mapping:
                    node.entries[inner.value] = (child, child := node_from(next_event()))
                else:
                    node.items.append(child)
                node.end = child.end
            if event.flow_style:
                node.style, node.end = "{" if is_mapping else "[", inner.end_mark.index
        return node

    next_event(), next_event()
    return node_from(next_event())


class _Editor:
    def __init__(self, text: str) -> None:
        self.text = text

    def mapping(self, node: _Node, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Splice]:
        if node.style:
            yield from self._flow(node, old, new)
            return
        for name, (key, value) in node.entries.items():
            if name in old and name not in new:
                yield self._line_start(key.start), self._next_line(value.end), ""
            elif name in old and not same(old[name], new[name]):
                yield from self._entry(key, value, old[name], new[name])
        added = {
            name: value
            for name, value in new.items()
            if name not in node.entries and not (name in old and same(old[name], value))
        }
        if added:
            first_key, _ = next(iter(node.entries.values()))
            end = self._next_line(node.end)
            yield end, end, dump(added, first_key.column)

    def _entry(self, key: _Node, node: _Node, old: Any, new: Any) -> Iterator[Splice]:
        written = after_key(new, key.column)
        if node.style in ("[", "{") and old and type(old) is type(new):
            yield from self._flow(node, old, new)
        elif node.entries and new and isinstance(new, dict):
            yield from self.mapping(node, old, new)
        elif node.items and new and isinstance(new, list):
            yield from self._sequence(node, old, new)
        elif node.style in ("", "'", '"') and not (node.entries or node.items or "\n" in written) and old is not None:
            yield node.start, node.end, inline(new, quote=node.style)
        else:
            yield self._whole_value(key, node, written)

    def _whole_value(self, key: _Node, node: _Node, written: str) -> Splice:
        colon = _COLON.match(self.text, key.end)
        start = colon.end() if colon else key.end
        end = self._line_end(max(node.end, start))
        if node.style in ("|", ">"):
            header = _BLOCK_HEADER.search(self.text, node.start)
            comment = header[2] if header else ""
        elif not node.style and (node.entries or node.items):
            rest = self.text[start : self._line_end(start)]
            comment = rest if rest.lstrip().startswith("#") else ""
        else:
            comment = self.text[max(node.end, start) : end]
        first, line_break, others = written.partition("\n")
        return start, end, first + comment.rstrip() + line_break + others

    def _sequence(self, node: _Node, old: list[Any], new: list[Any]) -> Iterator[Splice]:
        dashes = [self.text.rfind("-", 0, item.start) for item in node.items]
        starts = [self._line_start(dash) for dash in dashes]
        ends = [self._next_line(item.end) for item in node.items]
        matcher = SequenceMatcher(None, list(map(inline, old)), list(map(inline, new)), autojunk=False)
        for action, first, last, new_first, new_last in matcher.get_opcodes():
            if action != "equal":
                position = starts[first] if first < len(starts) else ends[-1]
                yield position, position, dump_items(new[new_first:new_last], dashes[0] - starts[0])
                yield from ((starts[index], ends[index], "") for index in range(first, last))

    def _flow(self, node: _Node, old: Any, new: Any) -> Iterator[Splice]:
        if same(old, new):
            return
        if node.items and isinstance(new, list) and same(new[: len(old)], old):
            added = inline(new[len(old) :])
        elif node.entries and isinstance(new, dict) and node.entries.keys() == old.keys() <= new.keys():
            for name, (_, value) in node.entries.items():
                yield from self._flow(value, old[name], new[name])
            added = inline({name: value for name, value in new.items() if name not in old})
        else:
            quote = node.style if node.style in ("'", '"') else ""
            yield node.start, node.end, " " * (node.start == node.end) + inline(new, flow=True, quote=quote)
            return
        if added[1:-1]:
            last = node.items[-1] if node.items else list(node.entries.values())[-1][1]
            yield last.end, last.end, ", " + added[1:-1]

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _next_line(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)

    def _line_end(self, position: int) -> int:
        return position + len(self.text[position : self._next_line(position)].rstrip("\r\n"))
