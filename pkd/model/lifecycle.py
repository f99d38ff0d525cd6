"""State machines."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pkd.model.advice import Advice
from pkd.model.errors import InvalidTransition
from pkd.model.values import Json, did_you_mean

DONE, CANCELLED = "done", "cancelled"

_GIVING_UP = re.compile(
    r"cancel|abandon|abort|reject|declin|drop|discard|withdr|obsolet|invalid|duplicat|supersed|fail|won.?t|not.?planned"
)


def is_giving_up(word: str) -> bool:
    """Whether the name of a final state says that the thing was not done."""
    return _GIVING_UP.match(word.lower()) is not None


@dataclass(frozen=True)
class Lifecycle:
    initial: str
    terminal: frozenset[str]
    steps: dict[str, list[str]]

    @classmethod
    def from_spec(cls, spec: Json) -> Self:
        steps = {
            state: [str(step["to"]) for step in (detail or {}).get("transitions") or []]
            for state, detail in spec["states"].items()
        }
        terminal = [str(state) for state in spec.get("terminal") or []]
        for state in [str(spec["initial"]), *terminal, *(state for exits in steps.values() for state in exits)]:
            steps.setdefault(state, [])
        return cls(str(spec["initial"]), frozenset(terminal), steps)

    def spelled(self, state: str) -> str:
        """The state as the machine spells it, whatever its letter case."""
        if state in self.steps:
            return state
        wanted = state.strip().lower().replace(" ", "-").replace("_", "-")
        return next((known for known in self.steps if known.lower().replace("_", "-") == wanted), state)

    @cached_property
    def done(self) -> str | None:
        """The final state that means success; None where the names do not tell."""
        others = [state for state in self.terminal if not is_giving_up(state)]
        return DONE if DONE in others else others[0] if len(others) == 1 else None

    @cached_property
    def given_up(self) -> list[str]:
        return [state for state in self.steps if state in self.terminal and is_giving_up(state)]

    @cached_property
    def cancelled(self) -> str | None:
        """The final state for what will not be done. A machine with only one has no other place for it."""
        if CANCELLED in self.terminal:
            return CANCELLED
        return next(iter(self.given_up or (self.terminal if len(self.terminal) == 1 else ())), None)

    def as_built_in(self, state: str) -> str:
        """A project's own word for done or cancelled gets the guards and stamps that the schema gives to those."""
        if state == self.done and DONE not in self.steps:
            return DONE
        return CANCELLED if state in self.given_up and CANCELLED not in self.steps else state

    def route(self, state: str | None, goal: str) -> list[str] | None:
        """The states to enter on a shortest way to `goal`, with no other final state among them."""
        routes = [[step] for step in self.next_states(state)]
        seen = {state, *self.next_states(state)}
        for route in routes:
            if route[-1] == goal:
                return route
            if route[-1] not in self.terminal:
                onward = [step for step in self.steps[route[-1]] if step not in seen]
                seen.update(onward)
                routes += [[*route, step] for step in onward]
        return None

    def next_states(self, state: str | None) -> list[str]:
        """A state outside the machine may move to any state inside it, so that it can be repaired."""
        return self.steps.get(state or "", list(self.steps))

    def check_step(self, state: str | None, to_state: str | None) -> None:
        legal = self.next_states(state)
        if to_state in legal:
            return
        if to_state in self.steps:
            problem = f"There is no step from {state!r} to {to_state!r}."
        else:
            problem = f"{to_state!r} is not a state.{did_you_mean(to_state or '', self.steps)}"
        final = Advice(f"{state!r} is final; reopen_entity opens it again.", f"{state!r} is final; see `pkd reopen`.")
        remedy = f"Move to one of: {', '.join(legal)}." if legal else final
        raise InvalidTransition(problem, remedy, state=state, next_states=legal)
