"""Links between entities: making them, removing them and following them."""

from contextlib import suppress
from typing import Annotated, Literal

from pkd.index.reader import Row
from pkd.model import limits
from pkd.model.contract import BINDING, Contract, Reference
from pkd.model.edges import MENTIONS, PARENT, RELATED
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, LimitExceeded, PkdError
from pkd.model.values import Json, as_list, did_you_mean, strings_in
from pkd.rules import graph
from pkd.rules.fields import holds_several
from pkd.rules.transaction import Transaction
from pkd.rules.view import Link, View
from pkd.tools.arguments import Labels
from pkd.tools.definition import Domain
from pkd.tools.paging import slice_of

domain = Domain("entity")

Relation = Annotated[str, "blocks, blocked_by, parent, related, duplicates, discovered_from..."]

_OTHER_WORDS = {"child_of": "parent", "parent_of": "children", "duplicate_of": "duplicates", "relates_to": "related"}


@domain.write(common=True)
def link_entities(tx: Transaction, from_id: str, to_id: str, relation: Relation) -> Json:
    """Link two entities, as in: from_id blocks to_id."""
    origin, other = tx.row(from_id), tx.row(to_id)
    reference = _reference(tx, origin, relation)
    source, target = (other, origin) if reference.reverse else (origin, other)
    tx.subject = origin.id
    tx.check_revision(origin)
    if not _links_between(tx, source.id, reference.relation, target.id):
        contract = tx.contract(origin)
        summary = f"Linked: {origin.id} {reference.field} {other.id}"
        would_expose = reference.relation == RELATED and tx.is_private(other.id) and not tx.is_private(origin.id)
        if would_expose:  # a Binding to a private entity is private
            tx.create(BINDING, {"type": RELATED, "subject": origin.id, "target": other.id})
        elif reference.field not in contract.references:
            tx.create(BINDING, {"type": reference.field, "subject": origin.id, "target": other.id})
        else:
            holder, field, value = _where_to_store(tx, origin, reference, other)
            entity = tx.open(holder.id)
            held = as_list(entity.spec.get(field)) if holds_several(entity.contract, field) else []
            with tx.event(contract.event("linked"), summary, origin.id, relation=reference.field, target=other.id):
                tx.update(entity, {field: [*held, value.id] if held else value.id})
    return {"from": origin.id, "to": other.id, "relation": reference.field}


@domain.write(common=True)
def unlink_entities(tx: Transaction, from_id: str, to_id: str, relation: str) -> Json:
    """Remove a link, on whichever side it is stored."""
    origin, other = tx.row(from_id), tx.find(to_id.strip())
    written = {link.other for link in graph.all_links(tx, origin.id)}
    other_id = to_id.strip() if other is None and to_id.strip() in written else tx.row(to_id).id  # may dangle
    reference = _reference(tx, origin, relation)
    source, target = (other_id, origin.id) if reference.reverse else (origin.id, other_id)
    holders = {link.edge.holder for link in _links_between(tx, source, reference.relation, target)}
    tx.subject = origin.id
    tx.check_revision(origin)
    if holders:
        for holder in sorted(holders):
            tx.open(holder)
        summary = f"Unlinked: {origin.id} {reference.field} {other_id}"
        with tx.event(
            tx.contract(origin).event("unlinked"), summary, origin.id, relation=reference.field, target=other_id
        ):
            tx.unlink(source, reference.relation, target)
            if reference.relation == RELATED:
                tx.unlink(target, RELATED, source)
            for binding in sorted(holders - {source, target}):
                tx.update(tx.open(binding), {"valid_until": tx.now_text})
    return {"from": origin.id, "to": other_id, "relation": reference.field, "removed": bool(holders)}


@domain.read()
def traverse_relations(
    view: View,
    id: str,
    relation: str | None = None,
    direction: Literal["out", "in", "both"] = "out",
    depth: int = 1,
    limit: int = 200,
    cursor: str | None = None,
) -> Json:
    """Follow links from an entity, nearest first: its blocked_by chain, its children, or every relation."""
    if not 1 <= depth <= limits.TRAVERSAL_DEPTH:
        raise LimitExceeded(f"depth must be from 1 to {limits.TRAVERSAL_DEPTH}.", "Traverse again from the last rows.")
    start = view.row(id)
    if relation and relation not in (known := _relations(view)):
        raise InvalidArgument(f"There is no relation {relation!r}.{did_you_mean(relation, known)}", field="relation")
    if relation and (binding := view.catalog.for_spec(BINDING, {"type": relation}).edge):
        relation = binding.relation
        if binding.reverse and direction != "both":
            direction = "in" if direction == "out" else "out"
    steps = list(graph.traverse(view, start.id, relation, direction, depth))
    return slice_of(steps, limit, cursor, lambda step: _row(view, step.id) | step._asdict())


