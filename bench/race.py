"""pkd and its peers on the same work, one after another."""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench import models, trees, worktrees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, median_ms, ms_until, shared_megabytes
from bench.trees import Item

_SAMPLE = 100


@dataclass(frozen=True)
class Dialect:
    write: Callable[[Path, Item], Path]
    get: Callable[[Client, Item], Any]
    search: Callable[[Client, str], Any]
    list_open: Callable[[Client], Any]
    create: Callable[[Client, str, str], Any]
    update: Callable[[Client, Item], Any]
    build_index: Callable[[Client], Any] = lambda client: None
    until_idle: Callable[[Client], Any] = lambda client: None
    daemons: Callable[[Client], list[int]] = lambda client: []


def _write_task(root: Path, item: Item) -> Path:
    status = {"backlog": "To Do", "in-progress": "In Progress", "done": "Done"}[item.state]
    fields = (
        f"id: TASK-{item.number}\ntitle: {item.title}\nstatus: {status}\nassignee: []\nlabels: []\ndependencies: []"
    )
    fields += f"\ncreated_date: '2026-01-05 10:00'\npriority: medium\nordinal: {item.number * 1000}"
    body = f"## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{item.body}\n<!-- SECTION:DESCRIPTION:END -->"
    name = f"task-{item.number} - {item.title.replace(' ', '-')}.md"
    return trees.write(root / "backlog/tasks" / name, f"---\n{fields}\n---\n\n{body}\n")


ENTITIES = Dialect(
    trees.write_item,
    lambda client, item: client("get_entity", id=item.id),
    lambda client, text: client("search_entities", text=text, limit=20),
    lambda client: client("query_entities", kind="WorkItem", state="backlog", limit=50),
    lambda client, title, body: client("create_workitem", title=title, description=body),
    lambda client, item: client("update_workitem", id=item.id, priority="high"),
)
DIALECTS = {
    "pkd": replace(
        ENTITIES, until_idle=models.until_embedded, daemons=lambda client: [client("gateway_health")["pid"]]
    ),
    "processkit": replace(ENTITIES, build_index=lambda client: client("reindex")),
    "backlog": Dialect(
        _write_task,
        lambda client, item: client("task_view", id=f"TASK-{item.number}"),
        lambda client, text: client("task_search", query=text, limit=20),
        lambda client: client("task_list", status="To Do", limit=50),
        lambda client, title, body: client("task_create", title=title, description=body),
        lambda client, item: client("task_edit", id=f"TASK-{item.number}", priority="high"),
    ),
}


def run(count: int, seed: int, peers: dict[str, str], skeletons: dict[str, str]) -> Table:
    items, table = trees.generate(count, seed), Table()
    sample = random.Random(0).sample([item for item in items if item.state == "backlog"], 2 * _SAMPLE)
    first_sample, second_sample = sample[:_SAMPLE], sample[_SAMPLE:]
    for name, command in ({"pkd": f"{PKD} mcp"} | peers).items():
        with trees.project(skeletons.get(name)) as root:
            paths = {item: DIALECTS[name].write(root, item) for item in items}
            trees.commit(root)
            table[name] = _measure(DIALECTS[name], command, root, paths, first_sample)
            if name == "pkd":
                table["pkd, in 8 worktrees"] = _among_worktrees(root, second_sample)
    return table | {"floor": _floor(first_sample)}


def calls(dialect: Dialect, client: Client, sample: list[Item]) -> Figures:
    """The six everyday calls."""

    def title(item: Item) -> str:
        return item.title

    return {
        "get": median_ms(lambda item: dialect.get(client, item), sample, title),
        "rare search": median_ms(lambda item: dialect.search(client, item.marker), sample, title),
        "common search": median_ms(lambda item: dialect.search(client, trees.COMMON[item.number % 10]), sample, "Item"),
        "list 50": median_ms(
            lambda item: dialect.list_open(client), sample, "title" if dialect is ENTITIES else "Item"
        ),
        "create": median_ms(lambda item: dialect.create(client, f"Fresh work {item.number}", item.words), sample),
        "update": median_ms(lambda item: dialect.update(client, item), sample[1:]),
    }


def _floor(sample: list[Item]) -> Figures:
    command = f"{sys.executable} {Path(__file__).with_name('floor.py')}"
    with tempfile.TemporaryDirectory() as folder, closing(Stdio(command, Path(folder))) as floor:

        def write(event: str, item: Item) -> Any:
            return floor("write", name=item.id, log_name=f"{item.id}-{event}", text=item.body)

        return {
            "get": median_ms(lambda _: floor("noop"), sample, "ok"),
            "create": median_ms(partial(write, "created"), sample, "ok"),
            "update": median_ms(partial(write, "updated"), sample, "ok"),
        }


def _among_worktrees(root: Path, sample: list[Item]) -> Figures:
    with closing(Stdio(f"{PKD} mcp", root)) as client, worktrees.beside(root, sample[0]) as others:
        for agent in (client, *others):
            models.until_embedded(agent)
        return calls(ENTITIES, client, sample)


def _measure(dialect: Dialect, command: str, root: Path, paths: dict[Item, Path], sample: list[Item]) -> Figures:
    probe, start = sample[0], time.perf_counter()
    clients = [client := Stdio(command, root)]

    def finds(text: str) -> bool:
        return probe.title in str(dialect.search(client, text))

    def attach(item: Item) -> Any:
        clients.append(Stdio(command, root))
        return dialect.get(clients[-1], item)

    try:
        dialect.build_index(client)
        figures = {"first open": ms_until(lambda: finds(probe.marker), start, 3600)}
        dialect.until_idle(client)
        figures |= calls(dialect, client, sample)
        written = [path.read_text() for path in root.rglob("*.md") if path.is_file()]
        assert all(sum(change in text for text in written) >= 5 for change in ("Fresh work", "priority: high"))
        time.sleep(2)
        paths[probe].write_text(paths[probe].read_text().replace(probe.marker, "zanzibar"))
        return figures | {
            "hand edit seen": ms_until(lambda: finds("zanzibar"), time.perf_counter(), 10),
            "new agent": median_ms(attach, sample[:3], lambda item: item.title),
            "4 agents, MB": shared_megabytes([*(each.process.pid for each in clients), *dialect.daemons(client)]),
            "tool list, kB": len(json.dumps(client.request("tools/list", {}), separators=(",", ":"))) / 1000,
        }
    finally:
        for each in clients:
            each.close()
