"""Each actor crashes and goes on; and a long write holds up neither reads nor other writes."""

import socket
import subprocess
import threading
from contextlib import asynccontextmanager

import anyio
import pytest
from anyio import to_thread

from pkd.daemon.archiver import Archiver
from pkd.daemon.core import Core
from pkd.daemon.gateway import Gateway
from pkd.daemon.notices import Notices
from pkd.model.errors import PkdError
from pkd.store.project import Project
from tests.support.invariants import index_equals_a_rebuild
from tests.support.raw import Raw
from tests.support.running import Running
from tests.support.trees import edit, write_entity


def fail_once(owner, name):
    """The event is set when it has failed."""
    failed = anyio.Event()

    def failing(*arguments, **options):
        delattr(owner, name)
        failed.set()
        raise RuntimeError("planted")

    setattr(owner, name, failing)
    return failed


# A step in the middle of each actor's own work.
STEPS = {
    "indexer": lambda actor: (actor._updating, "reread"),
    "watcher": lambda actor: (actor, "_do"),
    "writer": lambda actor: (actor, "_checkpoint"),
    "archiver": lambda actor: (actor, "run_if_due"),
    "gateway": lambda actor: (actor, "serve"),
}


@pytest.mark.parametrize("name", STEPS)
async def test_an_actor_that_crashes_is_restarted_and_nothing_is_lost(git, root, tmp_path, name):
    listener = socket.create_server(address := str(tmp_path / "s"), family=socket.AF_UNIX)
    core = Core(Project(root), Notices())
    others = [Archiver(core), Gateway(core, listener)]
    [actor] = [each for each in (*core.actors, *others) if each.name == name]
    path = write_entity(root, "BACK-1", title="Before")
    failed = fail_once(*STEPS[name](actor))

    def ask_over_the_socket():
        with socket.socket(socket.AF_UNIX) as stream:
            stream.connect(address)
            with stream.makefile("rb") as reading, stream.makefile("wb") as writing:
                return Raw(reading, writing).call("gateway_health")

    async with core.running(others):
        pkd = Running(core)
        with socket.socket(socket.AF_UNIX) as first:
            first.connect(address)
        while True:
            try:
                await pkd("stats")
                break
            except PkdError:
                assert failed.is_set()
        made = await pkd.add("Made")
        edit(path, "Before", "After")
        await failed.wait()

        async def is_back():
            return (actor.restarts, actor.state) == (1, "running")

        await pkd.until(is_back)
        later = await pkd.add("Later")
        assert await pkd.ids("query_entities", kind="WorkItem") == [later, made, "BACK-1"]
        assert await pkd.drift() == {"BACK-1": "edited"}
        health = await to_thread.run_sync(ask_over_the_socket)
        assert health["ok"]
        assert {each: status["restarts"] for each, status in health["actors"].items() if status["restarts"]} == {
            name: 1
        }
        assert await index_equals_a_rebuild(pkd, tmp_path)
    listener.close()
    core.project.close()


@asynccontextmanager
async def held_in_planning(pkd, work):
    """A long write whose first plan waits, once `work` has run, until the block ends. Gives its number of plans."""
    plans, planned, may_go_on = [], threading.Event(), threading.Event()

    def held(tx):
        plans.append(work(tx))
        planned.set()
        assert may_go_on.wait(30)
        return {}

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: pkd.core.write(held, "tester", slow=True))
        await to_thread.run_sync(planned.wait)
        try:
            yield plans
        finally:
            may_go_on.set()


def adding_to_the_title(item):
    return lambda tx: tx.update(entity := tx.open(item), {"title": f"{entity.title} long"})


async def test_reads_writes_edits_and_git_go_on_while_a_long_write_is_planned(git, pkd):
    item, other = await pkd.add("Item"), await pkd.add("Other")
    async with held_in_planning(pkd, adding_to_the_title(item)) as plans:
        await pkd("update_workitem", id=other, priority="high")
        edit(await pkd.file(other), "Other", "By hand")
        git.commit()
        assert await pkd.drift() == {other: "edited"}
    assert (len(plans), (await pkd("get_entity", id=item))["title"]) == (1, "Item long")


@pytest.mark.parametrize("by", ["tool", "hand"])
async def test_a_long_write_is_planned_again_if_what_it_read_has_changed(git, pkd, by):
    item = await pkd.add("Item")
    async with held_in_planning(pkd, adding_to_the_title(item)) as plans:
        if by == "tool":
            await pkd("update_workitem", id=item, title="Changed")
        else:
            edit(await pkd.file(item), "title: Item", "title: Changed")
    assert (len(plans), (await pkd("get_entity", id=item))["title"]) == (2, "Changed long")
    assert await pkd.drift() == {}


async def test_a_long_write_cannot_close_a_cycle_with_a_link_made_meanwhile(pkd):
    first, second = await pkd.add("First"), await pkd.add("Second")
    with pytest.RaisesGroup(pytest.RaisesExc(PkdError, match="cycle")):
        async with held_in_planning(pkd, lambda tx: tx.update(tx.open(first), {"blocks": [second]})):
            await pkd("link_entities", from_id=second, to_id=first, relation="blocks")


async def test_a_long_write_reports_progress(pkd):
    reports, reported = [], threading.Event()

    async def progress(done, total, message):
        reports.append(message)
        reported.set()

    def work(tx):
        tx.create("WorkItem", {"title": "One"})
        assert reported.wait(30)
        return {}

    await pkd.core.write(work, "tester", slow=True, progress=progress)
    assert "1 file to write" in reports


async def test_git_never_runs_on_the_event_loop(git, pkd, monkeypatch):
    item = await pkd.add("Before")
    git.commit()
    threads, run = set(), subprocess.Popen.__init__

    def noting(*arguments, **options):
        threads.add(threading.current_thread())
        return run(*arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", noting)
    write_entity(pkd.root, "BACK-1")
    edit(await pkd.file(item), "Before", "After")
    await pkd("claim_workitem", id=item)
    await pkd("update_workitem", id="BACK-1", priority="low")
    await pkd("get_briefing")
    await pkd.settle()
    assert threads and threading.main_thread() not in threads
