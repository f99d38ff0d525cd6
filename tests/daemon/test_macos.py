"""macOS's side of the system seam, simulated."""

import errno
import os
from pathlib import Path

import pytest

from pkd.client import system
from pkd.daemon import tree_events
from tests.support.running import running
from tests.support.trees import edit, write_entity


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr(system, "IS_MACOS", True)


async def test_a_tree_of_any_size_takes_three_watches_and_edits_are_heard(git, root, monkeypatch):
    watched, backend = [], tree_events.RustNotify
    monkeypatch.setattr(tree_events, "RustNotify", lambda paths, *rest: watched.extend(paths) or backend(paths, *rest))
    for number in range(100):
        (root / f"context/notes/{number}").mkdir(parents=True)
    path = write_entity(root, "BACK-1", title="Before")
    async with running(root) as pkd:

        async def is_heard():
            return (await pkd("get_entity", id="BACK-1"))["title"] == "After"

        edit(path, "Before", "After")
        await pkd.until(is_heard)
        assert (await pkd("gateway_health"))["actors"]["watcher"]["blind"] is None
    assert set(watched) == {str(root), f"{root}/.git", f"{root}/context"}


@pytest.mark.parametrize(("refusal", "is_raised"), [(None, False), (errno.ENOTSUP, False), (errno.EIO, True)])
def test_a_full_flush_gives_way_to_a_plain_one_only_where_it_is_not_supported(monkeypatch, refusal, is_raised):
    calls = []

    def full(descriptor, request):
        calls.append("full")
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    monkeypatch.setattr(system.fcntl, "fcntl", full)
    monkeypatch.setattr(system.os, "fsync", lambda descriptor: calls.append("plain"))
    if is_raised:
        with pytest.raises(OSError, match="Input/output"):
            system.flush(0)
    else:
        system.flush(0)
    assert calls == (["full", "plain"] if refusal == errno.ENOTSUP else ["full"])


def test_the_boot_and_a_process_are_read_from_the_systems_own_programs(monkeypatch):
    said = {"kern.bootsessionuuid": "6F0C1B7E", "7": "  1 Sat Jan  2 17:05:54 2027     /Apps/Some Agent/node", "8": ""}
    monkeypatch.setattr(system, "_output", lambda *command: said[command[-1]].strip())
    assert system.boot_id() == "6F0C1B7E"
    assert vars(system.process(7)) == {"parent": 1, "started": "Sat Jan 2 17:05:54 2027", "name": "node"}
    assert system.process(8) is None
    assert system.desktop_alert("-e x")[-2:] == ["--", "-e x"]


def test_no_other_module_asks_which_system_it_runs_on():
    modules = Path(system.__file__).parents[1].rglob("*.py")
    asking = [path.name for path in modules if any(word in path.read_text() for word in ("sys.platform", '"/proc/'))]
    assert asking == ["system.py"]
