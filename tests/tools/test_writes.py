"""What holds for every write."""

import anyio
import pytest

from tests.support.running import running
from tests.support.trees import snapshot, write, write_entity


async def test_a_write_returns_its_receipt_and_logs_who_acted(pkd):
    made = await pkd("create_workitem", title="Add a login page", actor="reviewer")
    assert made["path"] == f"context/workitems/2026/06/{made['id']}.md"
    assert made["id"].endswith("-add-a-login-page")
    assert (made["state"], made["validation_mode"], made["warnings"]) == ("backlog", "strict", [])
    assert made["index_updated"]
    assert made["revision"] == (await pkd("get_entity", id=made["id"]))["revision"]
    [event] = await pkd.rows("query_events", actor="reviewer")
    assert (event["id"], event["event_type"], event["subject"]) == (made["event_id"], "workitem.created", made["id"])


async def test_a_change_by_short_id_shows_in_the_history_in_order(pkd):
    item = await pkd.add()
    token = item.split("-")[2].lower()
    await pkd("update_workitem", id=token, priority="HIGH", actor="planner")
    await pkd.finish(token)
    history = [(event["event_type"], event["actor"]) for event in await pkd.rows("query_events", subject=token)]
    moves = [("workitem.transitioned", "tester")] * 3
    assert history == [*moves, ("workitem.updated", "planner"), ("workitem.created", "tester")]
    assert (await pkd.file(item)).parent == pkd.root / "context/workitems/2026/06"


async def test_a_stale_revision_is_refused(pkd):
    made = await pkd("create_workitem", title="Some work")
    await pkd("update_workitem", id=made["id"], priority="low", expected_revision=made["revision"])
    refusal = await pkd.refused("update_workitem", id=made["id"], priority="high", expected_revision=made["revision"])
    assert refusal.code == "revision_conflict"


async def test_a_repeated_create_makes_one_entity_even_at_once_and_after_a_rebuild(pkd):
    replies = []

    async def create():
        replies.append(await pkd("create_workitem", title="Once", idempotency_key="key"))

    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(create)
    await pkd("reindex")
    await create()
    assert [reply["id"] for reply in replies] == await pkd.ids("query_entities", kind="WorkItem") * 5
    assert (await pkd.refused("create_workitem", title="Other", idempotency_key="key")).code == "idempotency_conflict"


async def test_a_write_that_changes_nothing_writes_nothing(pkd):
    item = await pkd.add("Same")
    before = snapshot(pkd.root)
    assert (await pkd("update_workitem", id=item, title="Same"))["updated"] == []
    assert snapshot(pkd.root) == before


async def test_eight_clients_that_add_25_links_each_leave_200(pkd):
    hub, others = await pkd.add("Hub"), [await pkd.add() for _ in range(200)]

    async def link(targets):
        for target in targets:
            await pkd("link_entities", from_id=hub, to_id=target, relation="blocks")

    async with anyio.create_task_group() as tasks:
        for start in range(8):
            tasks.start_soon(link, others[start::8])
    assert sorted((await pkd("get_entity", id=hub))["spec"]["blocks"]) == sorted(others)
    assert await pkd.drift() == {}


async def test_links_made_at_once_cannot_close_a_cycle(pkd):
    items, codes = [await pkd.add() for _ in range(4)], []

    async def link(source, target):
        try:
            await pkd("link_entities", from_id=source, to_id=target, relation="blocked_by")
        except Exception as error:
            codes.append(error.code)

    async with anyio.create_task_group() as tasks:
        for pair in zip(items, items[1:] + items[:1], strict=True):
            tasks.start_soon(link, *pair)
    assert codes == ["cycle"]


