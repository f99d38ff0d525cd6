"""Commands that read one entity, or sum up the project."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, id_argument, id_option, limit_option, not_blank, period_options
from pkd.cli.output.entity import Links, say_entity
from pkd.cli.output.layout import say_markdown
from pkd.cli.output.resumed import say_resumed
from pkd.cli.output.terminal import say_file, warn
from pkd.client.client import Json

_LINKS_SHOWN = 25
_CHILDREN_SHOWN = 100


@click.command(epilog=examples("pkd show BoldSwiftCrow", "pkd show BoldSwiftCrow --raw > copy.md"))
@id_argument()
@click.option("--raw", is_flag=True, help="Print the file as it is.")
@click.option("-c", "--comments", is_flag=True, help="With every comment, not only the latest.")
@with_project()
def show(pkd: Invocation, id: str, raw: bool, comments: bool) -> None:
    """Show an entity: its text, criteria, children, blockers and comments."""
    entity = pkd.call("get_entity", id=id)
    if comments and entity.pop("more_comments", None):
        entity["comments"] = pkd.listing("list_comments", 0, id=entity["id"])["result"][::-1]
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
    pkd.answer(briefing, lambda: say_markdown(briefing["text"]))


@click.command(epilog=examples("pkd resume", "pkd resume BoldSwiftCrow --actor sam"))
@id_argument(required=False)
@with_project()
def resume(pkd: Invocation, id: str | None) -> None:
    """Go on with started work: its handover, open criteria and what changed.

    Without an id, it is your own. An item that nobody holds becomes yours.
    """
    found = pkd.call("resume_work", id=id)
    for warning in found.get("warnings", ()):
        warn(warning)
    pkd.answer(found, lambda: say_resumed(pkd, found))


@click.command(epilog=examples("pkd report", "pkd report --since 30d --in WideGreenField", "pkd report v1.2..v1.3"))
@click.argument("refs", metavar="[OLD..NEW]", required=False)
@period_options
@id_option("--in", "container", help="Only this scope, or this parent and all below it.")
@limit_option(0)
@with_project()
def report(pkd: Invocation, limit: int, **arguments: str | None) -> None:
    """Write Markdown for people: done, started, stalled, blocked and decided.

    By default it covers the last 7 days. Between two git refs, it is release notes. -n counts each section's lines.
    """
    if (refs := arguments["refs"]) is not None:
        not_blank(refs)
    written = pkd.call("get_report", limit=limit or 10**9, **arguments)
    if "incomplete" in written:
        warn(written["incomplete"])
    pkd.answer(written, written["text"].rstrip("\n"))


def _file_of(pkd: Invocation, entity: Json) -> Json:
    if entity["storage_location"]:
        return pkd.call("extract_archive_payload", entity_id=entity["id"])
    return pkd.call("get_entity_text", id=entity["id"])


def _body_of(pkd: Invocation, entity: Json) -> str:
    if entity["body"] is not None:
        return str(entity["body"])
    if "incomplete" in entity:
        return ""
    from pkd.model.document import body_of  # which brings YAML along

    return body_of(_file_of(pkd, entity)["text"])


def _show(pkd: Invocation, entity: Json) -> None:
    def linked(direction: str, relation: str | None = None, limit: int = _LINKS_SHOWN) -> Json:
        if entity.get("only_elsewhere"):
            return {"result": [], "next_cursor": None}
        return pkd.listing("traverse_relations", limit, id=entity["id"], direction=direction, relation=relation)

    # One relation and one direction at a time, because a traversal names each entity only once.
    children, blockers = linked("in", "parent", _CHILDREN_SHOWN), linked("in", "blocks")
    incoming = linked("in", limit=_LINKS_SHOWN + len(children["result"]) + len(blockers["result"]))
    say_entity(pkd, entity, _body_of(pkd, entity).strip(), Links(children, blockers, linked("out"), incoming))
