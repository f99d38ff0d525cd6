"""What Tab offers. It must be quick, so it reads file names, and asks only a daemon that is running already."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

import click
from click.shell_completion import CompletionItem

from pkd.cli.invocation import given, running_daemon
from pkd.client.client import Json
from pkd.client.locations import find_root
from pkd.model.errors import PkdError
from pkd.model.ids import looks_like_id, short_id
from pkd.model.limits import PAGE_ROWS
from pkd.model.values import printable

Suggestions = dict[str, str]  # each word with its description

_PLAIN_WORD = re.compile(r"[\w.-]+")  # a shell puts it on the command line unquoted
_WITHOUT_IDS_TO_TYPE = {"logs", "templates", "skills", "schemas", "archives"}


def matching(
    source: Callable[[click.Context, str], Suggestions], context: click.Context, typed: str
) -> list[CompletionItem]:
    try:
        offered = source(context, typed)
    except (PkdError, OSError):
        return []  # a complaint would land in the middle of the command line
    return [
        CompletionItem(word, help=printable(" ".join(about.split())) or None)
        for word, about in sorted(offered.items())
        if word.lower().startswith(typed.lower()) and _PLAIN_WORD.fullmatch(word)
    ]


def ids(context: click.Context, typed: str) -> Suggestions:
    stems = set()
    for _, folders, files in os.walk(os.path.join(find_root(given(context, "root")), "context")):
        folders[:] = set(folders) - _WITHOUT_IDS_TO_TYPE
        stems |= {name.removesuffix(".md") for name in files if name.endswith(".md")}
    return _short_or_full(filter(looks_like_id, stems), typed)


def cold_ids(context: click.Context, typed: str) -> Suggestions:
    rows = _ask(context, "query_entities", tier="cold", limit=PAGE_ROWS).get("result", [])
    return _short_or_full((row["id"] for row in rows), typed)


def kinds(context: click.Context, typed: str) -> Suggestions:
    return {row["kind"]: row["description"] for row in _ask(context, "list_kinds").get("result", [])}


def ids_then_state(context: click.Context, typed: str) -> Suggestions:
    """After the first id, another one is offered only once a capital letter is typed."""
    if not (words := context.params.get("words")) or typed[:1].isupper():
        return ids(context, typed)
    if not (entity := _ask(context, "get_entity", id=words[0])):
        return {}
    contract = _ask(context, "get_schema_contract", kind=entity["kind"], discriminator=entity["discriminator"])
    return dict.fromkeys(contract.get("contract", {}).get("steps", {}).get(entity["state"], []), "")


def _short_or_full(found: Iterable[str], typed: str) -> Suggestions:
    """A full id where its token is shared, or where the beginning of one was typed."""
    tokens = {each: short_id(each) for each in found}
    uses = Counter(tokens.values())
    is_full = typed.isupper() and "-" in typed
    return {
        each if is_full or uses[token] > 1 else token: each.partition(token)[2].replace("-", " ").strip()
        for each, token in tokens.items()
    }


def _ask(context: click.Context, tool: str, **arguments: Any) -> Json:
    if not (daemon := running_daemon(find_root(given(context, "root")))):
        return {}
    with closing(daemon):
        return daemon.call(tool, arguments)
