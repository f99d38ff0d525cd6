"""The daily loop's reads in a project with two comments for each work item, and what a long history costs a write."""

import random
import statistics
from datetime import timedelta
from pathlib import Path

from bench import trees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, median_ms, timed_ms
from pkd.model.comments import COMMENTED, HANDED_OVER
from pkd.model.digests import digest_of
from pkd.model.document import Document
from pkd.model.forms import API_VERSION

_SAMPLE = 30
_CHANGES = 2000


def run(sizes: list[int], seed: int) -> Table:
    """A size counts work items."""
    table = Table()
    for size in sizes:
        with trees.project() as root:
            items = write_project(root, size, seed)
            client = Stdio(f"{PKD} mcp", root)
            table[f"{size:,}"] = reads(client, items, seed) | _writes(client)
            client.close()
    return table


def write_project(root: Path, size: int, seed: int) -> list[trees.Item]:
    """Every second item has three comments and a handover; the others have none."""
    items, draw = trees.write_history(root, 2 * size, seed), random.Random(seed)
    for item in items[::2]:
        for number in range(4):
            words = " ".join(draw.choice(items).words.split()[:40])
            _write_comment(root, item, number, f"{words} said{item.number:06d}x{number}")
    trees.commit(root)
    return items


def reads(client: Client, items: list[trees.Item], seed: int) -> Figures:
    draw = random.Random(seed)
    parents, leaves = items[len(items) // 400 + 1 : len(items) // 20], items[len(items) // 20 + 1 :]
    commented = [item for item in leaves if item.number % 2]
    spoken_of, silent, epics, started = (
        draw.choices(some, k=_SAMPLE)
        for some in (
            commented,
            [item for item in leaves if not item.number % 2],
            parents,
            [item for item in commented if item.state == "in-progress"],
        )
    )
    for item in started:
        client("claim_workitem", id=item.id, take_over=True)
    last = items[-1].created
    week = {"since": (last - timedelta(days=7)).isoformat(), "until": last.isoformat()}

    def timed(tool: str, sample: list[trees.Item], expect: str, **arguments: object) -> float:
        """An argument that is a function is given the item."""

        def call(item: trees.Item) -> object:
            return client(tool, **{name: each(item) if callable(each) else each for name, each in arguments.items()})

        return median_ms(call, sample, expect)

    def own_id(item: trees.Item) -> str:
        return item.id

    return {
        "get, with neither comments nor progress": timed("get_entity", silent, "'comments': []", id=own_id),
        "get, with 4 comments": timed("get_entity", spoken_of, "said", id=own_id),
        "get, with 20 children": timed("get_entity", epics, "'total': 20", id=own_id),
        "list comments": timed("list_comments", spoken_of, "said", id=own_id),
        "search that matches a comment": timed(
            "search_entities", spoken_of, "WorkItem", text=lambda item: f"said{item.number:06d}x1"
        ),
        "resume an item": timed("resume_work", started, "'yours'", id=own_id),
        "resume one's own": timed("resume_work", started, "'yours'"),
        "resume with nothing held": timed("resume_work", started, "'ready'", actor="newcomer"),
        "briefing on an item": timed("get_briefing", spoken_of, "Latest handover", id=own_id),
        "project briefing": timed("get_briefing", silent, "Latest handover"),
        "report of a past week": timed("get_report", silent, "## Done", **week),
        "report of this week": timed("get_report", silent, "## Stalled"),
        "report of an epic": timed("get_report", epics, "## Done", container=own_id, since="2020-01-01"),
        "ready work": timed("ready_work", silent, "total"),
        "list by type and priority": timed("query_entities", silent, "total", type="task", priority="medium"),
        "list, sorted": timed("query_entities", silent, "total", kind="WorkItem", state="open", sort="priority"),
        "list of stale work": timed("query_entities", silent, "total", state="in-progress", stale="14d"),
        "list of an epic": timed("query_entities", epics, "total", container=own_id),
    }


def _writes(client: Client) -> Figures:
    def change(item: str, number: int) -> float:
        return timed_ms(lambda: client("update_entity", id=item, set={"title": f"Title {number}"}))

    def fresh() -> str:
        return client("create_workitem", title="Fresh")["id"]

    old = fresh()
    for number in range(_CHANGES - _SAMPLE // 2):
        change(old, number)
    # In turns, so that both meet the same machine and the same size of project.
    pairs = [(change(fresh(), 0), change(old, _CHANGES + number)) for number in range(_SAMPLE)]
    first, late = map(statistics.median, zip(*pairs, strict=True))
    return {
        "add a comment": median_ms(lambda _: client("add_comment", id=old, text="Seen."), range(_SAMPLE)),
        "an entity's first change": first,
        f"its {_CHANGES:,}th change": late,
    }


def _write_comment(root: Path, item: trees.Item, number: int, text: str) -> None:
    when = item.created + timedelta(hours=number + 1)
    event_type = HANDED_OVER if number == 2 else COMMENTED
    log_id = f"LOG-{when:%Y%m%d_%H%M}-Said{item.number:06d}x{number}-comment"
    details = {"text": text}
    spec = {"event_type": event_type, "timestamp": when.isoformat(), "summary": f"Comment on: {item.title}"}
    spec |= {"subject": item.id, "actor": "earlier", "details": details}
    metadata = {"id": log_id, "created": when.isoformat()}
    entry = {"apiVersion": API_VERSION, "kind": "LogEntry", "metadata": metadata, "spec": spec}
    details["seal"] = digest_of(entry, "")
    trees.write(root / f"context/logs/{when:%Y/%m}/{log_id}.md", Document.new(entry).text)
