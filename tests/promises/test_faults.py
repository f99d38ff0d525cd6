"""Each I/O step of each kind of write fails in turn. The write happens whole or not at all."""

import errno
import itertools
import random
import resource
import shutil
import sys

import pytest

from pkd.model.errors import PkdError
from pkd.store.project import Project
from tests.support.faulty_disk import FaultyDisk
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import Time, running
from tests.support.trees import edit, snapshot, write_entity

MIGRATION = "MIG-planned"
OPERATIONS = [
    {"op": "update_field", "id": "BACK-a", "field": "priority", "value": "low"},
    {"op": "rename_entity", "id": "BACK-b", "to": "BACK-renamed"},
]
WRITES = {
    "create": ("create_workitem", {"title": "New"}),
    "move": ("transition_workitem", {"id": "BACK-a", "to_state": "cancelled"}),
    "batch": (
        "apply_batch",
        {
            "operations": [
                {"tool": "update_workitem", "arguments": {"id": "BACK-a", "title": "Changed"}},
                {"tool": "transition_workitem", "arguments": {"id": "BACK-b", "to_state": "cancelled"}},
            ]
        },
    ),
    "archive": ("create_archive", {"dry_run": False}),
    "migration": ("execute_migration", {"id": MIGRATION}),
}
ERRORS = (errno.ENOSPC, errno.EIO, errno.EACCES)


@pytest.fixture(params=WRITES)
async def write(request, root, tmp_path):
    """Gives a fresh copy of one tree for each attempt, and knows its two right outcomes."""
    for name in "ab":
        write_entity(root, f"BACK-{name}")
        write_entity(root, f"BACK-done-{name}", "workitems/done/2026/01", state="done")
    async with running(root, Time(), listen=False) as pkd:
        spec = {"source": "test", "from_version": "1", "to_version": "2", "operations": OPERATIONS}
        await pkd("create_ontology_entity", kind="Migration", id=MIGRATION, spec=spec)
        await pkd("plan_migration", id=MIGRATION)

    class Write:
        tool, arguments = WRITES[request.param]

        def copy(self):
            shutil.rmtree(tmp_path / "copy", ignore_errors=True)
            return shutil.copytree(root, tmp_path / "copy", ignore=shutil.ignore_patterns(".pkd"))

        async def attempt(self, pkd):
            try:
                await pkd(self.tool, **self.arguments)
            except PkdError as error:
                return error.code
            return "ok"

        async def outcome(self, pkd):
            """Before or after, and nothing in between."""
            assert (await pkd("run_pk_release_audit"))["findings"] == []
            assert not list(pkd.root.rglob("*.tmp"))
            return self.outcomes[await self.picture(pkd)]

        async def picture(self, pkd):
            rows = await pkd.rows("query_entities")
            return repr(sorted((row["kind"], row["title"], row["state"], row["tier"], row["updated"]) for row in rows))

    made = Write()
    async with running(made.copy(), Time(), listen=False) as pkd:
        before = await made.picture(pkd)
        assert await made.attempt(pkd) == "ok"
        made.outcomes = {before: "before", await made.picture(pkd): "after"}
    return made


def every_step(write):
    """Fresh trees and disks, until the step to fail lies past the end of the write and its checkpoint."""
    for at in itertools.count(1):
        root = write.copy()
        disk = FaultyDisk(root)
        yield at, root, disk
        if disk.steps < at:
            assert at > 7
            return


@pytest.mark.parametrize("mode", ["once", "for-good"])
async def test_a_failed_step_leaves_what_the_reply_says(write, mode, tmp_path):
    for at, root, disk in every_step(write):
        async with running(root, Time(), disk, listen=False) as pkd:
            disk.arm(at, mode, ERRORS[at % 3])
            code = await write.attempt(pkd)
            steps = disk.steps
            disk.heal()
            await pkd("update_workitem", id="BACK-a")  # the next write finishes whatever was cut off
            allowed = {"ok": ["after"], "storage_failed": ["before"], "outcome_unknown": ["before", "after"]}[code]
            assert await write.outcome(pkd) in allowed, (at, code)
            assert mode == "for-good" or code != "outcome_unknown"
        disk.steps = steps


@pytest.mark.parametrize("power_cut", [False, True], ids=["crash", "power cut"])
async def test_a_crash_at_any_step_and_again_in_recovery_loses_nothing(write, power_cut, tmp_path):
    draw = random.Random(3)
    for at, root, disk in every_step(write):
        async with running(root, Time(), disk, listen=False, boot="first") as pkd:
            disk.arm(at, "crash", errno.EIO)
            code = await write.attempt(pkd)
        boot = "second" if power_cut else "first"
        if power_cut:
            disk.cut_power(draw)
        again = FaultyDisk(root)
        again.arm(draw.randint(1, 8), "crash", errno.EIO)
        async with running(root, Time(), again, listen=False, boot=boot):
            pass
        async with running(root, Time(), listen=False, boot=boot) as pkd:
            assert await write.outcome(pkd) in (["after"] if code == "ok" else ["before", "after"]), at
            assert at % 4 or await index_equals_a_rebuild(pkd, tmp_path)


