"""Decision records."""

from collections.abc import Iterable
from typing import Annotated

from pkd.entities.links import link_entities
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.edges import SUPERSEDES
from pkd.model.entity import Entity
from pkd.model.errors import Cycle, GuardFailed, InvalidTransition
from pkd.model.values import Json, as_list, present, strings_in
from pkd.rules import graph
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import moved

domain = Domain("decision-record")

DECISION = "DecisionRecord"
SUPERSEDED = "superseded"


def current_decisions(view: View, rows: Iterable[Row]) -> list[Row]:
    """Each decision among them, or whatever has come to replace it, unless that was rejected."""
    found: dict[str, Row | None] = {}
    for decision in (row for row in rows if row.kind == DECISION):
        successors = [step.id for step in graph.traverse(view, decision.id, SUPERSEDES, "in", 100)]
        found |= {each: view.find(each) for each in (decision.id, *successors)}
    return [row for row in found.values() if row and row.open]


def is_in_force(view: View, decision: Row) -> bool:
    """A decision in its first state is only proposed."""
    lifecycle = view.contract(decision).lifecycle
    return bool(lifecycle and decision.open and decision.state != lifecycle.initial)


@guard
def supersession(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Whichever side is changed, the other follows in the same write."""

    def added(field: str) -> list[str]:
        earlier = strings_in(before.spec.get(field)) if before else []
        return [name for name in strings_in(after.spec.get(field)) if name not in earlier]

    for old, new in [
        *((each, after.id) for each in added("supersedes")),
        *((after.id, each) for each in added("superseded_by")),
    ]:
        _supersede(tx, tx.open(old), tx.open(new))
    if before and before.state == SUPERSEDED != after.state:  # reopened
        tx.update(after, unset=["superseded_by"])
    was_whole = before is None or before.state != SUPERSEDED or "superseded_by" in before.spec
    if after.state == SUPERSEDED and "superseded_by" not in after.spec and was_whole:
        raise GuardFailed(
            "A superseded decision must name its successor.",
            Advice("Use supersede_decision.", "Use `pkd decide --supersedes`."),
        )
    if after.state == "rejected" and "supersedes" in after.spec and (before is None or before.state != "rejected"):
        raise GuardFailed("A decision that supersedes another cannot be rejected.", "Supersede it with a new decision.")


def _supersede(tx: Transaction, old: Entity, new: Entity) -> None:
    successors, predecessors = strings_in(old.spec.get("superseded_by")), strings_in(new.spec.get("supersedes"))
    if old.id == new.id:
        raise Cycle("A decision cannot supersede itself.", "Record the new decision first.", cycle=[old.id, old.id])
    if new.contract.is_finished(new.state):
        raise GuardFailed(f"{new.id} is {new.state}, so it cannot supersede anything.", "Record a new decision.")
    if old.state == SUPERSEDED and successors and new.id not in successors:
        raise InvalidTransition(f"{old.id} is already superseded by {successors[0]}.", f"Supersede {successors[0]}.")
    tx.update(old, {"state": SUPERSEDED, "superseded_by": old.spec.get("superseded_by") or new.id})
    if old.id not in strings_in(tx.entity(new.id).spec.get("supersedes")):
        tx.update(new, {"supersedes": [*predecessors, old.id] if predecessors else old.id})


@domain.write(common=True, creates=True, seldom=("idempotency_key",))
def record_decision(
    tx: Transaction,
    title: str,
    decision: str,
    rationale: str | None = None,
    context: str | None = None,
    alternatives: list[Json] | None = None,
    consequences: str | None = None,
    deciders: list[str] | None = None,
    related_workitems: list[str] | None = None,
    state: str | None = None,
    private: bool = False,
    applies_to: Annotated[Several | None, "path globs; ** is all"] = None,
) -> Json:
    """Record a choice that later work must respect, as proposed (default) or accepted. alternatives: [{option,
    rejected_because}]."""
    spec = present(title=title, state=state, decision=decision, context=context, rationale=rationale)
    spec |= present(alternatives=alternatives, consequences=consequences, deciders=deciders)
    hidden = [] if private else list(filter(tx.is_private, related_workitems or []))
    in_the_open = [name for name in related_workitems or [] if name not in hidden]
    spec |= present(related_workitems=in_the_open or None, applies_to=as_list(applies_to) or None)
    made = tx.create(DECISION, spec, private=private)
    for name in hidden:
        link_decision_to_workitem(tx, made.id, name)
    if state is None and made.state != "accepted":
        used = f"No state was given, so this is {made.state}, and not in force until"
        tx.warnings.append(Advice(f"{used} transition_entity accepts it.", f"{used} `pkd move` accepts it."))
    return {"id": made.id}


@domain.write(common=True)
def supersede_decision(tx: Transaction, old_id: str, new_id: str) -> Json:
    """Replace an accepted decision by a newer one."""
    old, new = tx.open(old_id, DECISION), tx.open(new_id, DECISION)
    if old.state != SUPERSEDED or new.id not in strings_in(old.spec.get("superseded_by")):
        with tx.event(old.contract.event(SUPERSEDED), f"Superseded by {new.id}: {old.title}", old.id, successor=new.id):
            _supersede(tx, old, new)
    return {"old_id": old.id, "new_id": new.id}


@domain.write()
def transition_decision(tx: Transaction, id: str, to_state: str) -> Json:
    """Accept or reject a proposed decision."""
    return moved(tx, tx.open(id, DECISION), to_state)


@domain.write()
def link_decision_to_workitem(tx: Transaction, decision_id: str, workitem_id: str) -> Json:
    """Record that a decision bears on a work item, so that the item's briefing shows it."""
    decision, item = tx.row(decision_id, DECISION), tx.row(workitem_id, WORK_ITEM)
    if tx.is_private(item.id) and not tx.is_private(decision.id):  # the item holds the link, out of git's sight
        return link_entities(tx, item.id, decision.id, "related_decisions")
    return link_entities(tx, decision.id, item.id, "related_workitems")


@domain.read()
def get_decision(view: View, id: str) -> Json:
    """Read one decision with its reasons, and what it supersedes or is superseded by."""
    fields = "title state decision context rationale alternatives consequences deciders decided_at"
    fields += " supersedes superseded_by related_workitems"
    return flat(view, fields, alternatives=[], deciders=[], related_workitems=[])(view.row(id, DECISION))


@domain.read()
def query_decisions(view: View, state: Several | None = None, limit: int = 50, cursor: str | None = None) -> Json:
    """List decisions, newest first; state=accepted gives those in force."""
    return page(view, filters_for(view, kind=DECISION, state=state), limit, cursor)
