"""The templates, and the filters that they use."""

import re
from contextlib import suppress
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from pkd.model import limits
from pkd.model.ids import short_id
from pkd.model.times import parse_time
from pkd.model.values import Json, as_text, counted, strings_in
from pkd.web.diffs import diff
from pkd.web.markdown import entity_url, markdown, with_links

_ENDING = re.compile(r"(?<=\w{3})(?:ing|e[ds]?|s)$")


class Templates:
    def __init__(self) -> None:
        self._environment = Environment(
            loader=PackageLoader("pkd.web"), autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
        )
        self._environment.globals |= {"diff": diff, "url": _url}
        self._environment.filters |= {
            "briefly_linked": _briefly_linked,
            "counted": counted,
            "entity_url": entity_url,
            "highlighted": _highlighted,
            "local_time": _local_time,
            "markdown": _markdown,
            "short_id": short_id,
            "spoken": _spoken,
            "strings": strings_in,
            "thousands": "{:,}".format,
        }
        self._environment.tests["time"] = lambda value: isinstance(value, str) and "T" in value and parse_time(value)
        # All now, so that no visit waits for one, and an upgrade cannot pair new templates with old code.
        for name in self._environment.list_templates():
            self._environment.get_template(name)

    def render(self, name: str, context: Json) -> str:
        return self._environment.get_template(f"{name}.html").render(context)


@pass_context
def _markdown(context: Context, text: str) -> Markup:
    return markdown(text, context["prefixes"])


@pass_context
def _briefly_linked(context: Context, value: object) -> Markup:
    return with_links(as_text(value), context["prefixes"], label=short_id)


def _url(path: str, query: Json | None = None, **more: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in ((query or {}) | more).items() if value})}"


def _spoken(name: object) -> str:
    """`in-progress` as `In progress`."""
    words = re.sub("[-_]", " ", str(name))
    return words[:1].upper() + words[1:]


def _local_time(text: str | None, form: str = "%-d %b %Y, %H:%M") -> str:
    """The browser is on this machine, so the daemon's time zone is the reader's."""
    with suppress(OverflowError, ValueError):
        if moment := parse_time(text):
            return moment.astimezone().strftime(form)
    return text or ""


def _highlighted(text: str, query: str) -> Markup:
    """The searched words, with any short ending, because the search matches by stem."""
    words = re.findall(r"\w{2,}", query)[: limits.SEARCH_WORDS]
    stems = "|".join(_ENDING.sub("", word) for word in words)
    parts = re.split(rf"\b((?:{stems})\w{{0,3}})\b", text, flags=re.IGNORECASE) if stems else [text]
    return Markup().join(Markup("<mark>{}</mark>").format(part) if odd % 2 else part for odd, part in enumerate(parts))
