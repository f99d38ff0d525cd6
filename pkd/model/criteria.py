"""Acceptance criteria: the items of the Markdown task lists in an entity's texts."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pkd.model.text import BOM, LINE_END
from pkd.model.values import one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BOX = re.compile(r"\[([ xX\xa0])\](?=\s)")
_LIST_MARK = re.compile(r"^\s*(?:[-*+•]|\d{1,3}[.)])\s+(?=\S)")
_SECTION = re.compile(
    r"^#+ Acceptance criteria[ \t]*\n+(?P<list>[-*+] \[.\].*(?:\n(?:[-*+] \[.\]|[ \t]+\S).*)*)",
    re.MULTILINE | re.IGNORECASE,
)
_ITEM_OPENING = ("list_item_open", "paragraph_open", "inline")


class Criterion(NamedTuple):
    number: int  # from 1, through all the texts
    text: str
    done: bool


class _Box(NamedTuple):
    position: int  # of the character between the brackets
    text: str
    done: bool


def may_hold_criteria(text: str) -> bool:
    """False only for a text that has none. Much cheaper than reading them."""
    return _BOX.search(text) is not None


def criteria_in(texts: Sequence[str]) -> list[Criterion]:
    """A text that repeats an earlier one, as a body may repeat the description, adds nothing."""
    return list({criterion.number: criterion for boxes in _numbered(texts) for criterion, _ in boxes}.values())


def ticked(texts: Sequence[str], numbers: Collection[int], *, done: bool) -> list[str]:
    """The texts with those boxes ticked or cleared, and every other character as it was."""
    changed = []
    for text, boxes in zip(texts, _numbered(texts), strict=True):
        characters = list(text)
        for criterion, position in boxes:
            if criterion.number in numbers and criterion.done != done:
                characters[position] = "x" if done else " "
        changed.append("".join(characters))
    return changed


def with_criteria(body: str | None, criteria: Iterable[str]) -> str | None:
    """The body with a section that lists them."""
    if not (listed := _task_list(criteria)):
        return body
    return "\n\n".join(filter(None, [body and body.rstrip(), "## Acceptance criteria", listed]))


def with_other_criteria(body: str, criteria: Iterable[str]) -> str:
    """The body with these in place of its section's. One that stays keeps its tick."""
    if not (section := _SECTION.search(body)):
        return with_criteria(body, criteria) or ""
    done = {each.text for each in criteria_in([section["list"]]) if each.done}
    listed = _task_list(criteria)
    [listed] = ticked([listed], [each.number for each in criteria_in([listed]) if each.text in done], done=True)
    start = section.start("list") if listed else section.start()
    return body[:start] + listed + body[section.end("list") :]


def with_more_criteria(body: str, criteria: Iterable[str]) -> str:
    """The body with these at the end of its section, which is made if there is none."""
    if not (section := _SECTION.search(body)):
        return with_criteria(body, criteria) or ""
    return f"{body[: section.end('list')]}\n{_task_list(criteria)}{body[section.end('list') :]}"


def _task_list(criteria: Iterable[str]) -> str:
    """One item for each. A text that is a list already, or has several lines, gives one for each of its own."""
    items: list[str] = []
    for criterion in criteria:
        lines = [line for line in LINE_END.split(criterion) if one_line(line)]
        is_listed = bool(lines) and _LIST_MARK.match(lines[0]) is not None
        for position, line in enumerate(lines):
            if is_listed and position and not _LIST_MARK.match(line):
                items[-1] += f" {one_line(line)}"
                continue
            words = one_line(_LIST_MARK.sub("", line, count=1))
            items.append(f"- {words}" if _BOX.match(words) else f"- [ ] {words}")
    return "\n".join(items)


def _numbered(texts: Iterable[str]) -> list[list[tuple[Criterion, int]]]:
    """For each text, its criteria with the positions of their boxes."""
    first_numbers: dict[str, int] = {}
    numbered, count = [], 0
    for text in texts:
        boxes = _boxes(text) if may_hold_criteria(text) else ()
        first = first_numbers.setdefault(one_line(text), count + 1) if boxes else 0
        numbered.append([(Criterion(n, box.text, box.done), box.position) for n, box in enumerate(boxes, first)])
        count = max(count, first + len(boxes) - 1)
    return numbered


@lru_cache(maxsize=32)  # one call asks several times
def _boxes(text: str) -> tuple[_Box, ...]:
    line_starts = [0, *(end.end() for end in LINE_END.finditer(text))]
    tokens = _parser().parse(text.removeprefix(BOM))
    boxes = []
    for item, paragraph, words in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if (item.type, paragraph.type, words.type) == _ITEM_OPENING and words.map and _BOX.match(words.content):
            box = _BOX.search(text, line_starts[words.map[0]])  # only list and quote marks come before it
            assert box
            boxes.append(_Box(box.start(1), one_line(words.content[3:]), box[1] in "xX"))
    return tuple(boxes)


@cache
def _parser() -> "MarkdownIt":
    """For blocks only, and loaded by the first text that has a box."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "text_join", "reference", "lheading"])
