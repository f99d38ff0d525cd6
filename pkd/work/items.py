"""Work items."""

from typing import Annotated, Literal, Unpack

from pkd.entities.links import create_linked, link_entities
from pkd.entities.reading import lost_pack, lost_text_note
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.criteria import with_criteria, with_other_criteria
from pkd.model.edges import BLOCKS, PARENT, stated_edges
from pkd.model.values import Json, between_commas, present
from pkd.rules import graph
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.search.duplicates import open_duplicates
from pkd.tools.arguments import DONE_ELSEWHERE, Labels, Several, Tags, Texts
from pkd.tools.definition import Domain
from pkd.tools.filters import TriageFilters, filters_for
from pkd.tools.paging import flat, page
from pkd.tools.vocabulary import choices_for
from pkd.tools.writing import edited, moved, usual

domain = Domain("workitem")

_FIELDS = """
    title state type priority assignee scope related_decisions
    process_definition_artifact process_instance step_order spec
"""

DONE_ELSEWHERE["update_workitem"] = {
    **dict.fromkeys(["state", "status"], "Move it with transition_workitem, or finish it with close_workitem."),
    **dict.fromkeys(["blocked_by", "blocks", "depends_on"], "Add the link with link_entities."),
}


@domain.write(common=True, creates=True, seldom=("slug_summary",))
def create_workitem(
    tx: Transaction,
    title: str,
    type: str | None = None,
    priority: str | None = None,
    assignee: str | None = None,
    description: str | None = None,
    parent: str | None = None,
    scope: str | None = None,
    labels: Labels | None = None,
    slug_summary: str | None = None,
    acceptance_criteria: Texts | None = None,
    blocked_by: Tags | None = None,
    discovered_from: Several | None = None,
    due: str | None = None,
    defer_until: Annotated[str | None, "date, or a wait such as 3d"] = None,
    private: Annotated[bool, "keep out of git"] = False,
) -> Json:
    """Add a task (default), bug, feature, story or epic. priority: critical, high, medium or low."""
    spec = present(
        title=title,
        type=type or usual(tx, WORK_ITEM, "type", "task"),
        priority=priority or usual(tx, WORK_ITEM, "priority", "medium"),
        assignee=assignee,
        description=description,
        parent=parent,
        scope=scope,
        blocked_by=blocked_by or None,
        discovered_from=between_commas(discovered_from) or None,
        due=due or None,
        defer_until=defer_until or None,
    )
    body = with_criteria(None, acceptance_criteria or [])  # where a new description leaves them alone
    item = create_linked(tx, WORK_ITEM, spec, body, labels, slug=slug_summary, private=private)
    linked = {end for edge in stated_edges(item) for end in (edge.source, edge.target)}
    duplicates = open_duplicates(tx, WORK_ITEM, title, linked)
    similar = [{"id": row.id, "title": row.title, "state": row.state} for row in duplicates]
    return {"id": item.id, "similar": similar}


@domain.write(common=True, seldom=("process_definition_artifact",))
def update_workitem(
    tx: Transaction,
    id: str,
    title: str | None = None,
    priority: str | None = None,
    assignee: str | None = None,
    description: str | None = None,
    parent: str | None = None,
    scope: str | None = None,
    process_definition_artifact: str | None = None,
    labels: Labels | None = None,
    type: str | None = None,
    due: str | None = None,
    defer_until: str | None = None,
    acceptance_criteria: Texts | None = None,
) -> Json:
    """Change a work item's fields, but not its state. A list replaces the old."""
    fields = present(
        title=title, priority=priority, assignee=assignee, description=description, parent=parent, scope=scope
    )
    fields |= present(type=type, due=due, defer_until=defer_until)
    fields |= present(process_definition_artifact=process_definition_artifact)
    item = tx.open(id, WORK_ITEM)
    body = None if acceptance_criteria is None else with_other_criteria(item.body, acceptance_criteria)
    return edited(tx, item, labels, body, **fields)


