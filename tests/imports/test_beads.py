"""Beads, and through it what all formats share on a first import."""

import json

import pytest

from tests.support.running import running
from tests.support.sources import bead, comments_of, ids_of, left_out, mapped, ready_titles, spec_of
from tests.support.trees import snapshot, write

SAID = {"id": 7, "author": "Kim Lee", "text": "The zebra printer jams.", "created_at": "2025-03-01T12:00:00Z"}


async def test_an_issue_keeps_its_texts_dates_people_and_old_id(pkd, beads):
    texts = {"description": "Why.", "design": "How.", "notes": "So far.", "close_reason": "Shipped."}
    times = {"started_at": "2025-03-01T11:00:00Z", "closed_at": "2025-03-02T01:30:00.123456789-08:00"}
    others = {"labels": ["ui"], "assignee": "Sam Roe", "external_ref": "JIRA-4", "estimated_minutes": 30}
    criteria = "- It builds\n- It runs"
    await beads(
        bead(1, status="closed", priority=0, issue_type="bug", acceptance_criteria=criteria, **texts, **times, **others)
    )
    item = await pkd("get_entity", id="bd-1")
    assert (item["created"], item["updated"]) == ("2025-03-01T10:00:00+00:00", "2025-03-02T10:00:00+00:00")
    assert item["spec"] == {
        "title": "Issue 1",
        "state": "done",
        "type": "bug",
        "priority": "critical",
        "started_at": "2025-03-01T11:00:00+00:00",
        "completed_at": "2025-03-02T09:30:00+00:00",
        "estimate": {"minutes": 30},
        "description": "Why.",
        "assignee": "ACTOR-sam-roe",
        "beads": {"id": "bd-1", "status": "closed", "priority": "0", "assignee": "Sam Roe", "external_ref": "JIRA-4"},
    }
    assert all(text in item["body"] for text in ("How.", "So far.", "Shipped.", "- [ ] It builds\n- [ ] It runs"))
    assert (item["labels"], item["progress"]) == ({"ui": True}, {"done": 0, "total": 2})
    assert await pkd.drift() == {}


async def test_old_work_is_neither_news_nor_fresh(pkd, beads):
    await beads(
        bead(1, status="closed"), bead(2, status="closed", closed_at="2025-03-02T09:00:00Z"), bead(3, status="hooked")
    )
    assert "Issue 1" not in (report := (await pkd("get_report"))["text"]) and "Issue 2" not in report
    assert "Issue 2" in (await pkd("get_report", since="2025-03-01", until="2025-03-03"))["text"]
    assert await pkd.ids("query_entities", state="open", stale="30d") == await ids_of(pkd, "bd-3")


async def test_what_is_ready_in_beads_is_ready_here(pkd, beads):
    result = await beads(
        bead(1),
        bead(2, "blocks bd-1"),
        bead(3, "parent_child bd-2"),
        bead(4, "blocks bd-5", "related bd-1", "tracks bd-2", "discovered-from bd-3"),
        bead(5, status="closed"),
        bead(6, status="deferred"),
        bead(7, defer_until="2030-01-01T00:00:00Z"),
        bead(8, "waits-for bd-1"),
        bead(9, status="verifying"),
        bead(10, pinned=True),
    )
    assert await ready_titles(pkd) == {"Issue 1", "Issue 4"}
    assert result["links"] == {"blocked_by": 3, "parent": 1, "related": 2, "discovered_from": 1}
    assert mapped(result)["verifying"] == ("deferred", "guessed")
    assert (await spec_of(pkd, "bd-4"))["beads"]["dependencies"] == ["tracks bd-2"]


async def test_work_waits_until_its_gate_closes(pkd, beads):
    await beads(bead(1, "blocks bd-2"), bead(2, issue_type="gate"))
    assert await ready_titles(pkd) == set()
    await beads(bead(1, "blocks bd-2"), bead(2, issue_type="gate", status="closed", updated_at="2025-04-01T00:00:00Z"))
    assert await ready_titles(pkd) == {"Issue 1"}