async def test_nonsense_is_refused_with_a_remedy_and_changes_nothing(pkd):
    item = await pkd.add()
    accepted = (await pkd("record_decision", title="A", decision="A", state="accepted"))["id"]
    rejected = (await pkd("record_decision", title="R", decision="R", state="rejected"))["id"]
    before = snapshot(pkd.root)
    for code, tool, arguments in [
        ("invalid_transition", "record_decision", {"title": "T", "decision": "D", "state": "banana"}),
        ("cycle", "supersede_decision", {"old_id": accepted, "new_id": accepted}),
        ("guard_failed", "supersede_decision", {"old_id": accepted, "new_id": rejected}),
        ("guard_failed", "transition_entity", {"id": accepted, "to_state": "superseded"}),
        ("cycle", "update_workitem", {"id": item, "parent": item}),
        ("not_found", "link_entities", {"from_id": item, "to_id": "not an id", "relation": "blocks"}),
        ("invalid_reference", "link_entities", {"from_id": item, "to_id": accepted, "relation": "blocks"}),
        ("invalid_reference", "update_entity", {"id": item, "set": {"blocks": ["not an id"]}}),
        ("invalid_argument", "link_entities", {"from_id": item, "to_id": accepted, "relation": "likes"}),
        ("invalid_transition", "update_entity", {"id": item, "set": {"state": "done"}}),
        ("invalid_transition", "update_entity", {"id": item, "unset": ["state"]}),
        ("invalid_transition", "create_entity", {"kind": "WorkItem", "spec": {"title": "T", "state": "done"}}),
        ("validation_failed", "create_workitem", {"title": "x" * 201}),
        ("validation_failed", "update_workitem", {"id": item, "priority": "urgent"}),
        ("validation_failed", "log_event", {"event_type": "made.up", "summary": "S"}),
        ("invalid_argument", "log_event", {"event_type": "milestone", "summary": "S", "details": {"seals": []}}),
        ("append_only", "update_entity", {"id": (await pkd.ids("recent_events"))[0], "set": {"summary": "S"}}),
        ("unknown_kind", "create_entity", {"kind": "Ticket", "spec": {}}),
        ("invalid_argument", "create_workitem", {"title": "NUL", "priorty": "low"}),
        ("limit_exceeded", "create_workitem", {"title": "Huge", "description": "x" * 5_000_000}),
    ]:
        assert (await pkd.refused(tool, **arguments)).code == code, (tool, arguments)
    assert snapshot(pkd.root) == before


async def test_refusals_name_what_would_be_right(pkd):
    item = await pkd.add()
    assert (await pkd.refused("transition_workitem", id=item, to_state="done")).details["next_states"] == [
        "in-progress",
        "cancelled",
    ]
    assert (await pkd.refused("get_entity", id=item[:-1] + "x")).details["nearest"][0] == item
    assert "Did you mean 'priority'" in (await pkd.refused("update_workitem", id=item, priorty="low")).message


async def test_arguments_are_taken_as_models_send_them(pkd):
    person = (await pkd("create_actor", name="Build Agent", type="AI-Agent", expertise='["ci"]'))["id"]
    made = await pkd("create_workitem", title=2026, assignee="build agent", labels='{"team": "core"}', parent=None)
    assert made["warnings"] == []
    assert await pkd.ids("query_entities", owner=person, label="team=core", limit="5", tier="HOT") == [made["id"]]


async def test_an_unknown_person_is_a_warning_and_is_theirs_once_recorded(pkd):
    made = await pkd("create_workitem", title="Some work", assignee="night shift")
    assert "not a recorded person" in made["warnings"][0]
    person = (await pkd("create_actor", name="Night Shift", type="service"))["id"]
    assert await pkd.ids("query_entities", owner=person) == await pkd.ids("get_backlinks", id=person) == [made["id"]]


async def test_strict_keeps_old_violations_as_warnings_and_tolerant_allows_new_ones(root, time):
    write_entity(root, "BACK-old", priority="urgent")
    async with running(root, time) as pkd:
        assert "priority" in (await pkd("update_workitem", id="BACK-old", title="New"))["warnings"][0]
        assert (await pkd("run_pk_doctor"))["totals"]["error"] == 1
        write(root / "pkd.toml", "[validation]\nWorkItem = 'tolerant'")
        await pkd.settle()
        assert (await pkd("create_workitem", title="T", type="odd"))["validation_mode"] == "tolerant"
        assert (await pkd("run_pk_doctor"))["totals"] == {"error": 0, "warning": 2, "info": 0}
        assert (await pkd.refused("transition_workitem", id="BACK-old", to_state="done")).code == "invalid_transition"


