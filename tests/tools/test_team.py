"""Ready work, claims and briefings."""

import random
import shutil
from contextlib import AsyncExitStack

import anyio
import pytest

from pkd.model.errors import PkdError
from tests.support.running import running


async def blocks(pkd, blocker, item):
    await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")


async def race(claimants, **arguments):
    outcomes = []

    async def claim(number, pkd):
        try:
            outcomes.append(await pkd("claim_workitem", actor=f"agent-{number}", **arguments))
        except PkdError as error:
            outcomes.append(error)

    async with anyio.create_task_group() as tasks:
        for pair in enumerate(claimants):
            tasks.start_soon(claim, *pair)
    return [each for each in outcomes if isinstance(each, dict)], [
        each for each in outcomes if not isinstance(each, dict)
    ]


async def test_ready_work_goes_by_priority_then_by_what_it_unblocks_then_by_age(pkd):
    low = await pkd.add(priority="low")
    older, newer, unblocking, waiting = [await pkd.add() for _ in range(4)]
    critical = await pkd.add(priority="critical")
    await blocks(pkd, unblocking, waiting)
    assert await pkd.ids("ready_work", limit=2) == [critical, unblocking, older, newer, low]


async def test_a_blocked_ancestor_holds_back_its_descendants(pkd):
    blocker, epic = await pkd.add(), await pkd.add()
    child = await pkd.add(parent=await pkd.add(parent=epic))
    await pkd("create_binding", type="dependency", subject=epic, target=blocker)
    assert await pkd.ids("ready_work") == [blocker]
    assert (await pkd.refused("claim_workitem", id=child)).details["blockers"] == [blocker]
    await pkd.finish(blocker)
    assert child in await pkd.ids("ready_work")


async def test_a_child_that_blocks_its_own_parent_is_ready(pkd):
    epic = await pkd.add()
    child = await pkd.add(parent=epic)
    await blocks(pkd, child, epic)
    assert await pkd.ids("ready_work") == [child]


async def test_of_eight_claimants_one_wins_and_the_losers_learn_who(pkd):
    item = await pkd.add()
    [winner], losers = await race([pkd] * 8, id=item)
    assert {(error.code, error.details["holder"]) for error in losers} == {("already_claimed", winner["assignee"])}


async def test_a_released_item_is_free_for_anyone(pkd):
    item = await pkd.add()
    await pkd("claim_workitem", actor="first")
    await pkd("transition_workitem", id=item, to_state="backlog")
    assert (await pkd("claim_workitem", actor="second")).items() >= {"id": item, "assignee": "ACTOR-second"}.items()


async def test_a_claim_without_an_id_leaves_what_is_assigned_to_others(pkd):
    await pkd.add(assignee="other", priority="critical")
    free = await pkd.add()
    assert (await pkd("claim_workitem"))["id"] == free
    assert (await pkd.refused("claim_workitem")).code == "nothing_ready"


async def test_of_eight_worktrees_one_wins_until_it_releases_or_is_gone(git, pkd, tmp_path):
    item = await pkd.add()
    git.commit()
    async with AsyncExitStack() as stack:
        trees = []
        for number in range(8):
            git("worktree", "add", tmp_path / f"tree{number}")
            trees.append(await stack.enter_async_context(running(tmp_path / f"tree{number}")))
        [winner], losers = await race(trees, id=item)
        holder = trees[int(winner["assignee"][-1])]
        assert {error.details["worktree"] for error in losers} == {str(holder.root)}
        assert await pkd.ids("ready_work") == []
        await holder("transition_workitem", id=item, to_state="backlog")
        assert await pkd.ids("ready_work") == [item]
        await holder("claim_workitem")
    shutil.rmtree(holder.root)
    assert (await pkd("claim_workitem"))["id"] == item


