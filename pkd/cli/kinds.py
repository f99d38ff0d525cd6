"""Kinds as people name them."""

from pkd.cli.invocation import Invocation

WORK = "WorkItem"

_NICKNAMES = {"work": WORK, "decision": "DecisionRecord", "log": "LogEntry"}


def kind_meant(pkd: Invocation, word: str) -> str:
    """Plurals and nicknames too. Any other word is left for the tools to refuse or explain."""
    known = _NICKNAMES | {row["kind"].lower(): row["kind"] for row in pkd.call("list_kinds")["result"]}
    spellings = (word.lower(), word.lower().removesuffix("s"), word.lower().removesuffix("ies") + "y")
    return next((known[each] for each in spellings if each in known), word)


def open_work_states(pkd: Invocation) -> str:
    """With commas, as the `state` filter takes them."""
    lifecycle = pkd.call("list_kinds", kind=WORK)["lifecycle"]
    return ",".join(state for state, next_states in lifecycle.items() if next_states)
