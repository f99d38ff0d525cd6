import errno
import shutil

from pkd.model.errors import StorageFailed
from pkd.store.disk import Disk
from tests.support.running import running
from tests.support.trees import edit, snapshot, write_entity

LOWER = {"op": "update_field", "kind": "WorkItem", "field": "priority", "value": "low"}
RENAME = {"op": "rename_entity", "id": "BACK-one", "to": "BACK-first"}


def work_in(root):
    """Without staging files, which the next sweep removes."""
    return {path: text for path, text in snapshot(root).items() if "/workitems/" in path and "/.pkd-" not in path}


class WatchedDisk(Disk):
    """Calls `before_step` ahead of everything that changes the disk."""

    before_step = None

    def __getattribute__(self, name):
        if name in ("append", "flush", "rename", "remove") and self.before_step:
            self.before_step()
        return super().__getattribute__(name)


def put_back(copy, root):
    """In place, because pkd trusts no journal in a copied folder."""
    shutil.rmtree(root / "context")
    for file in (root / ".pkd").glob("[!.]*"):
        file.unlink()
    shutil.copytree(copy, root, dirs_exist_ok=True)


async def planned(pkd):
    drafted = await pkd("draft_migration", kind="data-fix", summary="S", affected_files=[], operations=[LOWER, RENAME])
    await pkd("plan_migration", id=drafted["id"])
    return drafted["id"]


def write_work(root):
    write_entity(root, "BACK-one")
    write_entity(root, "BACK-two", parent="BACK-one")


async def test_a_plan_shows_the_diff_and_records_digests_but_changes_no_target(pkd, draft):
    created = await pkd("create_workitem", title="Work", priority="high")
    migration, before = await draft(LOWER, RENAME | {"id": created["id"]}), work_in(pkd.root)
    [change] = (await pkd("plan_migration", id=migration))["changes"]
    assert (change["change"], change["moved_from"]) == ("moved", created["path"])
    assert "-  priority: high\n+  priority: low" in change["diff"]
    sources = (await pkd("get_migration", id=migration))["planned"]["sources"]
    assert sources == [{"path": created["path"], "revision": created["revision"]}]
    assert work_in(pkd.root) == before


async def test_only_a_plan_of_the_files_as_they_are_is_executed_and_only_once(pkd, draft):
    item = await pkd.add()
    migration = await draft(LOWER)

    async def is_refused_until_planned_again():
        before = snapshot(pkd.root)
        assert (await pkd.refused("execute_migration", id=migration)).code == "stale_plan"
        assert snapshot(pkd.root) == before
        await pkd("plan_migration", id=migration)

    await is_refused_until_planned_again()
    await pkd("update_entity", id=item, set={"title": "Changed"})
    await is_refused_until_planned_again()
    await pkd.add("Another that fits")
    await is_refused_until_planned_again()
    await pkd("update_entity", id=migration, set={"operations": [LOWER | {"value": "high"}]})
    await is_refused_until_planned_again()
    edit(await pkd.file(item), "Changed", "By hand")
    await is_refused_until_planned_again()
    await pkd("create_note", title="Unrelated", body="Text")
    assert (await pkd("execute_migration", id=migration))["state"] == "applied"
    assert (await pkd.refused("execute_migration", id=migration)).code == "invalid_transition"


async def test_neither_a_plan_nor_its_log_entries_name_a_private_target(root):
    write_entity(root, "BACK-secret", folder="workitems/private")
    write_work(root)
    async with running(root) as pkd:
        await pkd("execute_migration", id=await planned(pkd))
        assert (await pkd("get_entity", id="BACK-secret"))["spec"]["priority"] == "low"
    assert not [path for path, text in snapshot(root).items() if b"BACK-secret" in text and "/private/" not in path]


async def test_an_execution_that_is_killed_at_any_step_is_whole_or_absent(root, tmp_path):
    write_work(root)
    disk, before, remains = WatchedDisk(str(root)), work_in(root), []

    def keep_what_a_kill_would_leave():
        remains.append(shutil.copytree(root, tmp_path / f"killed-{len(remains)}"))

    async with running(root, disk=disk) as pkd:
        migration = await planned(pkd)
        disk.before_step = keep_what_a_kill_would_leave
        await pkd("execute_migration", id=migration)
        disk.before_step = None
    after, states = work_in(root), set()
    assert any(work_in(each) not in (before, after) for each in remains)
    for killed in remains:
        put_back(killed, root)
        async with running(root, listen=False) as pkd:
            states.add(state := (await pkd("get_migration", id=migration))["state"])
            assert work_in(root) == {"pending": before, "applied": after}[state]
            assert bool(await pkd.rows("query_events", event_type="migration.executed")) == (state == "applied")
            assert await pkd.drift() == {}
    assert states == {"pending", "applied"}


async def test_an_execution_that_the_disk_refuses_at_any_step_changes_nothing(root):
    write_work(root)
    disk, steps_left = WatchedDisk(str(root)), 0

    def fail_once():
        nonlocal steps_left
        if (steps_left := steps_left - 1) == 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    async with running(root, disk=disk) as pkd:
        migration, disk.before_step = await planned(pkd), fail_once
        before = snapshot(root)
        for step in range(1, 100):
            steps_left = step
            try:
                await pkd("execute_migration", id=migration)
                break
            except StorageFailed:
                assert snapshot(root) == before
        assert step > 10
        assert (await pkd("get_entity", id="BACK-one"))["id"] == "BACK-first"


def test_the_command_plans_by_default_and_executes_with_apply(root, command):
    write_work(root)
    draft = command.call("draft_migration", kind="data-fix", summary="S", affected_files=[], operations=[RENAME])
    assert "+  parent: BACK-first" in command("migrate", draft["id"]).stdout
    assert (root / "context/workitems/BACK-one.md").exists()
    assert "Applied" in command("migrate", draft["id"], "--apply").stdout
    assert (root / "context/workitems/BACK-first.md").exists()
