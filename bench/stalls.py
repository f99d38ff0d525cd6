"""The longest that a read waits beside long writes, while git and an editor are busy too."""

import itertools
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import trees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, timed_ms

_CONCEPTS = 4000
_SAVE_SECONDS, _GIT_SECONDS = 0.2, 0.5


def run(entities: int, seed: int) -> Table:
    with trees.project() as root:
        items = trees.write_history(root, entities, seed)
        for item in trees.generate(_CONCEPTS, seed + 1):
            trees.write(
                root / f"bundle/{item.number}.md", f"---\ntype: Guide\ntitle: {item.title}\n---\n\n{item.body}\n"
            )
        return {f"{entities:,}": _measure(root, items)}


def _measure(root: Path, items: list[trees.Item]) -> Figures:
    reader, worker = Stdio(f"{PKD} mcp", root), Stdio(f"{PKD} mcp", root)
    edited = root / reader("get_entity", id=items[0].id)["path"]
    operations = [
        {
            "op": "update_field",
            "kind": "WorkItem",
            "where": {"state": "in-progress"},
            "field": "priority",
            "value": "low",
        }
    ]
    migration = worker("draft_migration", kind="data-fix", summary="Lower", affected_files=[], operations=operations)[
        "id"
    ]
    jobs = {
        "import": lambda: worker("import_okf_bundle", bundle_dir="bundle"),
        "migration": lambda: [worker(step, id=migration) for step in ("plan_migration", "execute_migration")],
        "archive run": lambda: worker("create_archive", dry_run=False),
    }
    figures = Figures()
    for name, job in jobs.items():
        figures[name], figures[f"longest read beside {name}"] = _beside(job, reader, items, edited, root)
    for client in (reader, worker):
        client.close()
    return figures


def _beside(
    job: Callable[[], object], client: Client, items: list[trees.Item], edited: Path, root: Path
) -> tuple[float, float]:
    sample, is_over, waits = random.Random(0).sample(items, 200), threading.Event(), []
    reads = (
        lambda item: client("get_entity", id=item.id),
        lambda item: client("search_entities", text=item.marker),
        lambda item: client("query_entities", kind="WorkItem", state="backlog", limit=50),
    )

    def keep_saving() -> None:
        while not is_over.wait(_SAVE_SECONDS):
            edited.write_text(edited.read_text() + "More.\n")

    def keep_committing() -> None:
        while not is_over.wait(_GIT_SECONDS):
            trees.git(root, "add", edited)
            trees.git(root, "commit", "--message=More")

    with ThreadPoolExecutor(3) as pool:
        running, _, _ = pool.submit(timed_ms, job), pool.submit(keep_saving), pool.submit(keep_committing)
        for read, item in zip(itertools.cycle(reads), itertools.cycle(sample)):
            waits.append(timed_ms(lambda read=read, item=item: read(item)))
            time.sleep(0.002)
            if running.done():
                break
        is_over.set()
    return running.result(), max(waits)
