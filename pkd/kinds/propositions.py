"""Propositions: claims, risks, beliefs, world facts, estimates and assumptions."""

from typing import Annotated, TypedDict, Unpack

from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited

domain = Domain("proposition")

PROPOSITION = "Proposition"


class Fields(TypedDict, total=False):
    status: str | None
    confidence: Annotated[float | None, "0 to 1"]
    owner: str | None
    evidence: list[str] | None
    scope: str | None
    source: str | None
    likelihood: Annotated[str | None, "rare, unlikely, possible, likely or almost-certain"]
    probability: float | None
    impact: Annotated[str | None, "negligible, minor, moderate, major or critical"]
    risk_status: str | None
    response: str | None
    mitigation: str | None
    contingency: str | None
    affected_entities: list[str] | None
    review_at: str | None
    cost_of_delay: float | None
    job_size: float | None


class Changes(Fields, total=False):
    statement: str | None
    valid_from: str | None
    valid_until: str | None
    supersedes: str | None
    realized_at: str | None


@domain.write(creates=True)
def create_proposition(tx: Transaction, statement: str, kind: str = "claim", **fields: Unpack[Fields]) -> Json:
    """Record a claim, belief or assumption; a risk (with likelihood and impact); a world-fact (with source); or
    a wsjf-estimate (with cost_of_delay and job_size)."""
    created = tx.create(PROPOSITION, present(fields, statement=statement, kind=kind))
    return {"id": created.id, "kind": created.spec["kind"]}


@domain.write()
def update_proposition(tx: Transaction, id: str, **changes: Unpack[Changes]) -> Json:
    """Revise a proposition as evidence comes in, or as a risk is mitigated or realized."""
    return edited(tx, tx.open(id, PROPOSITION), **changes)


@domain.read()
def get_proposition(view: View, id: str) -> Json:
    """Read one claim, risk or other proposition."""
    return flat(view, "spec")(view.row(id, PROPOSITION))


@domain.read()
def query_propositions(
    view: View, kind: str | None = None, status: str | None = None, limit: int = 50, cursor: str | None = None
) -> Json:
    """List propositions; kind=risk gives the risk register."""
    filters = filters_for(view, {"kind": kind, "status": status}, kind=PROPOSITION)
    return page(view, filters, limit, cursor, lambda row: view.summary(row) | {"spec": view.spec(row)})
