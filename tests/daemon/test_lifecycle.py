"""One daemon a project, however it is started, and work goes on where there can be none."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import anyio
import pytest

from pkd.cli.stdio import in_process
from pkd.client import locations
from pkd.client.client import Client
from pkd.client.connection import connect, dial
from pkd.client.locations import find_root
from pkd.client.ownership import Ownership
from pkd.client.repository import git_top
from pkd.daemon.actor import Actor
from pkd.daemon.supervisor import Daemon
from pkd.daemon.worktree import Worktree
from pkd.model.errors import NoProject
from pkd.store.project import Project
from tests.support.command import PKD
from tests.support.trees import write, write_entity


def lock_is_released(root):
    """Blocks until the daemon has gone."""
    return subprocess.run(["flock", root, "true"], timeout=20).returncode == 0


@pytest.mark.parametrize(
    "markers", [["pkd.toml"], ["AGENTS.md", "context/x"], ["aibox.toml", "context/x"], [".git", "context/x"]]
)
def test_the_root_is_the_nearest_marked_folder_upwards(tmp_path, monkeypatch, markers):
    for marker in markers:
        write(tmp_path / "project" / marker, "")
    monkeypatch.chdir(write(tmp_path / "project/deep/down/AGENTS.md", "").parent)
    assert find_root() == str(tmp_path / "project")


def test_the_search_for_a_root_stops_at_gits_top_level_and_creates_nothing(root, command, monkeypatch):
    inner = write(root / "vendor/.git", "").parent
    monkeypatch.chdir(inner)
    with pytest.raises(NoProject):
        find_root()
    refused = subprocess.run([PKD, "mcp"], capture_output=True, text=True)
    assert (refused.returncode, "--root" in refused.stderr, os.listdir(inner)) == (1, True, [".git"])
    monkeypatch.setenv("PKD_ROOT", str(root))
    assert find_root() == str(root)


def test_the_empty_git_folder_that_a_sandbox_mounts_is_no_top_level(root, git, monkeypatch):
    (root / "src/.git").mkdir(parents=True)
    (root / "src/context").mkdir()
    monkeypatch.chdir(root / "src")
    assert (find_root(), git_top(os.getcwd())) == (str(root), str(root))


def test_above_a_project_the_remedy_names_it_and_not_init(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "all/.git", "").parent)
    project = write(tmp_path / "all/apps/my app/pkd.toml", "").parent
    with pytest.raises(NoProject) as refused:
        find_root()
    assert str(project) in refused.value.remedy and "pkd init" not in refused.value.remedy


def test_twenty_clients_at_once_share_one_daemon_whatever_the_root_is_called(command, tmp_path):
    root = tmp_path / ("très long dossier " * 12)
    write_entity(root, "BACK-1")
    write(root / "AGENTS.md", "")
    (tmp_path / "link").symlink_to(root)
    clients = [command.at(root), command.at(tmp_path / "link")] * 10
    with ThreadPoolExecutor(20) as pool:
        healths = list(pool.map(lambda client: client.call("gateway_health"), clients))
    assert {(health["pid"], health["runtime"], health["root"]) for health in healths} == {
        (healths[0]["pid"], "daemon", str(root))
    }
    assert set(healths[0]["actors"]) == {"gateway", "writer", "indexer", "watcher", "lookout", "archiver", "historian"}


def test_start_status_and_stop(command):
    assert not command.json("status")["running"]
    pid = command.json("start")["pid"]
    status = command.json("status")
    assert (status["pid"], command.json("start")["pid"]) == (pid, pid)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (Path(status["socket"]), Path(status["socket"]).parent)] == [
        0o600,
        0o700,
    ]
    assert "already serves" in command("serve", check=False).stderr
    command("stop")
    assert (command.json("status")["running"], os.path.exists(status["socket"])) == (False, False)


def test_the_daemon_outlives_its_starter_and_the_relay_ends_with_its_input(command):
    request = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert json.loads(command("mcp", input=json.dumps(request)).stdout)["id"] == 1
    assert command.json("status")["running"]


def test_git_clean_starts_no_second_writer(git, command):
    pid = command.call("gateway_health")["pid"]
    item = command.call("create_workitem", title="Kept")["id"]
    git.commit()
    git("clean", "-xfd")
    assert command.call("get_entity", id=item)["title"] == "Kept"
    assert command.call("gateway_health")["pid"] == pid


def test_a_killed_daemon_is_replaced_by_the_next_call(command):
    item = command.call("create_workitem", title="Kept")["id"]
    os.kill(command.call("gateway_health")["pid"], signal.SIGKILL)
    assert command.call("get_entity", id=item)["title"] == "Kept"


def test_a_daemon_whose_project_is_deleted_exits(command, root):
    command("start")
    assert lock_is_released(root.rename(root.with_name("moved")))


def test_a_newer_client_replaces_a_daemon_that_was_started_on_demand(command, root):
    command.call("gateway_health")
    with closing(dial(str(root))) as stream:
        stream.sendall(b'{"jsonrpc":"2.0","id":0,"method":"pkd/hello","params":{"version":"999.0.0"}}\n')
        assert stream.recv(100) == b""
    assert lock_is_released(root)


async def test_a_daemon_that_was_started_on_demand_exits_when_idle(root):
    with anyio.fail_after(20):
        await Daemon(Worktree(Project(root), Ownership.take(str(root)), idle_seconds=0), None, None).run()
    assert lock_is_released(root)


async def test_a_crashed_actor_is_restarted_and_says_so():
    class Flaky(Actor):
        async def run(self):
            if not self.restarts:
                raise RuntimeError("planted")

    await (actor := Flaky()).supervise()
    assert actor.status() == {"state": "stopped", "restarts": 1, "last_error": "RuntimeError: planted"}


def test_a_missing_home_and_runtime_folder_do_not_matter(command):
    environment = {"PATH": os.environ["PATH"], "HOME": "/nonexistent", "XDG_RUNTIME_DIR": "/nonexistent"}
    assert json.loads(command("call", "gateway_health", env=environment).stdout)["runtime"] == "daemon"


def test_a_client_with_another_runtime_folder_finds_the_same_daemon(command, tmp_path_factory):
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path_factory.mktemp("run"))}
    assert command.json("start", env=environment)["pid"] == command.call("gateway_health")["pid"]


def test_with_no_socket_two_agents_work_in_process_side_by_side(root, monkeypatch):
    monkeypatch.setattr(locations, "runtime_folders", list)
    agents = [Client(connect(str(root), {}, in_process)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        made = list(
            pool.map(lambda agent: [agent.call("create_workitem", {"title": "T"})["id"] for _ in range(5)], agents)
        )
    for agent in agents:
        with closing(agent):
            assert {row["id"] for row in agent.rows("query_workitems")} == {*made[0], *made[1]}
            assert agent.call("gateway_health")["runtime"] == "in-process"


def test_the_relay_imports_nothing_but_the_standard_library():
    listing = "import sys; before = set(sys.modules); import pkd.cli.stdio; print(*set(sys.modules) - before)"
    imported = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    }
    assert imported - sys.stdlib_module_names == {"pkd"}
    assert imported.isdisjoint({"typing", "hashlib", "subprocess"})  # each would slow every agent's start


def test_a_socket_that_was_cleaned_away_comes_back(command):
    status = command.json("start")
    os.unlink(status["endpoint"])
    while not os.path.exists(status["endpoint"]):
        command("status")
    with closing(socket.socket(socket.AF_UNIX)) as stream:
        assert stream.connect_ex(status["endpoint"]) == 0
