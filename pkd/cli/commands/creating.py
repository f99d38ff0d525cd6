"""Commands that create: work, any other entity, and decisions."""

from typing import Any

import click

from pkd.cli.batches import in_one_write, operation
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import WORK, kind_meant
from pkd.cli.options import (
    completing,
    examples,
    fields_from,
    id_option,
    path_option,
    patterns_meant,
    single_option,
    text_option,
)
from pkd.cli.output.terminal import DONE, dim, hint, is_terminal, say
from pkd.client.client import Json
from pkd.model.criteria import with_criteria
from pkd.model.values import between_commas, one_line, present

_THE_NEW_ONE = "$0"  # in a batch

_private_option = click.option("--private", is_flag=True, help="Keep it, and its log entries, out of git.")


@click.command(
    epilog=examples(
        'pkd add "Fix the login page" -t bug -p high -c "A wrong password says so" -c "Enter submits"',
        "git log -1 | pkd add Write the release notes -d - --blocked-by BoldSwiftCrow",
        'pkd add "The vendor may be late" -k Risk -f likelihood=possible -f impact=major',
    )
)
@click.argument("title", nargs=-1, required=True)
@single_option("-t", "--type", metavar="TYPE", help="Such as task (the default for work), bug, feature or epic.")
@single_option("-p", "--priority", metavar="LEVEL", help="critical, high, medium (the default for work) or low.")
@single_option("-a", "--assignee", metavar="NAME", help="Who is to do it.")
@text_option("-d", "--description", help="What is to be done.")
@click.option(
    "-c", "--criterion", "criteria", metavar="TEXT", multiple=True, help="How to tell it is done. Repeatable."
)
@id_option("--parent", help="The larger item that it is part of.")
@id_option("--scope", help="The sprint or milestone that holds it.")
@id_option("--blocked-by", multiple=True, help="Work that it waits for. Repeatable.")
@id_option("--blocks", multiple=True, help="Work that waits for it. Repeatable.")
@id_option("--discovered-from", help="The work during which it was found.")
@single_option("--due", metavar="WHEN", help="A date, or a wait such as 3d.")
@single_option("--defer-until", metavar="WHEN", help="Keep it out of ready work until then.")
@click.option("-l", "--label", "labels", metavar="KEY[=VALUE]", multiple=True, help="Labels, with commas. Repeatable.")
@single_option("-k", "--kind", metavar="KIND", shell_complete=completing("kinds"), help="Add this kind, not work.")
@click.option("-f", "--field", "fields", metavar="NAME=TEXT", multiple=True, help="Any field, as in `pkd set`.")
@text_option("--body", help="The Markdown below the front matter.")
@_private_option
@with_project()
def add(
    pkd: Invocation,
    title: tuple[str, ...],
    criteria: tuple[str, ...],
    blocked_by: tuple[str, ...],
    blocks: tuple[str, ...],
    labels: tuple[str, ...],
    kind: str | None,
    fields: tuple[str, ...],
    body: str | None,
    private: bool,
    **spec: Any,
) -> None:
    """Add a work item, or an entity of any kind.

    Into a pipe it prints the new id alone.
    """
    name, kind, labelled = " ".join(title), kind_meant(pkd, kind) if kind else WORK, labels or None
    links = {"blocked_by": between_commas(list(blocked_by)), "blocks": between_commas(list(blocks))}
    if kind == WORK and not (fields or body):
        spec |= {"acceptance_criteria": criteria or None, "blocked_by": links.pop("blocked_by") or None}
        creation = operation("create_workitem", title=name, labels=labelled, private=private, **spec)
    else:
        body = with_criteria(body, criteria)
        contract = pkd.call("get_schema_contract", kind=kind)["contract"]
        if "body" in contract.get("spec_schema", {}).get("properties", {}):  # a Note keeps its text in a field
            spec["body"], body = body, None
        spec = {contract.get("title_field") or "title": name} | present(spec) | fields_from(fields)
        creation = operation("create_entity", kind=kind, spec=spec, body=body, labels=labelled, private=private)
    linking = [
        operation("link_entities", from_id=_THE_NEW_ONE, relation=relation, to_id=other)
        for relation, others in links.items()
        for other in others
    ]
    _create(pkd, "Added", name, creation, *linking)


@click.command(
    epilog=examples(
        'pkd decide "Use SQLite for the index" --why "No server to run" --for BoldSwiftCrow',
        'pkd decide "Amounts are whole cents" --path billing/ --path "**/*.sql"',
        'pkd decide "Use Postgres" --supersedes CalmQuietLake --rejected "MySQL: no partial indexes"',
    )
)
@click.argument("title", nargs=-1, required=True)
@text_option("-d", "--decision", help="The choice in full. Default: the title.")
@text_option("-w", "--why", "rationale", help="The reasons.")
@text_option("--context", help="What called for a decision.")
@text_option("--consequences", help="What follows from it.")
@click.option("--rejected", metavar="'OPTION: REASON'", multiple=True, help="An alternative. Repeatable.")
@click.option("--by", "deciders", metavar="NAME", multiple=True, help="Who decided. Repeatable.")
@id_option("--for", "work", multiple=True, help="Work that it bears on. Repeatable.")
@id_option("--supersedes", multiple=True, help="A decision that it replaces. Repeatable.")
@path_option("The files that it governs; ** makes it a standing rule.")
@click.option("--propose", is_flag=True, help="Record it as proposed, not accepted.")
@_private_option
@with_project()
def decide(
    pkd: Invocation,
    title: tuple[str, ...],
    decision: str | None,
    rejected: tuple[str, ...],
    deciders: tuple[str, ...],
    work: tuple[str, ...],
    supersedes: tuple[str, ...],
    applies_to: list[str] | None,
    propose: bool,
    private: bool,
    **texts: str | None,
) -> None:
    """Record a decision that later work must respect.

    Into a pipe it prints the new id alone.
    """
    name, state = one_line(" ".join(title)), "proposed" if propose else "accepted"
    alternatives = [
        present(option=option.strip(), rejected_because=reason.strip() or None)
        for option, _, reason in (each.partition(": ") for each in rejected)
    ]
    creation = operation(
        "record_decision",
        title=name,
        decision=decision or name,
        state=state,
        alternatives=alternatives or None,
        deciders=deciders or None,
        related_workitems=work or None,
        private=private,
        applies_to=patterns_meant(pkd, applies_to),
        **texts,
    )
    replacements = [operation("supersede_decision", old_id=old, new_id=_THE_NEW_ONE) for old in supersedes]
    _create(pkd, "Proposed" if propose else "Decided", name, creation, *replacements)
    if not pkd.as_json:
        hint(f"Recorded as {state}: " + ("it is not in force yet." if propose else "it is in force."))


def _create(pkd: Invocation, verb: str, title: str, creation: Json, *links: Json) -> None:
    result = in_one_write(pkd, creation, *links) if links else pkd.write(creation["tool"], **creation["arguments"])

    def for_people() -> None:
        if not is_terminal():
            return say(result["id"])
        say(DONE, f"{verb} ", pkd.names(result["id"]), f"  {one_line(title)}")
        say(dim(f"  {pkd.path(result['path'])}"))

    pkd.answer(result, for_people)
    for other in () if pkd.as_json else result.get("results", [result])[0].get("similar", ()):
        say(dim("Similar: "), pkd.names(other["id"]), f"  {other['title']}", err=True)