@pytest.mark.parametrize("relation", ["blocks", "dependency"])
async def test_a_link_is_read_from_both_sides_and_removed_from_either(pkd, relation):
    first, second = await pkd.add(), await pkd.add()
    ends = (first, second) if relation == "blocks" else (second, first)
    await pkd("link_entities", from_id=ends[0], to_id=ends[1], relation=relation)
    assert (await pkd("link_entities", from_id=second, to_id=first, relation="blocked_by"))["event_id"] is None
    assert (await pkd("get_workitem", id=second))["blocked_by"] == [first]
    assert await pkd.ids("traverse_relations", id=second, relation="blocked_by") == [first]
    assert await pkd.ids("traverse_relations", id=first, relation="blocks") == [second]
    assert (await pkd("unlink_entities", from_id=second, to_id=first, relation="blocked_by"))["removed"]
    assert (await pkd("get_workitem", id=first))["blocks"] == []


async def test_a_new_parent_also_ends_the_old_parents_claim(pkd):
    write_entity(pkd.root, "BACK-old", children=["BACK-child", "BACK-other"])
    write_entity(pkd.root, "BACK-child", parent="BACK-old")
    write_entity(pkd.root, "BACK-other")
    await pkd.settle()
    new = await pkd.add()
    await pkd("link_entities", from_id=new, to_id="BACK-child", relation="children")
    assert await pkd.ids("query_entities", container="BACK-old") == ["BACK-other"]
    assert await pkd.ids("query_entities", container=new) == ["BACK-child"]


async def test_traversal_and_backlinks_cover_fields_bindings_and_mentions(pkd):
    epic = await pkd.add("Epic")
    child = await pkd.add("Child", parent=epic)
    grandchild = await pkd.add("Grandchild", parent=child)
    note = (await pkd("create_note", title="Note", body=f"See {epic.removesuffix('-epic')}."))["id"]
    await pkd("link_entities", from_id=grandchild, to_id=epic, relation="related-to")
    found = await pkd.rows("traverse_relations", id=epic, relation="children", depth=3)
    assert [(row["id"], row["depth"]) for row in found] == [(child, 1), (grandchild, 2)]
    backlinks = {row["relation"]: row["id"] for row in await pkd.rows("get_backlinks", id=epic)}
    assert backlinks.items() >= {"parent": child, "mentions": note, "related-to": grandchild}.items()


async def test_a_batch_is_one_transaction(pkd):
    def child(number):
        return {"tool": "create_workitem", "arguments": {"title": f"Child {number}", "parent": "$0"}}

    operations = [{"tool": "create_workitem", "arguments": {"title": "Epic", "type": "epic"}}, *map(child, range(20))]
    operations += [
        {"tool": "link_entities", "arguments": {"from_id": f"${n}", "to_id": f"${n + 1}", "relation": "blocks"}}
        for n in range(1, 20)
    ]
    closing = {"tool": "link_entities", "arguments": {"from_id": "$20", "to_id": "$1", "relation": "blocks"}}
    refusal = await pkd.refused("apply_batch", operations=[*operations, closing])
    assert (refusal.code, refusal.details["operation"], snapshot(pkd.root)) == ("cycle", 40, {})
    epic, *children = [each["id"] for each in (await pkd("apply_batch", operations=operations))["results"][:21]]
    assert await pkd.ids("query_entities", container=epic) == children[::-1]
    assert await pkd.ids("ready_work", container=epic) == children[:1]
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_an_edited_text_goes_through_the_same_rules(pkd):
    item = await pkd.add("Before")
    text = (await pkd("get_entity_text", id=item))["text"]
    assert (
        await pkd.refused("edit_entity", id=item, text=text.replace("backlog", "done"))
    ).code == "invalid_transition"
    await pkd("edit_entity", id=item, text=text.replace("title: Before", "title: After  # renamed"))
    assert "title: After  # renamed" in (await pkd.file(item)).read_text()
    assert await pkd.drift() == {}


async def test_a_misspelt_field_is_stored_with_a_warning(pkd):
    item = await pkd.add()
    [warning] = (await pkd("update_entity", id=item, set={"priorty": "low", "customer": "any"}))["warnings"]
    assert "Did you mean 'priority'" in warning


async def test_a_link_shows_in_the_history_of_both_ends_and_not_as_a_mention(pkd):
    first, second = await pkd.add(), await pkd.add()
    event = (await pkd("link_entities", from_id=first, to_id=second, relation="blocks"))["event_id"]
    assert (await pkd.ids("query_events", subject=second))[0] == event
    assert await pkd.ids("get_backlinks", id=second) == [first]
