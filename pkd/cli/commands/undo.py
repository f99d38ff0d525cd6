"""The command that takes writes back."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, single_option
from pkd.cli.output.terminal import DONE, Styled, dim, hint, say
from pkd.client.client import Json


@click.command(
    epilog=examples("pkd undo", "pkd undo LOG-20260615_1200-LucidPurePier", "pkd undo --by codex --since 1h --dry-run")
)
@click.argument("event", required=False)
@single_option("--by", metavar="NAME", help="Whose writes. Default: yours.")
@single_option("--since", metavar="WHEN", help="All their writes since a time, or an age such as 1h.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would be taken back.")
@with_project()
def undo(pkd: Invocation, event: str | None, by: str | None, since: str | None, dry_run: bool) -> None:
    """Take back a write, or all of someone's since a time.

    Without arguments it takes your last write, and then the one before. What others changed since stays. To bring a
    write back, undo the undo's own EVENT.
    """
    result = pkd.write("undo_events", event_id=event, by=by, since=since, dry_run=dry_run)
    pkd.answer(result, lambda: _tell(pkd, result))
    if result["left"] and not result["undone"]:
        click.get_current_context().exit(1)


def _tell(pkd: Invocation, result: Json) -> None:
    what = (pkd.names.in_text(result["write"]), dim(f"  by {result['by']}"))
    if not result["undone"]:
        say("Nothing to take back of: ", *what)
    elif result.get("dry_run"):
        say("Would undo: ", *what)
    else:
        say(DONE, "Undid: ", *what)
    for row in result["undone"]:
        fields = [
            f"state to {row['state']}" if name == "state" and "state" in row else name for name in row.get("fields", ())
        ]
        say(
            f"  {row['change']} ",
            pkd.names(row["id"]),
            f"  {row['title'] or ''}".rstrip(),
            dim(f"  ({', '.join(fields)})" if fields else ""),
        )
    _tell_of_more(result, "undone")
    for row in result["left"]:
        field = f"{row['field']} of " if "field" in row else ""
        say(Styled("  left ", "yellow"), field, pkd.names(row["id"]), ": ", pkd.names.in_text(row["reason"]))
    _tell_of_more(result, "left")
    if result["undone"] and result["event_id"]:
        hint(f"To bring it back: pkd undo {result['event_id']}")


def _tell_of_more(result: Json, name: str) -> None:
    if (more := result.get(f"{name}_count", 0) - len(result[name])) > 0:
        say(dim(f"  and {more:,} more {name}"))
