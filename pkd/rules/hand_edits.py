"""Accepting a hand edit: the same checks as for a tool's write, then a seal."""

from collections.abc import Callable

from pkd.model.differences import changed_fields
from pkd.model.drift import Drift
from pkd.model.edges import MENTIONS
from pkd.model.entity import Entity
from pkd.model.errors import AppendOnly, Drifted, InvalidArgument, PkdError
from pkd.model.values import present
from pkd.rules import graph
from pkd.rules.changeset import ChangeSet
from pkd.rules.validation import check_validity

ACCEPTED = "drift.accepted"

Check = Callable[[Entity | None, Entity], None]


def accept_edit(tx: ChangeSet, drift: Drift, check: Check, *, force: bool = False, reason: str | None = None) -> None:
    """Raises Drifted for an edit that the tools would have refused, unless it is forced."""
    if drift.change == "behind":
        drop_leftover_copies(tx, drift.key)
    before, row = tx.drift.expected_version(tx.index, drift), tx.find(drift.key)
    after = tx.load(row) if row else None
    fields = changed_fields(before, after) if before and after else None
    entity = after or before
    name = entity.caption if entity else drift.key
    details = present(change=drift.change, fields=fields, forced=force or None, reason=reason)
    with tx.event(
        ACCEPTED, f"Accepted a hand edit ({', '.join(fields or [drift.change])}): {name}", drift.key, **details
    ):
        tx.seal(drift.key, drift.path, next(iter(drift.expected), None), after.digest if after else None)
        try:
            if drift.is_alert and not force:  # what git put together, the tools had made
                _check_edit(tx, drift, before, after, check)
        except PkdError as error:
            problem = f"{drift.key} was {drift.change} by hand in a way that the tools refuse: {error.message}"
            raise Drifted(problem, id=drift.key, cause=error.code, why=error.message) from None


def drop_leftover_copies(tx: ChangeSet, entity_id: str) -> None:
    """`git stash` puts a moved file back, and leaves the new one, which it does not track."""
    for copy in tx.index.copies(entity_id)[1:]:
        if not copy.location and copy.path not in tx.files:
            kept = tx.project.state.keep(copy.path, tx.index.text(copy).encode())
            tx.write_file(copy.path, None, copy.revision)
            tx.warnings.append(f"{copy.path} was left over from a stash or checkout; its text is now in {kept}.")


def _check_edit(tx: ChangeSet, drift: Drift, before: Entity | None, after: Entity | None, check: Check) -> None:
    if drift.expected and (entity := after or before) and entity.contract.append_only:
        raise AppendOnly("Log entries are never changed or deleted.")
    if after is None:
        links = graph.all_links(tx, drift.key)
        if holders := sorted({link.edge.holder for link in links if link.edge.relation != MENTIONS}):
            raise InvalidArgument(f"It is still referenced by {', '.join(holders[:5])}.")
    elif drift.expected and before is None:
        check_validity(tx, None, after)  # what it was before is gone, so that is all that can be checked
    else:
        check(before, after)
