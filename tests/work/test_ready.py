"""What is ready, and that the index's queue agrees with the rule."""

import random
from contextlib import suppress

import pytest

from pkd.model.errors import PkdError
from pkd.rules.transaction import Transaction
from pkd.rules.turns import Turn
from pkd.tools.definition import TOOLS
from pkd.work.ready import ready_among, ready_rows
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import write_entity

STATES = ["backlog"] * 8 + ["in-progress", "blocked", "done", "cancelled"]
DEFERRALS = [None] * 20 + ["2026-06-15", "2026-06-16", "2026-06-15T13:00:00+02:00", "2027-02-30", "someday"]


async def test_a_parent_waits_for_its_children_and_holds_them_back(pkd):
    epic = await pkd.add("Epic", priority="critical")
    story = await pkd.add("Story", parent=epic)
    task = await pkd.add("Task", parent=story, priority="low")
    for state, ready in [("in-progress", [task]), ("blocked", []), ("backlog", [task]), ("cancelled", [])]:
        await pkd("transition_workitem", id=epic, to_state=state)
        assert await pkd.ids("ready_work") == ready
    assert (await pkd.refused("claim_workitem", id=task)).details["parent"] == epic
    await pkd("reopen_entity", id=epic)
    assert (await pkd("claim_workitem", container=epic))["id"] == task
    assert await pkd.ids("ready_work") == []
    await pkd("close_workitem", id=task)
    assert await pkd.ids("ready_work") == [story]


async def test_deferred_work_and_its_children_are_ready_when_the_time_comes(pkd, time):
    epic = await pkd.add(defer_until="2d")
    child, single = await pkd.add(parent=epic), await pkd.add(defer_until="2026-6-16")
    assert await pkd.ids("ready_work") == []
    time.advance(days=1)
    assert await pkd.ids("ready_work") == [single]
    time.advance(days=2)
    assert await pkd.ids("ready_work") == [child, single]
    assert (await pkd.refused("update_entity", id=single, set={"defer_until": "soon"})).details[
        "field"
    ] == "defer_until"


def write_a_tangle(root, draw):
    """Cycles, links by a former id, dated links and dates that are none, as files may hold them."""
    ids = [f"BACK-n{number:02}" for number in range(30)]

    def someone():
        return draw.choice(ids).replace("-n", draw.choice(["-n", "-n", "-n", "-old"]))

    for position, item in enumerate(ids):
        fields = {
            "priority": draw.choice(["high", "medium", "medium"]),
            "parent": someone() if draw.random() < 0.5 else None,
            "blocked_by": [someone()] if draw.random() < 0.25 else None,
            "defer_until": draw.choice(DEFERRALS),
        }
        write_entity(
            root,
            item,
            state=draw.choice(STATES),
            created=f"2026-01-05T10:{position:02}:00+00:00",
            labels={"old_id": item.replace("-n", "-old")},
            **{name: value for name, value in fields.items() if value},
        )
    for number in range(5):
        link = {"type": draw.choice(["dependency", "hierarchy"]), "subject": someone(), "target": someone()}
        period = draw.choice([{}, {"valid_until": "2020-01-01"}, {"valid_from": "2020-01-01"}])
        write_entity(root, f"BIND-b{number}", "bindings", kind="Binding", **link, **period)
    return ids


@pytest.mark.parametrize("seed", range(12))
async def test_the_queue_gives_what_the_rule_allows_in_its_order_also_within_a_batch(root, time, tmp_path, seed):
    draw = random.Random(seed)
    ids = write_a_tangle(root, draw)

    def change():
        one, other = draw.sample(ids, 2)
        return draw.choice(
            [
                ("close_workitem", {"id": one, "resolution": draw.choice(["done", "cancelled"])}),
                ("reopen_entity", {"id": one}),
                ("link_entities", {"from_id": one, "to_id": other, "relation": draw.choice(["parent", "blocks"])}),
                ("update_entity", {"id": one, "unset": [draw.choice(["parent", "blocked_by", "defer_until"])]}),
                ("update_entity", {"id": one, "set": {"defer_until": "1d"}}),
                ("transition_entity", {"id": one, "to_state": "backlog"}),
            ]
        )

    def compare(view):
        by_rule = [row.id for row in ready_among(view, ids)]
        assert [row.id for row in ready_rows(view, None, None, 1)] == by_rule
        return by_rule

    async with running(root, time) as pkd:
        seen = set()
        for _ in range(12):
            tool, arguments = change()

            def staged(view, tool=tool, arguments=arguments):
                tx = Transaction(view, "tester", Turn())
                TOOLS[tool].function(tx, **arguments)
                return compare(tx)

            with suppress(PkdError):
                foreseen = await pkd.core.read(staged)
                await pkd(tool, **arguments)
                assert await pkd.core.read(compare) == foreseen
            seen.update(await pkd.core.read(compare))
        assert seen
        await index_equals_a_rebuild(pkd, tmp_path)


async def test_waiting_for_ones_own_ancestor_is_warned_of(pkd):
    epic = await pkd.add()
    story = await pkd.add(parent=epic)
    assert (await pkd("create_workitem", title="Fine", parent=epic, blocked_by=story))["warnings"] == []
    [warning] = (await pkd("create_workitem", title="Stuck", parent=story, blocked_by=epic))["warnings"]
    assert f"blocked by {epic}, which it is part of" in warning
