"""Hand edits: seeing them, and accepting or reverting them."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

import click

from pkd.cli.invocation import Callback, Invocation, with_project
from pkd.cli.options import examples, id_argument, limit_option
from pkd.cli.output.layout import say_cut, say_wrapped
from pkd.cli.output.terminal import DONE, Styled, bold, dim, hint, lines_of, say
from pkd.cli.output.wording import value_text
from pkd.client.client import Json
from pkd.client.connection import Refusal
from pkd.model.errors import NotFound
from pkd.model.values import counted

_LINE_STYLES = {"-": "red", "+": "green"}
_AFTER_LOST_WRITES = " Reverting brings them back; accepting lets them go."
_SEEN_AS_A_WHOLE = ("added", "deleted")


@click.group(
    invoke_without_command=True,
    epilog=examples("pkd drift", "pkd drift accept BoldSwiftCrow", "pkd drift revert --all"),
)
@click.option("--full", is_flag=True, help="Show the fields of added and deleted entities too.")
@limit_option(30)
@with_project()
def drift(pkd: Invocation, full: bool, limit: int) -> None:
    """Show what was changed by hand; accept or revert it."""
    pkd.shows_drift = True
    page = pkd.listing("list_drift", limit)

    def for_people() -> None:
        for change in page["result"]:
            _say_change(pkd, change, full)
        if page["waiting_for_git"]:
            return hint("Git is in the middle of an operation, so judgement waits. Finish or abort that first.")
        if not page["total"]:
            return say(DONE, "Nothing was changed outside the tools.")
        if page["next_cursor"]:
            hint(f"These are the first {limit:,}; -n 0 lists all.")
        next_step = "Next: `pkd drift accept ID` or `pkd drift revert ID`." if page["alerts"] else "Nothing to do."
        hint(f"{counted(page['total'], 'change')}. {next_step}")

    pkd.answer(page, for_people)


def _choice_options(command: Callback) -> Callback:
    command = click.option("--reason", metavar="TEXT", help="Why, for the log.")(command)
    command = click.option("--all", "everything", is_flag=True, help="Every hand edit.")(command)
    return id_argument(required=False)(command)


@drift.command(
    epilog=examples("pkd drift accept --all", 'pkd drift accept BoldSwiftCrow --force --reason "Shipped last week"')
)
@_choice_options
@click.option("--force", is_flag=True, help="Even what the tools would have refused. Needs --reason.")
@with_project()
def accept(pkd: Invocation, id: str | None, everything: bool, **arguments: Any) -> None:
    """Keep a hand edit, and log it.

    ID may be a file's path in the project.
    """
    if arguments["force"] and not arguments["reason"]:
        raise click.UsageError("--force needs --reason.")
    _resolve(pkd, id, everything, action="accept", **arguments)


@drift.command(epilog=examples("pkd drift revert BoldSwiftCrow", "pkd drift revert --all"))
@_choice_options
@with_project()
def revert(pkd: Invocation, id: str | None, everything: bool, reason: str | None) -> None:
    """Put back what the tools wrote. The hand-made text is kept in .pkd/.

    ID may be a file's path in the project.
    """
    _resolve(pkd, id, everything, action="revert", reason=reason)


@drift.command(epilog=examples("pkd drift seal && git add context"))
@with_project()
def seal(pkd: Invocation) -> None:
    """Seal an adopted tree, so that committed hand edits show too.

    No entity changes: the seals go into new log entries.
    """
    result = pkd.call_slow("Sealing", "seal_entities")
    sealed = f"Sealed {counted(result['sealed'], 'entity', 'entities')}. Commit the seals with `git add context`."
    pkd.answer(result, lambda: say(DONE, sealed if result["sealed"] else "There is nothing left to seal."))


def _resolve(pkd: Invocation, id: str | None, everything: bool, **arguments: Any) -> None:
    pkd.shows_drift = True
    if everything == bool(id):
        raise click.UsageError("Give an ID or --all.")
    if id:
        result = pkd.write("resolve_drift", id=id, **arguments)
        return pkd.answer(result, lambda: _say_resolved(pkd, result))
    # What a stash or a merge left is no hand edit, and reverting it would undo git's work.
    changes = [
        each for each in pkd.listing("list_drift", 0)["result"] if each["alert"] or arguments["action"] == "accept"
    ]
    resolved, refused = [], []
    for change in changes:
        try:
            resolved.append(pkd.write("resolve_drift", id=change["id"] or change["path"], **arguments))
            if not pkd.as_json:
                _say_resolved(pkd, resolved[-1])
        except Refusal as error:
            if error.code != NotFound.code:  # resolving one change may have ended another
                refused.append({"id": change["id"], "path": change["path"]} | error.as_json())
                pkd.report(error)
    pkd.answer({"result": resolved, "refused": refused}, f"{len(resolved)} of {len(resolved + refused)} resolved.")
    if refused:
        raise click.exceptions.Exit(1)


def _say_resolved(pkd: Invocation, result: Json) -> None:
    verb = "Accepted" if result["action"] == "accept" else "Reverted"
    say(DONE, f"{verb} ", pkd.names(result["id"] or result["path"]), dim(f" ({result['change']})"))
    if result.get("displaced"):
        say(dim(f"  The displaced text is in {pkd.path(result['displaced'])}"))


def _say_change(pkd: Invocation, change: Json, full: bool) -> None:
    kind = Styled(change["change"], "yellow" if change["acceptable"] or not change["alert"] else "red")
    say_cut(kind, *(("  ", pkd.names(change["id"]), "  ", bold(change["title"] or "")) if change["id"] else ()))
    if change["path"]:
        say(dim(f"  {pkd.path(change['path'])}" + (f":{change['line']}" if "line" in change else "")))
    if full or change["change"] not in _SEEN_AS_A_WHOLE:
        for name, values in (change["fields"] or {}).items():
            say(f"  {name}")
            for line in _difference(values["before"], values["after"]):
                say("    ", Styled(line, _LINE_STYLES.get(line[:1], "dim")))
    if "hint" in change:
        say_wrapped(Styled(change["hint"], "yellow"), indent=2)
    if change.get("loses_writes"):
        say_wrapped(Styled("It lacks writes that its log records.", "red"), _AFTER_LOST_WRITES, indent=2)
    if not change["alert"]:
        why = f" {change['reason']}" if "reason" in change else ""
        say_wrapped(dim(f"Left by git.{why} It blocks nothing, and ends with the next write."), indent=2)
    elif not change["acceptable"]:
        say_wrapped(Styled("Not acceptable: ", "red"), pkd.names.in_text(change["reason"]), indent=2)
    elif not change.get("loses_writes"):
        unknown = " What it held before is no longer known." if change["fields"] is None else ""
        say(Styled("  Acceptable.", "green"), unknown)
    say()


def _difference(before: Any, after: Any) -> Iterator[str]:
    old, new = ([] if value is None else lines_of(value_text(value)) for value in (before, after))
    for line in list(unified_diff(old, new, n=1, lineterm=""))[3:]:  # after the file names and the first range
        yield "…" if line.startswith("@@") else f"{line[0]} {line[1:]}"
