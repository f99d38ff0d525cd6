"""Detecting, accepting and reverting hand edits."""

import shutil
import sqlite3

import pytest
import yaml

from pkd.index.database import Database
from tests.support.running import running
from tests.support.trees import edit, snapshot, write, write_entity


async def only_drift(pkd):
    await pkd.settle()
    [row] = await pkd.rows("list_drift")
    return row


async def test_a_jump_to_done_is_not_acceptable_and_reverts_byte_for_byte(pkd):
    item = await pkd.add()
    path = await pkd.file(item)
    before = path.read_bytes()
    edit(path, "state: backlog", "state: done")
    edited = path.read_bytes()
    row = await only_drift(pkd)
    assert (row["change"], row["acceptable"]) == ("edited", False)
    assert row["fields"] == {"state": {"before": "backlog", "after": "done"}}
    assert (await pkd("get_entity", id=item)).items() >= {"state": "done", "drift": "edited"}.items()
    assert (await pkd.refused("resolve_drift", id=item, action="accept")).code == "drifted"
    assert (await pkd.refused("update_workitem", id=item, priority="low")).code == "drifted"
    reply = await pkd("resolve_drift", id=item, action="revert")
    assert (path.read_bytes(), (pkd.root / reply["displaced"]).read_bytes()) == (before, edited)
    assert await pkd.rows("list_drift") == []


async def test_accepting_a_changed_title_logs_who_and_what(pkd):
    item = await pkd.add("Before")
    edit(await pkd.file(item), "Before", "After")
    assert (await only_drift(pkd))["acceptable"]
    event = await pkd(
        "get_entity", id=(await pkd("resolve_drift", id=item, action="accept", actor="owner"))["event_id"]
    )
    assert (event["spec"]["actor"], event["spec"]["details"]["fields"]) == ("owner", ["title"])
    assert await pkd.drift() == {}


async def test_an_unacceptable_edit_is_accepted_only_with_force_and_a_reason(pkd):
    item = await pkd.add()
    edit(await pkd.file(item), "state: backlog", "state: review")
    await pkd.settle()
    assert (await pkd.refused("resolve_drift", id=item, action="accept", force=True)).details["field"] == "reason"
    await pkd("resolve_drift", id=item, action="accept", force=True, reason="Done elsewhere")
    assert await pkd.drift() == {}


async def test_a_tool_write_accepts_an_acceptable_edit_and_says_so(pkd):
    item = await pkd.add()
    edit(await pkd.file(item), "state: backlog", "state: in-progress")
    await pkd.settle()
    reply = await pkd("transition_workitem", id=item, to_state="review")
    assert "hand edit" in reply["warnings"][0]
    events = await pkd.rows("query_events", subject=item)
    assert [event["event_type"] for event in events[:2]] == ["workitem.transitioned", "workitem.created"]
    [seal] = (await pkd("get_entity", id=reply["event_id"]))["spec"]["details"]["seals"]
    assert seal["changes"]["accepted"] == {"state": {"from": "backlog", "to": "in-progress"}}
    assert seal["changes"]["set"]["state"] == {"from": "in-progress", "to": "review"}
    assert (reply["event_id"], await pkd.drift()) == (events[0]["id"], {})


async def test_a_hand_edit_must_meet_the_guards(pkd):
    item, blocker = await pkd.add(), await pkd.add()
    for state in ("in-progress", "review"):
        await pkd("transition_workitem", id=item, to_state=state)
    await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")
    edit(await pkd.file(item), "state: review", "state: done")
    assert "blocked by" in (await only_drift(pkd))["reason"]


@pytest.mark.parametrize("sealed", [True, False], ids=["sealed", "adopted"])
@pytest.mark.parametrize("live", [True, False], ids=["running", "stopped"])
async def test_every_kind_of_change_is_noticed_and_reverted(root, sealed, live):
    def by_hand():
        edit(paths["edited"], "title: Work", "title: Changed")
        paths["deleted"].unlink()
        edit(paths["broken"], "spec:", "spec: [")
        shutil.copy(paths["duplicate"], root / "context/workitems/copy.md")
        write_entity(root, "BACK-added")
        write(root / "context/elsewhere/moved.md", paths["moved"].read_text())
        paths["moved"].unlink()
        reformatted = yaml.safe_dump(yaml.safe_load(paths["reformatted"].read_text().strip("-\n")), indent=6)
        write(paths["reformatted"], f"\ufeff---\n# Tidied.\n{reformatted}---\n\n".replace("\n", "\r\n"))

    changes = ["edited", "deleted", "broken", "duplicate"]
    paths = {name: write_entity(root, f"BACK-{name}") for name in (*changes, "moved", "reformatted")}
    before = {name: path.read_bytes() for name, path in paths.items()}
    async with running(root) as pkd:
        if sealed:
            assert (await pkd("seal_entities"))["sealed"] == 6
        if live:
            by_hand()
            await pkd.settle()
    if not live:
        by_hand()
    async with running(root) as pkd:
        assert await pkd.drift() == {f"BACK-{name}": name for name in (*changes, "added")}
        assert len(pkd.alerts) == (0 if live else 5)
        for name in (*changes, "added"):
            await pkd("resolve_drift", id=f"BACK-{name}", action="revert")
        assert await pkd.drift() == {}
    assert {name: paths[name].read_bytes() for name in changes} == {name: before[name] for name in changes}


