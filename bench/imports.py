"""Importing a large Beads project while reads go on, importing it again, and taking it out."""

import json
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import trees
from bench.clients import PKD, Stdio, command
from bench.measure import Figures, Table, cpu_seconds, megabytes, timed_ms

_EPIC_EVERY, _COMMENTED_EVERY = 20, 10


def run(sizes: list[int], seed: int) -> Table:
    return {f"{size:,}": _measure(size, seed) for size in sizes}


def issues(count: int, seed: int) -> Iterator[dict]:
    """With two links each: to an epic, and to an earlier issue that blocks it."""
    chance = random.Random(seed)
    for number, item in enumerate(trees.generate(count, seed)):
        epic, time_text = number - number % _EPIC_EVERY, item.created.isoformat()
        blockers = chance.sample(range(epic), min(epic, 1 if number != epic else 2))
        links = [("blocks", each) for each in blockers] + [("parent-child", epic)] * (number != epic)
        comment = {"author": "sam", "text": f"See bd-{epic}.", "created_at": time_text}
        yield {
            "id": f"bd-{number}",
            "title": item.title,
            "description": item.body,
            "status": "closed" if number < count * 2 // 3 else "open",
            "priority": number % 5,
            "issue_type": "task" if number != epic else "epic",
            "created_at": time_text,
            "updated_at": time_text,
            "dependencies": [{"depends_on_id": f"bd-{other}", "type": type_} for type_, other in links],
            "comments": [comment] * (number % _COMMENTED_EVERY == 0),
        }


def _measure(size: int, seed: int) -> Figures:
    with trees.project() as root:
        trees.write(root / ".beads/issues.jsonl", "".join(f"{json.dumps(each)}\n" for each in issues(size, seed)))
        trees.commit(root)
        reader = Stdio(f"{PKD} mcp", root)
        known, pid = reader("create_workitem", title="Here before")["id"], reader("gateway_health")["pid"]
        before = cpu_seconds(pid)
        figures, waits = Figures(), []
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(timed_ms, lambda: _import(root, created=size))
            while not running.done():
                waits.append(timed_ms(lambda: reader("get_entity", id=known)))
                time.sleep(0.05)
        figures["import"], figures["the daemon's CPU, s"] = running.result(), cpu_seconds(pid) - before
        figures["median read meanwhile"], figures["longest read"] = sorted(waits)[len(waits) // 2], max(waits)
        figures["peak memory, MB"] = megabytes(pid, "VmHWM")
        figures["second import"] = timed_ms(lambda: _import(root, created=0))
        figures["export as CSV"] = timed_ms(lambda: command(root, "export"))
        reader.close()
        return figures


def _import(root: Path, *, created: int) -> None:
    result = json.loads(command(root, "import", "beads", "--json"))
    assert (result["created_count"], result["updated_count"], result["left_out"]) == (created, 0, [])
