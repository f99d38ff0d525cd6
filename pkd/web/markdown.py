"""Entity text as HTML. Every tag is made here: the text's own HTML stays text, and no image is fetched."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from pkd.model.ids import ID_IN_TEXT, looks_like_id

_LONGEST_RENDERED = 200_000  # characters; a longer text is shown as it was typed
_ELSEWHERE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ID_LINK = Markup('<a class="id" href="{}" title="{}">{}</a>')
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def entity_url(entity_id: str) -> str:
    return f"/entity/{quote(entity_id, safe='')}"


def with_links(text: str, prefixes: frozenset[str], label: Callable[[str], str] = str) -> Markup:
    """Plain text in which each id is a link."""
    parts, done = [], 0
    for match in ID_IN_TEXT.finditer(text):
        if match[1] in prefixes:
            name = match[0].rstrip("-_")
            parts += [text[done : match.start()], _ID_LINK.format(entity_url(name), name, label(name))]
            done = match.start() + len(name)
    return Markup().join([*parts, text[done:]])


@lru_cache(maxsize=64)  # a live page is rendered again at every change
def markdown(text: str, prefixes: frozenset[str]) -> Markup:
    if len(text) > _LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _PARSER.parse(text)
    for position, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # the page's own title is the h1
        elif alignment := token.attrs.pop("style", None):  # the content policy forbids inline styles
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        elif token.children and position > 1 and tokens[position - 2].type == "list_item_open":
            first = token.children[0]
            first.content = _CHECKBOXES.get(first.content[:4], first.content[:4]) + first.content[4:]
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {"prefixes": prefixes}))


class _Renderer(RendererHTML):
    """`env["prefixes"]` are those of the ids to link; inside a link there are none."""

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return str(with_links(tokens[idx].content, frozenset() if env.get("in_link") else env["prefixes"]))

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<code>{self.text(tokens, idx, options, env)}</code>"

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return _link_to(str(tokens[idx].attrs["href"]), env["prefixes"])

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        label = f"[image: {escape(tokens[idx].content or 'untitled')}]"
        return label if env.get("in_link") else f"{_link_to(str(tokens[idx].attrs['src']), frozenset())}{label}</a>"


def _link_to(target: str, prefixes: frozenset[str]) -> str:
    """To the web, or to an entity's file. Any other target is only named, because the page serves no files."""
    if _ELSEWHERE.match(target):
        return f'<a href="{escape(target)}" target="_blank" rel="noopener noreferrer">'
    name = PurePosixPath(target.partition("#")[0]).name.removesuffix(".md")
    if looks_like_id(name) and name.partition("-")[0] in prefixes:
        return f'<a href="{entity_url(name)}">'
    return f'<a title="{escape(target)}">'


_PARSER = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer).enable(["table", "strikethrough"])
