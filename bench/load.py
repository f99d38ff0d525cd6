"""The daemon under load, beside long work, and at rest."""

import multiprocessing
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import trees
from bench.clients import PKD, Client, Stdio
from bench.measure import Figures, Table, cpu_seconds, median_ms, megabytes, timed_ms

_WRITERS, _WRITES_EACH = 8, 400
_IDLE_SECONDS = 20


def run(sizes: list[int], seed: int) -> Table:
    table = Table()
    for size in sizes:
        with trees.project() as root:
            table[f"{size:,}"] = _measure(root, trees.write_history(root, size, seed))
    return table


def _measure(root: Path, items: list[trees.Item]) -> Figures:
    client, worker = Stdio(f"{PKD} mcp", root), Stdio(f"{PKD} mcp", root)
    client("stats")
    pid, sample = client("gateway_health")["pid"], random.Random(0).sample(items, 200)
    before = cpu_seconds(pid)
    time.sleep(_IDLE_SECONDS)
    figures: Figures = {"idle, % of a core": (cpu_seconds(pid) - before) / _IDLE_SECONDS * 100}
    figures["hand edit announced"] = _announcement_ms(root, [item for item in items if item.state == "backlog"][:7])
    for name, job in (
        ("rebuild", lambda: worker("reindex")),
        ("doctor", lambda: worker("run_pk_doctor")),
        (
            "archive run",
            lambda: figures.update({"entities packed": worker("create_archive", dry_run=False)["removed"]}),
        ),
    ):
        figures[name], figures[f"read beside {name}, 99th percentile"] = _beside(job, client, sample)
    cold = [item for item in sample if item.state == "done"]
    figures["extraction"] = median_ms(
        lambda i: client("extract_archive_payload", entity_id=i.id), cold, lambda i: i.marker
    )
    figures["8 writers, writes a second"] = _writes_a_second(root)
    figures["daemon's peak, MB"] = megabytes(pid, "VmHWM")
    for each in (client, worker):
        each.close()
    return figures


def _beside(job: Callable[[], object], client: Client, sample: list[trees.Item]) -> tuple[float, float]:
    """How long the job takes, and how long a get, a search or a list takes meanwhile."""
    reads = (
        lambda item: client("get_entity", id=item.id),
        lambda item: client("search_entities", text=item.marker),
        lambda item: client("query_entities", kind="WorkItem", state="backlog"),
    )
    times: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed_ms, job)
        while not running.done() or len(times) < 2:
            times.append(timed_ms(lambda: reads[len(times) % 3](sample[len(times) % len(sample)])))
            time.sleep(0.002)
    return running.result(), statistics.quantiles(times, n=100, method="inclusive")[98]


def _announcement_ms(root: Path, items: list[trees.Item]) -> float:
    """From saving `state: done` over `state: backlog` until a subscriber hears of it."""
    subscriber = Stdio(f"{PKD} mcp", root)
    subscriber.request("resources/subscribe", {"uri": "pkd://drift"})
    times = []
    for item in items:
        path = root / subscriber("get_entity", id=item.id)["path"]
        text = path.read_text().replace("state: backlog", "state: done")
        time.sleep(0.5)
        times.append(timed_ms(lambda path=path, text=text: (path.write_text(text), subscriber.receive())))
        subscriber("resolve_drift", id=item.id, action="revert")
    subscriber.close()
    return statistics.median(times)


def _writes_a_second(root: Path) -> float:
    barrier = multiprocessing.Barrier(_WRITERS + 1)
    writers = [multiprocessing.Process(target=_keep_writing, args=(root, barrier)) for _ in range(_WRITERS)]
    for writer in writers:
        writer.start()
    barrier.wait(60)
    took = timed_ms(lambda: barrier.wait(120))
    for writer in writers:
        writer.join()
    return _WRITERS * _WRITES_EACH / took * 1000


def _keep_writing(root: Path, barrier) -> None:
    client = Stdio(f"{PKD} mcp", root)
    barrier.wait()
    for number in range(_WRITES_EACH):
        assert client("create_workitem", title=f"Written under load {number}")["index_updated"]
    barrier.wait()
    client.close()
