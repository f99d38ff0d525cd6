"""One daemon serves a repository's worktrees, and lets each go by itself."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.daemon.test_lifecycle import lock_is_released
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import Git, edit, write, write_entity


@pytest.fixture
def add_worktree(git, tmp_path):
    def add(name):
        git("worktree", "add", tmp_path / name)
        return tmp_path / name

    write_entity(git.root, "BACK-1", title="Shared")
    git.commit()
    return add


def titles(command):
    return {row["title"] for row in command.json("list")["result"]}


def test_worktrees_share_a_daemon_and_nothing_else_and_it_ends_with_the_last(command, add_worktree):
    other = command.at(add_worktree("other"))
    command("add", "Here")
    other("add", "There")
    assert (titles(command), titles(other)) == ({"Shared", "Here"}, {"Shared", "There"})
    pid = command.json("status")["pid"]
    assert other.json("status")["pid"] == pid
    assert str(other.root) in (other.root / ".pkd/daemon.log").read_text()
    assert str(other.root) not in (command.root / ".pkd/daemon.log").read_text()

    command("stop")
    assert (command.json("status")["running"], other.json("status")["pid"]) == (False, pid)
    assert command.json("start")["pid"] == pid
    command("stop")
    other("stop")
    assert command.json("start")["pid"] != pid


def test_worktrees_that_start_at_once_find_one_daemon(command, add_worktree):
    commands = [command, *(command.at(add_worktree(f"w{number}")) for number in range(3))]
    starting = [subprocess.Popen([each.program, "list"], cwd=each.root, stdout=subprocess.DEVNULL) for each in commands]
    assert [process.wait() for process in starting] == [0] * 4
    assert len({each.json("status")["pid"] for each in commands}) == 1


def test_after_a_kill_each_worktree_is_served_again(command, add_worktree):
    other = command.at(add_worktree("other"))
    command("list")
    other("add", "Kept")
    os.kill(other.json("status")["pid"], signal.SIGKILL)
    assert (titles(other), titles(command)) == ({"Shared", "Kept"}, {"Shared"})
    assert command.json("status")["pid"] == other.json("status")["pid"]


def test_a_worktree_is_removed_just_after_a_write_and_nothing_comes_back(git, command, add_worktree):
    pid = command.json("start")["pid"]
    for _ in range(3):
        other = command.at(add_worktree("other"))
        assert titles(other) == {"Shared"}
        other("add", "Last words")
        lock = os.open(other.root, os.O_RDONLY)
        git("worktree", "remove", "--force", other.root)
        assert lock_is_released(f"/proc/{os.getpid()}/fd/{lock}")
        os.close(lock)
        assert not other.root.exists()
    assert command.json("status")["pid"] == pid


def test_a_worktree_that_is_moved_is_served_where_it_is_with_its_last_write(git, command, add_worktree, tmp_path):
    command("list")
    before = command.at(add_worktree("before"))
    before("add", "Last words")
    git("worktree", "move", before.root, tmp_path / "after")
    after = command.at(tmp_path / "after")
    assert titles(after) == {"Shared", "Last words"}
    assert (after.json("status")["root"], after.json("doctor", "--release")["findings"]) == (str(after.root), [])
    assert not before.root.exists()


async def test_an_agent_in_a_removed_worktree_is_told_so(git, command, add_worktree):
    other = command.at(add_worktree("other"))
    async with other.mcp() as agent:
        await agent.call_tool("stats")
        shutil.rmtree(other.root)
        for _ in range(2):
            reply = await agent.call_tool("create_workitem", {"title": "Too late"})
            assert reply.structured_content["code"] in ("no_project", "outcome_unknown")
        assert (await agent.call_tool("stats")).structured_content["code"] == "no_project"
    assert not other.root.exists()


async def test_a_new_worktree_parses_only_what_differs_from_its_sibling(git, root, add_worktree, tmp_path):
    for name in ("same", "edited", "broken", "removed"):
        write_entity(root, f"BACK-{name}", blocked_by=["BACK-1"])
    write(root / ".gitignore", "private/\n")
    git.commit()
    write_entity(root, "BACK-secret", "workitems/private", title="Zanzibar")
    async with running(root) as main:
        await main.add("Only on main")
    other = add_worktree("other")
    edit(other / "context/workitems/BACK-edited.md", "state: backlog", "state: in-progress")
    edit(other / "context/workitems/BACK-broken.md", "spec:", "spec: [")
    (other / "context/workitems/BACK-removed.md").unlink()
    Git(other).commit()

    parsed = []
    async with running(other, parsed=parsed) as pkd:
        differing = {path.rpartition("/")[2] for path in parsed if "only-on-main" not in path and "/logs/" not in path}
        assert differing <= {"BACK-edited.md", "BACK-broken.md"}
        assert await pkd.drift() == {"context/workitems/BACK-broken.md": "broken"}
        assert await index_equals_a_rebuild(pkd, tmp_path)
    assert not any(b"anzibar" in path.read_bytes() for path in (other / ".pkd").glob("*.sqlite*"))


async def test_a_siblings_index_is_not_borrowed_unless_pkd_made_it_there(git, root, add_worktree):
    async with running(root):
        pass
    write(root / ".pkd/.gitignore", "*\n")
    parsed = []
    async with running(add_worktree("other"), parsed=parsed):
        assert parsed == ["context/workitems/BACK-1.md"]
