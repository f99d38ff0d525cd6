"""`pkd migrate`: upgrading an old tree, or planning and executing one Migration."""

from collections.abc import Iterator

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.client.client import Json
from pkd.model.values import counted

# These need nobody's attention, so they are counted and not listed.
_BY_DESIGN = {"log_entry": "log entries", "cold": "packed entities", "retired_kind": "files of retired kinds"}


@click.command()
@click.argument("migration", required=False)
@click.option("--apply", is_flag=True, help="Make the changes. Without it, they are only shown.")
@with_project()
def migrate(pkd: Invocation, migration: str | None, apply: bool) -> None:
    """Upgrade an old tree to today's format, or run the operations of one MIGRATION. A dry run by default."""
    if migration is None:
        result = pkd.call_slow("Upgrading", "migrate_context_to_v2", dry_run=not apply, scopes=True)
        lines = _upgrade(result)
    elif apply:
        result = pkd.write("execute_migration", id=migration)
        lines = _execution(result)
    else:
        result = pkd.write("plan_migration", id=migration)
        lines = _plan(result)
    pkd.answer(result, "\n".join(lines))


def _upgrade(result: Json) -> Iterator[str]:
    count, verb = result["changed_count"], "Would upgrade" if result["dry_run"] else "Upgraded"
    yield f"{verb} {counted(count, 'file')}:" if count else "There is nothing to upgrade."
    yield from (f"{times:>7,}  {change}" for change, times in result["change_counts"].items())
    if counts := result["left_counts"]:
        yield f"Left as they are, {counted(sum(counts.values()), 'file')}:"
        yield from (f"{counts[reason]:>7,}  {what}" for reason, what in _BY_DESIGN.items() if reason in counts)
        yield from (
            f"  {each['path']}: {each['message']}" for each in result["left"] if each["reason"] not in _BY_DESIGN
        )
    if count and result["dry_run"]:
        yield "Nothing was changed. Run `pkd migrate --apply` to do it."


def _plan(result: Json) -> Iterator[str]:
    for each in result["changes"]:
        yield f"{each['change']}: " + " -> ".join(filter(None, [each.get("moved_from"), each["path"]]))
        yield from each.get("diff", "").split("\n")[2:]
    yield from _left(result)
    yield f"No target was changed. Run `pkd migrate {result['id']} --apply` to do it."


def _execution(result: Json) -> Iterator[str]:
    yield from _left(result)
    yield f"Applied {result['id']}: {counted(result['operation_count'], 'operation')}."


def _left(result: Json) -> Iterator[str]:
    yield from (f"left: {each['path']}: {each['message']}" for each in result["left"])
