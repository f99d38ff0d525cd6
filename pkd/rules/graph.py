"""Questions about links: traversal, backlinks, containers and blockers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pkd.index import census
from pkd.index.reader import Row
from pkd.model.edges import BLOCKS, PARENT
from pkd.rules.view import Link, View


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
    stored = view.catalog.inverses.get(relation or "", relation)
    sides = [side for side in ("out", "in") if direction in (side, "both")]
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


def contents_of(view: View, container: str) -> list[str]:
    """What is directly in a scope, under a parent, or a member. A scope may be free text, and a parent gone."""
    relations = {each.relation for each in view.catalog.references if each.container}

    def linked_to(name: str) -> list[str]:
        return [link.other for relation in relations for link in view.links([name], relation, outgoing=False)]

    if row := view.find(container):
        return linked_to(row.id)
    as_written = linked_to(container) or census.ids_where(view.index, "scope", container)
    return as_written or linked_to(view.row(container).id)


def ancestors(view: View, entity_id: str) -> list[Row]:
    """Nearest first."""
    steps = traverse(view, entity_id, PARENT, "out", depth=1000)
    return [row for step in steps if (row := view.find(step.id))]


def open_blockers(view: View, entity_id: str) -> list[Row]:
    return [row for row in view.linked(entity_id, BLOCKS, outgoing=False) if row.open]


def inherited_blockers(view: View, ids: Collection[str]) -> dict[str, list[Row]]:
    """For each entity, the open blockers of itself and its ancestors. Work that blocks one of its own ancestors
    does not thereby wait for itself."""
    parents: dict[str, list[str]] = {}
    frontier = set(ids)
    while frontier:
        parents |= {each: [] for each in frontier}
        links = view.links(frontier, PARENT, outgoing=True)
        for link in links:
            parents[link.own].append(link.other)
        frontier = {link.other for link in links} - parents.keys()
    blockers: dict[str, list[Row]] = defaultdict(list)
    for link in view.links(parents, BLOCKS, outgoing=False):
        blockers[link.own] += [row for row in [view.find(link.other)] if row and row.open]

    def holding_back(entity_id: str) -> list[Row]:
        line = [entity_id]
        for each in line:
            line += [parent for parent in parents[each] if parent not in line]
        return list(
            dict.fromkeys(row for each in line for row in blockers[each] if each == entity_id or row.id not in line)
        )

    return {entity_id: holding_back(entity_id) for entity_id in ids}
