"""Links as a tree or a Mermaid diagram."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import click

from pkd.cli.commands.reading import relation_label
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import open_work_states
from pkd.cli.options import examples, id_argument, limit_option
from pkd.cli.output.layout import say_cut
from pkd.cli.output.rows import headline, is_worth_drawing
from pkd.cli.output.terminal import Part, Styled, dim, hint, say
from pkd.client.client import Json
from pkd.model.ids import short_id
from pkd.model.values import printable

Edge = tuple[str, str, str]  # source, relation, target


@dataclass
class _Forest:
    """Each entity once, with the one that it hangs from and what is said before it."""

    rows: dict[str, Json] = field(default_factory=dict)
    above: dict[str, str | None] = field(default_factory=dict)
    notes: dict[str, list[Part]] = field(default_factory=dict)

    def add(self, row: Json, above: str | None, *notes: Part) -> None:
        self.rows[row["id"]], self.above[row["id"]], self.notes[row["id"]] = row, above, list(notes)


@click.command(
    epilog=examples("pkd graph", "pkd graph BoldSwiftCrow -r blocked_by --depth 5", "pkd graph --mermaid > work.mmd")
)
@id_argument(required=False)
@click.option("-r", "--relation", metavar="NAME", help="Follow only this relation, such as children or blocked_by.")
@click.option("--direction", type=click.Choice(["out", "in", "both"]), help="Default: out with -r, else both.")
@click.option("--depth", metavar="N", type=int, help="Follow this many links. Default: 2.")
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@limit_option(100)
@with_project()
def graph(
    pkd: Invocation,
    id: str | None,
    relation: str | None,
    direction: str | None,
    depth: int | None,
    mermaid: bool,
    limit: int,
) -> None:
    """Draw open work or an entity's links, as a tree or Mermaid."""
    if id:
        direction = direction or ("out" if relation else "both")
        walk = {"relation": relation, "direction": direction, "depth": 2 if depth is None else depth}
        page = pkd.listing("traverse_relations", limit, id=id, **walk)
    elif relation or direction or depth:
        raise click.UsageError("--relation, --direction and --depth need an ID to start from.")
    else:
        page = pkd.listing("query_workitems", limit, state=open_work_states(pkd))

    def for_people() -> None:
        forest = _around(pkd.call("get_entity", id=id), page["result"]) if id else _of_work(pkd, page["result"])
        if mermaid:
            _say_mermaid(forest.rows, _edges_among(pkd, forest.rows, relation))
        else:
            _say_trees(pkd, forest)
        if not forest.rows:
            hint("There is no open work.")
        elif page["next_cursor"]:
            hint(f"These are the first {len(page['result']):,}; -n 0 draws all.")

    pkd.answer(page, for_people)


def _around(start: Json, steps: list[Json]) -> _Forest:
    forest = _Forest()
    forest.add(start, None)
    on_the_way = {step["via"] for step in steps}
    for step in steps:
        if is_worth_drawing(step) or step["id"] in on_the_way:
            forest.add(step, step["via"], dim(f"{relation_label(step['relation'], step['direction'])} "))
    return forest


def _of_work(pkd: Invocation, items: list[Json]) -> _Forest:
    forest, shown = _Forest(), {item["id"] for item in items}
    for item in items:
        blockers = ", ".join(pkd.names.short(each) for each in item["blocked_by"] if each in shown)
        waits = [Styled(f"(after {blockers}) ", "yellow")] if blockers else []
        forest.add(item, item["parent"] if item["parent"] in shown else None, *waits)
    return forest


def _say_trees(pkd: Invocation, forest: _Forest) -> None:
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


def _edges_among(pkd: Invocation, rows: dict[str, Json], relation: str | None) -> list[Edge]:
    """A tree shows one way to each entity; a diagram has room for the others."""
    return [
        (source, step["relation"], step["id"])
        for source, row in rows.items()
        if not row.get("missing")
        for step in pkd.listing("traverse_relations", 0, id=source, relation=relation)["result"]
        if step["id"] in rows
    ]


def _say_mermaid(rows: dict[str, Json], edges: list[Edge]) -> None:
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
