import shutil

import pytest

from tests.support.running import running


async def test_a_migration_moves_through_its_folders_and_each_step_is_logged(pkd, draft):
    migration = await draft()
    assert "/pending/" in (await pkd("get_migration", id=migration))["path"]
    assert "/in-progress/" in (await pkd("start_migration", id=migration))["path"]
    assert "/applied/" in (await pkd("apply_migration", id=migration, notes="Done by hand"))["path"]
    read = await pkd("get_migration", id=migration)
    assert (read["applied_by"], read["progress_notes"][0]["note"]) == ("tester", "Done by hand")
    assert read["started_at"] and read["applied_at"]
    events = [row["event_type"] for row in await pkd.rows("query_events", subject=migration)]
    assert events == ["migration.applied", "migration.transitioned", "migration.drafted"]


async def test_a_pending_migration_can_be_applied_at_once(pkd, draft):
    applied = await pkd("apply_migration", id=await draft())
    assert (applied["from_state"], applied["to_state"]) == ("pending", "applied")


async def test_a_rejection_keeps_its_reason_and_is_final(pkd, draft):
    rejected, waiting = await draft(), await draft()
    assert (await pkd.refused("reject_migration", id=rejected, reason=" ")).code == "invalid_argument"
    await pkd("reject_migration", id=rejected, reason="Not needed")
    assert (await pkd("get_migration", id=rejected))["rejected_reason"] == "Not needed"
    assert (await pkd.refused("apply_migration", id=rejected)).code == "invalid_transition"
    assert await pkd.ids("list_migrations", state="pending") == [waiting]


async def test_no_tool_marks_operations_as_applied_without_running_them(pkd, draft):
    migration = await draft({"op": "update_field", "id": await pkd.add(), "field": "priority", "value": "low"})
    await pkd("start_migration", id=migration)
    assert (await pkd.refused("apply_migration", id=migration)).code == "guard_failed"
    assert (await pkd.refused("transition_entity", id=migration, to_state="applied")).code == "guard_failed"


@pytest.mark.parametrize(
    ("operation", "said"),
    [
        ({"op": "run", "command": "ls"}, "op must be one of"),
        ({"op": "move_path", "path": "context/a"}, "needs to"),
        ({"op": "move_path", "path": "context/a", "to": ["context/b"]}, "to must be text"),
        ({"op": "update_field", "id": "A", "feild": "x", "value": 1}, "Did you mean 'field'"),
        ({"op": "update_field", "id": "A", "field": "x", "value": 1, "unset": True}, "exactly one of"),
        ({"op": "update_field", "id": "A", "field": "a..b", "value": 1}, "field must be"),
        ({"op": "update_field", "id": "A", "where": {}, "field": "a", "value": 1}, "goes with kind"),
        ({"op": "archive_payload", "ids": []}, "a list of ids"),
    ],
)
async def test_a_malformed_operation_is_refused_when_it_is_drafted(pkd, operation, said):
    error = await pkd.refused(
        "draft_migration", kind="data-fix", summary="S", affected_files=[], operations=[operation]
    )
    assert said in error.message


async def test_normalizing_renames_the_file_rewrites_references_and_keeps_history(pkd, draft):
    old, new = await draft(), "MIG-20260615_1200-CalmRiver"
    item = await pkd.add(description=f"Follows {old}.")
    result = await pkd("normalize_migration_filename", id=old, target_id=new)
    assert result["path"].endswith(f"/{new}.md")
    assert result["updated_references"] == [(await pkd("get_entity", id=item))["path"]]
    events = await pkd.rows("query_events", subject=old)
    assert events[0]["event_type"] == "migration.filename-normalized"
    assert events[-1]["id"] in result["preserved_history"]
    assert not (await pkd("normalize_migration_filename", id=new, target_id=new))["event_logged"]
    assert await pkd.drift() == {}


@pytest.mark.parametrize("tree", ["processkit", "aibox"])
async def test_a_draft_is_valid_under_the_real_trees_own_schemas(real_tree, root, tree):
    shutil.copytree(real_tree(tree) / "context/schemas", root / "context/schemas")
    async with running(root) as pkd:
        drafted = await pkd("draft_migration", kind="content", summary="S", affected_files=[{"path": "context/a.md"}])
        assert drafted["warnings"] == (await pkd("apply_migration", id=drafted["id"], notes="N"))["warnings"] == []
