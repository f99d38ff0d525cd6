"""Reads among many worktrees and branches, beside the same reads with none."""

import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from bench import trees
from bench.clients import PKD, Client, Stdio, command
from bench.measure import Figures, Table, median_ms, ms_until, timed_ms
from bench.race import DIALECTS, ENTITIES
from bench.trees import Item

_WORKTREES, _BRANCHES = 8, 200
_PAUSE_SECONDS = 0.1


def run(count: int, seed: int, peers: dict[str, str], skeletons: dict[str, str]) -> Table:
    items = trees.generate(count, seed)
    unstarted = [item for item in items if item.state == "backlog"]
    sample, table = random.Random(seed).sample(unstarted, 100), Table()
    with trees.project() as root:
        for item in items:
            trees.write_item(root, item, logged=True)
        trees.commit(root)
        command(root, "list")
        table["no branches"] = _reads(root, sample)
        _claim_on_branches(root)
        table[f"{_BRANCHES} branches"] = _among_worktrees(root, sample)
    if "backlog" in peers:
        table["Backlog.md"] = _backlog(peers["backlog"], skeletons["backlog"], items, unstarted[:_BRANCHES])
    return table


def _reads(root: Path, sample: list[Item]) -> Figures:
    command(root, "stop")
    start = time.perf_counter()
    client = Stdio(f"{PKD} mcp", root)
    client("get_entity", id=sample[0].id)
    figures: Figures = {"first answer after a restart": (time.perf_counter() - start) * 1000}
    time.sleep(3)  # the first judgement of drift
    figures |= {
        "get": median_ms(lambda item: ENTITIES.get(client, item), sample * 5, "title"),
        "ready": median_ms(lambda item: client("ready_work"), sample * 2, "title"),
        "list 50": median_ms(lambda item: ENTITIES.list_open(client), sample, "title"),
        "rare search": median_ms(lambda item: ENTITIES.search(client, item.marker), sample, "title"),
        "get, after a pause": _after_pauses(lambda: ENTITIES.get(client, sample[0])),
        "briefing": median_ms(lambda item: client("get_briefing"), sample[:20], "Ready"),
        "claims": median_ms(lambda item: client("list_claims"), sample[:20], "actor"),
    }
    client.close()
    return figures


def _after_pauses(call: Callable[[], object]) -> float:
    """Calls in quick succession share one check of the other trees; these do not."""
    times = sorted((time.sleep(_PAUSE_SECONDS), timed_ms(call))[1] for _ in range(21))
    return times[len(times) // 2]


def _claim_on_branches(root: Path) -> None:
    """Each branch takes the best ready item, and files a bug."""
    client = Stdio(f"{PKD} mcp", root)
    for number in range(_BRANCHES):
        client("claim_workitem", actor=f"agent-{number}")
        client("create_workitem", title=f"Found on branch {number}", type="bug")
        _commit_as_branch(root, f"work-{number}")
    client.close()


def _commit_as_branch(root: Path, name: str) -> None:
    for words in (["checkout", "-b", name], ["add", "--all"], ["commit", "--message=Work"], ["checkout", "main"]):
        trees.git(root, *words).check_returncode()


def _among_worktrees(root: Path, sample: list[Item]) -> Figures:
    folders = [root.with_name(f"worktree-{number}") for number in range(_WORKTREES - 1)]
    for number, folder in enumerate(folders):
        trees.git(root, "worktree", "add", folder, f"work-{number}").check_returncode()
    agents = [Stdio(f"{PKD} mcp", folder) for folder in folders]
    try:
        for agent in agents:
            agent("claim_workitem")
        figures = _reads(root, sample)
        agents.append(observer := Stdio(f"{PKD} mcp", root))
        delays = sorted(_seen_after(agents[number % len(folders)], observer, number) for number in range(21))
        trees.git(folders[0], "add", "--all")
        trees.git(folders[0], "commit", "--message=More").check_returncode()
        return figures | {
            "a write is seen in another worktree": delays[len(delays) // 2],
            "the same, at worst": delays[-1],
            "get, after a commit elsewhere": timed_ms(lambda: ENTITIES.get(observer, sample[0])),
            "claim": median_ms(lambda item: observer("claim_workitem"), sample[:20], "in-progress"),
        }
    finally:
        for agent in agents:
            agent.close()
        for folder in folders:
            command(folder, "stop")


def _seen_after(writer: Client, observer: Client, number: int) -> float:
    time.sleep(3 * _PAUSE_SECONDS)
    observer("stats")  # so that it has just looked, which is the worst moment
    writer("create_workitem", title=f"Sudden news{number}x")
    waited = ms_until(
        lambda: bool(observer("search_entities", text=f"news{number}x")["result"]), time.perf_counter(), 9
    )
    assert waited is not None
    return waited


def _backlog(start: str, skeleton: str, items: list[Item], claimed: list[Item]) -> Figures:
    """The skeleton's settings must have its branch checks on."""
    dialect = DIALECTS["backlog"]
    with trees.project(skeleton) as root:
        shutil.rmtree(root / ".git")
        paths = {item: dialect.write(root, item) for item in items}
        trees.commit(root)
        for number, item in enumerate(claimed):
            paths[item].write_text(paths[item].read_text().replace("status: To Do", "status: In Progress"))
            _commit_as_branch(root, f"work-{number}")
        started = time.perf_counter()
        client = Stdio(f"exec {start}", root)
        try:
            assert "Item" in str(dialect.list_open(client))
            return {
                "first answer after a restart": (time.perf_counter() - started) * 1000,
                "list 50": median_ms(lambda item: dialect.list_open(client), claimed[:5], "Item"),
            }
        finally:
            client.close()
