"""The tiers, and packing, reading and restoring what is finished."""

from collections import Counter
from typing import Any

import click

from pkd.cli.commands.doctor import say_finding
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import kind_meant
from pkd.cli.options import completing, examples, filter_option
from pkd.cli.output.layout import Cells, say_table, say_wrapped
from pkd.cli.output.terminal import DONE, Styled, bold, dim, hint, is_terminal, say, say_fields, say_file
from pkd.cli.output.wording import counts_text, interval_text, relative_time, size_text
from pkd.client.client import Json
from pkd.model.values import counted

_NAMED = 10
_TIER_STYLES = {"hot": "red", "warm": "yellow", "cold": "blue"}

_cold_id = click.argument("id", shell_complete=completing("cold_ids"))


@click.group(
    invoke_without_command=True,
    epilog=examples("pkd archive", "pkd archive run --dry-run", "pkd archive restore BoldSwiftCrow"),
)
@with_project()
def archive(pkd: Invocation) -> None:
    """Show the tiers and what is due; pack and restore.

    Hot entities are live, warm ones are finished, and cold ones are packed under context/archives/. A cold entity
    stays in every list and search, and a write to it restores it.
    """
    tiers, policy = pkd.call("describe_tiers"), pkd.call("describe_archive_policy")

    def for_people() -> None:
        say_table([_tier_cells(name, tier) for name, tier in tiers["tiers"].items()], stretch="KINDS")
        say()
        say_wrapped(bold("Due: "), counts_text(tiers["due"]) or "nothing", ".")
        _say_held_back(tiers["held_back"])
        say_wrapped(bold("Schedule: "), _schedule(policy))
        if last := policy["last_run"]:
            outcome = last.get("error") or f"packed {last['packed']:,} of {last['due']:,} due."
            say_wrapped(bold("Last run: "), f"{relative_time(last['at'])}; {outcome}")
        say_policy(policy)

    pkd.answer(tiers | {"policy": policy}, for_people)


@archive.command(epilog=examples("pkd archive run --dry-run", "pkd archive run --kind work --older-than-days 7"))
@click.option("--dry-run", is_flag=True, help="Say what would be packed, and change nothing.")
@filter_option("-k", "--kind", metavar="KIND", shell_complete=completing("kinds"), help="Only this kind.")
@filter_option("-s", "--state", metavar="STATE", help="Only this finished state.")
@click.option("--older-than-days", metavar="N", type=int, help="In place of the policy's age.")
@click.option("-n", "--limit", metavar="N", type=int, help="About this many; a month of logs is never split.")
@with_project()
def run(pkd: Invocation, kind: str | None, **selection: Any) -> None:
    """Pack what is due, now."""
    result = pkd.call_slow("Planning", "create_archive", kind=kind and kind_meant(pkd, kind), **selection)

    def for_people() -> None:
        if not result["candidate_count"]:
            say("Nothing is due.")
        elif result["dry_run"]:
            _say_plan(pkd, result)
        else:
            packs = counted(len(result["archives"]), "pack")
            say(DONE, f"Packed {_entities(result['removed'])} into {packs} under {pkd.path('context/archives')}/.")
            hint("They stay searchable. Commit the packs and the deletions, with `git add context`, before you pull.")
        _say_held_back(Counter(each["reason"] for each in result["held_back"]))

    pkd.answer(result, for_people)


@archive.command(epilog=examples("pkd archive show BoldSwiftCrow"))
@_cold_id
@with_project()
def show(pkd: Invocation, id: str) -> None:
    """Print a cold entity's file from its pack."""
    payload = pkd.call("extract_archive_payload", entity_id=id)
    pkd.answer(payload, lambda: say_file(payload["text"]))


@archive.command(epilog=examples("pkd archive restore BoldSwiftCrow"))
@_cold_id
@with_project()
def restore(pkd: Invocation, id: str) -> None:
    """Bring a cold entity back as a plain file, byte for byte."""
    result = pkd.write("restore_archived", entity_id=id)
    outcome = (DONE, "Restored to ") if result["restored"] else ("It is a plain file already: ",)
    pkd.answer(result, lambda: say(*outcome, pkd.path(result["path"])))


@archive.command(epilog=examples("pkd archive verify"))
@with_project()
def verify(pkd: Invocation) -> None:
    """Read every pack and check its digests; exit with 1 on damage."""
    result = pkd.call_slow("Verifying", "verify_archives")

    def for_people() -> None:
        for finding in result["errors"]:
            say_finding(pkd, finding)
        if result["ok"]:
            say(DONE, f"Verified {counted(result['packs'], 'pack')} with {_entities(result['entities'])}.")
        else:
            say(Styled(f"{counted(len(result['errors']), 'pack')} damaged.", "red"), " Restore the files from git.")

    pkd.answer(result, for_people)
    raise click.exceptions.Exit(0 if result["ok"] else 1)


def say_policy(policy: Json) -> None:
    def rule(kept: Json) -> str:
        what = "whole months" if kept["by_month"] else ", ".join(kept["states"])
        on_request = f"; {', '.join(kept['on_request'])}: only on request" if kept["on_request"] else ""
        return f"{what}: packed after {kept['after_days']:g} days{on_request}"

    say(bold("Policy:"))
    say_fields({kind: rule(kept) for kind, kept in policy["defaults"].items()})


def _schedule(policy: Json) -> str:
    if policy["under_git"]:
        return "under git it only says what is due. `pkd archive run` packs that, for you to commit."
    if not policy["apply"]:
        return "off. `pkd archive run` packs now; `pkd init --archive` turns the schedule on."
    return f"{interval_text(policy['every_seconds'])}; the next run is due {relative_time(policy['next_run'])}."


def _tier_cells(name: str, tier: Json) -> Cells:
    count, size = (f"{tier['count']:,}", size_text(tier["bytes"])) if is_terminal() else (tier["count"], tier["bytes"])
    kinds = dim(counts_text(tier["kinds"]))
    return {"TIER": Styled(name, _TIER_STYLES[name]), "ENTITIES": str(count), "SIZE": str(size), "KINDS": kinds}


def _say_plan(pkd: Invocation, plan: Json) -> None:
    def cells(row: Json) -> Cells:
        about: Cells = {"ID": pkd.names(row["id"]), "KIND": row["kind"], "STATE": row["state"]}
        return about | {"CHANGED": row["updated"][:10], "PATH": dim(pkd.path(row["path"]))}

    named = plan["candidates"][: _NAMED if is_terminal() else None]
    say_table(list(map(cells, named)), stretch="PATH", spare=["STATE"])
    if more := plan["candidate_count"] - len(named):
        hint(f"and {more:,} more")
    kinds = counts_text(Counter(each["kind"] for each in plan["candidates"]))
    hint(f"A run would pack {_entities(plan['candidate_count'])}: {kinds}.")


def _say_held_back(reasons: dict[str, int]) -> None:
    if reasons:
        say_wrapped(bold("Held back: "), counts_text(reasons), ".")


def _entities(count: int) -> str:
    return counted(count, "entity", "entities")
