"""Guards: rules that schemas name and features define. They run on every change, by any tool or hand."""

from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from pkd.model.contract import Contract
from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed

Tx = TypeVar("Tx")

# A guard raises to refuse. It may also change other entities, in the same transaction and log entry.
Guard = Callable[[Tx, Entity | None, Entity], None]


class Guards(Generic[Tx]):
    def __init__(self) -> None:
        self._by_name: dict[str, Guard[Tx]] = {}
        self._for_all: list[str] = []

    def declare(self, rule: Guard[Tx]) -> Guard[Tx]:
        """A decorator. Schemas know the rule by its function's name."""
        self._by_name[rule.__name__] = rule
        return rule

    def declare_for_all(self, rule: Guard[Tx]) -> Guard[Tx]:
        """A decorator, for a rule that no schema can leave out."""
        self._for_all.append(rule.__name__)
        return self.declare(rule)

    def run(self, tx: Tx, before: Entity | None, after: Entity, waived: Collection[str]) -> None:
        entered = after.state != (before.state if before else None)
        entering = _of_state(after.contract, after.state or "") if entered else []
        for name in (*self._for_all, *after.contract.guards, *entering):
            if name in waived:
                continue
            if name not in self._by_name:
                problem = f"The schema of {after.contract.name} names the guard {name!r}, which does not exist."
                raise GuardFailed(problem, f"Use one of: {', '.join(sorted(self._by_name))}.", guard=name)
            try:
                self._by_name[name](tx, before, after)
            except GuardFailed as error:
                error.details.setdefault("guard", name)
                raise


def _of_state(contract: Contract, state: str) -> list[str]:
    built_in = contract.lifecycle.as_built_in(state) if contract.lifecycle else state
    return contract.entry_guards.get(state) or contract.entry_guards.get(built_in, [])
