"""An entity's links, each named from its own side."""

from collections import defaultdict
from typing import NamedTuple

from pkd.index.reader import Row
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.edges import BLOCKS, DUPLICATES, MENTIONS, PARENT, RELATED, SUPERSEDES
from pkd.model.values import Json
from pkd.rules import graph
from pkd.rules.view import Link, View
from pkd.web.wording import spoken

BLOCKED_BY, CHILDREN, DECISIONS, PARENT_OF_IT = "Blocked by", "Children", "Decisions", "Parent"

# What the other end is called, where the link leaves the entity and where it reaches it.
_NAMES = {
    PARENT: (PARENT_OF_IT, CHILDREN),
    BLOCKS: ("Blocks", BLOCKED_BY),
    SUPERSEDES: ("Supersedes", "Superseded by"),
    DUPLICATES: ("Duplicate of", "Duplicates"),
    RELATED: ("Related", "Related"),
    MENTIONS: ("Mentions", "Mentioned by"),
    "discovered_from": ("Discovered from", "Led to"),
    "related_decisions": (DECISIONS, "Work"),
    "related_workitems": ("Work", DECISIONS),
    "assignee": ("Assignee", "Assigned"),
    "owner": ("Owner", "Owns"),
    "outcomes": ("Outcomes", "Outcome of"),
    "participants": ("Participants", "Takes part in"),
    "subject": ("Subject", "Bindings"),
    "target": ("Target", "Bindings"),
    "deciders": ("Deciders", "Decided"),
}


class Related(NamedTuple):
    name: str
    row: Row | None  # None where the link leads nowhere
    removal: Json | None  # the arguments of unlink_entities


def relation_fields(contract: Contract) -> dict[str, str]:
    """The relations by which a person may link such an entity, with their names."""
    own = {
        name: _name(each.relation, outgoing=not each.reverse)
        for name, each in contract.references.items()
        if "." not in name and name != contract.owner_field and each.relation != SUPERSEDES
    }
    usual_first = sorted(own, key=lambda name: contract.references[name].relation not in (BLOCKS, PARENT))
    return {name: own[name] for name in usual_first} | {"related": "Related"}


def related_by_name(view: View, row: Row) -> dict[str, list[Related]]:
    """Without the log's mentions, which its history tells, and its own, which its text shows."""
    groups: dict[str, dict[str, Related]] = defaultdict(dict)
    owner_field = view.contract(row).owner_field
    for link in graph.all_links(view, row.id):
        edge, other = link.edge, view.find(link.other)
        is_shown_already = link.outgoing and (edge.relation == MENTIONS or edge.field == owner_field)
        if not (is_shown_already or (other and other.kind == LOG_ENTRY)):
            name = _name(edge.relation, outgoing=link.outgoing)
            groups[name].setdefault(link.other, Related(link.other, other, _removal(link)))
    return {name: list(groups[name].values()) for name in sorted(groups, key=_NAMES[MENTIONS].__contains__)}


def _name(relation: str, *, outgoing: bool) -> str:
    words = spoken(relation)
    backwards = f"{words} this" if words.endswith((" by", " to", " from", " with", " on", " of")) else f"{words} of"
    return _NAMES.get(relation, (words, backwards))[not outgoing]


def _removal(link: Link) -> Json | None:
    edge = link.edge
    if edge.relation in (MENTIONS, SUPERSEDES) or "." in edge.field:
        return None
    is_binding = edge.holder not in (link.own, link.other)
    is_from_here = link.outgoing if is_binding else edge.holder == link.own
    ends = (link.own, link.other) if is_from_here else (link.other, link.own)
    return {"from_id": ends[0], "to_id": ends[1], "relation": edge.field}