async def test_what_cannot_be_kept_is_listed(pkd, beads):
    result = await beads(
        bead(1, "blocks bd-2", "blocks bd-gone", "blocks bd-3", "parent-child bd-6", "parent-child bd-7"),
        bead(2, "blocks bd-1", "blocks bd-9"),
        bead(3, status="tombstone"),
        bead(4, issue_type="message"),
        bead(5, ephemeral=True),
        bead(6, due_at="soon"),
        bead(7, title="Older"),
        bead(7, title="Newer", updated_at="2025-04-01T00:00:00Z"),
        {"id": "bd-8"},
        bead(9, description="x" * (4 << 20)),
    )
    assert left_out(result) == {
        "tombstones of deleted issues": ["bd-3"],
        "machinery": ["bd-4", "bd-5"],
        "dates that cannot be read, and are kept as text": ["bd-6: due_at 'soon'"],
        "older versions of an issue that is listed twice": ["bd-7 (again at .beads/issues.jsonl:8)"],
        "unreadable records": [".beads/issues.jsonl:9: The record has no title."],
        "what cannot be stored here": ["bd-9: An entity holds at most 4 MB."],
        "links to what cannot be stored here": ["bd-2 blocked_by bd-9"],
        "links to what is not in the source": ["bd-1 blocked_by bd-gone"],
        "links to tombstones of deleted issues": ["bd-1 blocked_by bd-3"],
        "further parents, which are kept as related": ["bd-1 parent bd-7"],
        "links that would close a cycle": ["bd-2 blocked_by bd-1"],
    }
    assert (result["created_count"], (await spec_of(pkd, "bd-7"))["title"]) == (4, "Newer")
    assert (await spec_of(pkd, "bd-2"))["beads"]["lost_links"] == ["blocked_by bd-9", "blocked_by bd-1"]


async def test_comments_show_and_are_found_as_others_are(pkd, beads):
    await beads(bead(1, comments=[SAID, SAID | {"text": "At once again."}, SAID | {"text": "And again."}]))
    assert [text for _, text in await comments_of(pkd, "bd-1")] == [SAID["text"], "At once again.", "And again."]
    first = (await pkd("get_entity", id="bd-1"))["comments"][0]
    assert (first["actor"], first["timestamp"]) == ("Kim Lee", "2025-03-01T12:00:00+00:00")
    assert await pkd.ids("search_entities", text="zebra") == await ids_of(pkd, "bd-1")


async def test_ids_in_a_text_become_links_and_the_text_stays(pkd, beads):
    await beads(
        bead(1, description="After bd-2, not bd-99.", comments=[SAID | {"text": "See BD-3."}]), bead(2), bead(3)
    )
    links = await pkd.rows("traverse_relations", id="bd-1", relation="mentions", direction="out")
    assert {row["id"] for row in links} == set(await ids_of(pkd, "bd-2", "bd-3"))
    assert (await spec_of(pkd, "bd-1"))["description"] == "After bd-2, not bd-99."


async def test_no_persons_address_is_copied(pkd, beads):
    people = {"owner": "ann@corp.example", "assignee": "Bo Li <bo@corp.example>", "sender": "cy@corp.example"}
    text = "Ask ann@corp.example to push to git@host.example:team/repo."
    await beads(bead(1, description=text, comments=[SAID | {"author": "di@corp.example"}], **people))
    assert not any("corp.example" in path.read_text() for path in (pkd.root / "context").rglob("*.md"))
    spec = await spec_of(pkd, "bd-1")
    assert (spec["assignee"], spec["beads"]["owner"]) == ("ACTOR-bo-li", "ann")
    assert spec["description"] == "Ask ann@… to push to git@host.example:team/repo."
    assert await comments_of(pkd, "bd-1") == [("di", SAID["text"])]


async def test_a_memory_is_a_standing_rule_and_a_pinned_issue_a_note(pkd, beads):
    await beads({"_type": "memory", "key": "money", "value": "Store cents, not floats."}, bead(1, status="pinned"))
    assert "Store cents, not floats." in (await pkd("get_briefing"))["text"]
    assert (await pkd("get_entity", id="bd-1"))["kind"] == "Note"


async def test_odd_texts_arrive_whole(pkd, beads):
    conflict, title = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs", "word " * 60
    await beads(bead(1, title=title, description=f"---\n{conflict}\r\n\ud83d \0", notes=conflict, big=10**30))
    item = await pkd("get_entity", id="bd-1")
    assert item["spec"]["description"] == f"---\n{conflict}\n\ufffd \ufffd"
    assert (item["spec"]["beads"]["title"], item["spec"]["beads"]["big"]) == (title.strip(), str(10**30))
    assert "    >>>>>>> theirs" in item["body"]
    assert await pkd.drift() == {}


async def test_a_mapping_can_be_chosen_and_a_wrong_one_is_refused(pkd, beads):
    rows = [bead(1, status="Parked", issue_type="convoy", priority=4)]
    assert mapped(await beads(*rows, dry_run=True), "type") == {"convoy": ("task", "guessed")}
    for wrong in ("status:Parkd=blocked", "status:Parked=stuck", "Parked=blocked", "priority:4=never"):
        assert (await pkd.refused("import_project", format="beads", map=[wrong])).details["field"] == "map"
    result = await beads(*rows, map=["status:parked=Blocked", "type:convoy=epic", "priority:4=high"])
    assert mapped(result) == {"Parked": ("blocked", "chosen")}
    assert (await beads(*rows))["unchanged_count"] == 1
    assert [(await spec_of(pkd, "bd-1"))[name] for name in ("state", "type", "priority")] == ["blocked", "epic", "high"]


