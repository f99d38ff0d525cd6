"""A write applies to what its caller saw, or is refused."""

from tests.support.running import running
from tests.support.trees import edit, snapshot


def cancelling(*seen):
    expectations = [{"tool": "expect_unchanged", "arguments": each} for each in seen]
    arguments = {"id": [each["id"] for each in seen], "resolution": "cancelled"}
    return [*expectations, {"tool": "close_workitem", "arguments": arguments}]


async def as_seen(pkd, item):
    return {"id": item, "revision": (await pkd("get_entity", id=item))["revision"], "held_on": []}


async def drift_revisions(pkd):
    await pkd.settle()
    return {row["id"] or row["path"]: row["revision"] for row in await pkd.rows("list_drift")}


async def test_a_batch_is_refused_whole_if_any_entity_has_changed(pkd):
    first, second = [await as_seen(pkd, await pkd.add()) for _ in range(2)]
    await pkd("claim_workitem", id=second["id"], actor="agent")
    before = snapshot(pkd.root)
    refusal = await pkd.refused("apply_batch", operations=cancelling(first, second))
    assert (refusal.code, refusal.details["id"]) == ("revision_conflict", second["id"])
    assert snapshot(pkd.root) == before
    await pkd("apply_batch", operations=cancelling(first, await as_seen(pkd, second["id"])))
    assert await pkd.ids("query_entities", kind="WorkItem", state="open") == []


async def test_a_claim_on_another_branch_is_a_change_too(git, pkd, time, tmp_path):
    time.start_now()
    seen = await as_seen(pkd, await pkd.add())
    git.commit()
    git("worktree", "add", "-b", "parser", tmp_path / "other")
    async with running(tmp_path / "other") as other:
        await other("claim_workitem")
    assert "on parser" in (await pkd.refused("apply_batch", operations=cancelling(seen))).message
    await pkd("apply_batch", operations=cancelling(seen | {"held_on": ["parser"]}))


async def test_drift_is_resolved_only_at_the_revision_that_was_listed_even_in_a_broken_file(pkd):
    item = await pkd.add("One")
    file = await pkd.file(item)
    edit(file, "title: One", "title: [One")
    [(name, revision)] = (await drift_revisions(pkd)).items()
    edit(file, "[One", "[Two")
    await pkd.settle()
    refusal = await pkd.refused("resolve_drift", id=name, action="revert", expected_revision=revision)
    await pkd("resolve_drift", id=name, action="revert", expected_revision=refusal.details["revision"])
    assert await pkd.drift() == {}


async def test_many_edits_are_accepted_at_once_but_for_the_stale_and_the_unacceptable(pkd):
    fine, stale, illegal = items = [await pkd.add() for _ in range(3)]
    file = await pkd.file(overwritten := await pkd.add())
    old_buffer = file.read_bytes()
    await pkd("update_workitem", id=overwritten, title="A write that a stale save loses")
    file.write_bytes(old_buffer)
    for item in items:
        edit(await pkd.file(item), "priority: medium", "priority: low")
    edit(await pkd.file(illegal), "state: backlog", "state: done")
    revisions = await drift_revisions(pkd)
    edit(await pkd.file(stale), "priority: low", "priority: high")
    await pkd.settle()
    reply = await pkd("resolve_drifts", revisions=revisions, action="accept")
    assert reply["resolved"] == [fine]
    assert {row["id"] for row in reply["left"]} == (await pkd.drift()).keys() == {stale, illegal, overwritten}


async def test_reverting_all_puts_back_a_file_whose_id_was_changed(pkd):
    item = await pkd.add()
    file = await pkd.file(item)
    original = file.read_bytes()
    edit(file, f"id: {item}", "id: BACK-zebra")
    revisions = await drift_revisions(pkd)
    await pkd("resolve_drifts", revisions=dict(sorted(revisions.items())), action="revert")
    assert file.read_bytes() == original
    assert await pkd.drift() == {}


async def test_packing_is_refused_if_another_number_is_due_than_was_expected(pkd):
    await pkd("close_workitem", id=[await pkd.add(), await pkd.add()])
    packing = {"kind": "WorkItem", "older_than_days": 0, "dry_run": False}
    assert (await pkd.refused("create_archive", **packing, expected_count=1)).code == "revision_conflict"
    assert (await pkd("create_archive", **packing, expected_count=2))["removed"] == 2
