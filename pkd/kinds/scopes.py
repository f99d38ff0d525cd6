"""Scopes: sprints, milestones, projects and releases. Both of processkit's forms read as one kind."""

from pkd.index.filters import newest_first
from pkd.index.reader import Row
from pkd.model.contract import Contract
from pkd.model.entity import Entity
from pkd.model.times import stamp
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.tools import vocabulary
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import moved

domain = Domain("scope")

SCOPE = "Scope"


@guard
def release_consultants(tx: Transaction, before: Entity | None, after: Entity) -> None:
    for row in tx.linked(after.id, "engaged_for", outgoing=False):
        spec = tx.spec(row)
        if (
            spec.get("type") == "consultant"
            and spec.get("active", True)
            and spec.get("auto_deactivate_on_scope_close", True)
        ):
            tx.update(tx.open(row.id), {"active": False, "left_at": stamp(tx.now)})
            tx.log("team_member.auto_deactivated", f"The engagement of {row.title} ended with its scope", row.id)


@domain.write(creates=True)
def create_scope(
    tx: Transaction,
    name: str,
    kind: str,
    starts_at: str | None = None,
    ends_at: str | None = None,
    goals: list[str] | None = None,
    description: str | None = None,
    parent: str | None = None,
) -> Json:
    """Plan a sprint, milestone, quarter, project or release that work can belong to."""
    spec = present(name=name, starts_at=starts_at, ends_at=ends_at, goals=goals, description=description, parent=parent)
    contract, kind_field = scope_form(tx)
    return {"id": tx.create(contract, spec | {kind_field: kind}).id}


def scope_form(view: View) -> tuple[Contract, str]:
    """The form in which this project writes a new scope, and the field that says what sort it is."""
    current, older = view.catalog.named(SCOPE), view.catalog.for_spec(SCOPE, {})
    return (older, "kind") if older.is_projects_own and not current.is_projects_own else (current, "scope_type")


@domain.write()
def transition_scope(tx: Transaction, id: str, to_state: str) -> Json:
    """Make a scope active, completed or cancelled."""
    return moved(tx, tx.open(id, SCOPE), to_state)


@domain.read()
def get_scope(view: View, id: str) -> Json:
    """Read a scope's dates and goals. query_entities with container lists its work."""
    return _shaped(view, view.row(id, SCOPE), "name state starts_at ends_at goals description parent")


@domain.read()
def list_scopes(
    view: View, kind: str | None = None, state: Several | None = None, limit: int = 50, cursor: str | None = None
) -> Json:
    """List scopes; state=active gives the current sprint or milestone."""

    def shape(row: Row) -> Json:
        return _shaped(view, row, "name state starts_at ends_at")

    filters = filters_for(view, kind=SCOPE, state=state)
    wanted = _spelled(view, kind) if kind else None
    return page(view, filters, limit, cursor, shape, lambda row: not wanted or shape(row)["kind"] in wanted)


def _spelled(view: View, kind: str) -> list[str]:
    listed = [
        *vocabulary.choices_for([view.catalog.named(SCOPE)], "scope_type"),
        *vocabulary.choices_for([view.catalog.for_spec(SCOPE, {})], "kind"),
    ]
    held = [_shaped(view, row, "")["kind"] for row in newest_first(view.index, filters_for(view, kind=SCOPE))]
    return vocabulary.spelled("kind", kind, [*listed, *map(str, filter(None, held))])


def _shaped(view: View, row: Row, fields: str) -> Json:
    spec = view.spec(row)
    return flat(view, fields, goals=[])(row) | {"kind": spec.get("scope_type", spec.get("kind"))}
