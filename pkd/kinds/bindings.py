"""Bindings: links with a type, conditions and dates of their own."""

from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.model.contract import BINDING
from pkd.model.edges import in_force
from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed, NotFound
from pkd.model.ids import PERSON_PREFIXES
from pkd.model.times import normal_time, parse_time
from pkd.model.values import Json, present
from pkd.rules import graph
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for, moment
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited

domain = Domain("binding")

_FIELDS = "type subject target scope valid_from valid_until conditions description"


@guard
def binding_rules(tx: Transaction, before: Entity | None, after: Entity) -> None:
    """Dates are compared as text, so they must be written the ISO way."""
    for field in ("valid_from", "valid_until"):
        value = after.text_of(field)
        is_new = value and value != (before and before.text_of(field))
        if is_new and value and not (parse_time(value) and (normal_time(value) or "").startswith(value[:10])):
            raise GuardFailed(f"{field}: {value!r} is not a date such as 2026-05-04.", "Correct the date.", field=field)
    subject, target = after.text_of("subject"), after.text_of("target")
    if before is None and subject and target and tx.canonical(subject) == tx.canonical(target):
        raise GuardFailed("A Binding joins two different entities.", "Correct the subject or the target.")


@domain.write(creates=True)
def create_binding(
    tx: Transaction,
    type: str,
    subject: str,
    target: str,
    scope: str | None = None,
    valid_from: str | None = None,
    valid_until: str | None = None,
    conditions: Json | None = None,
    description: str | None = None,
) -> Json:
    """Link two entities where the link has a scope, dates or conditions, such as role-assignment, process-gate
    or dependency. For a plain link, use link_entities."""
    spec = present(
        type=type, subject=subject, target=target, scope=scope, valid_from=valid_from, valid_until=valid_until
    )
    return {"id": tx.create(BINDING, spec | present(conditions=conditions, description=description)).id}


@domain.write(creates=True)
def create_budget_application(
    tx: Transaction,
    cost_policy_artifact: str,
    target: str,
    enforcement_point: str,
    cap_usd: float | None = None,
    scope: str | None = None,
    valid_from: str | None = None,
    valid_until: str | None = None,
    description: str | None = None,
) -> Json:
    """Apply a cost policy Artifact to an entity, saying where it is enforced."""
    conditions = present(enforcement_point=enforcement_point, cap_usd=cap_usd)
    return create_binding(
        tx, "budget-application", cost_policy_artifact, target, scope, valid_from, valid_until, conditions, description
    )


@domain.write(creates=True)
def create_time_window(
    tx: Transaction,
    subject: str,
    target: str,
    recurrence_rule_artifact: str,
    valid_from: str | None = None,
    valid_until: str | None = None,
    scope: str | None = None,
    description: str | None = None,
) -> Json:
    """Bind two entities for the recurring times that a schedule-rule Artifact describes."""
    conditions = {"recurrence_rule": tx.row(recurrence_rule_artifact, "Artifact").id}
    return create_binding(tx, "time-window", subject, target, scope, valid_from, valid_until, conditions, description)


@domain.write()
def update_binding(
    tx: Transaction,
    id: str,
    subject: str | None = None,
    target: str | None = None,
    scope: str | None = None,
    valid_from: str | None = None,
    valid_until: str | None = None,
    conditions: Json | None = None,
    description: str | None = None,
) -> Json:
    """Correct a Binding. To stop one while keeping its history, use end_binding."""
    fields = present(subject=subject, target=target, scope=scope, valid_from=valid_from, valid_until=valid_until)
    return edited(tx, tx.open(id, BINDING), **fields, conditions=conditions, description=description)


@domain.write()
def end_binding(tx: Transaction, id: str, end_date: str | None = None) -> Json:
    """End a Binding after a last day, by default today. unlink_entities ends one at once."""
    ended = tx.update(tx.open(id, BINDING), {"valid_until": end_date or tx.now_text[:10]}, event="binding.ended")
    return {"valid_until": ended.spec["valid_until"]}


@domain.read()
def query_bindings(
    view: View,
    type: str | None = None,
    subject: str | None = None,
    target: str | None = None,
    scope: str | None = None,
    active_only: bool = True,
    limit: int = 50,
    cursor: str | None = None,
) -> Json:
    """List Bindings by type, either end, or scope."""
    filters = filters_for(view, {"type": type, "scope": scope and _id_or_text(view, scope)}, kind=BINDING)
    ends = [_bound_as(view, field, name) for field, name in (("subject", subject), ("target", target)) if name]
    filters.ids = list(set.intersection(*ends)) if ends else None
    return _page(view, filters, view.now_text if active_only else None, limit, cursor)


@domain.read()
def resolve_bindings_for(
    view: View,
    entity_id: str,
    type: str | None = None,
    at_time: str | None = None,
    limit: int = 200,
    cursor: str | None = None,
) -> Json:
    """List the Bindings in force for an entity, at either end, now or at another time."""
    filters = filters_for(view, {"type": type}, kind=BINDING)
    filters.ids = list(_bound_as(view, "subject", entity_id) | _bound_as(view, "target", entity_id))
    return _page(view, filters, moment(view, "at_time", at_time) or view.now_text, limit, cursor)


def _page(view: View, filters: Filters, at_time: str | None, limit: int, cursor: str | None) -> Json:
    def is_active(row: Row) -> bool:
        spec = view.spec(row)
        return at_time is None or in_force(str(spec.get("valid_from", "")), str(spec.get("valid_until", "")), at_time)

    return page(view, filters, limit, cursor, flat(view, _FIELDS), is_active)


def _bound_as(view: View, field: str, name: str) -> set[str]:
    return {link.other for link in view.links([_id_or_text(view, name)], field, outgoing=False)}


def _id_or_text(view: View, name: str) -> str:
    """An end may be a person who is not recorded or an entity that is gone, and a scope may be free text."""
    try:
        return view.row(name).id
    except NotFound:
        if written := next((each for each in (name, view.person(name)) if graph.all_links(view, each)), None):
            return written
        if name.startswith(PERSON_PREFIXES) or any(
            newest_first(view.index, Filters(kinds=[BINDING], fields={"scope": name}), limit=1)
        ):
            return name
        raise
