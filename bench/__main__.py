"""`python -m bench [SUITE...]`. Linux only. Times are medians in milliseconds unless a row says otherwise."""

import argparse
import json
from pathlib import Path

from bench import branches, code, daily, features, hooks, imports, load, pages, race, recall, search, stalls, worktrees
from bench.measure import Table

SUITES = (
    "race",
    "features",
    "daily",
    "load",
    "stalls",
    "worktrees",
    "branches",
    "code",
    "pages",
    "hooks",
    "tokens",
    "imports",
    "recall",
    "search",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; default all")
    parser.add_argument("--sizes", default="1000,10000,100000", help="entities, for features, load, pages and imports")
    parser.add_argument("--items", type=int, default=10_000, help="for the other suites")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND", help="processkit or backlog")
    parser.add_argument("--skeleton", action="append", default=[], metavar="NAME=DIR", help="a peer's empty project")
    parser.add_argument("--tree", action="append", default=[], type=Path, help="a real project, which is copied")
    parser.add_argument("--gitbugs", type=Path, help="a checkout of av9ash/gitbugs, for recall")
    parser.add_argument("--locomo", type=Path, help="a checkout of snap-research/locomo, for recall")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    sizes = [int(size) for size in options.sizes.split(",") if size]
    peers, skeletons = (dict(pair.split("=", 1) for pair in pairs) for pairs in (options.peer, options.skeleton))
    suites = {
        "race": lambda: race.run(options.items, options.seed, peers, skeletons),
        "features": lambda: features.run(sizes, options.seed, options.tree),
        "daily": lambda: daily.run([options.items], options.seed),
        "branches": lambda: branches.run(options.items, options.seed, peers, skeletons),
        "load": lambda: load.run(sizes, options.seed),
        "stalls": lambda: stalls.run(options.items, options.seed),
        "worktrees": lambda: worktrees.run(options.items, options.seed),
        "code": lambda: code.run(options.items, options.seed),
        "hooks": lambda: hooks.times(options.items, options.seed),
        "tokens": lambda: hooks.tokens(options.seed, peers, skeletons),
        "imports": lambda: imports.run(sizes, options.seed),
        "pages": lambda: pages.run(sizes, options.seed),
        "recall": lambda: recall.run(options.tree, options.gitbugs, options.locomo),
        "search": lambda: search.run(sizes, options.seed),
    }
    for name in options.suites or SUITES:
        table = suites[name]()
        print(json.dumps({name: table}) if options.json else _markdown(name, table), flush=True)


def _markdown(name: str, table: Table) -> str:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"

    rows = dict.fromkeys(row for figures in table.values() for row in figures)
    lines = [[name, *table], ["---", *["---:"] * len(table)]]
    lines += [[row, *(cell(figures.get(row)) for figures in table.values())] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


main()
