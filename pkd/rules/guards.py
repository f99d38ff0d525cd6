"""Guards: rules that schemas name and domain modules define. They run on every change, by any tool or hand."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed

if TYPE_CHECKING:
    from pkd.rules.transaction import Transaction

# A guard raises to refuse. It may also change other entities, in the same transaction and log entry.
Guard = Callable[["Transaction", Entity | None, Entity], None]

GUARDS: dict[str, Guard] = {}


def guard(rule: Guard) -> Guard:
    GUARDS[rule.__name__] = rule
    return rule


def run_guards(tx: "Transaction", before: Entity | None, after: Entity) -> None:
    entered = after.state != (before.state if before else None)
    entering = after.contract.entry_guards.get(after.state or "", []) if entered else []
    for name in (*after.contract.guards, *entering):
        if name in tx.waived_guards:
            continue
        if name not in GUARDS:
            problem = f"The schema of {after.contract.name} names the guard {name!r}, which does not exist."
            raise GuardFailed(problem, f"Use one of: {', '.join(sorted(GUARDS))}.", guard=name)
        try:
            GUARDS[name](tx, before, after)
        except GuardFailed as error:
            error.details.setdefault("guard", name)
            raise
