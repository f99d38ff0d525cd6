"""What an undo takes back, and what it leaves."""

import shutil

import pytest

from pkd.store.project import Project
from pkd.undo.values import Clash, taken_back
from tests.support.running import running
from tests.support.trees import ask_for_moves, edit, snapshot, write, write_entity


async def spec(pkd, entity_id):
    return (await pkd("get_entity", id=entity_id))["spec"]


def reasons(reply):
    return {row.get("field", row["id"]): row["reason"] for row in reply["left"]}


def tracked_text(git):
    git.commit()
    return "\n".join((git.root / path).read_text() for path in git("ls-files", "*.md").splitlines())


@pytest.mark.parametrize(
    ("old", "new", "now", "result"),
    [
        (["a", "b"], ["b", "c"], ["b", "c", "d"], ["a", "b", "d"]),
        (None, ["a"], ["a", "b"], ["b"]),
        (["a"], None, ["b", "a"], ["b", "a"]),
        ({"a": 1}, {"a": 2, "b": 1}, {"a": 2, "b": 1, "c": 1}, {"a": 1, "c": 1}),
        ("[ ] a\n[ ] b", "[x] a\n[ ] b", "[x] a\n[x] b", "[ ] a\n[x] b"),
        ("Text", "Text\n\nMine", "Text\n\nMine\n\nTheirs", "Text\n\nTheirs"),
        (None, "Mine", "Mine\n\nTheirs", "Theirs"),
        ("a\nb\nc", "a\nc", "z\na\nc", "z\na\nb\nc"),
        ("a\nb", "a\nB", "z\na\nb", "z\na\nb"),
    ],
)
def test_a_change_comes_out_from_under_later_ones(old, new, now, result):
    assert taken_back(old, new, now) == result


@pytest.mark.parametrize("values", [("low", "high", "critical"), ("a\nb", "a\nB", "a\nC"), ("a\nb", "a\nB", None)])
def test_two_changes_of_one_thing_clash(values):
    with pytest.raises(Clash):
        taken_back(*values)


async def test_an_untouched_file_gets_its_bytes_back_and_a_dry_run_writes_nothing(pkd):
    item = await pkd.add(description="First")
    text = (await pkd.file(item)).read_bytes()
    await pkd("update_workitem", id=item, description="Second", priority="high")
    files = snapshot(pkd.root)
    planned = await pkd("undo_events", dry_run=True)
    assert snapshot(pkd.root) == files
    assert (await pkd("undo_events"))["undone"] == planned["undone"]
    assert (await pkd.file(item)).read_bytes() == text


async def test_a_clash_is_left_and_the_other_fields_go_back(pkd):
    item = await pkd.add("Old title")
    await pkd("update_workitem", id=item, title="New title", priority="high", actor="bob")
    await pkd("update_workitem", id=item, priority="low", type="bug", actor="alice")
    assert list(reasons(await pkd("undo_events", by="bob"))) == ["priority"]
    assert await spec(pkd, item) == {"title": "Old title", "state": "backlog", "type": "bug", "priority": "low"}


@pytest.mark.parametrize(("tool", "more"), [("close_workitem", {}), ("claim_workitem", {"take_over": True})])
async def test_a_claim_that_another_has_built_on_stays_whole(pkd, tool, more):
    item = await pkd.add()
    await pkd("claim_workitem", id=item, actor="bob")
    await pkd(tool, id=item, **more, actor="alice")
    before = await spec(pkd, item)
    assert list(reasons(await pkd("undo_events", by="bob", since="1h"))) == ["state"]
    assert await spec(pkd, item) == before


@pytest.mark.parametrize("use", ["child", "edit", "comment"])
async def test_what_another_uses_is_not_deleted_nor_what_that_refers_to(pkd, use):
    epic = await pkd.add("Epic", actor="bob")
    item, spare = await pkd.add(parent=epic, actor="bob"), await pkd.add(actor="bob")
    tool, arguments = {
        "child": ("create_workitem", {"title": "Child", "parent": item}),
        "edit": ("update_workitem", {"id": item, "priority": "high"}),
        "comment": ("add_comment", {"id": item, "text": "Good"}),
    }[use]
    await pkd(tool, **arguments, actor="alice")
    reply = await pkd("undo_events", by="bob", since="1h")
    assert ([row["id"] for row in reply["undone"]], set(reasons(reply))) == ([spare], {epic, item})


