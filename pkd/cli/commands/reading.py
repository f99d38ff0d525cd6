"""Commands that read one entity."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, id_argument
from pkd.cli.output.layout import say_cut, say_markdown, say_wrapped
from pkd.cli.output.rows import headline, is_worth_drawing, kind_of
from pkd.cli.output.terminal import Styled, bold, dim, hint, lines_of, say, say_fields, say_file, state
from pkd.cli.output.wording import relative_time, value_text
from pkd.client.client import Json
from pkd.model.values import as_list

_LINKS_SHOWN = 25
_LONGEST_INLINE = 80
_SEEN_FROM_THE_TARGET = {
    "blocks": "blocked by",
    "parent": "child",
    "supersedes": "superseded by",
    "mentions": "mentioned by",
    "related_workitems": "decision",
}


@click.command(epilog=examples("pkd show BoldSwiftCrow", "pkd show BoldSwiftCrow --raw > copy.md"))
@id_argument()
@click.option("--raw", is_flag=True, help="Print the file as it is.")
@with_project()
def show(pkd: Invocation, id: str, raw: bool) -> None:
    """Show an entity with its fields, text and links."""
    entity = pkd.call("get_entity", id=id)
    if raw:
        file = _file_of(pkd, entity)
        pkd.answer(file, lambda: say_file(file["text"]))
    else:
        pkd.answer(entity, lambda: _say_entity(pkd, entity))


@click.command(epilog=examples("pkd brief", "pkd brief BoldSwiftCrow --tokens 500"))
@id_argument(required=False)
@click.option("--tokens", metavar="N", type=int, help="Keep to about this many tokens. Default: 2000.")
@with_project()
def brief(pkd: Invocation, id: str | None, tokens: int | None) -> None:
    """Say what to know first, about an entity or the project."""
    briefing = pkd.call("get_briefing", id=id, budget_tokens=tokens)
    pkd.answer(briefing, lambda: say_markdown(pkd.names.in_text(briefing["text"])))


def relation_label(relation: str, direction: str) -> str:
    """What the other end of a link is to this one."""
    return relation if direction == "out" else _SEEN_FROM_THE_TARGET.get(relation, f"{relation} of")


def _file_of(pkd: Invocation, entity: Json) -> Json:
    if entity["storage_location"]:
        return pkd.call("extract_archive_payload", entity_id=entity["id"])
    return pkd.call("get_entity_text", id=entity["id"])


def _body_of(pkd: Invocation, entity: Json) -> str:
    if entity["body"] is not None:
        return str(entity["body"])
    from pkd.model.document import body_of  # which brings YAML along

    return body_of(_file_of(pkd, entity)["text"])


def _say_entity(pkd: Invocation, entity: Json) -> None:
    body = _body_of(pkd, entity).strip()
    shown_already: tuple[object, ...] = (entity["title"], body, "", [], {}, None)
    spec = {name: value for name, value in entity["spec"].items() if name != "state" and value not in shown_already}
    if labels := entity["labels"].items():
        spec["labels"] = [key if value is True else f"{key}={value_text(value)}" for key, value in labels]
    texts = {name: pkd.names.in_text(value_text(value)) for name, value in spec.items()}
    long = [name for name, text in texts.items() if "\n" in text or len(text) > _LONGEST_INLINE]

    _say_heading(entity)
    if len(texts) > len(long):
        say()
        say_fields({name: text for name, text in texts.items() if name not in long})
    for name in long:
        say()
        say(bold(name))
        for item in as_list(spec[name]):
            _say_value(item, is_item=isinstance(spec[name], list))
    if body:
        say()
        say_markdown(body)
    _say_links(pkd, entity["id"])
    say()
    say(dim(pkd.path(entity["storage_location"] or entity["path"])))


def _say_heading(entity: Json) -> None:
    times = [f"{name} {age}" for name in ("created", "updated") if (age := relative_time(entity[name]))]
    facts = " · ".join([kind_of(entity), *times, *(["archived"] if entity["storage_location"] else [])])
    say_wrapped(bold(entity["title"] or entity["id"]))
    say(Styled(entity["id"], "cyan"))
    say(*([state(entity["state"]), dim(" · ")] if entity["state"] else []), dim(facts))
    if drift := entity.get("drift"):
        say(Styled(f"Changed outside the tools ({drift}); see `pkd drift`.", "red"))


def _say_value(value: object, *, is_item: bool) -> None:
    if isinstance(value, dict):
        value = "\n".join(f"{key}: {value_text(item)}" for key, item in value.items())
    for position, line in enumerate(lines_of(value_text(value))):
        say_wrapped("- " * (is_item and not position), line, indent=4 if is_item and position else 2)


def _say_links(pkd: Invocation, entity_id: str) -> None:
    # One direction at a time, because a traversal names each entity only once.
    pages = [pkd.call("traverse_relations", id=entity_id, direction=side, limit=_LINKS_SHOWN) for side in ("out", "in")]
    rows = [row for page in pages for row in page["result"] if is_worth_drawing(row)]
    links = [(relation_label(row["relation"], row["direction"]), row) for row in rows]
    if links:
        say()
        say(bold("links"))
    width = max((len(label) for label, _ in links), default=0)
    for label, row in links:
        say_cut(dim(f"  {label:<{width}}  "), *headline(pkd, row))
    if any(page["next_cursor"] for page in pages):
        hint("  There are more; `pkd graph` shows them.")
