"""Cutting a text into the passages that each get a vector. A change here needs a new FORMAT in index/vectors.py."""

import re
import textwrap

from pkd.index.texts import Text
from pkd.index.words import in_parts
from pkd.search.plain import plain

_LENGTH = 400  # characters; the vector of a longer passage blurs what it says
_MOST = 24
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


def wording(text: Text) -> str:
    """All that its vectors depend on: the title, and as much of the prose as is read."""
    return "\n".join([" ".join(text.title.split()), *text.prose()])[: _LENGTH * _MOST]


def passages(worded: str) -> list[str]:
    """Whole sentences where they fit. The title leads the first."""
    title, _, prose = worded.partition("\n")
    found = [""]
    for sentence in map(plain, _SENTENCE_END.split(prose)):
        for stretch in textwrap.wrap(sentence, _LENGTH) if len(sentence) > 2 * _LENGTH else [sentence]:
            if found[-1] and len(found[-1]) + len(stretch) > _LENGTH:
                found.append("")
            found[-1] = f"{found[-1]} {stretch}".strip()
    return [in_parts(passage) for passage in [f"{title}\n{found[0]}", *filter(None, found[1:_MOST])]]