@domain.read()
def get_backlinks(view: View, id: str, limit: int = 200, cursor: str | None = None) -> Json:
    """What points at an entity: reference fields, Bindings, and mentions of its id in text."""
    links = sorted(graph.backlinks(view, view.row(id).id), key=lambda link: (link[1] == MENTIONS, link[1], link[0]))
    return slice_of(links, limit, cursor, lambda link: _row(view, link[0]) | {"relation": link[1]})


def create_linked(
    tx: Transaction,
    kind: str,
    spec: Json,
    body: str | None,
    labels: Labels | None,
    *,
    slug: str | None = None,
    private: bool = False,
) -> Entity:
    """As `tx.create`, but a link to a private entity is stored at that end where it can be, out of git's sight."""
    contract, own_spec, left_to_others = tx.catalog.named(kind), dict(spec), []
    for field, value in spec.items():
        if not private and (ends := _private_ends(tx, contract, field, value)):
            own_spec[field] = [name for name in as_list(value) if name not in ends] or None
            left_to_others += [(field, name) for name in ends]
    made = tx.create(contract, own_spec, body, labels, slug=slug, private=private)
    for field, name in left_to_others:
        link_entities(tx, made.id, name, field)
    return made


def _links_between(view: View, source: str, relation: str, target: str) -> list[Link]:
    links = view.links([source], relation, outgoing=True)
    if relation == RELATED:
        links += view.links([source], relation, outgoing=False)
    return [link for link in links if link.other == target]


def _where_to_store(tx: Transaction, origin: Row, reference: Reference, other: Row) -> tuple[Row, str, Row]:
    """The entity, its field and the value. The other end takes the link where that keeps a private id out of git,
    or keeps a child to one parent."""
    mirror = _mirror(tx, reference, other)
    here, there = tx.is_private(origin.id), tx.is_private(other.id)
    if mirror and (there if here != there else mirror.field == PARENT):
        return other, mirror.field, origin
    return origin, reference.field, other


def _mirror(view: View, reference: Reference, other: Row) -> Reference | None:
    """The field of `other` that states the same link from its end."""
    alike = (each for each in view.contract(other).references.values() if each.relation == reference.relation)
    return next((each for each in alike if each.reverse != reference.reverse), None)


def _private_ends(tx: Transaction, contract: Contract, field: str, value: object) -> list[str]:
    """Those of the names in a field that are private entities, and can hold the link themselves."""
    reference = contract.references.get(field)
    if reference is None or reference.person or reference.loose:
        return []
    ends = []
    for name in strings_in(value):
        with suppress(PkdError):  # the create says what is wrong with the name
            if tx.is_private((other := tx.row(name)).id) and _mirror(tx, reference, other):
                ends.append(name)
    return ends


def _row(view: View, entity_id: str) -> Json:
    row = view.find(entity_id)
    return view.summary(row) if row else {"id": entity_id, "missing": True}


def _binding_types(view: View) -> list[str]:
    listed = view.catalog.named(BINDING).fields.get("type", {}).get("enum", [])
    return [*listed, *(each.discriminator for each in view.catalog if each.kind == BINDING and each.discriminator)]


def _relations(view: View) -> set[str]:
    references = view.catalog.references
    return {MENTIONS, *_binding_types(view), *(name for each in references for name in (each.field, each.relation))}


def _reference(view: View, origin: Row, relation: str) -> Reference:
    """The field of `origin` that the relation names; else a Binding type, described as if it were a field."""
    fields = {name: each for name, each in view.contract(origin).references.items() if "." not in name}
    name = relation.strip().lower().replace("-", "_")
    name = name if name in fields else _OTHER_WORDS.get(name, name)
    if name in fields:
        return fields[name]
    binding_type = {"related": "related-to", "depends_on": "dependency"}.get(name, name.replace("_", "-"))
    if binding_type in (types := _binding_types(view)):
        return view.catalog.for_spec(BINDING, {"type": binding_type}).edge or Reference(binding_type, binding_type)
    problem = f"A {origin.contract} has no relation {relation!r}.{did_you_mean(relation, [*fields, *types])}"
    raise InvalidArgument(
        problem, f"Use one of {', '.join(fields)}, or a Binding type such as related-to.", field="relation"
    )
