"""The typed edges that an entity's file states: reference fields, a Binding's own link, and ids in text."""

from collections.abc import Iterator
from typing import NamedTuple

from pkd.model.contract import BINDING, Reference
from pkd.model.entity import Entity
from pkd.model.ids import ID_IN_TEXT, looks_like_id
from pkd.model.values import at_path

MENTIONS = "mentions"
BLOCKS = "blocks"
PARENT = "parent"
SUPERSEDES = "supersedes"
DUPLICATES = "duplicates"
RELATED = "related-to"  # which has no direction
ACYCLIC = (PARENT, BLOCKS, SUPERSEDES, DUPLICATES)


class Edge(NamedTuple):
    """One direction serves both spellings: `A.blocks: [B]` and `B.blocked_by: [A]` both run from A to B."""

    source: str
    relation: str
    target: str
    holder: str  # the entity whose file states it
    field: str
    valid_from: str | None = None
    valid_until: str | None = None

    def is_active(self, now: str) -> bool:
        return in_force(self.valid_from, self.valid_until, now)


def in_force(valid_from: str | None, valid_until: str | None, now: str) -> bool:
    """Both ends count, and a bare date stands for its whole day."""
    return (not valid_from or valid_from <= now) and (not valid_until or now[: len(valid_until)] <= valid_until)


def referenced_ids(entity: Entity, reference: Reference) -> list[str]:
    values = [value for value in at_path(entity.spec, reference.field) if isinstance(value, str) and value]
    return [value for value in values if looks_like_id(value)] if reference.loose else values


def stated_edges(entity: Entity) -> Iterator[Edge]:
    """The edges that are meant as links. A log entry's subject is history, not a link."""
    if entity.is_log:
        return
    for reference in entity.contract.references_in(entity.spec):
        for other in referenced_ids(entity, reference):
            yield _edge(entity.id, reference, other, entity.id)
    if entity.kind != BINDING:
        return
    subject, target, type_ = (entity.text_of(field) for field in ("subject", "target", "type"))
    if subject and target and type_:
        edge = _edge(subject, entity.contract.edge or Reference(type_, type_), target, entity.id)
        yield edge._replace(valid_from=entity.text_of("valid_from"), valid_until=entity.text_of("valid_until"))


def mention_edges(entity: Entity, text: str, prefixes: frozenset[str], known: set[str]) -> list[Edge]:
    """An edge for each id in `text`, other than the `known` ones."""
    if "-" not in text:
        return []
    found = {match[0].rstrip("-_") for match in ID_IN_TEXT.finditer(text) if match[1] in prefixes}
    return [Edge(entity.id, MENTIONS, other, entity.id, MENTIONS) for other in sorted(found - known)]


def _edge(own: str, reference: Reference, other: str, holder: str) -> Edge:
    source, target = (other, own) if reference.reverse else (own, other)
    return Edge(source, reference.relation, target, holder, reference.field)
