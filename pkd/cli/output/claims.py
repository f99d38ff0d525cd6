"""How claims look."""

from datetime import timedelta

from pkd.cli.invocation import Invocation
from pkd.cli.output.comments import say_comments
from pkd.cli.output.entity import say_criteria
from pkd.cli.output.layout import Cells, say_table
from pkd.cli.output.rows import person, say_ending
from pkd.cli.output.terminal import DONE, Styled, dim, is_terminal, say, state
from pkd.cli.output.wording import tree_name
from pkd.client.client import Json
from pkd.model.criteria import criteria_in
from pkd.model.times import span

_PIPED = ("id", "actor", "state", "branch", "worktree", "silent_seconds", "connected", "title")
_CONNECTION = {True: Styled("connected", "green"), False: Styled("gone", "red"), None: ""}


def say_claimed(pkd: Invocation, result: Json) -> None:
    loser = f" from {person(pkd.names, result['taken_from'])}" if result.get("taken_from") else ""
    where = f" {'on' if loser else 'from'} {tree_name(result)}" if "branch" in result else ""
    say(DONE, "Claimed ", pkd.names(result["id"]), f"{loser}{where}  {result['title']}")
    say_criteria(criteria_in([result.get("description") or "", result.get("body") or ""]))
    say_comments(pkd, [result["handover"]] if "handover" in result else [])


def say_claims(pkd: Invocation, page: Json) -> None:
    def cells(claim: Json) -> Cells:
        if not is_terminal():
            return {name: "" if claim[name] is None else str(claim[name]) for name in _PIPED}
        progress = claim["progress"]
        return {
            "ID": pkd.names(claim["id"]),
            "STATE": state(claim["state"] or "claimed"),
            "ON": tree_name(claim),
            "WHO": person(pkd.names, claim["actor"] or ""),
            "SILENT": span(timedelta(seconds=claim["silent_seconds"])),
            "AGENT": _CONNECTION[claim["connected"]],
            "CRITERIA": dim(f"{progress['done']} of {progress['total']}" if progress else ""),
            "TITLE": claim["title"],
        }

    say_table(list(map(cells, page["result"])), stretch="TITLE" if is_terminal() else "title", spare=["CRITERIA"])
    say_ending(page, "Nobody holds any work.", "lists")