async def test_no_cycle_and_no_dangling_reference_comes_back(pkd):
    one, two, epic = await pkd.add(), await pkd.add(), await pkd.add()
    await pkd("update_entity", id=one, set={"blocks": [two], "parent": epic})
    await pkd("update_entity", id=one, set={"priority": "high"}, unset=["blocks", "parent"], actor="bob")
    await pkd("link_entities", from_id=two, to_id=one, relation="blocks")
    await pkd("delete_entity", id=epic)
    left = reasons(await pkd("undo_events", by="bob"))
    assert "cycle" in left["blocks"]
    assert "deleted" in left["parent"]
    assert await spec(pkd, one) == {"title": "Some work", "state": "backlog", "type": "task", "priority": "medium"}


async def test_a_supersession_stays_on_both_sides_or_neither(pkd):
    old = (await pkd("record_decision", title="Old", decision="This", state="accepted"))["id"]
    operations = [
        {"tool": "record_decision", "arguments": {"title": "New", "decision": "That", "state": "accepted"}},
        {"tool": "supersede_decision", "arguments": {"old_id": old, "new_id": "$0"}},
    ]
    new = (await pkd("apply_batch", operations=operations, actor="bob"))["id"]
    await pkd("update_entity", id=new, set={"rationale": "Better"})
    assert (await pkd("undo_events", by="bob"))["undone"] == []
    await pkd("undo_events")
    await pkd("undo_events", by="bob", since="1h")
    assert (await spec(pkd, old))["state"] == "accepted"
    assert await pkd.ids("query_decisions") == [old]


async def test_asking_twice_brings_nothing_back_but_a_rogue_undo_is_taken_back(pkd):
    item = await pkd.add(actor="alice")
    await pkd("undo_events", by="alice", actor="bob")
    await pkd.add(actor="bob")
    await pkd("undo_events", since="1h", actor="bob")
    assert await pkd.ids("query_workitems") == [item]
    await pkd("undo_events", since="1h", actor="alice")
    assert (await pkd.refused("undo_events", since="1h", actor="alice")).code == "nothing_to_undo"


async def test_a_batch_tells_repeats_in_one_entry_and_goes_as_a_whole(pkd):
    item, one, two = [await pkd.add(title) for title in ("Item", "One", "Two")]
    files = {path: text for path, text in snapshot(pkd.root).items() if "/logs/" not in path}
    operations = [
        ("update_workitem", {"id": item, "priority": "high"}),
        ("create_workitem", {"title": "New"}),
        ("update_workitem", {"id": item, "title": "Renamed"}),
        *(("link_entities", {"from_id": item, "to_id": other, "relation": "blocks"}) for other in (one, two)),
        ("claim_workitem", {"id": item, "actor": "bob"}),
    ]
    await pkd("apply_batch", operations=[{"tool": tool, "arguments": given} for tool, given in operations])
    _, linked, updated, _ = await pkd.rows("query_events", subject=item)
    assert updated["summary"] == "Updated priority, title: Renamed"
    assert linked["summary"] == f"Linked: {item} blocks {one}, {two}"
    assert await pkd.ids("query_events", subject=two, event_type="workitem.linked") == [linked["id"]]
    assert await pkd.drift() == {}
    await pkd("undo_events")
    assert {path: text for path, text in snapshot(pkd.root).items() if "/logs/" not in path} == files


async def test_a_comment_that_another_undid_comes_back_as_its_authors_own(pkd):
    item = await pkd.add()
    await pkd("add_comment", id=item, text="Mine", actor="alice")
    await pkd("undo_events", by="alice", actor="bob")
    await pkd.add("Junk", actor="bob")
    await pkd("undo_events", by="bob", since="1h")
    assert [each["actor"] for each in await pkd.rows("list_comments", id=item)] == ["alice"]
    assert [row["change"] for row in (await pkd("undo_events", actor="alice"))["undone"]] == ["comment withdrawn"]


async def test_older_comments_do_not_keep_a_deletion_from_being_redone(pkd):
    item = await pkd.add()
    await pkd("add_comment", id=item, text="Pointless", actor="alice")
    await pkd("delete_entity", id=item)
    await pkd("undo_events", event_id=(await pkd("undo_events"))["event_id"])
    assert await pkd.ids("query_workitems") == []


