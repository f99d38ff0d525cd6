"""The web page's pages, each made anew after a write, as for an open tab."""

import json
import random
import statistics
from pathlib import Path

from bench import trees
from bench.clients import Http, command
from bench.measure import Figures, Table, timed_ms

_SAMPLE = 9


def run(sizes: list[int], seed: int) -> Table:
    table = Table()
    for size in sizes:
        with trees.project() as root:
            table[f"{size:,}"] = measure(root, trees.write_history(root, size, seed), seed)
    return table


def measure(root: Path, items: list[trees.Item], seed: int) -> Figures:
    address = json.loads(command(root, "ui", "--no-open", "--json"))
    web, draw = Http(address["mcp_url"], address["token"]), random.Random(seed)
    epics = [item.id for item in draw.choices(items[len(items) // 400 + 1 : len(items) // 20], k=_SAMPLE)]
    leaves = [item.id for item in draw.choices(items[len(items) // 20 + 1 :], k=_SAMPLE)]
    pages = {
        "board": ["/"],
        "board, by type": ["/?type=task"],
        "board, of an epic": [f"/?epic={each}" for each in epics],
        "board, all unfolded": ["/?show-done=20&show-cancelled=20"],
        "overview": ["/overview"],
        "an item": [f"/entity/{each}" for each in leaves],
        "an epic": [f"/entity/{each}" for each in epics],
        "the largest epic": [f"/entity/{items[1].id}"],
        "an epic's graph": [f"/graph/{each}" for each in epics],
        "the largest epic's graph": [f"/graph/{items[1].id}"],
        "the largest epic's board": [f"/?epic={items[1].id}"],
        "search, no words": ["/search"],
        "search, a rare word": [f"/search?q={item.marker}" for item in draw.choices(items, k=_SAMPLE)],
        "search, a common word": ["/search?q=cache"],
        "timeline": ["/timeline"],
        "drift": ["/drift"],
        "tiers": ["/tiers"],
    }

    def after_a_write(path: str) -> float:
        web("create_workitem", title="Fresh")
        return timed_ms(lambda: web.page(path))

    return {name: statistics.median(map(after_a_write, (paths * _SAMPLE)[:_SAMPLE])) for name, paths in pages.items()}
