"""Where each key, item and value stands in readable YAML text."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from pkd.model.yaml_read import NextEvent, walk

_OTHER_LINE_ENDS = re.compile(r"\r(?!\n)|[\x85\u2028\u2029]")
_GAP = r"(?:[ \t\r\n]|#[^\r\n]*+)*+"  # white space and comments
_UP_TO_NEXT_MEMBER = re.compile(rf"{_GAP},?{_GAP}")
_UP_TO_COLON = re.compile(rf"{_GAP}:")
_BLOCK_HEADER = re.compile(rf"(?:[!&]\S*+{_GAP})*+[|>](?P<indicators>[-+\d]*)(?P<comment>[^\r\n]*)")


@dataclass(slots=True)
class Node:
    """A value, from its anchor or tag, if any, to its last character."""

    start: int
    end: int
    style: str = ""  # a quote, | or >, [ or { for flow, * for an alias
    text: str = ""  # of a scalar
    tag: str | None = None
    comment: str = ""  # beside | or >
    target: "Node | None" = None  # of an alias
    entries: dict[str, "Entry"] = field(default_factory=dict)
    items: list["Item"] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return self.start == self.end


class Entry(NamedTuple):
    start: int  # of the key, or of the ? before it
    key: Node
    after_colon: int | None  # None for a key that stands alone
    value: Node


class Item(NamedTuple):
    start: int  # of the dash; in brackets, of the value
    value: Node


class Spans:
    def __init__(self, text: str) -> None:
        self.text = _OTHER_LINE_ENDS.sub("\n", text)  # which keeps every position
        self.aliases: list[Node] = []
        self._anchors: dict[str, Node] = {}
        self.root = walk(text, self._document)

    def line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def next_line(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)

    def line_end(self, position: int) -> int:
        return position + len(self.text[position : self.next_line(position)].rstrip("\r\n"))

    def column(self, position: int) -> int:
        return position - self.line_start(position)

    def _document(self, next_event: NextEvent) -> Node:
        self._next, self.aliases = next_event, []
        next_event()  # the stream starts
        if isinstance(next_event(), yaml.StreamEndEvent):
            return Node(0, 0)
        return self._node(next_event())

    def _node(self, event: Any) -> Node:
        node = Node(event.start_mark.index, event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            node.style, node.target = "*", self._anchors[str(event.anchor)]
            node.text = node.target.text
            self.aliases.append(node)
            return node
        node.tag = event.tag
        if isinstance(event, yaml.ScalarEvent):
            node.style, node.text = event.style or "", event.value
            if node.style in ("|", ">"):
                self._trim_block_text(node)
        else:
            self._read_members(node, event)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _read_members(self, node: Node, opening: Any) -> None:
        is_mapping = isinstance(opening, yaml.MappingStartEvent)
        if not (is_mapping or opening.flow_style or self.text.startswith("-", node.end)):
            node.end -= 1  # a list at its key's own margin opens after its first dash
        while type(event := self._next()) not in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            gap = _UP_TO_NEXT_MEMBER.match(self.text, node.end)
            start = gap.end() if gap else node.end
            if is_mapping:
                entry = self._entry(start, event)
                node.entries[entry.key.text] = entry
                node.end = entry.value.end
            else:
                node.items.append(item := Item(start, self._node(event)))
                node.end = item.value.end
        if opening.flow_style:
            node.style, node.end = "{" if is_mapping else "[", event.end_mark.index

    def _entry(self, start: int, key_event: Any) -> Entry:
        key = self._node(key_event)
        colon = _UP_TO_COLON.match(self.text, key.end)
        value = self._node(self._next())
        if value.is_empty:  # which the parser may place at whatever comes next
            value.start = value.end = colon.end() if colon else key.end
        return Entry(start, key, colon.end() if colon else None, value)

    def _trim_block_text(self, node: Node) -> None:
        """The parser's span runs on through the blank lines below. End it with the last line of the text."""
        header = _BLOCK_HEADER.match(self.text, node.start)
        assert header
        node.comment = header["comment"]
        if "+" in header["indicators"]:
            node.end = self.line_end(self.line_start(node.end - 1))
            return
        last_visible = node.start + len(self.text[node.start : node.end].rstrip(" \t\r\n"))
        text = _OTHER_LINE_ENDS.sub("\n", node.text).rstrip("\n")
        lines = text.split("\n") if text else []
        while lines and not lines.pop().strip(" \t"):  # spaces beyond the margin are text
            last_visible = self.next_line(last_visible)
        node.end = self.line_end(last_visible)
