"""An agent that has lost its context gets its work back, and takes nobody else's."""

import anyio

from tests.support.trees import snapshot

HANDOVER = "\n\n".join(f"Step {number}: " + " ".join(f"word{number}x{n}" for n in range(30)) for number in range(25))


async def test_a_new_agent_has_every_word_of_the_handover_even_if_it_may_not_write(command):
    item = command.json("add", "Fix the login", "-d", "Users are thrown out.\n\n- [x] Reproduced\n- [ ] Fixed")["id"]
    command("claim", item, "--actor", "sam")
    command("comment", item, "-", "--handover", "--actor", "sam", input=HANDOVER)
    command("move", item, "backlog", "--actor", "sam")
    assert len(HANDOVER) > 6000

    before = snapshot(command.root)
    async with command.mcp("--read-only") as client:
        assert "resume_work" in [tool.name for tool in (await client.list_tools()).tools]
        found = (await client.call_tool("resume_work", {"id": item})).structured_content
    assert (found["handover"]["text"], found["claim"]["status"]) == (HANDOVER, "free")
    assert found["open_criteria"] == [{"number": 2, "text": "Fixed"}]
    assert "Users are thrown out." in found["text"]
    assert "more_comments" not in found
    assert snapshot(command.root) == before

    shown = command("resume", item, "--actor", "kim").stdout
    assert "it is yours now" in shown
    assert " ".join(HANDOVER.split()) in " ".join(shown.split())
    own = command.json("resume", "--actor", "kim")
    assert (own["id"], own["state"], own["claim"]["status"]) == (item, "in-progress", "yours")


async def test_it_gives_decisions_in_force_and_what_others_changed_since_the_handover(pkd, time):
    epic = await pkd.add("Epic")
    item = await pkd.add("Item", parent=epic)
    for title, state in (("Settled", "accepted"), ("Floated", "proposed")):
        await pkd("record_decision", title=title, decision="So", state=state, related_workitems=[epic])
    await pkd("claim_workitem", id=item, actor="sam")
    await pkd("update_entity", id=item, set={"type": "bug"}, actor="lead")
    await pkd("add_comment", id=item, text="Stopping here", handover=True, actor="sam")
    time.advance(hours=1)
    await pkd("update_entity", id=item, set={"priority": "critical"}, actor="lead")
    await pkd("update_entity", id=item, set={"type": "chore"}, actor="sam")
    await pkd("add_comment", id=item, text="Hurry", actor="lead")
    await pkd("add_comment", id=epic, text="Scope grew", actor="lead")
    found = await pkd("resume_work", actor="sam")
    assert [each["title"] for each in found["decisions"]] == ["Settled"]
    assert [each["summary"].partition(":")[0] for each in found["changes"]] == ["Comment on", "Updated priority"]
    assert [each["text"] for each in found["comments"]] == ["Hurry"]


async def test_work_that_another_holds_is_shown_and_left_to_them(pkd):
    started, assigned = await pkd.add(), await pkd.add(assignee="sam")
    await pkd("claim_workitem", id=started, actor="sam")
    before = snapshot(pkd.root)
    for item in (started, assigned):
        found = await pkd("resume_work", id=item, actor="kim")
        assert found["claim"] == {"status": "held", "holder": "ACTOR-sam"}
        assert "take_over" in found["next"]
    assert snapshot(pkd.root) == before


async def test_of_two_who_resume_work_without_a_holder_one_gets_it(pkd):
    item = await pkd.add()
    await pkd("transition_workitem", id=item, to_state="in-progress")
    statuses = []

    async def resume(actor):
        statuses.append((await pkd("resume_work", id=item, actor=actor))["claim"]["status"])

    async with anyio.create_task_group() as tasks:
        for actor in ("sam", "kim"):
            tasks.start_soon(resume, actor)
    assert sorted(statuses) == ["held", "taken"]


async def test_work_that_cannot_be_claimed_is_still_shown(pkd):
    blocker, item, closed = await pkd.add("Blocker"), await pkd.add(), await pkd.add()
    await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")
    await pkd.finish(closed)
    found = await pkd("resume_work", id=item)
    assert (found["state"], [each["id"] for each in found["open_blockers"]]) == ("backlog", [blocker])
    assert "could not be claimed" in found["next"]
    assert (await pkd("resume_work", id=closed))["claim"]["status"] == "closed"


async def test_with_several_items_it_takes_the_one_under_way_and_lists_the_others(pkd, time):
    going, waiting = await pkd.add(), await pkd.add()
    for item in (going, waiting):
        time.advance(minutes=1)
        await pkd("claim_workitem", id=item)
    await pkd("transition_workitem", id=waiting, to_state="review")
    found = await pkd("resume_work")
    assert (found["id"], [each["id"] for each in found["also_held"]]) == (going, [waiting])


async def test_with_nothing_held_it_gives_the_latest_live_handover_and_what_is_ready(pkd):
    ready, closed = await pkd.add(), await pkd.add()
    await pkd("log_event", event_type="session.handover", summary="Day's end", details={"next": HANDOVER})
    await pkd("add_comment", id=closed, text="Outdated", handover=True)
    await pkd.finish(closed)
    found = await pkd("resume_work")
    assert found["handover"]["text"] == f"Day's end\n\nnext: {HANDOVER}"
    assert [each["id"] for each in found["ready"]] == [ready]
