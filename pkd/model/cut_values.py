"""Values that YAML ends early, as it reads `title: Fix #12 in the parser` as "Fix"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkd.model.document import Document
from pkd.model.text import BOM, line_at
from pkd.model.yaml_spans import Node, Spans

# A comment that is meant as one has a space after its mark.
_TIGHT_COMMENT = re.compile(r"[ \t](#++[^#\s][^\r\n]*)")
_GAP = re.compile(r"[ \t]*(?=[ \t])")
_SHOWN = 60  # characters


class CutValue(NamedTuple):
    line: int
    field: str
    left_out: str

    @property
    def message(self) -> str:
        cause = "because YAML takes a # after a space as a comment"
        return f"{self.field}: `{self.left_out}` is not read, {cause}. Put the whole value in quotes."


def might_cut_a_value(text: str) -> bool:
    """A quick look, before anything is parsed."""
    return _TIGHT_COMMENT.search(text) is not None


def cut_values(document: Document) -> Iterator[CutValue]:
    if not might_cut_a_value(document.header):
        return
    spans = Spans(document.header.lstrip(BOM))
    lines_above = line_at(document.opening, len(document.opening)) - 1
    for field, node in _unquoted(spans.root, ""):
        gap = _GAP.match(spans.text, node.end)
        if gap and (comment := _TIGHT_COMMENT.match(spans.text, gap.end())):
            yield CutValue(lines_above + line_at(spans.text, node.end), field, comment[1][:_SHOWN].rstrip())


def _unquoted(node: Node, field: str) -> Iterator[tuple[str, Node]]:
    """Each scalar without quotes, and the key that it stands under."""
    if not (node.style or node.entries or node.items):
        yield field, node
    for name, entry in node.entries.items():
        yield from _unquoted(entry.value, name)
    for item in node.items:
        yield from _unquoted(item.value, field)
