"""Commands that change an entity: its state, its fields and its links."""

import click

from pkd.cli.invocation import Callback, Invocation, with_project
from pkd.cli.options import completing, examples, fields_from, id_argument, text_option
from pkd.cli.output.terminal import DONE, say, state
from pkd.client.client import Json
from pkd.model.labels import labels_from
from pkd.model.values import between_commas


@click.command(epilog=examples("pkd claim", "pkd claim BoldSwiftCrow --actor sam"))
@id_argument(required=False)
@click.option("--take-over", is_flag=True, help="Even from someone who has started it.")
@with_project()
def claim(pkd: Invocation, id: str | None, take_over: bool) -> None:
    """Take a work item, or the best ready one, and start it."""
    result = pkd.write("claim_workitem", id=id, take_over=take_over)
    loser = f" from {result['taken_from']}" if result.get("taken_from") else ""
    pkd.answer(result, lambda: say(DONE, "Claimed ", pkd.names(result["id"]), f"{loser}  {result['title']}"))


@click.command(epilog=examples("pkd move BoldSwiftCrow review", 'pkd move BoldSwiftCrow blocked -m "Needs the keys"'))
@id_argument()
@click.argument("to_state", metavar="STATE", shell_complete=completing("next_states"))
@text_option("-m", "--note", help="Why, for the log.")
@with_project()
def move(pkd: Invocation, id: str, to_state: str, note: str | None) -> None:
    """Move an entity one step in its lifecycle."""
    result = pkd.write("transition_entity", id=id, to_state=to_state, note=note)
    step = state(result["from_state"]), " to ", state(result["to_state"])
    pkd.answer(result, lambda: say(DONE, "Moved ", pkd.names(result["id"]), " from ", *step))


@click.command(
    "set",
    epilog=examples(
        "pkd set BoldSwiftCrow priority=high assignee=sam",
        """pkd set BoldSwiftCrow 'estimate:={"days": 3}' --unset parent -l pinned""",
    ),
)
@id_argument()
@click.argument("fields", metavar="[NAME=TEXT | NAME:=JSON]...", nargs=-1)
@click.option("-u", "--unset", metavar="NAME", multiple=True, help="Remove a field. Repeatable.")
@click.option("-l", "--label", "labels", metavar="KEY[=VALUE]", multiple=True, help="Set labels. Repeatable.")
@click.option("--unlabel", metavar="KEY", multiple=True, help="Remove labels. Repeatable.")
@text_option("--body", help="Replace the Markdown below the front matter.")
@with_project()
def set_(
    pkd: Invocation,
    id: str,
    fields: tuple[str, ...],
    unset: tuple[str, ...],
    labels: tuple[str, ...],
    unlabel: tuple[str, ...],
    body: str | None,
) -> None:
    """Set or remove an entity's fields and labels.

    A text is read in its field's type. Use JSON for a mapping, or for a list of several items.
    """
    if not (fields or unset or labels or unlabel) and body is None:
        raise click.UsageError("Say what to change, such as priority=high.")
    removed = [*unlabel, *between_commas(list(unlabel))]  # a stored key may hold a comma
    relabelled = labels_from(list(labels)) | dict.fromkeys(removed)
    result = pkd.write(
        "update_entity", id=id, set=fields_from(fields), unset=unset, labels=relabelled or None, body=body
    )
    pkd.answer(result, lambda: say_updated(pkd, result))


def _link_arguments(command: Callback) -> Callback:
    command = click.argument("relation")(id_argument("to_id", metavar="TO")(command))
    return id_argument("from_id", metavar="FROM")(command)


@click.command(
    epilog=examples("pkd link BoldSwiftCrow blocks CalmQuietLake", "pkd link BoldSwiftCrow parent WideGreenField")
)
@_link_arguments
@with_project()
def link(pkd: Invocation, **ends: str) -> None:
    """Link two entities.

    RELATION is a reference field of FROM, such as parent, blocks, blocked_by or supersedes, or a Binding type such as
    related-to.
    """
    result = pkd.write("link_entities", **ends)
    pkd.answer(result, lambda: _say_link(pkd, "Linked" if result["event_id"] else "Already linked", result))


@click.command(epilog=examples("pkd unlink BoldSwiftCrow blocks CalmQuietLake"))
@_link_arguments
@with_project()
def unlink(pkd: Invocation, **ends: str) -> None:
    """Remove a link, whichever side holds it."""
    result = pkd.write("unlink_entities", **ends)
    pkd.answer(result, lambda: _say_link(pkd, "Unlinked" if result["removed"] else "There was no such link", result))


def say_updated(pkd: Invocation, result: Json) -> None:
    if changed := [name.removeprefix("metadata.") for name in result["updated"]]:
        say(DONE, "Updated ", pkd.names(result["id"]), f": {', '.join(changed)}")
    else:
        say("No field of ", pkd.names(result["id"]), " changed.")


def _say_link(pkd: Invocation, outcome: str, result: Json) -> None:
    ends = pkd.names(result["from"]), f" {result['relation']} ", pkd.names(result["to"])
    say(DONE if result["event_id"] else "", f"{outcome}: ", *ends)
