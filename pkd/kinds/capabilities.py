"""Capabilities: what the project or its people are able to do."""

from typing import TypedDict, Unpack

from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited, moved

domain = Domain("capability")

CAPABILITY = "Capability"


class Fields(TypedDict, total=False):
    owner: str | None
    providers: list[str] | None
    consumers: list[str] | None
    inputs: list[str] | None
    outputs: list[str] | None
    constraints: list[str] | None
    evidence: list[str] | None


@domain.write(creates=True)
def create_capability(tx: Transaction, name: str, description: str, **fields: Unpack[Fields]) -> Json:
    """Describe an ability, with who provides it and who depends on it. It starts as a draft."""
    return {"id": tx.create(CAPABILITY, present(name=name, description=description) | present(fields)).id}


@domain.write()
def update_capability(
    tx: Transaction,
    id: str,
    name: str | None = None,
    description: str | None = None,
    supersedes: str | None = None,
    **fields: Unpack[Fields],
) -> Json:
    """Change a capability's fields, other than its state."""
    return edited(tx, tx.open(id, CAPABILITY), name=name, description=description, supersedes=supersedes, **fields)


@domain.write()
def transition_capability(tx: Transaction, id: str, to_state: str) -> Json:
    """Make a capability active, deprecated or retired."""
    return moved(tx, tx.open(id, CAPABILITY), to_state)


@domain.read()
def get_capability(view: View, id: str) -> Json:
    """Read one capability with its providers and consumers."""
    return flat(view, "spec")(view.row(id, CAPABILITY))


@domain.read()
def list_capabilities(view: View, state: Several | None = None, limit: int = 50, cursor: str | None = None) -> Json:
    """List capabilities; state=active gives those that can be relied on."""
    return page(view, filters_for(view, kind=CAPABILITY, state=state), limit, cursor)
