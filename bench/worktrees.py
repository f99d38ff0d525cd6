"""Agents one to a worktree: what each costs, how soon a new one answers, and whether git can remove it."""

import os
import statistics
import time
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


def _side_by_side(root: Path, probe: trees.Item) -> Figures:
    folders, agents, times = [root], [Stdio(f"{PKD} mcp", root)], []
    try:
        agents[0]("stats")
        for number in range(1, _WORKTREES):
            folders.append(folder := root.with_name(f"worktree-{number}"))
            trees.git(root, "worktree", "add", folder).check_returncode()
            os.sync()
            start = time.perf_counter()
            agents.append(agent := Stdio(f"{PKD} mcp", folder))
            assert agent("get_entity", id=probe.id)["title"] == probe.title
            times.append((time.perf_counter() - start) * 1000)
        for agent in agents:
            assert agent("search_entities", text=trees.COMMON[0])["result"]
            agent("update_workitem", id=agent("claim_workitem")["id"], priority="high")
        daemons = {agent("gateway_health")["pid"] for agent in agents}
        time.sleep(_IDLE_SECONDS)
        before = sum(map(cpu_seconds, daemons))
        time.sleep(_IDLE_SECONDS)
        return {
            "a new worktree's first answer": statistics.median(times),
            f"{_WORKTREES} worktrees and agents, MB": shared_megabytes(
                [*daemons, *(each.process.pid for each in agents)]
            ),
            "idle, % of a core": (sum(map(cpu_seconds, daemons)) - before) / _IDLE_SECONDS * 100,
        }
    finally:
        for agent, folder in zip(agents, folders, strict=False):
            agent.close()
            command(folder, "stop")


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
