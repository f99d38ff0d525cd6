"""processkit's ontology tools, as thin forms of the generic ones."""

from pkd.entities.changing import transition_entity, update_entity
from pkd.entities.queries import query_entities
from pkd.entities.reading import get_entity
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain

domain = Domain("ontology")


@domain.write(creates=True)
def create_ontology_entity(tx: Transaction, kind: str, id: str, spec: Json) -> Json:
    """Create an entity under an id that you choose. Otherwise use create_entity."""
    return {"id": tx.create(kind, spec, id=id).id}


@domain.read()
def get_ontology_entity(view: View, kind: str, id: str) -> Json:
    """Read an entity, making sure of its kind."""
    return get_entity(view, _id_of(view, kind, id))


@domain.write()
def update_ontology_entity(tx: Transaction, kind: str, id: str, changes: Json) -> Json:
    """Set spec fields of an entity of that kind, other than its state; null removes one."""
    if "state" in changes:
        raise InvalidArgument("The state is not changed this way.", "Use transition_ontology_entity.", field="state")
    return update_entity(tx, _id_of(tx, kind, id), changes, [name for name, value in changes.items() if value is None])


@domain.write()
def transition_ontology_entity(tx: Transaction, kind: str, id: str, to_state: str) -> Json:
    """Move an entity of that kind one step in its lifecycle."""
    return transition_entity(tx, _id_of(tx, kind, id), to_state)


@domain.read()
def list_ontology_entities(view: View, kind: str, limit: int = 100, cursor: str | None = None) -> Json:
    """List the entities of one kind, newest first."""
    return query_entities(view, limit, cursor, kind=kind)


def _id_of(view: View, kind: str, id: str) -> str:
    return view.row(id, view.catalog.named(kind).name).id
