"""Questions about links: traversal, backlinks, containers and blockers."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pkd.index import census, hierarchy
from pkd.index.hierarchy import Child
from pkd.index.reader import Row
from pkd.model.edges import BLOCKS, PARENT, RELATED
from pkd.rules.view import Link, View

_MANY_PARENTS = 1000  # from here on, listing all parents is quicker than asking about each


class Step(NamedTuple):
    id: str
    relation: str
    direction: str
    depth: int
    via: str


def traverse(view: View, start: str, relation: str | None, direction: str, depth: int) -> Iterator[Step]:
    """Breadth first; each entity once. A field that states a relation backwards, such as `blocked_by`,
    follows that relation the other way."""
    backwards = relation in view.catalog.inverses
    own_field = view.contract(view.row(start)).references.get(relation or "")
    stored = own_field.relation if own_field else view.catalog.inverses.get(relation or "", relation)
    sides = [side for side in ("out", "in") if direction in (side, "both") or stored == RELATED]
    seen, frontier = {start}, [start]
    for level in range(1, depth + 1):
        found = []
        for side in sides:
            for link in view.links(frontier, stored, outgoing=(side == "out") != backwards):
                if link.other not in seen:
                    seen.add(link.other)
                    found.append(link.other)
                    yield Step(link.other, relation or link.edge.relation, side, level, link.own)
        if not (frontier := found):
            return


def all_links(view: View, entity_id: str) -> list[Link]:
    return [*view.links([entity_id], outgoing=True), *view.links([entity_id], outgoing=False)]


def backlinks(view: View, entity_id: str) -> list[tuple[str, str]]:
    """Each entity that points here from another file, with the field or Binding type that does it."""
    links = (link for link in all_links(view, entity_id) if link.edge.holder != entity_id)
    return list(dict.fromkeys((link.other, link.edge.field) for link in links))


def contents_of(view: View, container: str) -> dict[str, int]:
    """What is in a scope, under a parent, or a member, with all its descendants: their row numbers, by id. A scope may
    be free text, and a parent gone."""
    relations = {each.relation for each in view.catalog.references if each.container}

    def linked_to(name: str) -> list[str]:
        return [link.other for relation in relations for link in view.links([name], relation, outgoing=False)]

    if row := view.find(container):
        members = linked_to(row.id)
    else:
        as_written = linked_to(container) or census.ids_where(view.index, "scope", container)
        members = as_written or linked_to(view.row(container).id)
    view.preload(members)
    numbers = {name: row.n if (row := view.find(name)) else 0 for name in members}
    return numbers | {child.id: child.n for child in all_below(view, members) or ()}


def ancestors(view: View, entity_id: str) -> list[Row]:
    """Nearest first."""
    steps = traverse(view, entity_id, PARENT, "out", depth=1000)
    return [row for step in steps if (row := view.find(step.id))]


def open_blockers(view: View, entity_id: str) -> list[Row]:
    return _open_sources(view, [entity_id], BLOCKS)[entity_id]


def open_children(view: View, ids: Collection[str]) -> dict[str, list[Row]]:
    return _open_sources(view, ids, PARENT)


def having_open_children(view: View, ids: list[str]) -> set[str]:
    return set(map(view.canonical, {child.parent for child in _children(view, ids) if child.open}))


def descendants(view: View, ids: Collection[str]) -> list[str]:
    """Nearest first, without those that were given."""
    return [child.id for child in all_below(view, ids) or ()]


def all_below(view: View, ids: Collection[str], most: int | None = None) -> list[Child] | None:
    """As `descendants`; None where there are more links than `most` to follow."""
    seen, frontier, found = set(ids), list(ids), list[Child]()
    while frontier:
        room = None if most is None else most - len(found)
        children = _children(view, frontier, -1 if room is None else room + 1)
        if room is not None and len(children) > room:
            return None
        new = {child.id: child for child in children if child.id not in seen}
        seen.update(new)
        found += new.values()
        frontier = list(new)
    return found


def _children(view: View, ids: list[str], limit: int = -1) -> list[Child]:
    if view.is_writing:  # the index lacks what it has staged
        return [_child(link, view.find(link.other)) for link in view.links(ids, PARENT, outgoing=False)]
    wanted = set(ids)
    if len(ids) < _MANY_PARENTS:
        children = hierarchy.children_of(view.index, view.names(ids), view.now_text, limit)
        return [child for child in children if child.parent in wanted or view.canonical(child.parent) in wanted]
    parents = hierarchy.named_as_parents(view.index)
    names = [name for name, entity_id in parents if (entity_id or view.canonical(name)) in wanted]
    return hierarchy.children_of(view.index, names, view.now_text, limit)


def _child(link: Link, row: Row | None) -> Child:
    return Child(link.own, row.id, row.open, row.contract, row.n) if row else Child(link.own, link.other, False, "", 0)


def lines_of(view: View, ids: Collection[str]) -> dict[str, list[str]]:
    """For each entity: itself, and then its ancestors, nearest first."""
    parents: dict[str, list[str]] = {}
    frontier = set(ids)
    while frontier:
        parents |= {each: [] for each in frontier}
        links = view.links(frontier, PARENT, outgoing=True)
        for link in links:
            parents[link.own].append(link.other)
        frontier = {link.other for link in links} - parents.keys()
    lines = {entity_id: [entity_id] for entity_id in ids}
    for line in lines.values():
        for each in line:
            line.extend(parent for parent in parents[each] if parent not in line)
    return lines


def inherited_blockers(view: View, ids: Collection[str]) -> dict[str, list[Row]]:
    return blockers_along(view, lines_of(view, ids))


def blockers_along(view: View, lines: dict[str, list[str]]) -> dict[str, list[Row]]:
    """For each entity, the open blockers of itself and its ancestors. Work that blocks one of its own ancestors
    does not thereby wait for itself."""
    blockers = _open_sources(view, {each for line in lines.values() for each in line}, BLOCKS)

    def holding_back(line: list[str]) -> list[Row]:
        inherited = (row for ancestor in line[1:] for row in blockers[ancestor] if row.id not in line)
        return list(dict.fromkeys([*blockers[line[0]], *inherited]))

    return {entity_id: holding_back(line) for entity_id, line in lines.items()}


def _open_sources(view: View, ids: Collection[str], relation: str) -> dict[str, list[Row]]:
    """For each entity, the open ones from which the relation leads to it."""
    found: dict[str, list[Row]] = {entity_id: [] for entity_id in ids}
    for own, other in dict.fromkeys((link.own, link.other) for link in view.links(ids, relation, outgoing=False)):
        if (row := view.find(other)) and row.open:
            found[own].append(row)
    return found
