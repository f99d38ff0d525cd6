"""Accepting a hand edit: the same checks as for a tool's write, then a seal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pkd.model.changes import ABSENT, IDENTITY, mark_of, marks_of
from pkd.model.contract import LOG_ENTRY
from pkd.model.differences import UPDATED, body_field, changed_fields, stored_path_of
from pkd.model.drift import Drift
from pkd.model.edges import MENTIONS
from pkd.model.entity import Entity, with_value
from pkd.model.errors import AppendOnly, Drifted, InvalidArgument, PkdError
from pkd.model.lineage import Lineage
from pkd.model.values import present
from pkd.rules import graph
from pkd.rules.changeset import ChangeSet
from pkd.rules.view import View

ACCEPTED = "drift.accepted"

Check = Callable[[Entity | None, Entity], None]


def accept_edit(tx: ChangeSet, drift: Drift, check: Check, *, force: bool = False, reason: str | None = None) -> None:
    """Raises Drifted for an edit that the tools would have refused, unless it is forced."""
    if drift.change == "behind":
        drop_leftover_copies(tx, drift.key)
    before, row = tx.drift.expected_version(tx.index, drift), tx.find(drift.key)
    after = tx.load(row) if row else None
    if after and drift.change == "deleted":
        return _accept_withdrawal(tx, drift, after, force, reason)
    fields = changed_fields(before, after) if before and after else None
    entity = after or before
    name = entity.caption if entity else drift.key
    details = present(change=drift.change, fields=fields, forced=force or None, reason=reason)
    with tx.event(
        ACCEPTED, f"Accepted a hand edit ({', '.join(fields or [drift.change])}): {name}", drift.key, **details
    ):
        replaces = before.digest if before else next(iter(drift.expected), None)
        tx.seal(drift.key, drift.path, replaces, after.digest if after else None, before, after)
        if drift.is_alert and not force:  # what git put together, the tools had made
            with _refusing(drift):
                _check_edit(tx, drift, before, after, check)


def _accept_withdrawal(tx: ChangeSet, drift: Drift, entity: Entity, force: bool, reason: str | None) -> None:
    """An entity that was moved to a private folder ends for every other clone, and lives on here."""
    if not force:
        with _refusing(drift):
            _check_unreferenced(tx, entity.id, lambda holder: not tx.is_private(holder))
    tracked_place = f"{tx.catalog.named(LOG_ENTRY).directory}/{entity.id}.md"
    details = present(change=drift.change, forced=force or None, reason=reason)
    with tx.event(ACCEPTED, f"Accepted a hand edit (deleted): {entity.id}", entity.id, **details):
        tx.seal(entity.id, tracked_place, next(iter(drift.expected), None), None)
    if entity.digest in drift.expected:  # else it was edited too, and is next judged as a new file
        with tx.event(ACCEPTED, f"Made private: {entity.caption}", entity.id):
            tx.seal(entity.id, entity.path, None, entity.digest, None, entity)


@contextmanager
def _refusing(drift: Drift) -> Iterator[None]:
    try:
        yield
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
        _check_unreferenced(tx, drift.key, lambda holder: True)
    elif drift.expected and before is None:
        check(_as_the_seals_tell(tx, after), after)
    else:
        check(before, after)


def _check_unreferenced(tx: ChangeSet, entity_id: str, counts: Callable[[str], bool]) -> None:
    links = graph.all_links(tx, entity_id)
    if holders := sorted(filter(counts, {link.edge.holder for link in links if link.edge.relation != MENTIONS})):
        raise InvalidArgument(f"It is still referenced by {', '.join(holders[:5])}.")


def _as_the_seals_tell(view: View, after: Entity) -> Entity:
    """A stand-in for an earlier version whose text is gone. It has the sealed state, and lacks every other field
    that was edited, so that those are checked as new."""
    lineage = Lineage(view.index.seals(after.id))
    unknown = InvalidArgument("What it held before is not known any more, so the edit cannot be checked.")
    if not lineage.names_fields:
        raise unknown
    marks, document, data = marks_of(after), after.document, after.document.data
    for name in lineage.unexplained(marks):
        if name == IDENTITY:
            raise InvalidArgument("Its id, kind, apiVersion or time of creation was changed.")
        if name == body_field(after):
            document = document.with_body("" if after.body.strip() else "…")
        elif name == "state" and (lifecycle := after.contract.lifecycle):
            sealed = lineage.last_set(name)
            if not (states := [state for state in lifecycle.steps if mark_of(state) in sealed]):
                raise unknown
            data = with_value(data, stored_path_of(after, name), states[0])
        elif marks[name] == ABSENT and name != UPDATED:
            raise InvalidArgument(f"What {name} held is not known any more, so its removal cannot be checked.")
        else:
            data = with_value(data, stored_path_of(after, name), None)
    if not (before := view.project.parse_or_none(after.path, document.with_data(data).text)):
        raise unknown
    return before
