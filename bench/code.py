"""A long history: reading it in the background, asking about files, and following a new commit."""

import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench import trees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, median_ms, megabytes, timed_ms

_COMMITS_AN_ENTITY = 5
_FOLDERS, _FILES = 100, 5000
_SAMPLE = 100


def run(entities: int, seed: int) -> Table:
    draw = random.Random(seed)
    with trees.project() as root:
        items = trees.write_history(root, entities, seed)
        client = Stdio(f"{PKD} mcp", root)
        record_rules(client)
        ids = [item.id for item in draw.sample(items, _SAMPLE)]
        figures: Figures = {"get, without history": _get_ms(client, ids)}
        trees.commit(root)
        _add_commits(root, items, entities * _COMMITS_AN_ENTITY, draw)
        figures |= _first_reading(root, client, ids)
        figures |= _questions(client, ids, [_path(number) for number in draw.sample(range(_FILES), _SAMPLE)])
        figures["get after a new commit"] = statistics.median(_after_commit_ms(root, client, each) for each in ids[:9])
        figures["daemon, MB"] = megabytes(client("gateway_health")["pid"])
        figures["cache, MB"] = sum(file.stat().st_size for file in root.glob(".git/pkd/history-*")) / 2**20
        client.close()
    return {f"{entities:,} entities, {entities * _COMMITS_AN_ENTITY:,} commits": figures}


def record_rules(client: Client) -> None:
    """`Rule N` governs `src/partN/`."""
    for number in range(_FOLDERS):
        rule = {"title": f"Rule {number}", "decision": "So it is.", "state": "accepted"}
        client("record_decision", **rule, applies_to=[f"src/part{number}/"])


def _path(number: int) -> str:
    return f"src/part{number % _FOLDERS}/file{number}.py"


def _add_commits(root: Path, items: list[trees.Item], count: int, draw: random.Random) -> None:
    """On a side branch. Each changes three files, every tenth also file 0, and every second names an item."""

    def stream() -> Iterator[str]:
        for number in range(count):
            named = f" for {draw.choice(items).id}" if number % 2 == 0 else ""
            message, content = f"Change {number}{named}", f"value = {number}\n"
            yield f"commit refs/heads/long\ncommitter B <b@example.com> {1_700_000_000 + number} +0000\n"
            yield f"data {len(message)}\n{message}\n" + ("" if number else "from refs/heads/main\n")
            for file in {*draw.sample(range(_FILES), 3), *([] if number % 10 else [0])}:
                yield f"M 100644 inline {_path(file)}\ndata {len(content)}\n{content}\n"

    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream()).encode(), check=True)


def _first_reading(root: Path, client: Client, ids: list[str]) -> Figures:
    trees.git(root, "merge", "--ff-only", "long").check_returncode()
    start, times = time.perf_counter(), []
    while "commits_incomplete" in client("get_entity", id=ids[0]):
        times += [timed_ms(lambda each=each: client("get_entity", id=each)) for each in ids[:10]]
        time.sleep(0.02)
    meanwhile = sorted(times) or [0]
    return {
        "first reading, s": time.perf_counter() - start,
        "get meanwhile": statistics.median(meanwhile),
        "get meanwhile, 99th percentile": meanwhile[len(meanwhile) * 99 // 100],
    }


def _questions(client: Client, ids: list[str], paths: list[str]) -> Figures:
    def context_ms(sample: list[str]) -> float:
        return median_ms(lambda path: client("get_code_context", paths=path), sample, "applies to src/part")

    return {
        "get": _get_ms(client, ids),
        "context of a file": context_ms(paths),
        "context of a file that a tenth of the commits change": context_ms([_path(0)] * 20),
        "context of a folder": context_ms([path.rpartition("/")[0] for path in paths[:20]]),
        "context of a line": context_ms([f"{path}:1" for path in paths[:5]]),
        "briefing on an item": median_ms(lambda each: client("get_briefing", id=each), ids[:20]),
    }


def _get_ms(client: Client, ids: list[str]) -> float:
    return median_ms(lambda each: client("get_entity", id=each), ids * 5, "commits")


def _after_commit_ms(root: Path, client: Client, entity_id: str) -> float:
    trees.write(root / _path(1), entity_id)
    trees.git(root, "commit", "--message", f"Finish {entity_id}", _path(1)).check_returncode()
    return median_ms(lambda each: client("get_entity", id=each), [entity_id], "Finish BACK")
