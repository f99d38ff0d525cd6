"""Entity text as HTML. Every tag is made here: the text's own HTML stays text, and no image is fetched."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from pkd.model.criteria import criteria_in, may_hold_criteria
from pkd.model.ids import ID_IN_TEXT, ISSUE_NUMBER, WORD_ID, short_id
from pkd.model.values import as_text

NAME_IN_TEXT = re.compile(rf"{ISSUE_NUMBER}|{ID_IN_TEXT.pattern}(?:\.\d++)*+|{WORD_ID}")  # former ids too

_LONGEST_RENDERED = 200_000  # characters; a longer text is shown as it was typed
_FILE_ENDING = re.compile(r"\.(?:md|tar|json|toml|ya?ml)\b")
_ELSEWHERE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ID_LINK = Markup('<a class="id" href="{}" title="{}">{}</a>')
_CHECKBOX = Markup(
    '<button class="box" role="checkbox" aria-checked="{}" aria-label="{}"'
    ' form="tick" name="{}" value="{}" {}></button>'
)


class Known(NamedTuple):
    """An entity that a text names."""

    written: str
    id: str
    title: str


def entity_url(entity_id: str) -> str:
    return f"/entity/{quote(entity_id, safe='')}"


def with_ids_replaced(text: str, replacement: Callable[[str], str], ids: re.Pattern[str] = ID_IN_TEXT) -> list[str]:
    """The text in parts. `replacement` is given all that looks like an id, unless it is a file's name."""
    parts, done = [], 0
    for match in ids.finditer(text):
        if _FILE_ENDING.match(text, match.end()):
            continue
        name = match[0].rstrip("-_")
        parts += [text[done : match.start()], replacement(name)]
        done = match.start() + len(name)
    return [*parts, text[done:]]


@lru_cache(maxsize=64)  # a live page is rendered again at every change
def markdown(text: str, known: frozenset[Known], first_criterion: int | None = None) -> Markup:
    """Only the `known` ids become links. Given the number of its first criterion, the text's boxes can be ticked."""
    if len(text) > _LONGEST_RENDERED:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # the page's own title is the h1
        elif alignment := token.attrs.pop("style", None):  # the content policy forbids inline styles
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
    _draw_boxes(tokens, text, first_criterion)
    env = {"known": {each.written: each for each in known}}
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, env))


def _draw_boxes(tokens: list[Token], text: str, first_criterion: int | None) -> None:
    tasks = [
        (item, words)
        for item, paragraph, words in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if (item.type, paragraph.type) == ("list_item_open", "paragraph_open") and may_hold_criteria(words.content[:4])
    ]
    # This parser also knows tables. Should it find other boxes than the tools do, a click would tick the wrong one.
    can_tick = first_criterion is not None and len(tasks) == len(criteria_in([text]))
    for number, (item, words) in enumerate(tasks, first_criterion or 1):
        if words.children and words.children[0].content.startswith("["):
            is_done, label = words.content[1] in "xX", words.content[3:].strip()
            name, state = "untick" if is_done else "tick", "" if can_tick else "disabled"
            box = _CHECKBOX.format(as_text(is_done), label, name, number, state)
            item.attrs["class"] = "task"
            words.children[0].content = words.children[0].content[3:].lstrip()
            words.children.insert(0, Token("html_inline", "", 0, content=str(box)))


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return _with_links(tokens[idx].content, env, short_id)

    def softbreak(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """A file's text is wrapped at will, but a comment's lines are meant. The style sheet tells them apart."""
        return ' <br class="soft">'

    def code_inline(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return f"<code>{_with_links(tokens[idx].content, env, str)}</code>"

    def link_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = True
        return _link_to(str(tokens[idx].attrs["href"]), env["known"])

    def link_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        env["in_link"] = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        label = f"[image: {escape(tokens[idx].content or 'untitled')}]"
        return label if env.get("in_link") else f"{_link_to(str(tokens[idx].attrs['src']), {})}{label}</a>"


def _with_links(text: str, env: EnvType, label: Callable[[str], str]) -> str:
    def link(name: str) -> str:
        entity = None if env.get("in_link") else env["known"].get(name)
        return _ID_LINK.format(entity_url(entity.id), entity.title, label(name)) if entity else name

    return str(Markup().join(with_ids_replaced(text, link, NAME_IN_TEXT)))


def _link_to(target: str, known: dict[str, Known]) -> str:
    """To the web, or to an entity's file. Any other target is only named, because the page serves no files."""
    if _ELSEWHERE.match(target):
        return f'<a href="{escape(target)}" target="_blank" rel="noopener noreferrer">'
    if entity := known.get(PurePosixPath(target.partition("#")[0]).name.removesuffix(".md")):
        return f'<a href="{entity_url(entity.id)}">'
    return f'<a title="{escape(target)}">'


_PARSER = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer).enable(["table", "strikethrough"])
