"""How the answer of resume_work looks."""

from pkd.cli.invocation import Invocation
from pkd.cli.output.comments import say_comments
from pkd.cli.output.commits import say_commits
from pkd.cli.output.layout import say_cut, say_markdown, say_wrapped
from pkd.cli.output.rows import headline, person
from pkd.cli.output.terminal import DONE, bold, dim, hint, say, state
from pkd.cli.output.wording import relative_time
from pkd.client.client import Json

_LISTS = {"open_blockers": "Open blockers", "parents": "Part of", "also_held": "You also hold", "ready": "Ready"}


def say_resumed(pkd: Invocation, found: Json) -> None:
    if found["id"]:
        say_wrapped(bold(found["title"] or found["id"]))
        say(pkd.names(found["id"]), "  ", state(found["state"]))
    is_taken = found.get("claim", {}).get("status") == "taken"
    say(*((DONE, "Nobody held it, so it is yours now.") if is_taken else (found["next"],)))
    if found.get("text"):
        say()
        say_markdown(found["text"])
    if handover := found["handover"]:
        say_comments(pkd, [handover])
    if criteria := found.get("open_criteria"):
        _say_title("Open criteria")
        for criterion in criteria:
            say_wrapped(f"{criterion['number']}. {criterion['text']}", indent=2)
    if decisions := found.get("decisions"):
        _say_title("Decisions in force")
        for decision in decisions:
            say_wrapped(pkd.names(decision["id"]), "  ", decision["title"] or "", indent=2)
            say_markdown(str(decision["decision"] or ""), indent=4)
    for name, title in _LISTS.items():
        if found.get(name):
            _say_title(title)
            for row in found[name]:
                say_cut("  ", *headline(pkd, row))
            _say_if_more(found, name)
    if changes := found.get("changes"):
        _say_title("Changed by others since")
        for change in changes:
            when, who = relative_time(change["timestamp"]), person(pkd.names, change["actor"] or "someone")
            say_wrapped(dim(f"{when}  "), f"{who}: {change['summary']}", indent=2)
        _say_if_more(found, "changes")
    say_commits(found)
    say_comments(pkd, found.get("comments", []), found.get("more_comments"))


def _say_title(title: str) -> None:
    say()
    say(bold(title))


def _say_if_more(found: Json, name: str) -> None:
    if found.get(f"more_{name}"):
        hint("  There are more.")
