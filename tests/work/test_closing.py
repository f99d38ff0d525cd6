"""Criteria, closing, reopening and deleting."""

import pytest

from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import ask_for_moves, snapshot, write, write_entity

OWN_MACHINE = """\
spec:
  initial: idea
  terminal: [shipped, dropped]
  states:
    idea: {transitions: [{to: building}]}
    building: {transitions: [{to: testing}, {to: dropped}]}
    testing: {transitions: [{to: shipped}]}
"""


async def spec_of(pkd, item):
    return (await pkd("get_entity", id=item))["spec"]


async def events_of(pkd, item):
    return [event["event_type"] for event in await pkd.rows("query_events", subject=item)]


@pytest.mark.parametrize("moves", [False, True], ids=["staying", "moving"])
@pytest.mark.parametrize("steps", [[], ["in-progress"], ["in-progress", "blocked"], ["in-progress", "review"]])
async def test_closing_and_reopening_are_one_entry_each_from_any_state(root, time, steps, moves):
    if moves:
        ask_for_moves(root)
    async with running(root, time) as pkd:
        item = await pkd.add(acceptance_criteria=["One"])
        for state in steps:
            await pkd("transition_workitem", id=item, to_state=state)
        await pkd("close_workitem", id=item, criteria_met="all", note="Merged")
        closed = await pkd("get_entity", id=item)
        assert (closed["state"], closed["progress"], "Merged" in closed["body"]) == (
            "done",
            {"done": 1, "total": 1},
            True,
        )
        assert ("completed_at" in closed["spec"], "/done/" in closed["path"]) == (True, moves)
        await pkd("reopen_entity", id=item)
        assert "completed_at" not in await spec_of(pkd, item)
        assert await pkd.ids("ready_work") == [item]
        assert len(await events_of(pkd, item)) == len(steps) + 3
        assert await pkd.drift() == {}


@pytest.mark.parametrize("machine", [None, OWN_MACHINE], ids=["built in", "own"])
async def test_every_guard_holds_on_the_way(root, time, machine):
    if machine:
        write(root / "context/state-machines/workitem.yaml", machine)
    async with running(root, time) as pkd:
        item, blocker = await pkd.add("Epic"), await pkd.add("Blocker")
        child = await pkd.add("Child", parent=item)
        gate = (await pkd("create_gate", name="Review", description="D", kind="manual", validator="V"))["id"]
        await pkd("create_binding", type="process-gate", subject=item, target=gate)
        await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")
        for guard, tool, remedy in [
            ("blockers_finished", "close_workitem", {"id": blocker, "resolution": "cancelled"}),
            ("children_finished", "close_workitem", {"id": child, "duplicate_of": blocker}),
            ("gates_passed", "evaluate_gate", {"id": gate, "outcome": "passed"}),
        ]:
            before = snapshot(root)
            assert (await pkd.refused("close_workitem", id=item)).details["guard"] == guard
            assert snapshot(root) == before
            await pkd(tool, **remedy)
        await pkd("close_workitem", id=item)
        done, duplicate = await spec_of(pkd, item), await spec_of(pkd, child)
        assert (done["state"], duplicate["state"]) == (("shipped", "dropped") if machine else ("done", "cancelled"))
        assert ("completed_at" in done, duplicate["duplicates"]) == (True, [blocker])
        await pkd("reopen_entity", id=child)
        assert {"duplicates", "completed_at"}.isdisjoint(await spec_of(pkd, child))


async def test_open_children_refuse_any_move_to_done_and_only_reopen_leaves_a_final_state(pkd):
    epic = await pkd.add()
    child = await pkd.add(parent=epic)
    for state in ("in-progress", "review"):
        await pkd("transition_workitem", id=epic, to_state=state)
    assert (await pkd.refused("transition_workitem", id=epic, to_state="done")).details["children"] == [child]
    assert (await pkd.refused("update_entity", id=epic, set={"state": "done"})).details["children"] == [child]
    assert "1 open child" in (await pkd("close_workitem", id=epic, resolution="wontfix"))["warnings"][0]
    assert "reopen_entity" in (await pkd.refused("transition_workitem", id=epic, to_state="backlog")).remedy
    await pkd.refused("update_entity", id=epic, set={"state": "backlog"}, unset=["completed_at"])
    assert "reopen_entity" in (await pkd.refused("close_workitem", id=epic)).remedy
    await pkd.refused("reopen_entity", id=child)


@pytest.mark.parametrize(
    "arguments",
    [
        {"resolution": "duplicate"},
        {"resolution": "soon"},
        {"duplicate_of": "BACK-one"},
        {"duplicate_of": "BACK-two", "resolution": "done"},
        {"criteria_met": [2]},
        {"criteria_met": [0]},
        {"criteria_met": ["It works"]},
        {"id": ["BACK-one", "BACK-two"], "criteria_met": [1]},
        {"id": []},
    ],
)
async def test_a_close_that_makes_no_sense_is_refused(root, arguments):
    for name in ("BACK-one", "BACK-two"):
        write_entity(root, name, body="- [ ] It works")
    async with running(root) as pkd:
        assert (await pkd.refused("close_workitem", **{"id": "BACK-one"} | arguments)).code == "invalid_argument"


