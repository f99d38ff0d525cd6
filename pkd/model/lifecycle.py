"""State machines."""

from dataclasses import dataclass
from typing import Self

from pkd.model.errors import InvalidTransition
from pkd.model.values import Json, did_you_mean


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
        remedy = f"Move to one of: {', '.join(legal)}." if legal else f"{state!r} is final; create a new entity."
        raise InvalidTransition(problem, remedy, state=state, next_states=legal)