async def crash_before_the_renames(root):
    async with running(root, disk=(disk := FaultyDisk(root)), listen=False) as pkd:
        await pkd("update_workitem", id="BACK-a")
        await pkd("log_event", event_type="milestone", summary="Opens the journal")
        disk.arm(5, "crash", errno.EIO)
        assert (await pkd.refused("update_workitem", id="BACK-a", title="By the tool")).code == "outcome_unknown"


async def test_a_hand_edit_between_crash_and_restart_stands_and_the_tools_version_is_kept(root):
    path = write_entity(root, "BACK-a")
    await crash_before_the_renames(root)
    edit(path, "title: Work", "title: By hand")
    async with running(root) as pkd:
        [notice] = [each for each in pkd.core.notices.since(0) if each["type"] == "recovery"]
        assert "By hand" in path.read_text()
        assert "By the tool" in (root / notice["path"]).read_text()
        assert await pkd.drift() == {"BACK-a": "edited"}


async def test_a_finished_write_is_not_replayed_over_a_later_checkout(git, root):
    write_entity(root, "BACK-a")
    git.commit()
    before = snapshot(root)
    async with running(root, disk=(disk := FaultyDisk(root)), listen=False) as pkd:
        await pkd("update_workitem", id="BACK-a", title="By the tool")
        disk.arm(1, "crash", errno.EIO)  # before the checkpoint
    git("stash", "-u")
    async with running(root):
        assert snapshot(root) == before


async def test_writes_stay_durable_after_the_journal_is_deleted_under_the_daemon(root):
    async with running(root, disk=(disk := FaultyDisk(root)), boot="first") as pkd:
        items = [await pkd.add()]
        shutil.rmtree(root / ".pkd")
        items += [await pkd.add(), await pkd.add()]
        disk.arm(1, "crash", errno.EIO)
    disk.cut_power(random.Random(5))
    async with running(root, boot="second") as pkd:
        assert await pkd.ids("query_entities", kind="WorkItem") == items[::-1]
        assert (await pkd("run_pk_doctor"))["findings"] == []


@pytest.mark.parametrize("boot", ["first", "second", None], ids=["killed", "rebooted", "no boot id"])
@pytest.mark.parametrize("acknowledged", [False, True], ids=["cut off", "acknowledged"])
async def test_a_write_is_never_replayed_onto_another_branch(git, root, boot, acknowledged):
    write_entity(root, "BACK-a")
    git.commit()
    on_main = snapshot(root)
    git("checkout", "-b", "feature")
    async with running(root, disk=(disk := FaultyDisk(root)), listen=False, boot=boot and "first") as pkd:
        await pkd.add("On the branch")
        disk.arm(1 if acknowledged else 6, "crash", errno.EIO)
        if not acknowledged:
            await pkd.refused("update_workitem", id="BACK-a", title="On the branch")
    git.commit()
    git("checkout", "main")
    async with running(root, boot=boot) as pkd:
        assert snapshot(root) == on_main
        assert await pkd.drift() == {}


async def test_a_write_that_was_cut_off_is_finished_after_a_commit_on_its_own_branch(git, root):
    path = write_entity(root, "BACK-a")
    git.commit()
    await crash_before_the_renames(root)
    git("commit", "--allow-empty", "-m", "Other work")
    async with running(root) as pkd:
        assert ("By the tool" in path.read_text(), await pkd.drift()) == (True, {})


async def test_a_new_project_in_a_deleted_ones_place_does_not_get_its_spare_state(tmp_path):
    def spare_folder():
        (root := tmp_path / "project").mkdir()
        (root / ".pkd").write_text("in the way")
        folder = Project(root).state.path
        shutil.rmtree(root)
        shutil.rmtree(folder)
        return folder

    assert spare_folder() != spare_folder()


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process")
async def test_where_the_index_cannot_grow_an_acknowledged_item_is_never_said_not_to_exist(command):
    async with command.mcp() as agent:

        async def call(tool, **arguments):
            return (await agent.call_tool(tool, arguments)).structured_content

        await call("stats")
        pid = (await call("gateway_health"))["pid"]
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        made, codes = [], set()
        while len(made) < 200 and not codes:
            if "code" in (reply := await call("create_workitem", title="Acknowledged")):
                break
            made.append(reply["id"])
            await call("list_drift")  # which has the index commit
            codes = {(await call("get_entity", id=each)).get("code") for each in made} - {None}
        assert made
        assert codes and codes <= {"storage_failed", "not_indexed"}
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert (await call("run_pk_doctor"))["findings"] == []
        assert [(await call("get_entity", id=each))["id"] for each in made] == made
