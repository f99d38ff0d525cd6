"""Changing entities of any kind."""

from typing import Annotated

from pkd.model.differences import changed_fields
from pkd.model.document import Document
from pkd.model.errors import BrokenFile, InvalidArgument
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.tools.definition import Domain
from pkd.tools.writing import moved

domain = Domain("entity")


@domain.write(common=True, creates=True)
def create_entity(tx: Transaction, kind: str, spec: Json, body: str | None = None, labels: Json | None = None) -> Json:
    """Create an entity of any kind. list_kinds gives the kinds and their fields."""
    return {"id": tx.create(kind, spec, body, labels).id}


@domain.write(common=True)
def update_entity(
    tx: Transaction,
    id: str,
    set: Json | None = None,
    unset: list[str] | None = None,
    body: str | None = None,
    labels: Annotated[Json | None, "merged; null removes one"] = None,
) -> Json:
    """Set or unset spec fields of any entity, or replace its Markdown body."""
    before = tx.open(id)
    return {"updated": changed_fields(before, tx.update(before, set, unset or (), body, labels))}


@domain.write(common=True)
def transition_entity(tx: Transaction, id: str, to_state: str, note: str | None = None) -> Json:
    """Move any entity one step in its lifecycle. A refusal names the legal steps."""
    return moved(tx, tx.open(id), to_state, note)


@domain.write()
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
    return {"updated": changed_fields(before, tx.revise(before, document, document.data))}
