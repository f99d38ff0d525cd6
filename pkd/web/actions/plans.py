"""An action's plan, and the batch that holds only for what the person saw."""

from collections.abc import Callable
from typing import NamedTuple

from pkd.model.values import Json, present
from pkd.web.forms import Form
from pkd.web.replies import Outcome


class Plan(NamedTuple):
    tool: str
    arguments: Json
    outcome: Callable[[Json], Outcome]  # given the tool's reply


Action = Callable[[Form], Plan]


ACTIONS: dict[str, Action] = {}


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


def operation(tool: str, /, **arguments: object) -> Json:
    return {"tool": tool, "arguments": present(arguments)}


def as_seen(form: Form, steps: list[Json]) -> Json:
    """The arguments of apply_batch."""
    return {"operations": [*(operation("expect_unchanged", **each) for each in form.seen), *steps]}


def batch(form: Form, steps: list[Json], outcome: str | Outcome) -> Plan:
    told = Outcome(outcome) if isinstance(outcome, str) else outcome
    return Plan("apply_batch", as_seen(form, steps), lambda reply: told)
