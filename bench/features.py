"""Every feature through each interface, on projects of several sizes and on real ones."""

import json
import random
import time
from pathlib import Path

from bench import race, trees, year
from bench.clients import PKD, Client, Http, Socket, Stdio, command
from bench.measure import Figures, Table, median_ms, megabytes, timed_ms

_SAMPLE = 30
_FILE = year.source_file(0)
_COMMANDS = (
    "list --json",
    "list",
    "show {id}",
    "search cache",
    "ready",
    "brief",
    "log",
    "graph {id}",
    "add Fresh",
    "comment {id} Seen.",
    "undo",
    "resume",
    "report",
    "claims",
    f"why {_FILE}",
    "similar {id}",
    "drift",
)
_PAGES = ("/", "/overview", "/search?q=cache", "/entity/{id}", "/timeline", "/drift", "/tiers")


def run(sizes: list[int], seed: int, real: list[Path]) -> Table:
    table = Table()
    for size in sizes:
        with trees.project() as root:
            table[f"{size:,}"] = _measure(root, trees.write_history(root, size, seed))
    with trees.project() as root:
        year.write(root, seed)
        table["a year"] = _measure(root, [])
    for tree in real:
        with trees.project(tree) as root:
            trees.commit(root)
            table[tree.name] = _measure(root, [])
    return table


def _measure(root: Path, items: list[trees.Item]) -> Figures:
    start = time.perf_counter()
    client = Stdio(f"{PKD} mcp", root)
    client("query_entities", limit=1)
    figures: Figures = {"first open": (time.perf_counter() - start) * 1000}
    health = client("gateway_health")
    ids = [row["id"] for row in client("query_entities", kind="WorkItem", limit=1000)["result"]]
    sample = random.Random(0).sample(ids, _SAMPLE)
    if items:
        figures |= race.calls(race.ENTITIES, client, random.Random(0).sample(items[2::3], 100))
    figures |= _reads(client, sample) | _writes(client) | {"daemon, MB": megabytes(health["pid"])}
    for line in _COMMANDS:
        name = line if "--" in line else line.split()[0]
        figures[f"CLI: {name}"] = median_ms(
            lambda each, line=line: command(root, *line.format(id=each).split()), sample[:9]
        )
    address = json.loads(command(root, "ui", "--no-open", "--json"))
    web = Http(address["mcp_url"], address["token"])
    for name, other in (("socket", Socket(health["endpoint"])), ("HTTP", web)):
        figures[f"{name}: get"] = median_ms(lambda each, other=other: other("get_entity", id=each), sample, "title")
        figures[f"{name}: create"] = median_ms(lambda _, other=other: other("create_workitem", title="Fresh"), sample)
    for page in _PAGES:
        figures[f"page: {page.partition('?')[0].removesuffix('/{id}')}"] = median_ms(
            lambda each, page=page: web.page(page.format(id=each)), sample[:9], "<main"
        )
    figures |= _whole_project(client)
    client.close()
    command(root, "stop")
    return figures | {"restart": timed_ms(lambda: command(root, "call", "query_entities", '{"limit": 1}'))}


def _reads(client: Client, sample: list[str]) -> Figures:
    question = "why is the billing session slow after a deploy?"
    reads = {
        "get by token": lambda each: client("get_entity", id=each.split("-")[2] if "Item" in each else each),
        "question search": lambda _: client("search_entities", text=question, limit=20),
        "list by interface": lambda _: client("query_by_interface", interface="Record"),
        "history": lambda each: client("query_events", subject=each),
        "ready work": lambda _: client("ready_work"),
        "backlinks": lambda each: client("get_backlinks", id=each),
        "traversal, depth 3": lambda each: client("traverse_relations", id=each, depth=3, direction="both"),
        "briefing on an item": lambda each: client("get_briefing", id=each),
        "project briefing": lambda _: client("get_briefing"),
        "resume": lambda _: client("resume_work"),
        "report": lambda _: client("get_report"),
        "claims": lambda _: client("list_claims"),
        "context of a file": lambda _: client("get_code_context", paths=[_FILE]),
        "similar": lambda each: client("find_similar", id=each),
    }
    return {name: median_ms(read, sample) for name, read in reads.items()}


def _writes(client: Client) -> Figures:
    fresh = [client("create_workitem", title="Fresh", priority="critical")["id"] for _ in range(_SAMPLE + 1)]
    child = {"tool": "create_workitem", "arguments": {"title": "Child", "parent": "$0"}}
    epic = [{"tool": "create_workitem", "arguments": {"title": "Epic"}}, *[child] * 20]
    writes = {
        "link": lambda each: client("link_entities", from_id=each, to_id=fresh[-1], relation="blocks"),
        "claim": lambda _: client("claim_workitem"),
        "comment": lambda each: client("add_comment", id=each, text="Seen."),
        "close": lambda each: client("close_workitem", id=each, resolution="cancelled"),
        "undo": lambda _: client("undo_events"),
        "batch of 21": lambda _: client("apply_batch", operations=epic),
    }
    return {name: median_ms(write, fresh[:-1]) for name, write in writes.items()}


def _whole_project(client: Client) -> Figures:
    jobs = {"doctor": "run_pk_doctor", "archive plan": "plan_archive", "upgrade plan": "plan_v0_to_v1_migration"}
    figures: Figures = {name: timed_ms(lambda tool=tool: client(tool)) for name, tool in jobs.items()}
    figures["reindex"] = timed_ms(lambda: client("reindex"))
    return figures | {"OKF export": timed_ms(lambda: client("export_okf_bundle", kinds=["DecisionRecord", "WorkItem"]))}