async def test_eight_processes_drain_a_graph_claiming_each_item_once_and_in_order(command):
    draw, count = random.Random(7), 200
    blockers = [draw.sample(range(number), min(number, draw.randint(0, 2))) for number in range(count)]
    specs = [{"title": f"Item {n}", "blocked_by": [f"${each}" for each in blockers[n]]} for n in range(count)]
    claimed, done = [], set()

    async def call(client, tool, **arguments):
        return (await client.call_tool(tool, arguments)).structured_content

    async def agent(number):
        async with command.mcp("--actor", f"agent-{number}") as client:
            while len(claimed) < count:
                if item := (await call(client, "claim_workitem")).get("id"):
                    claimed.append(item)
                    waits_for = (await call(client, "get_workitem", id=item))["blocked_by"]
                    assert [(await call(client, "get_entity", id=each))["state"] for each in waits_for] == [
                        "done"
                    ] * len(waits_for)
                    for state in ("review", "done"):
                        assert (await call(client, "transition_workitem", id=item, to_state=state))["ok"]
                    done.add(item)

    async with command.mcp() as client:
        operations = [{"tool": "create_entity", "arguments": {"kind": "WorkItem", "spec": spec}} for spec in specs]
        assert (await call(client, "apply_batch", operations=operations))["ok"]
    async with anyio.create_task_group() as tasks:
        for number in range(8):
            tasks.start_soon(agent, number)
    assert len(claimed) == len(done) == count


async def test_a_briefing_gives_what_bears_on_an_item(pkd):
    epic, blocker = await pkd.add("The epic"), await pkd.add("The blocker")
    item = await pkd.add("The item", parent=epic, description="What to do.")
    await blocks(pkd, blocker, item)
    old = (await pkd("record_decision", title="Old way", decision="Poll", state="accepted", related_workitems=[epic]))[
        "id"
    ]
    new = (await pkd("record_decision", title="New way", decision="Push", state="accepted"))["id"]
    await pkd("supersede_decision", old_id=old, new_id=new)
    await pkd(
        "create_proposition",
        statement="It may leak",
        kind="risk",
        likelihood="likely",
        impact="major",
        affected_entities=[item],
    )
    gate = (await pkd("create_gate_template", template="process-gate"))["id"]
    await pkd("create_binding", type="process-gate", subject=item, target=gate)
    briefing = await pkd("get_briefing", id=item)
    for fact in ("What to do.", "The blocker", "The epic", "Push", "It may leak", "not evaluated", "Created WorkItem"):
        assert fact in briefing["text"]
    assert "Poll" not in briefing["text"]
    assert briefing["omitted"] == {}


@pytest.mark.parametrize("budget", [50, 150, 600])
async def test_a_briefing_keeps_to_its_budget_and_says_what_it_left_out(pkd, budget):
    item = await pkd.add("Long", description="\n".join(f"Line {number} of a long text." for number in range(400)))
    await blocks(pkd, await pkd.add("The blocker"), item)
    briefing = await pkd("get_briefing", id=item, budget_tokens=budget)
    assert len(briefing["text"]) <= 4 * budget
    assert briefing["omitted"]["Text"] > 300
    assert "Left out" in briefing["text"]
    assert budget == 50 or "The blocker" in briefing["text"]


async def test_a_large_budget_holds_the_whole_text(pkd):
    item = await pkd.add("Long", description="word " * 1000 + "end")
    assert "word " * 1000 + "end" in (await pkd("get_briefing", id=item))["text"]


async def test_the_project_briefing_says_what_is_going_on(pkd):
    await pkd.add("Under way")
    await pkd("claim_workitem")
    await pkd.add("Up next")
    await pkd("record_decision", title="Chosen", decision="This")
    (await pkd.file(await pkd.add("Removed"))).unlink()
    await pkd.settle()
    text = (await pkd("get_briefing"))["text"]
    facts = ["deleted outside the tools", "Under way", "Up next", "Chosen", "## Recent changes"]
    assert sorted(facts, key=text.index) == facts
