"""Discussions: open questions, and the decisions that answer them."""

from pkd.entities.links import link_entities
from pkd.kinds.decisions import DECISION
from pkd.model.values import Json, as_list, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import moved

domain = Domain("discussion")

DISCUSSION = "Discussion"


@domain.write(creates=True)
def open_discussion(
    tx: Transaction,
    question: str,
    participants: list[str] | None = None,
    related: list[str] | None = None,
    body: str | None = None,
) -> Json:
    """Raise a question that needs several views before anything is decided."""
    return {
        "id": tx.create(DISCUSSION, present(question=question, participants=participants, related=related), body).id
    }


@domain.write()
def transition_discussion(tx: Transaction, id: str, to_state: str) -> Json:
    """Mark a discussion resolved or archived, or make it active again."""
    return moved(tx, tx.open(id, DISCUSSION), to_state)


@domain.write()
def add_outcome(tx: Transaction, id: str, decision_id: str) -> Json:
    """Record that a decision came out of a discussion."""
    discussion = tx.row(id, DISCUSSION)
    link_entities(tx, discussion.id, tx.row(decision_id, DECISION).id, "outcomes")
    return {"outcomes": as_list(tx.spec(discussion).get("outcomes"))}


@domain.read()
def get_discussion(view: View, id: str) -> Json:
    """Read a discussion's question, participants and outcomes. get_entity adds its text."""
    fields = "question state participants related outcomes opened_at closed_at"
    return flat(view, fields, participants=[], related=[], outcomes=[])(view.row(id, DISCUSSION))


@domain.read()
def list_discussions(view: View, state: Several | None = None, limit: int = 50, cursor: str | None = None) -> Json:
    """List discussions; state=active gives the questions that are still open."""
    filters = filters_for(view, kind=DISCUSSION, state=state)
    return page(view, filters, limit, cursor, flat(view, "question state outcomes", outcomes=[]))
