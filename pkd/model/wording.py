"""What a Markdown text says, whichever way a formatter lays it out. Seals store digests of this, so it is a format.

It is worked out line by line, not by a Markdown parser: every write needs it, and it must not change with a
library's version.
"""

import re
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

_SECTION = re.compile(r"(?=\n## )")
_LONGEST_REMEMBERED = 1000
_MARKERS = re.compile(r"(?:>[ \t]*|[-+*](?:[ \t]+|$)|\d{1,3}[.)](?:[ \t]+|$))+")
_BULLET, _NUMBER = re.compile(r"[+*]"), re.compile(r"\d+[.)]")
_LATER_NUMBER = re.compile(r"(?!1[.)])\d")
_FENCE = re.compile(r"(`{3,}(?!.*`)|~{3,})[ \t]*(.*)")
_RULE = re.compile(r"([-*_=])(?:[ \t]*\1){2,}|=+|--|(?=.*\|)(?=.*-)[-|: \t]+")
_HEADING = re.compile(r"#{1,6} (.*?)(?: #+)?")
_CODE_SPAN = re.compile(r"`+([^`]*)`+")
_ESCAPE = re.compile(r"\\+(?=[!-/:-@\[-`{-~]|$)")
_LINK_TARGET = re.compile(r"""(\]\(|\]: )<?([^\s<>()]+)>?(?: ["'(]([^"'()]*)["')])?""")
_CELL_BORDER = re.compile(r" ?\| ?")

# Formatters lay out fenced code in these languages too: its spaces, quotes and separators are theirs to choose.
_DATA = ["json", "jsonc", "json5", "jsonl", "yaml", "yml", "graphql"]
_SCRIPTS = ["js", "javascript", "mjs", "jsx", "ts", "typescript", "tsx", "css", "scss", "less"]
_LAYOUTS = {
    **dict.fromkeys(_DATA, re.compile(r"""[\s"',]""")),
    **dict.fromkeys(_SCRIPTS, re.compile(r"""[\s"',;()]|(?<!\|)\|(?!\|)""")),
    **dict.fromkeys(["html", "vue"], re.compile(r"""[\s"';]|/(?=>)""")),
}


def wording(markdown: str) -> list[str]:
    """The lines that say something. Joined, they read the same wherever the paragraphs were wrapped."""
    sections, lines = _SECTION.split(markdown), list[str]()
    for position, section in enumerate(sections):
        if section.count("```") % 2 or section.count("~~~") % 2:  # the next heading may be inside a fence
            return [*lines, *_said("".join(sections[position:]))]
        lines += _said_again(section) if len(section) <= _LONGEST_REMEMBERED else _said(section)
    return lines


def _said(markdown: str) -> tuple[str, ...]:
    return tuple(line for line in _lines(iter(markdown.split("\n"))) if line.strip())


_said_again = lru_cache(maxsize=4096)(_said)  # a text grows note by note, and the earlier notes stay as they are


def _lines(lines: Iterator[str]) -> Iterator[str]:
    paragraph = None  # the column at which the text of the open paragraph begins
    for line in lines:
        text, markers = line.strip(), ""
        if not text or _RULE.fullmatch(text):
            paragraph = None
            continue
        column = len(line) - len(line.lstrip())
        # Only a 1 starts a list inside a paragraph: any other number is part of the sentence.
        is_running_on = paragraph is not None and column >= paragraph and _LATER_NUMBER.match(text)
        if not is_running_on and (opening := _MARKERS.match(text)):
            text, markers = text[opening.end() :], _NUMBER.sub("1.", _BULLET.sub("-", "".join(opening[0].split())))
            paragraph = column + opening.end()
        elif paragraph is None:
            paragraph = column
        if fence := _FENCE.fullmatch(text):
            yield f"{markers}```{fence[2]} "
            yield from _code(lines, fence[1], fence[2].lower(), quoted=">" in markers)
        elif not _RULE.fullmatch(text):
            markers = markers.replace(">", "")  # a wrapped quotation repeats it on each line
            yield f"{markers} {_prose(text)} ".lstrip()
        if fence or text.startswith(("#", "|")):
            paragraph = None


def _code(lines: Iterator[str], fence: str, language: str, *, quoted: bool) -> Iterator[str]:
    """Takes the lines up to the closing fence."""

    def is_inside(line: str) -> bool:
        return not line.strip().startswith(fence) or bool(line.strip().strip(fence[0]))

    code = takewhile(is_inside, (line.lstrip().lstrip(">") for line in lines) if quoted else lines)
    if language in ("md", "markdown"):
        yield from (line.replace(" ", "") for line in _lines(code))
    elif layout := _LAYOUTS.get(language):
        yield from (layout.sub("", line) for line in code)
    else:
        yield from (f"{line.rstrip()}\n" for line in textwrap.dedent("\n".join(code)).split("\n"))


def _prose(line: str) -> str:
    line = " ".join(line.split())
    if heading := _HEADING.fullmatch(line):
        line = heading[1]
    if "|" in line:
        line = _CELL_BORDER.sub("|", line).strip("|")
    if "]" in line:
        line = _LINK_TARGET.sub(r"\1\2 \3", line).replace("[X]", "[x]")
    parts = _CODE_SPAN.split(line)
    parts[::2] = [_ESCAPE.sub("", text).replace("*", "_") for text in parts[::2]]
    return "`".join(parts).strip()
