import os
import socket
import subprocess
import uuid
from types import SimpleNamespace

import anyio
import pytest

from pkd.daemon.systemd import ServiceManager
from tests.support.command import PKD


@pytest.fixture
def manager(request, tmp_path_factory, monkeypatch):
    """A socket of the test's own in systemd's place."""
    is_abstract = getattr(request, "param", "path") == "abstract"
    address = f"@pkd-test-{uuid.uuid4()}" if is_abstract else str(tmp_path_factory.mktemp("run") / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "40000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind("\0" + address[1:] if is_abstract else address)
        channel.settimeout(30)
        yield channel


def hear(manager):
    return manager.recv(4096).decode()


@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_the_daemon_says_that_it_is_ready_alive_and_stopping(root, command, manager):
    with subprocess.Popen([PKD, "serve", "--root", root]) as daemon:
        try:
            assert hear(manager) == "READY=1"
            assert all("WATCHDOG=1" in hear(manager) for _ in range(2))
        finally:
            daemon.terminate()
        while (message := hear(manager)) != "STOPPING=1":
            assert "WATCHDOG=1" in message
    assert daemon.returncode == 0


async def test_the_watchdog_is_fed_only_while_the_actors_are_well(pkd, manager):
    pkd.core.actors[0].state = "restarting"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ServiceManager.from_environment().keep_informed, SimpleNamespace(core=pkd.core))
        heard = [await anyio.to_thread.run_sync(hear, manager) for _ in range(3)]
        pkd.core.actors[0].state = "running"
        while "WATCHDOG=1" not in await anyio.to_thread.run_sync(hear, manager):
            pass
        tasks.cancel_scope.cancel()
    assert heard == ["READY=1", "STATUS=Restarting the indexer", "STATUS=Restarting the indexer"]


def test_another_process_watchdog_is_not_fed_and_children_inherit_nothing(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    assert ServiceManager.from_environment().watchdog_seconds is None
    assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"} & os.environ.keys()