async def test_a_dry_run_says_the_same_and_changes_nothing(pkd, beads):
    rows = [bead(1, "blocks bd-9", comments=[SAID])]
    dry = await beads(*rows, dry_run=True)
    assert not list((pkd.root / "context").iterdir())
    real = await beads(*rows)
    assert {key for key in real if real[key] != dry[key]} == {"dry_run", "event_id", "event_logged"}


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ('{"id": "bd-2", "title": "Cut', "2: Invalid JSON in column 25: Unterminated string starting."),
        ('\n{"id": "bd-2",', "3: The JSON ends too soon, so the file is cut off."),
        ("// old\n", "2: JSON has no comments; remove this one."),
        ("<<<<<<< HEAD\n", "2: The file holds git conflict markers."),
        ('{"a": ' * 5000, "2: Invalid JSON in column 1: It nests too deeply."),
    ],
)
async def test_bad_input_names_its_line_and_imports_nothing(pkd, rest, said):
    write(pkd.root / "in.jsonl", f"{json.dumps(bead(1))}\n{rest}")
    assert (await pkd.refused("import_project", format="beads", path="in.jsonl")).message == f"in.jsonl:{said}"
    assert not list((pkd.root / "context").iterdir())


@pytest.mark.parametrize(
    ("content", "cause"), [("SQLite format 3\0", "a database"), ("12\tOPEN\t[Bug] Title\n", "not JSON"), ("", "empty")]
)
async def test_what_is_no_export_is_not_to_be_repaired(pkd, content, cause):
    write(pkd.root / "in", content)
    error = await pkd.refused("import_project", format="beads", path="in")
    assert (cause in error.message, error.remedy.split()[0]) == (True, "Export")


async def test_another_format_or_no_source_is_an_error(pkd):
    assert "bd export" in (await pkd.refused("import_project", format="beads")).remedy
    write(pkd.root / "in.json", '[{"number": 1, "title": "From GitHub"}]')
    assert (await pkd.refused("import_project", format="beads", path="in.json")).code == "unreadable_source"


async def test_the_tool_reads_only_inside_the_project(pkd, tmp_path):
    outside = write(tmp_path / "elsewhere/issues.jsonl", json.dumps(bead(1)))
    (pkd.root / "link").symlink_to(outside.parent)
    (pkd.root / "file").symlink_to(outside)
    for path in (str(outside), "../elsewhere", "link", "link/issues.jsonl", "file"):
        assert (await pkd.refused("import_project", format="beads", path=path)).code == "unsafe_path"
    write(pkd.root / ".adr-dir", "../elsewhere")
    assert (await pkd.refused("import_project", format="adr")).code == "unsafe_path"


async def test_every_clone_comes_to_the_same_files_in_few_log_entries(pkd, beads, tmp_path):
    rows = [bead(number, f"blocks bd-{number - 1}", comments=[SAID] * (number == 1)) for number in range(1, 40)]
    await beads(*rows)
    write(tmp_path / "other/.beads/issues.jsonl", (pkd.root / ".beads/issues.jsonl").read_text())
    (tmp_path / "other/context").mkdir()
    async with running(tmp_path / "other") as other:
        await other("import_project", format="beads")
    ours, theirs = (set(snapshot(root).items()) for root in (pkd.root, other.root))
    assert ["project-imported" in str(path) for path, _ in ours ^ theirs] == [True, True]


async def test_a_projects_own_state_machine_wins(root):
    states = "{todo: {transitions: [{to: doing}]}, doing: {transitions: [{to: shipped}, {to: dropped}]}}"
    machine = (
        "apiVersion: processkit.projectious.work/v2\nkind: StateMachine\nmetadata: {id: SM-workitem, name: workitem}\n"
    )
    write(
        root / "context/state-machines/workitem.yaml",
        f"{machine}spec: {{initial: todo, terminal: [shipped, dropped], states: {states}}}\n",
    )
    rows = [bead(number, status=status) for number, status in enumerate(["open", "in_progress", "closed", "blocked"])]
    write(root / ".beads/issues.jsonl", "\n".join(map(json.dumps, rows)))
    async with running(root) as pkd:
        result = await pkd("import_project", format="beads")
        assert [value for value, _ in mapped(result).values()] == ["todo", "doing", "shipped", "deferred"]
        assert await ready_titles(pkd) == {"Issue 0"}
