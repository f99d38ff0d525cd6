"""The templates, and the filters that they use."""

import re
from functools import cache
from urllib.parse import urlencode

import orjson
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from pkd.model import limits
from pkd.model.ids import short_id
from pkd.model.times import parse_time
from pkd.model.values import Json, counted
from pkd.web.diffs import diff
from pkd.web.markdown import entity_url
from pkd.web.pickers import PICKERS, label_in_words
from pkd.web.wording import TIERS, spoken

_ENDING = re.compile(r"(?<=\w{3})(?:ing|e[ds]?|s)$")


@cache
def templates() -> Environment:
    """All are compiled now, so that no visit waits for one, and an upgrade cannot pair new ones with old code."""
    environment = Environment(
        loader=PackageLoader("pkd.web"), autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"PICKERS": PICKERS, "TIERS": TIERS, "diff": diff, "url": url}
    environment.filters |= {
        "coded": _coded,
        "counted": counted,
        "entity_url": entity_url,
        "highlighted": _highlighted,
        "json": lambda value: orjson.dumps(value).decode(),
        "label_in_words": label_in_words,
        "spoken": spoken,
        "thousands": "{:,}".format,
        "token": short_id,
    }
    environment.tests["time"] = lambda value: isinstance(value, str) and "-" in value and parse_time(value)
    for name in environment.list_templates():
        environment.get_template(name)
    return environment


def url(path: str, query: Json | None = None, /, **more: object) -> str:
    encoded = urlencode({name: value for name, value in ((query or {}) | more).items() if value})
    return f"{path}?{encoded}" if encoded else path


def _highlighted(text: str, query: str) -> Markup:
    """The searched words, with any short ending, because the search matches by stem."""
    words = re.findall(r"\w{2,}", query)[: limits.SEARCH_WORDS]
    stems = "|".join(_ENDING.sub("", word) for word in words)
    parts = re.split(rf"\b((?:{stems})\w{{0,3}})\b", text, flags=re.IGNORECASE) if stems else [text]
    return _every_second_in("mark", parts)


def _coded(text: str) -> Markup:
    """For the tools' own sentences, which put commands between backticks."""
    return _every_second_in("code", text.split("`"))


def _every_second_in(tag: str, parts: list[str]) -> Markup:
    wrapped = Markup("<{0}>{1}</{0}>")
    return Markup().join(wrapped.format(tag, part) if position % 2 else part for position, part in enumerate(parts))
