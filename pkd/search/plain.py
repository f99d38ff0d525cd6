"""Markdown as plain words. It works on any stretch of a text, and a parser would take longer than the search."""

import re

_MAY_HAVE_MARKS = re.compile(r"[\n#>*_`~|\[\]<\\+-]|^\d")
_LINE_MARKS = re.compile(
    r"""^[ \t]*+(?:
        (?:```|~~~).*                                                # a fence
        | [-=*_|:][-=*_|: \t]{2,}+$                                  # a rule, or the line below a table's head
        | (?:>[ \t]?|\#{1,6}[ \t]+|(?:[-*+]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\][ \t])?)+
    )""",
    re.MULTILINE | re.VERBOSE,
)
_INLINE_MARKS = re.compile(
    r"""(?=[`!\[\]<\\*~_|])(?:
        `+(?P<code>[^`\n]{1,200})`+
        | !?\[(?P<label>[^\[\]]{0,200})\]\([^()\s]{0,500}(?:\)|$)
        | \]\([^()\s]{0,500}\)                                       # the end of a link that was cut
        | <(?P<address>https?://[^\s<>]{1,500})>
        | \\(?P<escaped>[^\w\s])
        | <!--.{0,500}?-->
        | (?<![\w*/.])\*{1,3}(?=[^\s*.])|(?<=[^\s*/.])\*{1,3}(?![\w*])|(?<=\.)\*{2,3}(?!\w)
        | (?<!\w)_(?P<stressed>[^\W_][^_\n]{0,200})_(?!\w)
        | ~~ | `+ | (?<!\S)\|(?!\S)
    )""",
    re.VERBOSE | re.DOTALL,
)


def plain(markdown: str) -> str:
    """In one line."""
    if _MAY_HAVE_MARKS.search(markdown):
        markdown = _INLINE_MARKS.sub(_marked_text, _LINE_MARKS.sub("", markdown))
    return " ".join(markdown.split())


def _marked_text(marked: re.Match[str]) -> str:
    if marked.lastgroup == "label":
        return plain(marked["label"])
    return marked[marked.lastgroup] if marked.lastgroup else ""
