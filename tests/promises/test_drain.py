"""A team drains a backlog through branches, by the installed command, and works no item twice."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.trees import Git

ITEMS = int(os.environ.get("PKD_SOAK_ITEMS", "12"))
AGENTS = 8 if ITEMS > 12 else 4


class Drain:
    def __init__(self):
        self.held, self.done, self.endings = set(), set(), []
        self._merging = threading.Lock()  # as a hosting service merges one request at a time
        self._has_failed = False

    def run(self, command, remote, seed):
        git, draw = Git(command.root), random.Random(seed)
        try:
            with command.agent("--actor", f"agent-{seed}") as agent:
                while len(self.done) < ITEMS and not self._has_failed:
                    self._take_one(agent, git, remote, draw, f"work-{seed}-{draw.getrandbits(32)}")
        except BaseException:
            self._has_failed = True
            raise

    def _take_one(self, agent, git, remote, draw, branch):
        git("checkout", "--no-track", "-b", branch, "main" if remote == "." else "origin/main")
        claimed = agent.call("claim_workitem")
        if item := claimed.get("id"):
            assert item not in self.held | self.done, f"{item} was handed out twice"
            self.held.add(item)
            git.commit()
            self._end(agent, git, remote, item, branch, draw.choice(["merge", "squash", "rebase", "abandon"]))
        else:
            assert claimed["code"] == "nothing_ready", claimed
        git("checkout", "--detach")
        if not item or item not in self.done or draw.random() < 0.5:  # many a merged branch is never deleted
            with self._merging:
                git("branch", "-D", branch)

    def _end(self, agent, git, remote, item, branch, ending):
        self.endings.append(ending)
        if ending == "abandon":
            self.held.remove(item)
            git("checkout", "--detach", "HEAD~")
            return
        assert agent.call("close_workitem", id=item)["ok"]
        git.commit()
        with self._merging:
            git("fetch", remote, "main")
            trunk = git("rev-parse", "FETCH_HEAD")
            if ending == "rebase":
                git("rebase", trunk)
            else:
                git("checkout", "--detach", trunk)
                git("merge", "--squash" if ending == "squash" else "--no-ff", "-m", "Merge", branch)
                git.commit()
            git("push", remote, "HEAD:refs/heads/main")
        self.done.add(item)


@pytest.mark.timeout(120 + 5 * ITEMS)
@pytest.mark.parametrize("clones", [0, AGENTS // 2], ids=["worktrees", "clones"])
def test_no_item_is_worked_twice_and_nothing_is_left_over(git, command, tmp_path, clones):
    command("setup", "git")
    creates = [{"tool": "create_workitem", "arguments": {"title": f"Item {number}"}} for number in range(ITEMS)]
    command.call("apply_batch", operations=creates)
    git.commit()
    git("checkout", "--detach")
    git("clone", "--bare", git.root, tmp_path / "remote.git")
    remote = Git(tmp_path / "remote.git")
    repositories = [remote.clone(tmp_path / f"clone-{number}") for number in range(clones)] or [git]
    for repository in repositories[:clones]:
        command.at(repository.root)("setup", "git", "--claims", "origin")
    seats = [command.at(tmp_path / f"seat-{number}") for number in range(AGENTS)]
    for number, seat in enumerate(seats):
        repositories[number % len(repositories)]("worktree", "add", "--detach", seat.root)

    drain = Drain()
    with ThreadPoolExecutor(AGENTS) as agents:
        list(agents.map(drain.run, seats, ["origin" if clones else "."] * AGENTS, range(AGENTS)))

    print({ending: drain.endings.count(ending) for ending in sorted(set(drain.endings))})
    for seat in seats:
        Git(seat.root)("fetch", "origin" if clones else ".", "main")
        Git(seat.root)("checkout", "--detach", "FETCH_HEAD")
    for seat in seats:
        assert seat.json("claims")["result"] == []
        rows = seat.json("list", "--all", "--branches", "-n", "0")["result"]
        assert [(row["state"], "elsewhere" in row) for row in rows] == [("done", False)] * ITEMS
    seats[0]("doctor", "--release")
    assert remote("for-each-ref", "refs/pkd") == ""
