"""Importing a source again, and taking an import back."""

import asyncio

from pkd.rules import bulk
from tests.support.sources import bead, comments_of, ids_of, left_out, spec_of
from tests.support.trees import edit, snapshot

SAID = {"author": "kim", "text": "First.", "created_at": "2025-03-01T12:00:00Z"}
LATER = {"updated_at": "2025-05-01T10:00:00Z"}


async def test_a_second_import_changes_no_file_packed_or_not(pkd, beads):
    rows = [bead(1, "blocks bd-2", labels=["a"], notes="Text", comments=[SAID]), bead(2, status="closed")]
    await beads(*rows)
    for _ in range(2):
        before = snapshot(pkd.root)
        result = await beads(*rows)
        assert (result["unchanged_count"], result["event_logged"], snapshot(pkd.root)) == (2, False, before)
        await pkd("create_archive", dry_run=False)
    assert (await pkd("get_entity", id="bd-2"))["tier"] == "cold"
    await beads(rows[0], bead(2, **LATER))
    assert ((await spec_of(pkd, "bd-2"))["state"], await pkd.drift()) == ("backlog", {})


async def test_changes_on_both_sides_are_joined_by_field_and_by_item(pkd, beads):
    await beads(bead(1, "blocks bd-2", labels=["old", "both"], priority=2), bead(2), bead(3), bead(4))
    await pkd("update_entity", id="bd-1", set={"priority": "low"}, labels={"ours": True})
    await pkd("link_entities", from_id="bd-3", to_id="bd-1", relation="blocks")
    changed = bead(
        1, "blocks bd-4", title="Renamed", labels=["both", "theirs"], priority=2, notes="More", comments=[SAID]
    )
    result = await beads(changed, bead(2), bead(3), bead(4), bead(5))
    assert [result[f"{each}_count"] for each in ("created", "updated", "unchanged", "new_comment")] == [1, 1, 3, 1]
    item = await pkd("get_entity", id="bd-1")
    assert (item["title"], item["spec"]["priority"], item["body"]) == ("Renamed", "low", "## Notes\n\nMore\n")
    assert set(item["labels"]) == {"both", "ours", "theirs"}
    blockers = await pkd.rows("traverse_relations", id="bd-1", relation="blocks", direction="in")
    assert {row["id"] for row in blockers} == set(await ids_of(pkd, "bd-3", "bd-4"))
    assert await pkd.drift() == {}


async def test_the_log_tells_of_the_whole_import_in_each_of_its_entries(pkd, beads, monkeypatch):
    monkeypatch.setattr(bulk, "_SEALS_IN_AN_ENTRY", 2)
    await beads(bead(1))
    await beads(bead(1, title="Renamed", comments=[SAID]), bead(2))
    whole = "Imported 1 item, 1 comment and changes to 1 item from .beads/issues.jsonl"
    told = {event["summary"] for event in await pkd.rows("query_events", event_type="project.imported")}
    assert told == {"Imported 1 item from .beads/issues.jsonl", whole, f"{whole}, part 2 of 2"}


async def test_where_both_sides_changed_a_field_ours_stays_and_is_listed(pkd, beads):
    await beads(bead(1))
    await pkd("claim_workitem", id="bd-1")
    closed = bead(1, status="closed", closed_at="2025-05-01T10:00:00Z", description="New")
    for _ in range(2):
        assert list(left_out(await beads(closed)).values()) == [["bd-1: state (in-progress here, done there)"]]
    spec = await spec_of(pkd, "bd-1")
    assert (spec["state"], spec["description"], spec.get("completed_at")) == ("in-progress", "New", None)


async def test_a_link_from_each_side_makes_no_cycle(pkd, beads):
    await beads(bead(1), bead(2))
    await pkd("link_entities", from_id="bd-1", to_id="bd-2", relation="blocks")
    rows = [bead(1, "blocks bd-3"), bead(2), bead(3, "blocks bd-2")]
    assert list(left_out(await beads(*rows))) == ["links that would close a cycle"]
    assert "blocked_by" not in await spec_of(pkd, "bd-1")
    assert not (await beads(*rows))["event_logged"]


async def test_what_was_deleted_on_either_side_does_not_stay_work(pkd, beads):
    await beads(bead(1), bead(2), bead(3))
    await pkd("delete_entity", id="bd-1")
    result = await beads(bead(1), bead(2, status="tombstone"), bead(3, "blocks bd-1"))
    assert (left_out(result)["items that were deleted here"], result["created_count"]) == (["bd-1"], 0)
    assert (await spec_of(pkd, "bd-2"))["state"] == "cancelled"


async def test_a_stale_export_takes_nothing_back(pkd, beads):
    await beads(bead(1))
    await beads(bead(1, status="closed", **LATER))
    assert left_out(await beads(bead(1))) == {"older versions than were imported before": ["bd-1"]}
    assert (await spec_of(pkd, "bd-1"))["state"] == "done"


async def test_an_edited_comment_replaces_its_earlier_version(pkd, beads):
    await beads(bead(1, comments=[SAID]))
    await beads(bead(1, comments=[SAID | {"text": "First, corrected."}]))
    assert await comments_of(pkd, "bd-1") == [("kim", "First, corrected.")]


async def test_a_hand_edit_is_not_sealed_unseen(pkd, beads):
    await beads(bead(1), bead(2))
    edit(await pkd.file("bd-1"), "title: Issue 1", "title: By hand")
    result = await beads(bead(1, notes="New"), bead(2, notes="New"))
    assert (list(left_out(result)), result["updated_count"]) == (["changes to items that must be mended first"], 1)
    assert list((await pkd.drift()).values()) == ["edited"]


async def test_another_projects_issue_with_the_same_id_overwrites_nothing(pkd, beads):
    await beads(bead(1))
    result = await beads(bead(1, title="Unrelated", created_at="2024-01-01T08:00:00Z"))
    assert (result["created_count"], result["updated_count"]) == (1, 0)


async def test_two_imports_at_once_add_each_item_once(pkd, beads):
    await beads(bead(1), bead(2), dry_run=True)
    results = await asyncio.gather(*(pkd("import_project", format="beads") for _ in range(2)))
    assert sorted(result["created_count"] for result in results) == [0, 2]


async def test_an_import_can_be_undone_and_made_again(pkd, beads):
    rows = [bead(1, "blocks bd-2", comments=[SAID]), bead(2)]
    await beads(*rows)
    await beads(bead(1, title="Changed", comments=[SAID, SAID | {"author": "sam"}], **LATER), bead(2))
    await pkd("undo_events")
    assert (await spec_of(pkd, "bd-1"))["title"] == "Issue 1"
    assert await comments_of(pkd, "bd-1") == [("kim", "First.")]
    undo = await pkd("undo_events")
    assert (undo["left"], await pkd.ids("search_entities", text="First")) == ([], [])
    await pkd("undo_events", event_id=(await pkd("undo_events", event_id=undo["event_id"]))["event_id"])
    assert await pkd.ids("query_entities", kind="WorkItem") == []
    assert (await beads(*rows))["created_count"] == 2
    assert (await comments_of(pkd, "bd-1"), await pkd.drift()) == ([("kim", "First.")], {})
