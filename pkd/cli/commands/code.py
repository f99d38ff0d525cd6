"""Commands that tie the memory to the code."""

import os

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, folder_meant, path_option, patterns_meant, standard_input
from pkd.cli.output.layout import say_wrapped
from pkd.cli.output.terminal import DONE, Part, bold, dim, hint, is_terminal, say, say_file, state, warn
from pkd.client.client import Json

_HEADINGS = {"decisions": "Decisions in force", "others": "Also applies", "work": "Work"}


@click.command(epilog=examples("pkd why src/auth.py", "pkd why src/auth.py:120", "pkd why src/billing/"))
@click.argument("paths", metavar="PATH[:LINE]...", nargs=-1, required=True, type=click.Path(readable=False))
@with_project()
def why(pkd: Invocation, paths: tuple[str, ...]) -> None:
    """Show the decisions and the work behind files, folders or lines."""
    context = pkd.call("get_code_context", paths=[path and os.path.join(folder_meant(pkd), path) for path in paths])
    pkd.answer(context, lambda: _say_context(pkd, context, names_paths=len(paths) > 1))


@click.command(epilog=examples("pkd review", "pkd review origin/release | gh pr comment --body-file -"))
@click.argument("base", required=False)
@with_project()
def review(pkd: Invocation, base: str | None) -> None:
    """Print Markdown for a pull request: its work, and the decisions that govern it.

    BASE is the branch that this one will be merged into. Default: the pull request's, in GitHub's or GitLab's CI; else
    the remote's default branch, main or master.
    """
    of_the_request = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    result = pkd.call("get_review", base=base or of_the_request or None)
    pkd.answer(result, lambda: say_file(result["text"]))


@click.command(
    epilog=examples(
        'pkd remember "Run make lint before each commit"', 'pkd remember "Cents, not floats" --path billing/'
    )
)
@click.argument("text")
@path_option("The files that it is about. Default: all, so that every briefing shows it.")
@with_project()
def remember(pkd: Invocation, text: str, applies_to: list[str] | None) -> None:
    """Keep a rule that every briefing shows.

    A - as TEXT reads standard input. Into a pipe it prints the new id alone.
    """
    applies_to = patterns_meant(pkd, applies_to)
    result = pkd.write("remember", text=standard_input() if text == "-" else text, applies_to=applies_to)
    pkd.answer(
        result, lambda: say(DONE, "Remembered as ", pkd.names(result["id"])) if is_terminal() else say(result["id"])
    )


def _say_context(pkd: Invocation, context: Json, *, names_paths: bool) -> None:
    for line in context.get("lines", ()):
        say_wrapped(line["path"], dim(f" is from {line['sha'][:7]} "), line["subject"])
    for key, heading in _HEADINGS.items():
        if context[key]:
            say(bold(heading))
        for row in context[key]:
            has_telling_state = key != "decisions" and row["kind"] != "Note"
            marks: list[Part] = ["  ", state(row["state"])] if has_telling_state else []
            say_wrapped(pkd.names(row["id"]), "  ", row["title"] or row["kind"], *marks, indent=2)
            if "gist" in row:
                say_wrapped(row["gist"], indent=4)
            where = f", for {', '.join(row['paths'])}" if names_paths else ""
            say_wrapped(dim(row["why"] + where), indent=4)
    if not any(context[key] for key in _HEADINGS):
        hint("No decision or work is known to bear on this. `pkd decide --path` records one.")
    for gap in filter(None, map(context.get, ("absent", "incomplete"))):
        warn(gap)
