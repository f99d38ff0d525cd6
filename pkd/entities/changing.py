"""Changing entities of any kind."""

from collections.abc import Collection
from typing import Annotated

from pkd.entities.links import create_linked
from pkd.model.differences import changed_fields
from pkd.model.document import Document
from pkd.model.entity import with_value
from pkd.model.errors import BrokenFile, InvalidArgument
from pkd.model.labels import labels_from
from pkd.model.values import Json
from pkd.rules.tidying import tidied
from pkd.rules.transaction import Transaction
from pkd.tools.arguments import Labels
from pkd.tools.definition import Domain
from pkd.tools.writing import moved

domain = Domain("entity")


@domain.write(common=True, creates=True, seldom=("idempotency_key",))
def create_entity(
    tx: Transaction, kind: str, spec: Json, body: str | None = None, labels: Labels | None = None, private: bool = False
) -> Json:
    """Create an entity of any kind. read_gateway_tool list_kinds gives their fields."""
    spec, labels = _with_labels_apart(spec, labels, tx.catalog.named(kind).fields)
    return {"id": create_linked(tx, kind, spec, body, labels, private=private).id}


@domain.write(common=True)
def update_entity(
    tx: Transaction,
    id: str,
    set: Json | None = None,
    unset: list[str] | None = None,
    body: str | None = None,
    labels: Annotated[Labels | None, "merged; null removes one"] = None,
) -> Json:
    """Set or unset spec fields of any entity, or replace its Markdown body."""
    before = tx.open(id)
    set, labels = _with_labels_apart(set or {}, labels, [*before.contract.fields, *before.spec])
    return {"updated": changed_fields(before, tx.update(before, set, unset or (), body, labels))}


@domain.write(common=True)
def transition_entity(tx: Transaction, id: str, to_state: str, note: str | None = None) -> Json:
    """Move any entity one step in its lifecycle."""
    return moved(tx, tx.open(id), to_state, note)


@domain.write(destructive=True)
def edit_entity(tx: Transaction, id: str, text: str) -> Json:
    """Replace an entity's whole file, as an editor would, with every rule checked first. Use it with the text
    that get_entity_text gave."""
    before = tx.open(id)
    if text == before.document.text:
        return {"updated": []}
    if (document := Document.parse(text)) is None:
        raise BrokenFile("The text has no front matter.")
    draft = tx.parse(before.path, document)
    if draft.id != before.id:
        raise InvalidArgument("An entity keeps its id.", "Rename it with a migration's rename_entity.")
    data = document.data
    for name, value in tidied(draft.contract, draft.spec, before.spec).items():
        if value != draft.spec[name]:
            data = with_value(data, draft.form.stored_path(("spec", name)), value)
    return {"updated": changed_fields(before, tx.revise(before, document, data))}


def _with_labels_apart(spec: Json, labels: Json | None, fields: Collection[str]) -> tuple[Json, Json | None]:
    """`labels` among the spec's fields means the labels, unless there is such a field."""
    if "labels" not in spec or "labels" in fields:
        return spec, labels
    rest = {name: value for name, value in spec.items() if name != "labels"}
    return rest, labels_from(spec["labels"]) | (labels or {})