async def test_ticking_changes_only_the_box_in_a_file_typed_by_hand(root):
    path = write_entity(root, "BACK-typed", description="- [ ] first", body="Then:\n\n* [ ] second\n  * [x] third")
    write(path, path.read_bytes().replace(b"\n", b"\r\n"))
    async with running(root) as pkd:
        reply = await pkd("check_criteria", id="BACK-typed", numbers="1, 2")
        assert (reply["progress"], reply["open"]) == ({"done": 3, "total": 3}, [])
        assert (await pkd("check_criteria", id="BACK-typed", numbers=[1]))["event_id"] is None
        await pkd("check_criteria", id="BACK-typed", numbers=3, done=False)
        assert (await spec_of(pkd, "BACK-typed"))["description"] == "- [x] first"
        assert path.read_bytes().endswith(b"Then:\r\n\r\n* [x] second\r\n  * [ ] third\r\n")


async def test_criteria_are_taken_as_models_send_them_and_outlive_a_new_description(pkd):
    for given in (["a", "- [ ] b", "1. c"], "- a\n- [ ] b\n* c", "a\r\nb\n\nc", '["a", "b", "c"]'):
        item = await pkd.add(acceptance_criteria=given, description="```\nopen fence")
        await pkd("update_workitem", id=item, description="New")
        assert [each["text"] for each in (await pkd("claim_workitem", id=item))["criteria"]] == ["a", "b", "c"]


async def test_a_superseded_decision_is_reopened_on_both_sides(pkd):
    old, new = [(await pkd("record_decision", title=each, decision="D", state="accepted"))["id"] for each in "AB"]
    await pkd("supersede_decision", old_id=old, new_id=new)
    assert (await pkd("reopen_entity", id=old))["state"] == "proposed"
    assert await pkd.rows("traverse_relations", id=new, relation="supersedes") == []


async def test_deleting_is_refused_while_something_refers_to_it(pkd):
    epic = await pkd.add()
    child = await pkd.add(parent=epic)
    await pkd.add(description=f"See {child}.")
    assert (await pkd.refused("delete_entity", id=epic)).details["referrers"] == [child]
    reply = await pkd("delete_entity", id=[epic, child])
    assert "mentioned" in reply["warnings"][0]
    assert (await pkd.refused("get_entity", id=child)).code == "not_found"
    assert await events_of(pkd, child) == ["entity.deleted", "workitem.created"]
    assert (await pkd.refused("delete_entity", id=reply["event_id"])).code == "append_only"
    assert await pkd.drift() == {}


@pytest.mark.parametrize("reopened_first", [False, True])
async def test_a_deleted_entity_does_not_come_back_from_its_pack(git, pkd, tmp_path, reopened_first):
    item, kept = await pkd.add("Packed away"), await pkd.add("Kept")
    await pkd("close_workitem", id=[item, kept])
    git.commit()
    await pkd("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    git.commit()
    assert (await pkd("get_entity", id=item))["tier"] == "cold"
    if reopened_first:
        assert (await pkd("reopen_entity", id=item))["state"] == "backlog"
    assert "archive" in (await pkd("delete_entity", id=item))["warnings"][0]
    git.commit()
    await index_equals_a_rebuild(pkd, tmp_path)
    async with running(git.clone(tmp_path / "clone").root) as clone:
        for each in (pkd, clone):
            assert await each.ids("query_entities", kind="WorkItem") == [kept]
            assert await each.ids("search_entities", text="packed", kind="WorkItem") == []
            assert await each.drift() == {}
            assert (await each("run_pk_doctor"))["findings"] == []


@pytest.mark.parametrize("name", ["processkit", "aibox"])
async def test_the_loop_on_an_adopted_tree(real_tree, name):
    async with running(real_tree(name)) as pkd:
        drift, findings = await pkd.drift(), (await pkd("run_pk_doctor"))["findings"]
        old = (await pkd.ids("ready_work"))[0]
        one = await pkd.add("One", discovered_from=old, due="3d", defer_until="2999-01-01")
        two = await pkd.add("Two", type="feature")
        for other in (old, two):
            await pkd("link_entities", from_id=one, to_id=other, relation="related")
        assert (await spec_of(pkd, one))["related"] == [old, two]
        assert one not in await pkd.ids("ready_work")
        assert (await pkd("close_workitem", id=one, duplicate_of=two))["warnings"] == []
        assert (await pkd("close_workitem", id=old))["state"] == "done"
        await pkd("reopen_entity", id=old)
        await pkd("delete_entity", id=[one, two])
        assert await pkd.drift() == drift
        assert len((await pkd("run_pk_doctor"))["findings"]) == len(findings)
