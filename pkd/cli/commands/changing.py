"""Commands that change an entity: its state, its fields and its links."""

from itertools import takewhile
from typing import Any

import click

from pkd.cli.batches import answer_each, write_to_each
from pkd.cli.invocation import Callback, Invocation, with_project
from pkd.cli.options import completing, examples, fields_from, id_argument, id_option, not_blank, text_option
from pkd.cli.output.terminal import DONE, Part, say, state
from pkd.client.client import Json
from pkd.model.labels import labels_from
from pkd.model.values import between_commas


@click.command(epilog=examples("pkd claim", "pkd claim BoldSwiftCrow --actor sam", "pkd claim --in WideGreenField"))
@id_argument(required=False)
@id_option("--in", "container", help="The best ready one in this scope, or under this parent.")
@click.option("--take-over", is_flag=True, help="Even from someone who has started it.")
@text_option("-m", "--reason", help="Why it is taken over.")
@click.option("--local-only", is_flag=True, help="Without asking the remote that arbitrates claims.")
@with_project()
def claim(pkd: Invocation, **arguments: Any) -> None:
    """Take a work item, or the best ready one, and start it."""
    from pkd.cli.output.claims import say_claimed  # which the other changes have no need to import

    result = pkd.write("claim_workitem", **arguments)
    pkd.answer(result, lambda: say_claimed(pkd, result))


@click.command(
    epilog=examples("pkd move BoldSwiftCrow CalmQuietLake review", 'pkd move BoldSwiftCrow blocked -m "Needs the keys"')
)
@click.argument("words", metavar="ID... STATE", nargs=-1, required=True, shell_complete=completing("ids_then_state"))
@text_option("-m", "--note", help="Why, for the log.")
@with_project()
def move(pkd: Invocation, words: tuple[str, ...], note: str | None) -> None:
    """Move entities one step in their lifecycle, all or none."""
    *ids, to_state = map(not_blank, words)
    if not ids:
        raise click.UsageError("Give an id and then a state.")
    result = write_to_each(pkd, "transition_entity", ids, to_state=to_state, note=note)
    answer_each(pkd, result, lambda each: say(DONE, "Moved ", pkd.names(each["id"]), *step_of(each)))


@click.command(
    "set",
    epilog=examples(
        "pkd set BoldSwiftCrow CalmQuietLake priority=high assignee=sam",
        """pkd set BoldSwiftCrow 'estimate:={"days": 3}' --unset parent -l pinned""",
    ),
)
@click.argument(
    "words", metavar="ID... [NAME=TEXT | NAME:=JSON]...", nargs=-1, required=True, shell_complete=completing("ids")
)
@click.option("-u", "--unset", metavar="NAME", multiple=True, help="Remove a field. Repeatable.")
@click.option("-l", "--label", "labels", metavar="KEY[=VALUE]", multiple=True, help="Set labels. Repeatable.")
@click.option("--unlabel", metavar="KEY", multiple=True, help="Remove labels. Repeatable.")
@text_option("--body", help="Replace the Markdown below the front matter.")
@with_project()
def set_(
    pkd: Invocation,
    words: tuple[str, ...],
    unset: tuple[str, ...],
    labels: tuple[str, ...],
    unlabel: tuple[str, ...],
    body: str | None,
) -> None:
    """Set or remove fields and labels, of all the entities or none.

    A text is read in its field's type. Use JSON for a mapping, or for a list of several items.
    """
    ids = [not_blank(word) for word in takewhile(lambda word: "=" not in word, words)]
    fields = words[len(ids) :]
    if not ids:
        raise click.UsageError("Give an id first.")
    if not (fields or unset or labels or unlabel) and body is None:
        raise click.UsageError("Say what to change, as name=text or name:=json, such as priority=high.")
    removed = [*unlabel, *between_commas(list(unlabel))]  # a stored key may hold a comma
    relabelled = labels_from(list(labels)) | dict.fromkeys(removed)
    result = write_to_each(
        pkd, "update_entity", ids, set=fields_from(fields), unset=unset, labels=relabelled or None, body=body
    )
    answer_each(pkd, result, lambda each: say_updated(pkd, each))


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

    RELATION is a reference field of FROM, such as parent, blocks, blocked_by, related, duplicates or discovered_from;
    or a Binding type such as process-gate.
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


def step_of(result: Json) -> tuple[Part, ...]:
    return " from ", state(result["from_state"]), " to ", state(result["to_state"])


def say_updated(pkd: Invocation, result: Json) -> None:
    if changed := [name.removeprefix("metadata.") for name in result["updated"]]:
        say(DONE, "Updated ", pkd.names(result["id"]), f": {', '.join(changed)}")
    else:
        say("No field of ", pkd.names(result["id"]), " changed.")


def _say_link(pkd: Invocation, outcome: str, result: Json) -> None:
    ends = pkd.names(result["from"]), f" {result['relation']} ", pkd.names(result["to"])
    say(DONE if result["event_id"] else "", f"{outcome}: ", *ends)
