"""Agents one to a worktree: what each costs, how soon a new one answers, and whether git can remove it."""

import os
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench import trees
from bench.clients import PKD, Stdio, command
from bench.measure import Figures, Table, cpu_seconds, shared_megabytes

_WORKTREES, _REMOVALS = 8, 100
_IDLE_SECONDS = 10


def run(count: int, seed: int) -> Table:
    with trees.project() as root:
        items = trees.generate(count, seed)
        for item in items:
            trees.write_item(root, item)
        trees.commit(root)
        figures = _side_by_side(root, items[0])
    with trees.project() as root:
        trees.write_history(root, 200, seed)
        figures[f"removals that succeed, of {_REMOVALS}"] = sum(_is_removed(root, each) for each in range(_REMOVALS))
    return {f"{count:,}": figures}


@contextmanager
def beside(root: Path, probe: trees.Item) -> Iterator[dict[Stdio, float]]:
    """An agent in each of seven more worktrees, with the time until its first answer. Each has claimed an item."""
    folders, agents = [], {}
    try:
        for number in range(1, _WORKTREES):
            trees.git(root, "worktree", "add", folder := root.with_name(f"worktree-{number}")).check_returncode()
            folders.append(folder)
            os.sync()
            start = time.perf_counter()
            agent = Stdio(f"{PKD} mcp", folder)
            assert agent("get_entity", id=probe.id)["title"] == probe.title
            agents[agent] = (time.perf_counter() - start) * 1000
        for agent in agents:
            _work_a_little(agent)
        yield agents
    finally:
        for agent in agents:
            agent.close()
        for folder in folders:
            command(folder, "stop")


def _work_a_little(agent: Stdio) -> None:
    assert agent("search_entities", text=trees.COMMON[0])["result"]
    agent("update_workitem", id=agent("claim_workitem")["id"], priority="high")


def _side_by_side(root: Path, probe: trees.Item) -> Figures:
    with closing(Stdio(f"{PKD} mcp", root)) as first:
        first("stats")
        with beside(root, probe) as others:
            _work_a_little(first)
            agents = [first, *others]
            daemons = {agent("gateway_health")["pid"] for agent in agents}
            time.sleep(_IDLE_SECONDS)
            before = sum(map(cpu_seconds, daemons))
            time.sleep(_IDLE_SECONDS)
            processes = [*daemons, *(each.process.pid for each in agents)]
            return {
                "a new worktree's first answer": statistics.median(others.values()),
                f"{_WORKTREES} worktrees and agents, MB": shared_megabytes(processes),
                "idle, % of a core": (sum(map(cpu_seconds, daemons)) - before) / _IDLE_SECONDS * 100,
            }


def _is_removed(root: Path, number: int) -> bool:
    """Just after a write, and up to the checkpoint that follows it."""
    command(root, "list")
    trees.git(root, "worktree", "add", folder := root.with_name(f"brief-{number}")).check_returncode()
    agent = Stdio(f"{PKD} mcp", folder)
    agent("create_workitem", title="Last words")
    time.sleep(number % 10 * 0.03)
    trees.git(root, "worktree", "remove", "--force", folder)
    time.sleep(0.1)
    agent.close()
    return not folder.exists()
