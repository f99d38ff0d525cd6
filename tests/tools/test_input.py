"""Ordinary input gets the right answer or a refusal: ids in writes, live claims, and values as they are typed."""

import pytest

from pkd.model.errors import AmbiguousId
from pkd.rules.naming import InexactId, id_among
from tests.support.running import running
from tests.support.trees import edit, snapshot, write, write_entity

PARSER = "BACK-20260105_1000-BoldSwiftCrow-handle-null-pointer"
OTHER = "BACK-20260106_1000-CalmQuietLake-follow-boldswiftcrow-up"


@pytest.fixture
def two_items(root):
    for each in (PARSER, OTHER):
        write_entity(root, each)


@pytest.mark.parametrize("guess", ["null", "handle-null-pointer", "BACK-20260105_1000"])
async def test_a_read_may_guess_and_no_write_does(two_items, pkd, guess):
    before = snapshot(pkd.root)
    assert (await pkd("get_entity", id=guess))["id"] == PARSER
    batch = [{"tool": "update_workitem", "arguments": {"id": guess, "priority": "low"}}]
    for tool, arguments in [
        ("transition_entity", {"id": guess, "to_state": "cancelled"}),
        ("claim_workitem", {"id": guess}),
        ("create_workitem", {"title": "Child", "parent": guess}),
        ("update_entity", {"id": OTHER, "set": {"blocked_by": [guess]}}),
        ("link_entities", {"from_id": OTHER, "to_id": guess, "relation": "blocks"}),
        ("record_decision", {"title": "T", "decision": "D", "related_workitems": [guess]}),
        ("restore_archived", {"entity_id": guess}),
        ("get_entity_text", {"id": guess, "exact": True}),
        ("apply_batch", {"operations": batch}),
    ]:
        error = await pkd.refused(tool, **arguments)
        assert (error.details["matches"], PARSER in error.message) == ([PARSER], True), tool
    assert snapshot(pkd.root) == before


async def test_a_migration_does_not_guess(two_items, pkd):
    operations = [{"op": "rename_entity", "id": "null", "to": "BACK-renamed"}]
    drafted = await pkd("draft_migration", kind="data-fix", summary="Rename", affected_files=[], operations=operations)
    assert PARSER in (await pkd.refused("plan_migration", id=drafted["id"])).message


async def test_a_write_takes_every_form_that_includes_the_token(two_items, pkd):
    for name in ["boldswiftcrow", "BACK-BoldSwiftCrow", PARSER.removesuffix("-pointer"), "BoldSwiftCrow-handle"]:
        assert (await pkd("update_workitem", id=name, description=name))["id"] == PARSER


def test_ids_outside_the_index_follow_the_same_rules():
    ids = [PARSER, OTHER]
    assert id_among("BoldSwiftCrow", ids, exact=True) == id_among("null", ids, exact=False) == PARSER
    assert id_among("nothing", ids, exact=True) is id_among("", ids, exact=True) is None
    with pytest.raises(InexactId):
        id_among("null", ids, exact=True)
    with pytest.raises(AmbiguousId):
        id_among("BACK", ids, exact=False)


async def test_only_its_holder_reassigns_started_work(pkd):
    item = await pkd.add()
    await pkd("claim_workitem", id=item, actor="marisol")
    text = (await pkd("get_entity_text", id=item))["text"]
    for tool, arguments in [
        ("update_workitem", {"assignee": "bob"}),
        ("update_entity", {"unset": ["assignee"]}),
        ("update_entity", {"set": {"assignee": "bob", "state": "review"}}),
        ("update_ontology_entity", {"kind": "WorkItem", "changes": {"assignee": None}}),
        ("edit_entity", {"text": text.replace("marisol", "bob")}),
    ]:
        error = await pkd.refused(tool, id=item, actor="bob", **arguments)
        assert (error.code, error.details["holder"]) == ("already_claimed", "ACTOR-marisol"), tool
    await pkd("update_workitem", id=item, priority="high", actor="bob")
    assert (await pkd("update_workitem", id=item, assignee="cy", actor="marisol"))["spec"]["assignee"] == "ACTOR-cy"
    taken = await pkd("claim_workitem", id=item, actor="bob", take_over=True)
    assert (taken["taken_from"], taken["assignee"], taken["state"]) == ("ACTOR-cy", "ACTOR-bob", "in-progress")
    assert "ACTOR-cy" in (await pkd.rows("query_events", subject=item))[0]["summary"]
    await pkd("transition_workitem", id=item, to_state="backlog")
    assert (await pkd("update_workitem", id=item, assignee="dee"))["updated"] == ["assignee"]


