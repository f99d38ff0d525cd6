"""A batch sees its own changes, and the queue follows the project's own priorities."""

import pytest

from tests.support.trees import write, write_entity


def batch(*operations):
    return {"operations": [{"tool": tool, "arguments": arguments} for tool, arguments in operations]}


CLAIM = ("claim_workitem", {})


async def claimed_after(pkd, *operations):
    return (await pkd("apply_batch", **batch(*operations, CLAIM)))["results"][-1]["title"]


async def test_a_claim_takes_what_the_batch_made_in_its_turn(pkd):
    await pkd.add("Older")
    made = [("create_workitem", {"title": title, "priority": "high"}) for title in ("First", "Second")]
    results = (await pkd("apply_batch", **batch(*made, CLAIM, CLAIM, CLAIM)))["results"]
    assert [each["title"] for each in results[2:]] == ["First", "Second", "Older"]


async def test_a_claim_takes_what_the_batch_freed_or_raised(pkd):
    blocker, epic, low = await pkd.add("Blocker"), await pkd.add("Epic"), await pkd.add("Low", priority="low")
    await pkd.add("Child", parent=epic, priority="critical")
    await pkd("link_entities", from_id=blocker, to_id=epic, relation="blocks")
    assert await claimed_after(pkd, ("update_workitem", {"id": low, "priority": "high"})) == "Low"
    assert await claimed_after(pkd, ("transition_workitem", {"id": blocker, "to_state": "cancelled"})) == "Child"


async def test_a_claim_passes_over_what_the_batch_blocked(pkd):
    first, second = await pkd.add("First", priority="high"), await pkd.add("Second")
    assert (
        await claimed_after(pkd, ("link_entities", {"from_id": second, "to_id": first, "relation": "blocks"}))
        == "Second"
    )


async def test_a_batch_cannot_make_two_ids_that_differ_in_letter_case(pkd):
    made = [
        ("create_ontology_entity", {"kind": "WorkItem", "id": each, "spec": {"title": "Login"}})
        for each in ("BACK-gh-Login", "BACK-gh-login")
    ]
    assert (await pkd.refused("apply_batch", **batch(*made))).code == "duplicate_id"


async def test_a_person_recorded_in_a_batch_answers_to_their_name_in_it(pkd):
    operations = (
        ("create_actor", {"name": "Sam", "type": "human"}),
        ("create_workitem", {"title": "T", "assignee": "sam"}),
    )
    person, item = (await pkd("apply_batch", **batch(*operations)))["results"]
    assert (await pkd("get_entity", id=item["id"]))["spec"]["assignee"] == person["id"]


@pytest.mark.parametrize(
    ("levels", "order"), [("p0, p1, p2", ["p0", "p1", "p2"]), ("low, normal, high", ["high", "normal", "low"])]
)
async def test_work_is_ready_in_the_order_of_the_projects_own_priorities(root, pkd, levels, order):
    schema = f"{{properties: {{priority: {{enum: [{levels}]}}}}}}"
    text = f"kind: Schema\nmetadata: {{target_kind: WorkItem}}\nspec:\n  spec_schema: {schema}\n"
    write(root / "context/schemas/workitem.yaml", text)
    for number, level in enumerate(reversed(order)):
        write_entity(root, f"BACK-{number}", priority=level)
    await pkd.settle()
    assert [row["priority"] for row in await pkd.rows("ready_work")] == order
