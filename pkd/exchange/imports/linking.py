"""A source's links as references between entities, less those that cannot be: dangling ones, and cycles."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from pkd.exchange.formats.drafts import BLOCKED_BY, PARENT, RELATED, SUPERSEDED_BY, Draft, Link, Ref, Source
from pkd.exchange.imports.identity import Identities
from pkd.exchange.imports.shaping import Shapes
from pkd.model.contract import Contract
from pkd.model.values import Json
from pkd.rules.fields import holds_several
from pkd.rules.view import View
from pkd.store.blocking import give_way

Node = TypeVar("Node")

ACYCLIC_FIELDS = (PARENT, BLOCKED_BY, SUPERSEDED_BY, "duplicates")
CYCLE = "links that would close a cycle"


class Links:
    """Whatever is left out is listed in the source's `left_out`."""

    def __init__(self, view: View, source: Source, identities: Identities, shapes: Shapes) -> None:
        self._view, self._source, self._identities, self._shapes = view, source, identities, shapes
        self._targets: dict[str, dict[Ref, dict[Ref, Link]]] = defaultdict(dict)  # by field, then by holder
        self._lost: dict[Ref, list[str]] = defaultdict(list)
        for draft in source.drafts.values():
            give_way()
            for link in draft.links if draft.ref not in identities.deleted_here else ():
                self._add(draft, link)
        for field in ACYCLIC_FIELDS:
            targets = self._targets[field]
            for holder, target in list(closing_edges(targets)):
                self._lose(CYCLE, source.drafts[holder], targets[holder].pop(target))
        self.counts = Counter({field: sum(map(len, each.values())) for field, each in self._targets.items()})
        for old, successors in self._targets[SUPERSEDED_BY].items():  # a decision's file states both sides
            for successor, link in successors.items():
                self._targets_of("supersedes", successor)[old] = link

    def values(self, draft: Draft) -> tuple[Json, Json]:
        """Its reference fields; and what is kept apart: the entities that its text names, and its lost links."""
        contract, id_of = self._shapes.contract(draft.kind), self._identities.id_of
        values: Json = {}
        linked = {draft.ref}
        for field, by_holder in self._targets.items():
            if targets := by_holder.get(draft.ref):
                linked.update(targets)
                ids = list(map(id_of, targets))
                values[field] = ids if ids[1:] or _is_a_list(contract, field) else ids[0]
        mentioned = dict.fromkeys(id_of(ref) for ref in draft.mentions if ref not in linked)
        kept = {"mentions": list(filter(None, mentioned)), "lost_links": self._lost.get(draft.ref)}
        return values, {name: listed for name, listed in kept.items() if listed}

    def _add(self, draft: Draft, link: Link) -> None:
        contract, target = self._shapes.contract(draft.kind), self._contract_of(link.target)
        reference = contract.references.get(link.field)
        if target is None:
            self._lose(self._why_dangling(link.target), draft, link)
        elif link.target == draft.ref:
            self._lose(CYCLE, draft, link)
        elif not reference or (reference.to and not any(map(target.is_a, reference.to))):
            self._loosen("links that their kinds cannot have, which are kept as plain ones", draft, link)
        elif link.field == PARENT and self._targets_of(PARENT, draft.ref).keys() - {link.target}:
            self._loosen("further parents, which are kept as related", draft, link)
        else:
            self._targets_of(link.field, draft.ref)[link.target] = link

    def _loosen(self, reason: str, draft: Draft, link: Link) -> None:
        if link.field != RELATED:
            self._lose(reason, draft, link)
        if RELATED in self._shapes.contract(draft.kind).references:
            self._targets_of(RELATED, draft.ref)[link.target] = link
        elif link.target not in draft.mentions:
            draft.mentions.append(link.target)

    def _targets_of(self, field: str, holder: Ref) -> dict[Ref, Link]:
        return self._targets[field].setdefault(holder, {})

    def _contract_of(self, ref: Ref) -> Contract | None:
        if row := self._identities.held.get(ref):
            return self._view.contract(row)
        return self._shapes.contract(self._source.drafts[ref].kind) if ref in self._identities.new else None

    def _why_dangling(self, ref: Ref) -> str:
        if ref in self._identities.deleted_here:
            return "links to what was deleted here"
        return f"links to {self._source.why_absent.get(ref, 'what is not in the source').partition(' (')[0]}"

    def _lose(self, reason: str, draft: Draft, link: Link) -> None:
        if (told := f"{link.field} {link.written}") not in self._lost[draft.ref]:
            self._lost[draft.ref].append(told)
            self._source.leave_out(reason, f"{draft.name} {told}")


def closing_edges(onward: Mapping[Node, Iterable[Node]]) -> Iterator[tuple[Node, Node]]:
    """Edges without which the graph has no cycle. Each lies on one. It takes one walk."""
    is_on_the_way: dict[Node, bool] = {}  # for every node that was reached
    for start in onward:
        if start in is_on_the_way:
            continue
        is_on_the_way[start] = True
        way = [(start, iter(onward[start]))]
        while way:
            node, targets = way[-1]
            if (target := next(targets, None)) is None:
                is_on_the_way[way.pop()[0]] = False
            elif target not in is_on_the_way:
                is_on_the_way[target] = True
                way.append((target, iter(onward.get(target, ()))))
            elif is_on_the_way[target]:
                yield node, target


def _is_a_list(contract: Contract, field: str) -> bool:
    """A decision's successor is one id where there is one, as the tools write it."""
    return holds_several(contract, field) and field not in (SUPERSEDED_BY, "supersedes")
