"""Gates: checks that work must pass. An evaluation exists only as its event. pkd never runs a gate's command."""

from typing import Literal

from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed
from pkd.model.values import Json, at_path, present, strings_in
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited

domain = Domain("gate")

GATE = "Gate"

_EVALUATIONS = ("gate.passed", "gate.failed", "gate.waived")
_TEMPLATES = {
    "interrupt-fire": (
        "hybrid",
        "An interrupt may stop work in progress.",
        "Waiting for the next cycle would do harm.",
    ),
    "provider-router-budget": (
        "automated",
        "A model call stays within its budget.",
        "The route's cost is under its cap.",
    ),
    "eval-calibration": ("hybrid", "An automatic judge can be trusted.", "Its verdicts agree with a labelled sample."),
    "process-gate": ("manual", "A step of a process may end.", "The step's exit criteria are met."),
}


def gates_of(view: View, entity_id: str) -> list[Row]:
    """A process-gate Binding may name the gate at either end."""
    bound = [row for outgoing in (True, False) for row in view.linked(entity_id, "process-gate", outgoing=outgoing)]
    return [row for row in bound if row.kind == GATE]


def outcome_of(view: View, gate_id: str) -> str | None:
    latest = view.history(gate_id, 1, *_EVALUATIONS)
    return str(latest[0].event_type).removeprefix("gate.") if latest else None


@guard
def gates_passed(tx: Transaction, before: Entity | None, after: Entity) -> None:
    blocking = [gate.id for gate in gates_of(tx, after.id) if tx.spec(gate).get("blocking", True)]
    if closed := [gate for gate in blocking if outcome_of(tx, gate) not in ("passed", "waived")]:
        problem = f"{after.id} cannot be {after.state} until {', '.join(closed)} is passed or waived."
        raise GuardFailed(problem, Advice("Call evaluate_gate.", "Run `pkd call evaluate_gate`."), gates=closed)


@guard
def gate_evaluation(tx: Transaction, before: Entity | None, entry: Entity) -> None:
    """On log entries, so that log_event cannot pass a gate that evaluate_gate would not."""
    if (event_type := entry.spec.get("event_type")) not in _EVALUATIONS:
        return
    gate = tx.row(entry.text_of("subject") or "", GATE)
    spec, actor = tx.spec(gate), entry.text_of("actor") or ""

    def has(detail: str) -> bool:
        return any(str(value).strip() for value in at_path(entry.spec, f"details.{detail}"))

    if event_type == "gate.waived" and not has("reason"):
        raise GuardFailed("A waiver needs a reason.", "Give the reason.", field="reason")
    if event_type == "gate.passed" and spec.get("evidence_required") and not has("evidence"):
        raise GuardFailed(f"{gate.id} passes only with evidence.", "Give the evidence.", field="evidence")
    roles = {tx.canonical(role) for role in strings_in(spec.get("required_roles"))}
    if roles and event_type != "gate.failed" and roles.isdisjoint(_roles_of(tx, actor)):
        problem = f"{actor} holds none of the roles that {gate.id} requires: {', '.join(sorted(roles))}."
        raise GuardFailed(
            problem, "Name an actor who does; link_role_to_actor gives a role.", required_roles=sorted(roles)
        )


@guard
def evaluated_gate_frozen(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if before and before.spec != after.spec and outcome_of(tx, after.id):
        problem = f"{after.id} has been evaluated, and a change would alter what that meant."
        raise GuardFailed(problem, "Create a new gate, or call update_gate with force.")


@domain.write(creates=True)
def create_gate(
    tx: Transaction,
    name: str,
    description: str,
    kind: str,
    validator: str,
    validator_command: str | None = None,
    required_roles: list[str] | None = None,
    blocking: bool = True,
    evidence_required: bool = False,
) -> Json:
    """Define a manual, automated or hybrid check. A process-gate Binding then keeps work from done until it is
    passed or waived."""
    spec = present(
        name=name, description=description, kind=kind, validator=validator, validator_command=validator_command
    )
    spec |= present(required_roles=required_roles, blocking=blocking, evidence_required=evidence_required)
    return {"id": tx.create(GATE, spec).id, "name": name}


@domain.write(creates=True)
def create_gate_template(
    tx: Transaction,
    template: Literal["interrupt-fire", "provider-router-budget", "eval-calibration", "process-gate"],
    name: str | None = None,
    required_roles: list[str] | None = None,
) -> Json:
    """Create one of the ready-made gates, when one fits and you need not word your own."""
    kind, description, validator = _TEMPLATES[template]
    return create_gate(tx, name or template, description, kind, validator, None, required_roles, True, kind != "manual")


@domain.write(creates=True)
def evaluate_gate(
    tx: Transaction,
    id: str,
    outcome: Literal["passed", "failed", "waived"],
    actor: str | None = None,
    evidence: str | None = None,
    reason: str | None = None,
) -> Json:
    """Record a gate's result after you have checked it. The latest result counts; a waiver needs a reason."""
    gate = tx.open(id, GATE)
    details = present(outcome=outcome, evidence=evidence, reason=reason)
    entry = tx.record(f"gate.{outcome}", f"Gate {outcome}: {gate.title}", gate.id, details)
    return {"log_id": entry.id, "gate_id": gate.id, "outcome": outcome}


@domain.write()
def update_gate(
    tx: Transaction,
    id: str,
    name: str | None = None,
    description: str | None = None,
    kind: str | None = None,
    validator: str | None = None,
    validator_command: str | None = None,
    required_roles: list[str] | None = None,
    blocking: bool | None = None,
    evidence_required: bool | None = None,
    force: bool = False,
) -> Json:
    """Change a gate. One that has been evaluated changes only with force, logged as an emergency."""
    gate = tx.open(id, GATE)
    fields = present(
        name=name, description=description, kind=kind, validator=validator, validator_command=validator_command
    )
    fields |= present(required_roles=required_roles, blocking=blocking, evidence_required=evidence_required)
    if not (force and outcome_of(tx, gate.id)):
        return edited(tx, gate, **fields) | {"force": force}
    with (
        tx.waiving(evaluated_gate_frozen),
        tx.event("gate.emergency-updated", f"Forced a change: {gate.title}", gate.id),
    ):
        return edited(tx, gate, **fields) | {"force": force}


@domain.read()
def get_gate(view: View, id: str) -> Json:
    """Read a gate and its latest result, before you evaluate it."""
    row = view.row(id, GATE)
    fields = "name description kind validator validator_command required_roles blocking evidence_required"
    return flat(view, fields, required_roles=[], blocking=True, evidence_required=False)(row) | {
        "outcome": outcome_of(view, row.id)
    }


@domain.read()
def list_gates(
    view: View, kind: str | None = None, blocking: bool | None = None, limit: int = 50, cursor: str | None = None
) -> Json:
    """List the project's gates, to find one to bind or evaluate."""
    shape, filters = flat(view, "name kind blocking", blocking=True), filters_for(view, {"kind": kind}, kind=GATE)
    return page(view, filters, limit, cursor, shape, lambda row: blocking in (None, shape(row)["blocking"]))


def _roles_of(view: View, actor: str) -> set[str]:
    person = view.person(actor)
    row = view.find(person)
    spec = view.spec(row) if row else {}
    bound = [link.other for side in (True, False) for link in view.links([person], "role-assignment", outgoing=side)]
    return {view.canonical(role) for role in strings_in([spec.get("roles"), spec.get("default_role"), bound])}