async def test_a_migrations_entities_go_back_and_its_other_files_are_named(pkd):
    item = await pkd.add()
    await pkd.add(parent=item)
    before = {path: text for path, text in snapshot(pkd.root).items() if "/workitems/" in path}
    write(pkd.root / "context/plan.txt", "Plain")
    operations = [
        {"op": "rename_entity", "id": item, "to": "BACK-renamed"},
        {"op": "move_path", "path": "context/workitems/2026", "to": "context/workitems/old"},
        {"op": "move_path", "path": "context/plan.txt", "to": "context/notes/plan.txt"},
    ]
    migration = await pkd("draft_migration", kind="data-fix", summary="Tidy", affected_files=[], operations=operations)
    for tool in ("plan_migration", "execute_migration"):
        await pkd(tool, id=migration["id"])
    [left] = (await pkd("undo_events"))["left"]
    assert "no entities" in left["reason"]
    assert {path: text for path, text in snapshot(pkd.root).items() if "/workitems/" in path and text} == before
    assert await pkd.drift() == {}


async def test_a_first_releases_write_is_undone_where_both_versions_are_found(git, root):
    path = write_entity(root, "BACK-one", priority="low")
    git.commit()
    project = Project(root)
    digests = []
    for old, new in (("low", "low"), ("low", "medium"), ("medium", "high"), ("high", "critical")):
        edit(path, f"priority: {old}", f"priority: {new}")
        digests.append(project.parse("context/workitems/BACK-one.md", path.read_text()).digest)
    project.close()
    for number in (1, 2, 3):
        seal = {"id": "BACK-one", "digest": digests[number], "replaces": digests[number - 1]}
        details = {"seals": [seal | ({"follows": [f"LOG-{number - 1}"]} if number > 1 else {})]}
        event = {"event_type": "workitem.updated", "timestamp": f"2026-01-05T09:00:0{number}Z", "actor": "bob"}
        write_entity(root, f"LOG-{number}", folder="logs", kind="LogEntry", summary="Set", details=details, **event)
    git.commit()
    async with running(root) as pkd:
        assert "git's history" in reasons(await pkd("undo_events", event_id="LOG-3"))["BACK-one"]
        await pkd("undo_events", by="bob", since="2026-01-01")
        assert ((await spec(pkd, "BACK-one"))["priority"], await pkd.drift()) == ("low", {})


async def test_only_writes_since_the_time_go(pkd, time):
    kept = await pkd.add()
    time.advance(hours=2)
    await pkd.add()
    await pkd("undo_events", since="1h")
    assert await pkd.ids("query_workitems") == [kept]


async def test_history_is_named_once_and_then_stepped_over(pkd):
    await pkd.add()
    await pkd("log_event", event_type="milestone", summary="Later", timestamp="2030-01-01T00:00:00Z")
    await pkd("log_event", event_type="milestone", summary="Shipped")
    assert (await pkd("undo_events"))["undone"] == []
    assert (await pkd("undo_events"))["undone"][0]["change"] == "deleted"


async def test_bad_requests_change_nothing(pkd):
    made = await pkd("create_workitem", title="Kept")
    files = snapshot(pkd.root)
    for arguments in ({"event_id": made["id"]}, {"event_id": " "}, {"by": ""}, {"by": "nobody"}, {"since": "soon"}):
        await pkd.refused("undo_events", **arguments)
    await pkd.refused("undo_events", event_id=made["event_id"], since="1h")
    assert snapshot(pkd.root) == files
    undo = await pkd("undo_events", event_id=made["event_id"])
    assert (await pkd.refused("undo_events", event_id=made["event_id"])).details["undone_by"] == undo["event_id"]


async def test_a_repeated_request_does_not_go_further_back(pkd):
    kept, _ = await pkd.add(), await pkd.add()
    for _ in range(2):
        await pkd("undo_events", idempotency_key="once")
    assert await pkd.ids("query_workitems") == [kept]


