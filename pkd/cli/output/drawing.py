"""Links as a tree or a Mermaid diagram."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from pkd.cli.invocation import Invocation
from pkd.cli.output.layout import say_cut
from pkd.cli.output.rows import headline, is_worth_drawing
from pkd.cli.output.terminal import Part, Styled, dim, say
from pkd.cli.output.wording import relation_label
from pkd.client.client import Json
from pkd.model.ids import short_id
from pkd.model.values import printable

Edge = tuple[str, str, str]  # source, relation, target


@dataclass
class Forest:
    """Each entity once, with the one that it hangs from and what is said before it."""

    rows: dict[str, Json] = field(default_factory=dict)
    above: dict[str, str | None] = field(default_factory=dict)
    notes: dict[str, list[Part]] = field(default_factory=dict)

    def add(self, row: Json, above: str | None, *notes: Part) -> None:
        self.rows[row["id"]], self.above[row["id"]], self.notes[row["id"]] = row, above, list(notes)


def forest_around(start: Json, steps: list[Json]) -> Forest:
    forest = Forest()
    forest.add(start, None)
    on_the_way = {step["via"] for step in steps}
    for step in steps:
        if is_worth_drawing(step) or step["id"] in on_the_way:
            forest.add(step, step["via"], dim(f"{relation_label(step['relation'], step['direction'])} "))
    return forest


def forest_of_work(pkd: Invocation, items: list[Json]) -> Forest:
    forest, shown = Forest(), {item["id"] for item in items}
    for item in items:
        blockers = ", ".join(pkd.names.short(each) for each in item["blocked_by"] if each in shown)
        waits = [Styled(f"(after {blockers}) ", "yellow")] if blockers else []
        forest.add(item, item["parent"] if item["parent"] in shown else None, *waits)
    return forest


def say_trees(pkd: Invocation, forest: Forest) -> None:
    below = defaultdict(list)
    for node, above in forest.above.items():
        below[above].append(node)
    unsaid = set(forest.rows)
    for root in [*below[None], *forest.rows]:  # no root leads to a cycle of parents, which a hand edit can make
        pending = [(root, "", "")] if root in unsaid else []
        while pending:
            node, branch, indent = pending.pop()
            unsaid.remove(node)
            say_cut(dim(branch), *forest.notes[node], *headline(pkd, forest.rows[node]))
            for position, child in enumerate(each for each in reversed(below[node]) if each in unsaid):
                fork, trunk = ("├─ ", "│  ") if position else ("└─ ", "   ")
                pending.append((child, indent + fork, indent + trunk))


def say_mermaid(rows: dict[str, Json], edges: list[Edge]) -> None:
    nodes = {entity_id: f"n{number}" for number, entity_id in enumerate(rows)}
    say("flowchart LR")
    for entity_id, row in rows.items():
        standing = "missing" if row.get("missing") else row.get("state") or row.get("kind") or ""
        lines = row.get("title") or entity_id, f"{short_id(entity_id)} · {standing}"
        say(f'  {nodes[entity_id]}["{"<br>".join(map(_escaped, lines))}"]')
    for source, relation, target in edges:
        arrow = "-.->" if relation == "mentions" else "-->"
        say(f'  {nodes[source]} {arrow}|"{_escaped(relation)}"| {nodes[target]}')


def _escaped(text: str) -> str:
    """Anything that Mermaid, Markdown or HTML could act on becomes a character code."""
    return re.sub(r"[^\w .,·-]", lambda match: f"#{ord(match[0])};", printable(" ".join(str(text).split())))
