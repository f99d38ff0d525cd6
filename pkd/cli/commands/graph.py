"""The command that draws links."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import open_work_states
from pkd.cli.options import examples, filter_option, id_argument, limit_option
from pkd.cli.output.drawing import Edge, forest_around, forest_of_work, say_mermaid, say_trees
from pkd.cli.output.rows import say_ending
from pkd.client.client import Json


@click.command(
    epilog=examples("pkd graph", "pkd graph BoldSwiftCrow -r blocked_by --depth 5", "pkd graph --mermaid > work.mmd")
)
@id_argument(required=False)
@filter_option("-r", "--relation", metavar="NAME", help="Follow only this relation, such as children or blocked_by.")
@filter_option("--direction", type=click.Choice(["out", "in", "both"]), help="Default: out with -r, else both.")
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
        forest = (
            forest_around(pkd.call("get_entity", id=id), page["result"]) if id else forest_of_work(pkd, page["result"])
        )
        if mermaid:
            say_mermaid(forest.rows, _edges_among(pkd, forest.rows, relation))
        else:
            say_trees(pkd, forest)
        say_ending(page, None if id else "There is no open work.", "draws")

    pkd.answer(page, for_people)


def _edges_among(pkd: Invocation, rows: dict[str, Json], relation: str | None) -> list[Edge]:
    """A tree shows one way to each entity; a diagram has room for the others."""
    return [
        (source, step["relation"], step["id"])
        for source, row in rows.items()
        if not row.get("missing")
        for step in pkd.listing("traverse_relations", 0, id=source, relation=relation)["result"]
        if step["id"] in rows
    ]
