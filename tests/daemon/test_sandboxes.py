"""The command where sockets are forbidden, as in Codex and Claude Code, and where folders are read-only."""

import ctypes
import errno
import os
import platform
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pkd.cli.stdio import in_process
from pkd.client.client import Client
from pkd.client.connection import Connection, Refusal
from pkd.client.locations import private_folder
from pkd.client.pipes import dial_by_pipes
from tests.support.command import PKD

# connect, accept, sendto, shutdown, bind, listen, getsockname, getpeername, setsockopt, getsockopt
REFUSED = {"x86_64": [42, 43, 44, 48, 49, 50, 51, 52, 54, 55], "aarch64": [*range(200, 207), 208, 209, 210]}


def forbid_sockets():
    """A seccomp filter for this process and its children."""
    numbers = REFUSED[platform.machine()]
    load_number, allow, refuse = (0x20, 0, 0, 0), (0x06, 0, 0, 0x7FFF0000), (0x06, 0, 0, 0x50000 | errno.EPERM)
    tests = [(0x15, len(numbers) - position, 0, number) for position, number in enumerate(numbers)]
    steps = [load_number, *tests, allow, refuse]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    no_new_privileges, set_seccomp = 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


@pytest.mark.skipif(platform.system() != "Linux" or platform.machine() not in REFUSED, reason="needs seccomp")
@pytest.mark.parametrize("runtime", ["in-process", "daemon"])
def test_without_sockets_commands_read_and_write_one_at_a_time(git, command, root, runtime):
    boxed = {"preexec_fn": forbid_sockets, "timeout": 60}
    if runtime == "daemon":
        command("start")
    item = command.json("add", "Large", "--description", "x" * 100_000, **boxed)["id"]
    with ThreadPoolExecutor() as pool:
        claims = pool.map(lambda name: command("claim", item, "--actor", name, check=False, **boxed), "abc")
        assert sorted(claim.returncode for claim in claims) == [0, 1, 1]
    assert command.json("call", "gateway_health", **boxed)["runtime"] == runtime
    assert len(command.json("show", item, **boxed)["spec"]["description"]) == 100_000
    assert not list(root.glob(".pkd/call-*"))


def test_pipes_give_no_token_and_the_daemon_opens_nothing_but_pipes(command, root, tmp_path):
    command("start")
    (outside := tmp_path / "outside").write_text("kept")
    os.mkfifo(root / ".pkd/call-1.requests")
    (root / ".pkd/call-1.replies").symlink_to(outside)
    with pytest.raises(Refusal, match="HTTP needs a daemon"):
        Connection(dial_by_pipes(str(root)), {"http": 0})
    with closing(Client(Connection(dial_by_pipes(str(root)), {}))) as client:
        assert client.call("gateway_health")["actors"]["gateway"]["connections"] == 1
    assert (outside.read_text(), list(root.glob(".pkd/call-*"))) == ("kept", [])


def test_a_client_that_began_without_a_daemon_writes_through_one_that_came_later(command, root, monkeypatch):
    with closing(Client(Connection(in_process(str(root)), {"actor": "early"}))) as early:
        assert early.call("gateway_health")["runtime"] == "in-process"
        command("start")
        item = early.call("create_workitem", {"title": "Seen"})["id"]
        assert command.call("query_events", subject=item)["result"][0]["actor"] == "early"

        monkeypatch.setattr("pkd.daemon.in_process.dial_by_pipes", lambda root: None)  # as beside an older daemon
        assert early.call("get_entity", {"id": item})["title"] == "Seen"
        with pytest.raises(Refusal) as caught:
            early.call("create_workitem", {"title": "Not written"})
        assert caught.value.code == "daemon_unreachable"


def test_where_all_is_read_only_reads_work_and_no_daemon_takes_the_project(git, command, root):
    box = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev"]
    if not shutil.which("bwrap") or subprocess.run([*box, "true"], capture_output=True).returncode:
        pytest.skip("needs bubblewrap")

    def boxed(*arguments, may_use_sockets=False):
        options = {"cwd": root, "capture_output": True, "text": True, "timeout": 60}
        hiding = ["--perms", "700" if may_use_sockets else "777", "--tmpfs", private_folder()]
        return subprocess.run([*box, *hiding, PKD, *arguments], **options)

    command("add", "Seen")
    assert "Seen" in boxed("ready").stdout
    assert "nothing was written" in boxed("add", "Not written").stderr
    command("stop")
    assert "Seen" in boxed("ready", may_use_sockets=True).stdout
    assert command.json("start")["runtime"] == "daemon"