async def test_a_hand_edit_outlives_the_undo_and_its_undo(pkd):
    item = await pkd.add("Typed")
    await pkd("update_workitem", id=item, priority="high")
    edit(await pkd.file(item), "title: Typed", "title: By hand")
    await pkd.settle()
    undo = await pkd("undo_events")
    await pkd("undo_events", event_id=undo["event_id"])
    assert [(await spec(pkd, item))[name] for name in ("title", "priority")] == ["By hand", "high"]
    assert await pkd.drift() == {}


async def test_a_clone_finds_prose_in_git_and_says_where_it_is_gone(git, pkd, tmp_path):
    found, lost = await pkd.add(description="Committed"), await pkd.add(description="Never committed")
    await pkd("update_workitem", id=lost, description="Over it", priority="high", actor="bob")
    gone = await pkd.add("Deleted")
    git.commit()
    await pkd("update_workitem", id=found, priority="low")
    for text in ("Second", "Third"):
        await pkd("update_workitem", id=found, description=text, actor="bob")
    await pkd("delete_entity", id=gone, actor="bob")
    git.commit()
    async with running(git.clone(tmp_path / "clone").root) as clone:
        reply = await clone("undo_events", by="bob", since="2026-01-01")
        assert [(row["id"], row["field"]) for row in reply["left"]] == [(lost, "description")]
        assert [(await spec(clone, found))[name] for name in ("description", "priority")] == ["Committed", "low"]
        assert [(await spec(clone, lost))[name] for name in ("description", "priority")] == ["Over it", "medium"]
        assert (await spec(clone, gone))["title"] == "Deleted"
        assert await clone.drift() == {}


async def test_an_undo_merges_with_another_branchs_write(git, pkd):
    item = await pkd.add()
    await pkd("update_workitem", id=item, priority="high", actor="bob")
    git.commit()
    git("switch", "-c", "other")
    await pkd("update_entity", id=item, body="More", labels={"a": True})
    git.commit()
    git("switch", "main")
    await pkd.settle()
    await pkd("undo_events", by="bob")
    git.commit()
    git("merge", "-X", "theirs", "other")
    assert await pkd.drift() == {}
    assert (await spec(pkd, item))["priority"] == "medium"


async def test_a_file_that_moved_with_its_state_moves_back(root):
    ask_for_moves(root)
    async with running(root) as pkd:
        item = await pkd.add()
        home = await pkd.file(item)
        await pkd("close_workitem", id=item)
        assert not home.exists()
        await pkd("undo_events")
        assert await pkd.file(item) == home


async def test_cold_entities_are_changed_and_deleted(git, pkd, time):
    closed, made = await pkd.add(), await pkd.add(actor="bob")
    await pkd("close_workitem", id=[closed, made], actor="bob")
    time.advance(days=90)
    git.commit()
    for kind in ("WorkItem", "LogEntry"):
        assert (await pkd("create_archive", kind=kind, older_than_days=0, dry_run=False))["archived"]
    assert (await pkd("undo_events", by="bob", since="100d"))["left"] == []
    assert await pkd.ids("query_workitems") == [closed]
    assert (await spec(pkd, closed))["state"] == "backlog"
    assert await pkd.drift() == {}


async def test_nothing_private_reaches_a_tracked_log(git, root):
    write(root / ".gitignore", "private/\n")
    write_entity(root, "BACK-20260105_1000-HiddenQuietOwl-salaries", folder="workitems/private", title="Salaries")
    async with running(root) as pkd:
        public = await pkd.add()
        await pkd("update_workitem", id="HiddenQuietOwl", priority="high", actor="bob")
        await pkd("add_comment", id="HiddenQuietOwl", text="Salaries are late", actor="bob")
        await pkd("update_workitem", id=public, priority="high", actor="bob")
        await pkd("delete_entity", id="HiddenQuietOwl", actor="bob")
        undo = await pkd("undo_events", by="bob", since="2026-01-01", idempotency_key="key")
        assert (undo["left"], "priority" in await spec(pkd, "HiddenQuietOwl")) == ([], False)
        await pkd("undo_events", event_id=undo["event_id"])
        assert await pkd.ids("query_workitems") == [public]
        assert await pkd.drift() == {}
    text = tracked_text(git).lower()
    assert "hiddenquietowl" not in text
    assert "salaries" not in text


