"""Actors and their roles."""

from typing import Literal

from pkd.index.reader import Row
from pkd.kinds.bindings import create_binding
from pkd.model.times import stamp
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import edited

actors, roles = Domain("actor-profile"), Domain("role")

ACTOR, ROLE = "Actor", "Role"

_INBOX_TRIAGE = ["Claim each captured inbox item", "Turn it into work, or answer it", "Complete or fail it, saying why"]


@actors.write(creates=True)
def create_actor(
    tx: Transaction,
    name: str,
    type: str,
    email: str | None = None,
    handle: str | None = None,
    expertise: list[str] | None = None,
    roles: list[str] | None = None,
    preferences: Json | None = None,
    joined_at: str | None = None,
) -> Json:
    """Record a human, ai-agent or service, so that their name resolves and they can hold roles."""
    spec = present(name=name, type=type, email=email, handle=handle, expertise=expertise, roles=roles)
    actor = tx.create(ACTOR, spec | present(preferences=preferences, active=True, joined_at=joined_at or stamp(tx.now)))
    return {"id": actor.id, "type": actor.spec.get("type"), "name": name}


@actors.write()
def update_actor(
    tx: Transaction,
    id: str,
    name: str | None = None,
    email: str | None = None,
    handle: str | None = None,
    expertise: list[str] | None = None,
    roles: list[str] | None = None,
    preferences: Json | None = None,
    active: bool | None = None,
) -> Json:
    """Change an actor's profile; active=true brings back one who left."""
    fields = present(name=name, email=email, handle=handle, expertise=expertise, roles=roles, preferences=preferences)
    return edited(tx, tx.open(_person(tx, id).id), **fields, active=active)


@actors.write()
def deactivate_actor(tx: Transaction, id: str, left_at: str | None = None) -> Json:
    """Record that an actor has left. Their history stays."""
    left = {"active": False, "left_at": left_at or stamp(tx.now)}
    return {"left_at": tx.update(tx.open(_person(tx, id).id), left, event="actor.deactivated").spec["left_at"]}


@actors.read()
def get_actor(view: View, id: str) -> Json:
    """Read an actor's profile, by id or name."""
    fields = "type name email handle expertise roles preferences active joined_at left_at"
    return flat(view, fields, expertise=[], roles=[], preferences={}, active=True)(_person(view, id))


@actors.read()
def list_actors(
    view: View,
    type: str | None = None,
    active_only: bool = True,
    expertise: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> Json:
    """List actors, to find who can take some work."""
    shape = flat(view, "type name expertise active", expertise=[], active=True)
    filters = filters_for(view, {"type": type, "expertise": expertise}, kind=ACTOR)
    return page(
        view,
        filters,
        limit,
        cursor,
        shape,
        lambda row: not active_only or (shape(row)["active"] and row.state != "inactive"),
    )


@roles.write(creates=True)
def create_role(
    tx: Transaction,
    name: str,
    description: str,
    responsibilities: list[str] | None = None,
    skills_required: list[str] | None = None,
    default_scope: str | None = None,
) -> Json:
    """Define a role that actors can hold and gates can require."""
    spec = present(
        name=name, description=description, responsibilities=responsibilities, skills_required=skills_required
    )
    return {"id": tx.create(ROLE, spec | present(default_scope=default_scope)).id, "name": name}


@roles.write(creates=True)
def create_role_template(tx: Transaction, template: Literal["inbox-triage"], name: str | None = None) -> Json:
    """Create a ready-made role, when it fits and you need not word your own."""
    return create_role(
        tx, name or template, "Decides what becomes of each item in the inbox.", _INBOX_TRIAGE, None, "project"
    )


@roles.write()
def update_role(
    tx: Transaction,
    id: str,
    description: str | None = None,
    responsibilities: list[str] | None = None,
    skills_required: list[str] | None = None,
    default_scope: str | None = None,
) -> Json:
    """Change what a role is responsible for or requires."""
    fields = present(description=description, responsibilities=responsibilities, skills_required=skills_required)
    return edited(tx, tx.open(id, ROLE), **fields, default_scope=default_scope)


@roles.write(creates=True)
def link_role_to_actor(
    tx: Transaction,
    role_id: str,
    actor_id: str,
    scope: str | None = None,
    valid_from: str | None = None,
    valid_until: str | None = None,
    description: str | None = None,
) -> Json:
    """Give an actor a role, for good or for a scope or time."""
    role, actor = tx.row(role_id, ROLE), _person(tx, actor_id)
    with tx.event("binding.role-assigned", f"{actor.title} holds the role {role.title}", actor.id):
        binding = create_binding(
            tx, "role-assignment", actor.id, role.id, scope, valid_from, valid_until, None, description
        )
    return binding | {"binding_id": binding["id"], "actor_id": actor.id, "role_id": role.id}


@roles.read()
def get_role(view: View, id: str) -> Json:
    """Read a role's responsibilities and the skills that it requires."""
    fields = "name description responsibilities skills_required default_scope"
    return flat(view, fields, responsibilities=[], skills_required=[])(view.row(id, ROLE))


@roles.read()
def list_roles(view: View, default_scope: str | None = None, limit: int = 50, cursor: str | None = None) -> Json:
    """List the project's roles, to find one to assign or require."""
    filters = filters_for(view, {"default_scope": default_scope}, kind=ROLE)
    return page(view, filters, limit, cursor, flat(view, "name description default_scope"))


def _person(view: View, name: str) -> Row:
    recorded = view.find(view.person(name))
    return view.row(recorded.id if recorded else name, ACTOR)
