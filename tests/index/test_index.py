"""The index is derived: whatever happens to it, answers are complete."""

import json
import shutil
import sqlite3
import subprocess
import sys

import anyio
import pytest

from pkd.store.disk import Disk
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import edit, write_entity


class CountingDisk(Disk):
    def __init__(self, root):
        super().__init__(str(root))
        self.entities_read, self.locked = [], set()

    def read(self, path, *limit):
        self.entities_read += [path] if path.endswith(".md") else []
        return super().read(path, *limit)

    def entries(self, folder):
        if folder in self.locked:
            raise PermissionError(13, "Permission denied")
        return super().entries(folder)


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def garble_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[:20_000] + b"\xff" * (len(content) - 20_000))


def make_older(path):
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 1")
    connection.close()


@pytest.mark.parametrize(
    "damage",
    [lambda path: path.unlink(), lambda path: path.write_text("garbage"), truncate, garble_the_middle, make_older],
)
async def test_a_damaged_index_is_rebuilt_unasked(root, damage):
    async with running(root) as pkd:
        items = {await pkd.add() for _ in range(20)}
    damage(root / ".pkd/index.sqlite")
    async with running(root) as pkd:
        assert set(await pkd.ids("search_entities", text="work", kind="WorkItem")) == items
        assert await pkd.drift() == {}


async def test_deleting_the_state_folder_under_a_live_daemon_loses_nothing(git, pkd):
    before = await pkd.add()
    shutil.rmtree(pkd.root / ".pkd")
    after = await pkd.add()
    assert await pkd.ids("query_entities", kind="WorkItem") == [after, before]
    assert (await pkd("run_pk_doctor"))["findings"] == []
    assert ".pkd" not in git("status", "--porcelain")


async def test_a_restart_rereads_only_what_changed(root):
    paths = [write_entity(root, f"BACK-{number}") for number in range(30)]
    async with running(root) as pkd:
        while await pkd.core.read(lambda view: "" in view.index.stamps_under("context").values()):
            await pkd.settle()  # a file only just written is not yet trusted by its timestamp
    edit(paths[3], "title: Work", "title: Task")
    async with running(root, disk=(disk := CountingDisk(root))) as pkd:
        assert (await pkd("get_entity", id="BACK-3"))["title"] == "Task BACK-3"
        assert set(disk.entities_read) == {"context/workitems/BACK-3.md"}


async def test_an_unreadable_folder_is_an_error_and_its_rows_stay(root):
    write_entity(root, "BACK-1")
    async with running(root, disk=(disk := CountingDisk(root))) as pkd:
        disk.locked.add("context/workitems")
        assert (await pkd("reindex")).items() >= {"entities": 1, "errors": 1}.items()
        assert (await pkd.rows("list_errors"))[0]["path"] == "context/workitems"


async def test_creates_during_a_rebuild_are_all_found(root):
    for number in range(2000):
        write_entity(root, f"BACK-{number}")
    async with running(root) as pkd:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(pkd, "reindex")
            made = {await pkd.add("Fresh") for _ in range(50)}
        assert set(await pkd.ids("search_entities", text="fresh", kind="WorkItem")) == made
        assert (await pkd("stats"))["kinds"]["WorkItem"] == 2050


async def test_a_rebuild_takes_in_what_changed_after_it_read_the_files(root, tmp_path):
    edited, deleted, broken = (write_entity(root, f"BACK-{number}") for number in range(3))
    async with running(root) as pkd:
        edit(broken, "title:", "title: [")

        async def once_all_is_read(done, total, message):
            edit(edited, "title: Work", "title: Task")
            deleted.unlink()
            await pkd.add("Fresh")

        await pkd.settle()
        await pkd.core.sweep(once_all_is_read, rebuild=True)
        titles = {row["title"] for row in await pkd.rows("query_entities", kind="WorkItem")}
        assert titles == {"Task BACK-0", "Work BACK-2", "Fresh"}
        assert await pkd.drift() == {"BACK-0": "edited", "BACK-1": "deleted", "BACK-2": "broken"}
        await pkd("resolve_drift", id="BACK-2", action="revert")
        assert await index_equals_a_rebuild(pkd, tmp_path)


async def test_same_size_edits_within_one_tick_are_seen_by_a_sweep(root):
    path = write_entity(root, "BACK-1", title="Title 000")
    async with running(root, listen=False) as pkd:
        for number in range(1, 30):
            edit(path, f"Title {number - 1:03}", f"Title {number:03}")
            await pkd.settle()
            assert (await pkd("get_entity", id="BACK-1"))["title"] == f"Title {number:03}"


@pytest.mark.parametrize(("name", "count", "broken"), [("processkit", 1372, 0), ("aibox", 626, 1)])
async def test_a_real_tree_opens_as_the_census_has_it(command, real_tree, shared, name, count, broken):
    root = real_tree(name)
    census = json.loads(subprocess.check_output([sys.executable, shared / "tools/census.py", root]))

    async def rows(tool, **arguments):
        page = (await client.call_tool(tool, arguments | {"limit": 400})).structured_content
        return page["result"] + (
            await rows(tool, **arguments | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        )

    async with command.at(root).mcp() as client:
        found, errors = await rows("query_entities"), await rows("list_errors")
        records = await rows("query_by_interface", interface="Record")
    assert len(found) == count
    assert {row["id"]: (row["state"], row["storage_location"] or row["path"]) for row in found} == {
        entity_id: (entity["state"], entity["path"]) for entity_id, entity in census["entities"].items()
    }
    assert [error["path"] for error in errors if error["line"] > 1] == list(census["unparsable"])
    assert len(errors) == broken
    kinds = ("DecisionRecord", "LogEntry", "Migration")
    assert [row["id"] for row in records if row["kind"] in kinds] == [
        row["id"] for row in found if row["kind"] in kinds
    ]
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=root) == b""


async def test_rows_that_one_call_left_unread_keep_no_later_call_in_the_past(root):
    paths = [write_entity(root, f"BACK-{number}", title="Before") for number in range(3)]
    async with running(root) as pkd:
        unread = [await pkd.core.read(lambda view: view.index.each_row("")) for _ in range(3)]
        edit(paths[0], "Before", "After")
        await pkd.settle()
        assert ((await pkd("get_entity", id="BACK-0"))["title"], len(unread)) == ("After", 3)
