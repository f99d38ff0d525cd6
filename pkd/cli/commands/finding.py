"""Commands that list: entities, matches, ready work and events."""

from typing import Any

import click

from pkd.cli.invocation import Callback, Invocation, with_project
from pkd.cli.kinds import WORK, kind_meant, open_work_states
from pkd.cli.options import completing, examples, filter_option, id_argument, id_option, limit_option, period_options
from pkd.client.client import Json
from pkd.model.limits import PAGE_ROWS

_owner_option = filter_option(
    "-o",
    "--owner",
    "--assignee",
    "owner",
    metavar="NAME",
    multiple=True,
    help="Assigned to, or owned by, this person. Repeat it for any of several.",
)
_container_option = id_option("--in", "container", help="In this scope, or under this parent, at any depth.")


def _triage_options(command: Callback) -> Callback:
    orders = click.Choice(["created", "oldest", "updated", "priority", "due"], case_sensitive=False)
    for option in (
        filter_option("--sort", type=orders, help="The newest, oldest, last changed, most urgent or soonest first."),
        filter_option("--stale", metavar="AGE", help="With no change or comment for this long, such as 14d."),
        filter_option("-p", "--priority", metavar="LEVELS", multiple=True, help="At any of these. Repeatable."),
        filter_option("-t", "--type", metavar="TYPES", multiple=True, help="Of any of these types. Repeatable."),
    ):
        command = option(command)
    return command


def _filter_options(command: Callback) -> Callback:
    for option in (
        period_options,
        _triage_options,
        filter_option("--tier", type=click.Choice(["hot", "warm", "cold"]), help="In this tier of the archive."),
        filter_option(
            "-l", "--label", metavar="KEY[=VALUE]", multiple=True, help="With all of these labels. Repeatable."
        ),
        _container_option,
        _owner_option,
        filter_option(
            "-s", "--state", metavar="STATES", multiple=True, help="In any of these, or open or closed. Repeatable."
        ),
    ):
        command = option(command)
    return command


@click.command(
    "list",
    epilog=examples(
        "pkd list -t bug --sort priority",
        "pkd list -s in-progress,review --stale 14d",
        "pkd list decisions -s accepted",
        "pkd list all --since 2d",
    ),
)
@click.argument("kind", required=False, shell_complete=completing("kinds"))
@click.option("-a", "--all", "finished_too", is_flag=True, help="Include finished work.")
@click.option("-b", "--branches", is_flag=True, help="Include what matches on other branches and in other worktrees.")
@_filter_options
@limit_option(30)
@with_project()
def list_(pkd: Invocation, kind: str | None, finished_too: bool, limit: int, **filters: Any) -> None:
    """List open work, or entities of another kind, newest first.

    KIND is a kind, such as Note or decisions, or `all`.
    """
    kind = None if kind == "all" else kind_meant(pkd, kind) if kind else WORK
    if only_open := kind == WORK and not (finished_too or filters["state"] or filters["tier"]):
        filters["state"] = open_work_states(pkd)
    page = pkd.listing("query_entities", limit, kind=kind, **filters)
    _answer(pkd, page, "entities", "No open work matches; --all includes finished work." if only_open else None)


@click.command(
    epilog=examples(
        "pkd search login timeout",
        'pkd search "why did we choose sqlite?" -k decisions',
        """pkd search '"connection reset"'""",
        "pkd search -- push --force",
    )
)
@click.argument("words", nargs=-1, required=True)
@filter_option("-k", "--kind", metavar="KIND", shell_complete=completing("kinds"), help="Only this kind.")
@_filter_options
@limit_option(10)
@with_project()
def search(pkd: Invocation, words: tuple[str, ...], kind: str | None, limit: int, **filters: Any) -> None:
    """Search every text, archives included, best first.

    WORDS are a few words, a question or an id. A phrase needs quotes that the shell leaves, and a word that begins
    with a dash needs -- before it.
    """
    page = pkd.listing("search_entities", limit, text=" ".join(words), kind=kind and kind_meant(pkd, kind), **filters)
    _answer(pkd, page, "matches")


@click.command(epilog=examples("pkd similar BoldSwiftCrow", 'pkd similar --text "Uploads time out" -k work'))
@id_argument(required=False)
@click.option("--text", help="Look for what is like this text, in place of an entity.")
@filter_option("-k", "--kind", metavar="KIND", shell_complete=completing("kinds"), help="Only this kind.")
@limit_option(10)
@with_project()
def similar(pkd: Invocation, id: str | None, text: str | None, kind: str | None, limit: int) -> None:
    """List the entities that are most like one, or like a text."""
    page = pkd.call("find_similar", id=id, text=text, kind=kind and kind_meant(pkd, kind), limit=limit or PAGE_ROWS)
    _answer(pkd, page | {"next_cursor": None}, "matches", "Nothing is like it.")


@click.command(epilog=examples("pkd ready", "pkd ready --in CalmQuietLake -n 5"))
@_owner_option
@_container_option
@_triage_options
@limit_option(20)
@with_project()
def ready(pkd: Invocation, limit: int, **filters: Any) -> None:
    """List the work that waits for nothing, best first."""
    _answer(pkd, pkd.listing("ready_work", limit, **filters), "entities", "No work is ready.")


@click.command(epilog=examples("pkd claims", "pkd claims --json | jq '.result[] | select(.connected == false)'"))
@limit_option(100)
@with_project()
def claims(pkd: Invocation, limit: int) -> None:
    """List who holds what on every branch, longest silent first."""
    from pkd.cli.output.claims import say_claims  # which the other listings have no need to import

    page = pkd.listing("list_claims", limit)
    pkd.answer(page, lambda: say_claims(pkd, page))


@click.command(epilog=examples("pkd log --since 1d", "pkd log BoldSwiftCrow", "pkd log -t workitem.transitioned"))
@id_argument(required=False)
@filter_option("-t", "--type", "event_type", metavar="TYPES", multiple=True, help="Of any of these types. Repeatable.")
@filter_option("--by", metavar="NAME", multiple=True, help="Only what this person or agent did. Repeatable.")
@period_options
@limit_option(30)
@with_project()
def log(pkd: Invocation, id: str | None, by: list[str] | None, limit: int, **filters: Any) -> None:
    """Show what happened, to one entity or to all, newest first."""
    _answer(pkd, pkd.listing("query_events", limit, subject=id, actor=by, **filters), "events")


def _answer(pkd: Invocation, page: Json, layout: str, if_empty: str | None = None) -> None:
    def for_people() -> None:
        from pkd.cli.output.rows import say_page  # which JSON has no need to import
        from pkd.cli.output.searching import say_remarks

        say_page(pkd, page, layout, if_empty or "Nothing matches.")
        say_remarks(page)

    pkd.answer(page, for_people)
