"""Commands that read one entity."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, id_argument
from pkd.cli.output.entity import say_entity
from pkd.cli.output.layout import say_markdown
from pkd.cli.output.terminal import say_file
from pkd.client.client import Json

_LINKS_SHOWN = 25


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
        pkd.answer(entity, lambda: _show(pkd, entity))


@click.command(epilog=examples("pkd brief", "pkd brief BoldSwiftCrow --tokens 500"))
@id_argument(required=False)
@click.option("--tokens", metavar="N", type=int, help="Keep to about this many tokens. Default: 2000.")
@with_project()
def brief(pkd: Invocation, id: str | None, tokens: int | None) -> None:
    """Say what to know first, about an entity or the project."""
    briefing = pkd.call("get_briefing", id=id, budget_tokens=tokens)
    pkd.answer(briefing, lambda: say_markdown(pkd.names.in_text(briefing["text"])))


def _file_of(pkd: Invocation, entity: Json) -> Json:
    if entity["storage_location"]:
        return pkd.call("extract_archive_payload", entity_id=entity["id"])
    return pkd.call("get_entity_text", id=entity["id"])


def _body_of(pkd: Invocation, entity: Json) -> str:
    if entity["body"] is not None:
        return str(entity["body"])
    from pkd.model.document import body_of  # which brings YAML along

    return body_of(_file_of(pkd, entity)["text"])


def _show(pkd: Invocation, entity: Json) -> None:
    # One direction at a time, because a traversal names each entity only once.
    links = [
        pkd.call("traverse_relations", id=entity["id"], direction=side, limit=_LINKS_SHOWN) for side in ("out", "in")
    ]
    say_entity(pkd, entity, _body_of(pkd, entity).strip(), links)