async def test_a_hand_edit_of_the_assignee_stays_acceptable(pkd):
    item = await pkd.add()
    await pkd("claim_workitem", id=item, actor="marisol")
    edit(await pkd.file(item), "marisol", "bob")
    await pkd.settle()
    assert [row["acceptable"] for row in await pkd.rows("list_drift")] == [True]


async def test_work_claimed_in_another_worktree_is_not_reassigned(two_items, git, pkd, tmp_path):
    git("worktree", "add", tmp_path / "other")
    async with running(tmp_path / "other") as other:
        await other("claim_workitem", id=PARSER, actor="marisol")
    assert (await pkd.refused("update_workitem", id=PARSER, assignee="bob")).details["holder"] == "ACTOR-marisol"


@pytest.mark.parametrize(
    "given", [{"web": True, "area": "ui"}, ["web", "area=ui"], '["web", "area=ui"]', " web , area = ui,"]
)
async def test_labels_in_every_shape_are_stored_alike(pkd, given):
    items = [await pkd.add(labels=given), await pkd.add(), await pkd.add(), await pkd.add()]
    assert (await pkd("update_workitem", id=items[1], labels=given))["updated"] == ["metadata.labels"]
    await pkd("update_entity", id=items[2], labels=given)
    await pkd("update_entity", id=items[3], set={"labels": ["web", "area=ui"]})
    items.append((await pkd("create_entity", kind="WorkItem", spec={"title": "T"}, labels=given))["id"])
    for item in items:
        assert (await pkd("get_entity", id=item))["labels"] == {"web": True, "area": "ui"}


async def test_a_comma_that_may_belong_to_a_value_is_refused(pkd):
    assert "more of the value" in (await pkd.refused("create_workitem", title="T", labels="area=web,urgent")).message


async def test_one_line_fields_are_tidied_and_nothing_else_is(root, time):
    write_entity(root, "BACK-old", title="Old  title ")
    async with running(root, time) as pkd:
        item = await pkd.add("\u200b Fix\tthe\r\n page\u00a0", description="  code\n\nmore\n", scope=" sprint 1 ")
        spec = (await pkd("get_entity", id=item))["spec"]
        assert (spec["title"], spec["scope"], spec["description"]) == ("Fix the page", "sprint 1", "  code\n\nmore\n")
        text = (await pkd("get_entity_text", id=item))["text"]
        await pkd("edit_entity", id=item, text=text.replace("title: Fix the page", "title: ' New  words '"))
        assert (await pkd("get_entity", id=item))["title"] == "New words"
        note = await pkd("create_note", title="N", body="B", tags="a, b")
        assert (await pkd("get_entity", id=note["id"]))["spec"]["tags"] == ["a", "b"]
        untouched = await pkd("update_workitem", id="BACK-old", title="Old  title ", priority="low")
        assert (untouched["updated"], untouched["spec"]["title"]) == (["priority"], "Old  title ")


async def test_a_blank_title_or_person_is_refused(pkd):
    item = await pkd.add()
    for tool, arguments in [
        ("create_workitem", {"title": " \t\u200b"}),
        ("update_workitem", {"id": item, "title": ""}),
        ("update_workitem", {"id": item, "assignee": " "}),
        ("open_discussion", {"question": "\n"}),
        ("create_proposition", {"statement": " "}),
        ("log_event", {"event_type": "milestone", "summary": " "}),
    ]:
        assert "blank" in (await pkd.refused(tool, **arguments)).message, tool


@pytest.mark.parametrize(
    ("priority", "expected"),
    [
        ("{enum: [p0, p1, p2]}", None),
        ("{enum: [p0, p1, p2], default: p2}", "p2"),
        ("{enum: [high, medium, low], default: low}", "low"),
        ("{enum: [high, medium, low]}", "medium"),
    ],
)
async def test_defaults_come_from_the_projects_own_schema(root, priority, expected):
    fields = f"{{title: {{type: string}}, type: {{enum: [job, fault], default: job}}, priority: {priority}}}"
    schema = f"kind: Schema\nmetadata: {{target_kind: WorkItem}}\nspec: {{spec_schema: {{properties: {fields}}}}}\n"
    write(root / "context/schemas/workitem.yaml", schema)
    async with running(root) as pkd:
        for item in (await pkd.add(), (await pkd("create_entity", kind="WorkItem", spec={"title": "T"}))["id"]):
            spec = (await pkd("get_entity", id=item))["spec"]
            assert (spec["type"], spec.get("priority")) == ("job", expected)


async def test_a_decision_says_which_state_it_was_given(pkd):
    assert "proposed" in (await pkd("record_decision", title="T", decision="D"))["warnings"][0]
    assert (await pkd("record_decision", title="T", decision="D", state="proposed"))["warnings"] == []