@domain.write(common=True)
def transition_workitem(tx: Transaction, id: str, to_state: str, note: str | None = None) -> Json:
    """Move open work to review, blocked, in-progress or backlog (which releases it)."""
    return moved(tx, tx.open(id, WORK_ITEM), to_state, note)


@domain.write()
def link_workitems(
    tx: Transaction, from_id: str, to_id: str, relation: Literal["blocks", "blocked_by", "parent", "children"]
) -> Json:
    """Record that one work item blocks another, or is its parent or child."""
    return link_entities(tx, tx.row(from_id, WORK_ITEM).id, tx.row(to_id, WORK_ITEM).id, relation)


@domain.read()
def get_workitem(view: View, id: str) -> Json:
    """Read one work item, with its parent, children and blockers from both sides of each link."""
    return _with_links(view, view.row(id, WORK_ITEM))


@domain.read()
def query_workitems(
    view: View,
    state: Several | None = None,
    assignee: Several | None = None,
    limit: int = 50,
    cursor: str | None = None,
    container: str | None = None,
    **triage: Unpack[TriageFilters],
) -> Json:
    """List work items with all their fields, newest first."""
    filters = filters_for(view, kind=WORK_ITEM, state=state, owner=assignee, container=container, **triage)
    return page(view, filters, limit, cursor, lambda row: _with_links(view, row))


@domain.write(creates=True)
def create_process_instance(
    tx: Transaction,
    title: str,
    process_definition_artifact: str,
    steps: list[str],
    priority: str | None = None,
    scope: str | None = None,
    assignee: str | None = None,
    description: str | None = None,
    slug_summary: str | None = None,
) -> Json:
    """Start a run of a defined process: one work item for the run, and a child for each step in order."""
    shared = present(
        priority=priority, scope=scope, assignee=assignee, process_definition_artifact=process_definition_artifact
    )
    run = tx.create(
        WORK_ITEM, shared | present(title=title, type="process-instance", description=description), slug=slug_summary
    )
    step = shared | {"type": "process-step", "parent": run.id, "process_instance": run.id}
    children = [
        tx.create(WORK_ITEM, step | {"title": each, "step_order": order}).id for order, each in enumerate(steps, 1)
    ]
    tx.log("process.instance.created", f"Started a process with {len(steps)} steps: {title}", run.id)
    return {"id": run.id, "process_definition_artifact": run.spec["process_definition_artifact"], "children": children}


@domain.write(creates=True)
def create_sep_handoff(
    tx: Transaction,
    title: str,
    source_actor: str,
    target: str,
    payload: Json,
    priority: str | None = None,
    scope: str | None = None,
    description: str | None = None,
) -> Json:
    """Hand a problem that is outside your remit to someone else, as a work item that carries its context."""
    if not priority and "high" in choices_for([tx.catalog.named(WORK_ITEM)], "priority"):
        priority = "high"
    handoff = {"source_actor": source_actor, "target": target, "payload": payload}
    spec = present(title=title, type="sep-handoff", priority=priority, scope=scope, description=description)
    item = tx.create(WORK_ITEM, spec | {"sep_handoff": handoff})
    tx.log("sep.handoff.created", f"{source_actor} handed off to {target}: {title}", item.id)
    return {"id": item.id}


def _with_links(view: View, row: Row) -> Json:
    links = graph.all_links(view, row.id)

    def others(relation: str, *, outgoing: bool) -> list[str]:
        return list(
            dict.fromkeys(each.other for each in links if (each.edge.relation, each.outgoing) == (relation, outgoing))
        )

    return (
        flat(view, _FIELDS, related_decisions=[])(row)
        | {
            "parent": next(iter(others(PARENT, outgoing=True)), None),
            "children": others(PARENT, outgoing=False),
            "blocks": others(BLOCKS, outgoing=True),
            "blocked_by": others(BLOCKS, outgoing=False),
        }
        | present(incomplete=(pack := lost_pack(view, row)) and lost_text_note(pack))
    )
