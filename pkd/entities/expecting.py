"""Preconditions for a batch: that entities are still as the caller saw them."""

from typing import Annotated

from pkd.model.errors import RevisionConflict
from pkd.model.values import Json
from pkd.rules.holds import holds_on
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.arguments import Texts
from pkd.tools.definition import Domain

domain = Domain("entity")


@domain.write()
def expect_unchanged(
    tx: Transaction,
    id: str,
    revision: str,
    held_on: Annotated[Texts | None, "the other branches known to hold it"] = None,
) -> Json:
    """As a first operation of apply_batch: refuse the batch if the entity has left this revision or, given held_on,
    has been started or finished on any other branch. It changes nothing."""
    row = tx.row(id)
    tx.expected_revision = revision
    tx.check_revision(row)
    for hold in holds_on(tx, row.id) if held_on is not None else ():
        if hold.tree.name not in (held_on or ()):
            raise RevisionConflict(hold.described(row.id), id=row.id, revision=row.revision, **hold.tree._asdict())
    return {"id": row.id}


def as_it_stands(view: View, entity_id: str) -> Json:
    """The arguments of `expect_unchanged` that hold in this view."""
    row = view.row(entity_id)
    return {"id": row.id, "revision": row.revision, "held_on": [hold.tree.name for hold in holds_on(view, row.id)]}
