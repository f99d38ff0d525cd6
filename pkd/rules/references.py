"""Reference fields: bringing what a caller gave to full ids, and checking the links that a change adds."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pkd.model.advice import Advice
from pkd.model.contract import Contract, Reference
from pkd.model.edges import ACYCLIC, BLOCKS, PARENT, Edge, referenced_ids, stated_edges
from pkd.model.entity import Entity
from pkd.model.errors import Cycle, InvalidReference, NotFound
from pkd.model.ids import ID_IN_TEXT, PERSON_PREFIXES, looks_like_id
from pkd.model.values import Json, at_path
from pkd.rules import graph
from pkd.rules.changeset import ChangeSet
from pkd.rules.fields import in_stored_shapes
from pkd.rules.naming import InexactId
from pkd.rules.tidying import tidied
from pkd.rules.view import View


def as_stored(view: View, contract: Contract, fields: Json, before: Json) -> Json:
    """Tidied, in their stored shapes, and with short ids and bare names spelled out. Values that were there
    before are left as they are."""
    fields = in_stored_shapes(contract, tidied(contract, fields, before), before, view.now)
    for reference in contract.references_in(fields):
        spelled_out = partial(_full_id, view, reference, at_path(before, reference.field))
        fields = _mapped(fields, reference.field.split("."), spelled_out)
    return fields


def is_meant_as_id(view: View, reference: Reference, name: str) -> bool:
    """In a field that allows free text, `CVE-2024-1` is text."""
    return not reference.loose or (looks_like_id(name) and name.partition("-")[0] in view.catalog.prefixes)


def check_new_references(changes: ChangeSet, before: Entity | None, after: Entity) -> None:
    for reference in after.contract.references_in(after.spec):
        old = set(referenced_ids(before, reference) if before else ())
        for name in referenced_ids(after, reference):
            if name not in old and is_meant_as_id(changes, reference, name):
                _check_target(changes, reference, name)
                _refuse_a_private_id(changes, after, reference, name)
    _warn_of_private_ids(changes, before, after)
    old_edges = set(stated_edges(before)) if before else set()
    for edge in stated_edges(after):
        if edge.relation in ACYCLIC and edge not in old_edges and (cycle := _cycle_through(changes, edge)):
            raise Cycle(f"That would make a cycle of {edge.relation!r} links: {' -> '.join(cycle)}.", cycle=cycle)
    _warn_of_deadlock(changes, set(stated_edges(after)) - old_edges)


def _refuse_a_private_id(changes: ChangeSet, holder: Entity, reference: Reference, name: str) -> None:
    if holder.is_log or reference.person:  # a log entry is placed by what it names; a person's id is only a name
        return
    if changes.is_private(name) and not changes.is_private_path(holder.path):
        either, apart = "Make both private, or use", "which keeps parent, blocks and related links out of git."
        raise InvalidReference(
            f"{reference.field}: {name} is private, and this would put its id into a file that git tracks.",
            Advice(f"{either} link_entities, {apart}", f"{either} `pkd link`, {apart}"),
            field=reference.field,
            id=name,
        )


def _warn_of_private_ids(changes: ChangeSet, before: Entity | None, after: Entity) -> None:
    if after.is_log:
        return
    named = {match[0] for match in ID_IN_TEXT.finditer(after.document.text)} - {after.id}
    for name in sorted(each for each in named if not (before and each in before.document.text)):
        if changes.is_private(name) and not changes.is_private_path(after.path):
            changes.warnings.append(f"{name} is private, and its id is now in the tracked {after.path}.")


def _warn_of_deadlock(changes: ChangeSet, added: set[Edge]) -> None:
    """A parent waits for its children, so a child that waits for it is never ready."""
    ends = [edge.target for edge in added if edge.relation == BLOCKS]
    ends += [edge.source for edge in added if edge.relation == PARENT]
    for waiting in sorted(set(map(changes.canonical, ends))):
        blockers = graph.open_blockers(changes, waiting)
        line = graph.lines_of(changes, [waiting])[waiting] if blockers else []
        for row in blockers:
            if row.id in line:
                problem = f"{waiting} is blocked by {row.id}, which it is part of, so neither can be finished."
                changes.warnings.append(f"{problem} Remove one of the two links.")


def _full_id(view: View, reference: Reference, kept: list[Any], name: str) -> str:
    if name in kept:
        return name
    if reference.person and not reference.loose:
        if not name:
            how = Advice("To remove it, use update_entity's unset.", "To remove it, use `pkd set --unset`.")
            raise InvalidReference(f"{reference.field}: the name is blank.", how, field=reference.field)
        return view.person(name)
    if not is_meant_as_id(view, reference, name):
        row = view.find(name) if reference.to or reference.field == "subject" else None
        return row.id if row and view.is_a(row, reference.to) else name
    try:
        return view.row(name, *reference.to).id
    except NotFound as error:
        if names_a_person(view, reference, name):
            return name
        remedy = error.remedy if isinstance(error, InexactId) else InvalidReference.remedy
        raise InvalidReference(
            f"{reference.field}: {error.message}", remedy, field=reference.field, **error.details
        ) from None


def _check_target(changes: ChangeSet, reference: Reference, name: str) -> None:
    row = changes.find(name)
    if row is None and names_a_person(changes, reference, name):
        changes.warnings.append(
            Advice(
                f"{reference.field}: {name} is not a recorded person; create_actor records one.",
                f"{reference.field}: {name} is not a recorded person; `pkd add NAME -k Actor` records one.",
            )
        )
    elif row is None:
        raise InvalidReference(f"{reference.field}: there is no entity {name!r}.", field=reference.field, id=name)
    elif not changes.is_a(row, reference.to):
        problem = f"{row.id} is a {row.contract}, not a {' or '.join(reference.to)}"
        raise InvalidReference(f"{reference.field}: {problem}.", field=reference.field, id=name)


def names_a_person(view: View, reference: Reference, name: str) -> bool:
    """People need not be recorded."""
    takes_people = not reference.to or "Actor" in reference.to
    return reference.person or (takes_people and name.startswith(PERSON_PREFIXES))


def _cycle_through(view: View, edge: Edge) -> list[str] | None:
    source, target = view.canonical(edge.source), view.canonical(edge.target)
    reached_from, frontier = {target: source}, [target]
    while frontier and source not in reached_from:
        links = view.links(frontier, edge.relation, outgoing=True)
        found = {link.other: link.own for link in links if link.other not in reached_from}
        reached_from |= found
        frontier = list(found)
    if source not in reached_from:
        return None
    cycle = [source, reached_from[source]]
    while cycle[-1] != source:
        cycle.append(reached_from[cycle[-1]])
    return cycle[::-1]


def _mapped(value: Any, path: list[str], change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, path, change) for item in value]
    if path and isinstance(value, dict) and path[0] in value:
        return value | {path[0]: _mapped(value[path[0]], path[1:], change)}
    return change(value) if not path and isinstance(value, str) else value