async def test_claims_follow_the_state(git, pkd, tmp_path):
    item = await pkd.add()
    git.commit()
    git("worktree", "add", tmp_path / "other")
    await pkd("claim_workitem", id=item)
    undo = await pkd("undo_events")
    redo = await pkd("undo_events", event_id=undo["event_id"])
    async with running(tmp_path / "other") as other:
        assert (await other.refused("claim_workitem", id=item, actor="alice")).code == "already_claimed"
        undo = await pkd("undo_events", event_id=redo["event_id"])
        await other("claim_workitem", id=item, actor="alice")
    assert "in-progress on other" in reasons(await pkd("undo_events", event_id=undo["event_id"]))["state"]


async def test_an_undone_evaluation_opens_no_gate(pkd):
    item = await pkd.add()
    gate = (await pkd("create_gate", name="Review", description="D", kind="manual", validator="V"))["id"]
    await pkd("create_binding", type="process-gate", subject=item, target=gate)
    await pkd("evaluate_gate", id=gate, outcome="passed")
    undo = await pkd("undo_events")
    assert (await pkd.refused("close_workitem", id=item)).details["gates"] == [gate]
    await pkd("undo_events", event_id=undo["event_id"])
    assert (await pkd("close_workitem", id=item))["state"] == "done"


@pytest.mark.parametrize("reached", ["nothing", "index", "commit"])
async def test_a_comment_is_withdrawn_and_leaves_no_file_unless_it_was_committed(git, pkd, reached):
    item = await pkd.add()
    await pkd("add_comment", id=item, text="The password is swordfish")
    if reached != "nothing":
        git.commit() if reached == "commit" else git("add", "--all")
    undo = await pkd("undo_events")
    assert not (await pkd("list_comments", id=item))["result"]
    assert any("git rm --cached" in warning for warning in undo["warnings"]) == (reached == "index")
    assert ("swordfish" in tracked_text(git)) == (reached == "commit")
    assert await pkd.drift() == {}
    assert (await pkd("run_pk_release_audit"))["findings"] == []
    await pkd("undo_events", event_id=undo["event_id"], actor="alice")
    [comment] = (await pkd("list_comments", id=item))["result"]
    assert (comment["actor"], comment["text"]) == ("tester", "The password is swordfish")


@pytest.mark.parametrize("kinds", [["WorkItem"], ["WorkItem", "LogEntry"]])
async def test_an_import_goes_as_a_whole(pkd, tmp_path, kinds):
    epic = await pkd.add("Epic", actor="alice")
    await pkd.add("Child", parent=epic, actor="alice")
    bundle = (await pkd("export_okf_bundle", kinds=kinds))["bundle"]
    (tmp_path / "other/context").mkdir(parents=True)
    shutil.copytree(pkd.root / bundle, tmp_path / "other/bundle")
    async with running(tmp_path / "other") as other:
        await other("import_okf_bundle", bundle_dir="bundle", dry_run=False)
        undo = await other("undo_events")
        assert (await other.ids("query_workitems"), await other.drift()) == ([], {})
        await other("undo_events", event_id=undo["event_id"])
        assert (len(await other.ids("query_workitems")), await other.drift()) == (2, {})


def test_the_command_takes_back_an_agents_hour(git, command, tmp_path):
    kept, deleted = (command.json("add", title)["id"] for title in ("Kept", "Deleted"))
    git.commit()
    command.call("update_workitem", id=kept, description="Never committed")
    operations = [
        ("create_workitem", {"title": "Junk", "blocked_by": [kept]}),
        ("update_workitem", {"id": kept, "description": "Overwritten"}),
        ("close_workitem", {"id": kept}),
        ("delete_entity", {"id": deleted}),
    ]
    for tool, arguments in operations:
        command.call(tool, **arguments, actor="rogue")
    command.call("update_workitem", id=kept, priority="critical")
    done = command("undo", "--by", "rogue", "--since", "1h")
    assert done.stdout.startswith("✓ Undid: 4 writes  by rogue\n")
    assert f"restored {deleted}" in done.stdout
    found = command.call("get_entity", id=kept)["spec"]
    assert [found[name] for name in ("description", "state", "priority")] == ["Never committed", "backlog", "critical"]
    git.commit()
    command.at(git.clone(tmp_path / "clone").root)("doctor", "--release")
    command("undo", done.stderr.split()[-1])
    assert command.call("get_entity", id=kept)["state"] == "done"
