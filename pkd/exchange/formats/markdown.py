"""The Markdown that sources hold: taking a file apart, and putting an item's text together."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pkd.model import yaml_read
from pkd.model.criteria import may_hold_criteria, with_criteria
from pkd.model.errors import BrokenFile
from pkd.model.text import BOM, LINE_END, decode
from pkd.model.values import Json

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"(\s*---[ \t]*\n)(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_FIRST_FIELD = re.compile(r"\s*---[ \t]*\n\s*\w+:")
_BARE_HANDLE = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?<=[\s\[,])(@[^,\]\n]*[^,\]\s])""")
_PEOPLE_FIELDS = re.compile(
    r"^(?:assignee|reporter|deciders|decision-makers|consulted|informed):.*(?:\n[ \t]*- .*)*", re.MULTILINE
)
_CONFLICT = re.compile(r"^<{7} .*?^={7}$.*?^>{7} ", re.DOTALL | re.MULTILINE)
_FENCE_OR_ITEM = re.compile(r"^(```|~~~).*?(?:^\1|\Z)|^((?:[-*+]|\d{1,3}[.)]) +)(?=\S)", re.DOTALL | re.MULTILINE)
_LAID_OUT = re.compile(r"^(?:```|~~~|#|\||    )", re.MULTILINE)


class Section(NamedTuple):
    level: int  # 0 for what stands before the first heading
    heading: str
    text: str  # without the heading
    whole: str


def text_of(content: bytes) -> str:
    return LINE_END.sub("\n", decode(content).removeprefix(BOM))


def front_matter(text: str) -> tuple[Json | None, str]:
    """With the text below it. A bare `@name`, which YAML forbids and people write, is read as that name."""
    if not (match := _FRONT_MATTER.match(text)):
        if _FIRST_FIELD.match(text):
            raise BrokenFile("The front matter has no closing --- line.")
        return None, text
    if conflict := _CONFLICT.search(match[2]):
        raise BrokenFile(
            "The file holds git conflict markers.", (match[1] + match[2][: conflict.start()]).count("\n") + 1
        )
    quoted = _PEOPLE_FIELDS.sub(lambda field: _BARE_HANDLE.sub(_quoted, field[0]), match[2])
    data = yaml_read.load(quoted, match[1].count("\n") + 1) or {}
    return (data, text[match.end() :]) if isinstance(data, dict) else (None, text)


def _quoted(match: re.Match[str]) -> str:
    return match[1] or "'{}'".format(match[2].replace("'", "''"))


def sections(text: str) -> list[Section]:
    """Split at the headings of the first two levels. Joined, their `whole` texts are `text`."""
    lines, tokens = text.split("\n"), _parser().parse(text)
    headings = [(0, "", 0, 0)] + [
        (int(token.tag[1]), tokens[position + 1].content, token.map[0], token.map[1])
        for position, token in enumerate(tokens)
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.level == 0 and token.map
    ]
    ends = [*(start for _, _, start, _ in headings[1:]), len(lines)]
    return [
        Section(level, heading, "\n".join(lines[below:end]).strip("\n").rstrip(), "\n".join([*lines[start:end], ""]))
        for (level, heading, start, below), end in zip(headings, ends, strict=True)
    ]


def under_headings(texts: dict[str, str | None]) -> str:
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in texts.items() if text)


def as_criteria(text: str | None) -> str | None:
    """With a box on each item of its list; without a list, on each line."""
    if not text or may_hold_criteria(text):
        return text
    boxed = _FENCE_OR_ITEM.sub(lambda match: f"{match[2]}[ ] " if match[2] else match[0], text)
    if boxed != text or _LAID_OUT.search(text):
        return boxed
    return (with_criteria(None, [text]) or "").partition("\n\n")[2]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # too slow to load at every start of the daemon

    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