async def test_deleting_is_acceptable_only_where_nothing_refers_to_it(pkd):
    parent = await pkd.add()
    child = await pkd.add(parent=parent)
    (await pkd.file(parent)).unlink()
    assert child in (await only_drift(pkd))["reason"]
    await pkd("unlink_entities", from_id=child, to_id=parent, relation="parent")
    await pkd("resolve_drift", id=parent, action="accept")
    await pkd("reindex")
    assert await pkd.drift() == {}


async def test_an_altered_log_entry_is_never_acceptable_but_a_new_one_is_no_drift(pkd):
    log = (await pkd("log_event", event_type="milestone", summary="True"))["id"]
    edit(await pkd.file(log), "'True'", "Forged")
    write_entity(
        pkd.root, "LOG-by-hand", "logs", kind="LogEntry", event_type="milestone", actor="me", timestamp="2026-01-01"
    )
    assert (await only_drift(pkd)).items() >= {"id": log, "change": "edited", "acceptable": False}.items()


async def test_skills_and_ignored_paths_are_validated_but_never_drift(pkd):
    write(pkd.root / "pkd.toml", "[drift]\nignore = ['context/scratch']")
    skill = (await pkd("create_skill", name="review", description="Before"))["id"]
    edit(await pkd.file(skill), "Before", "After")
    write_entity(pkd.root, "BACK-draft", "scratch", priority="urgent")
    assert await pkd.drift() == {}
    assert (await pkd("run_pk_doctor"))["codes"] == {"invalid_field": 1}


async def test_an_alert_is_given_once_and_a_flood_as_one(pkd):
    items = [await pkd.add("Before") for _ in range(30)]
    paths = [await pkd.file(item) for item in items]
    edit(paths[0], "Before", "After")
    await pkd.settle()
    await pkd("reindex")
    await pkd.settle()
    for path in paths[1:]:
        edit(path, "Before", "After")
    await pkd.settle()
    assert [(alert.get("id"), alert.get("count")) for alert in pkd.alerts] == [(items[0], None), (None, 29)]


async def test_undoing_an_edit_by_hand_ends_the_drift(pkd):
    path = await pkd.file(await pkd.add("Before"))
    edit(path, "Before", "After")
    assert await pkd.drift()
    edit(path, "After", "Before")
    assert await pkd.drift() == {}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("state: backlog", "state: done", "no step from 'backlog' to 'done'"),
        ("state: backlog", "state: in-progress", None),
        ("Before", "After", None),
        ("  description: Text\n", "", "removal cannot be checked"),
        ("created: '2", "created: '1", "time of creation"),
    ],
)
async def test_where_the_sealed_content_is_gone_revert_refuses_and_the_seals_judge_the_edit(root, old, new, reason):
    async with running(root) as pkd:
        item = await pkd.add("Before", description="Text")
        edit(await pkd.file(item), old, new)
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        row = await only_drift(pkd)
        assert (row["fields"], row["acceptable"]) == (None, reason is None)
        assert reason is None or reason in row["reason"]
        assert (await pkd.refused("resolve_drift", id=item, action="revert")).code == "content_gone"
        await pkd("resolve_drift", id=item, action="accept", force=bool(reason), reason="Known")
        assert await pkd.drift() == {}


async def test_reverting_a_new_file_that_is_broken_removes_it_and_keeps_its_text(pkd):
    path = write(pkd.root / "context/workitems/BACK-new.md", "---\napiVersion: [\n---\nMy notes\n")
    assert (await only_drift(pkd))["change"] == "broken"
    reply = await pkd("resolve_drift", id="context/workitems/BACK-new.md", action="revert")
    assert "My notes" in (pkd.root / reply["displaced"]).read_text()
    assert (path.exists(), await pkd.drift()) == (False, {})


async def test_an_index_failure_shows_in_the_reply_is_found_by_doctor_and_heals(pkd, monkeypatch):
    async def full(self, *rows):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "apply", full)
        patch.setattr(Database, "apply_recent", full)
        reply = await pkd("create_workitem", title="Stands")
        assert (reply["index_updated"], reply["path"] in snapshot(pkd.root)) == (False, True)
        assert "disk is full" in reply["drift"]
        assert (await pkd("run_pk_doctor"))["codes"] == {"index_behind": 2}
        assert {row["change"] for row in await pkd.rows("list_drift")} == {"index"}

    async def healed():
        return not await pkd.rows("list_drift")

    await pkd.until(healed)
    assert (await pkd("get_entity", id=reply["id"]))["title"] == "Stands"
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_revert_does_not_choose_between_two_different_files_that_were_found_with_one_id(root):
    write(root / "context/copy.md", write_entity(root, "BACK-1").read_text() + "Another text.")
    async with running(root) as pkd:
        assert (await pkd.refused("resolve_drift", id="BACK-1", action="revert")).code == "content_gone"
