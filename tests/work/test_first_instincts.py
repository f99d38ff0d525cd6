"""What an agent or a person tries first works, or is told what does."""

import pytest

pytestmark = pytest.mark.anyio


async def test_blocked_work_is_no_dead_end_once_its_blocker_is_closed(pkd):
    epic = await pkd.add("Epic")
    item, bug = await pkd.add("Feature", parent=epic), await pkd.add("Bug")
    await pkd("claim_workitem", id=item)
    await pkd("link_entities", from_id=bug, to_id=item, relation="blocks")
    await pkd("transition_workitem", id=item, to_state="blocked")
    assert "and blocked" in (await pkd("resume_work"))["next"]
    assert (await pkd("close_workitem", id=bug))["now_ready"] == [item]
    assert item in (await pkd.refused("claim_workitem")).message
    assert "starts it again" in (await pkd("resume_work"))["next"]
    assert (await pkd.refused("claim_workitem", id=item, actor="other")).code == "already_claimed"
    assert (await pkd("claim_workitem", id=item))["to_state"] == "in-progress"
    await pkd("close_workitem", id=item)
    assert "close_workitem" in (await pkd.refused("claim_workitem", container=epic)).remedy


async def test_new_criteria_replace_the_old_and_keep_their_ticks_and_the_text_around(pkd):
    item = await pkd.add(acceptance_criteria=["Kept", "Dropped"])
    await pkd("check_criteria", id=item, numbers="all")
    await pkd("transition_workitem", id=item, to_state="in-progress", note="Begun")
    assert (await pkd("update_workitem", id=item, acceptance_criteria=["New", "Kept"]))["updated"] == ["body"]
    body = (await pkd("get_entity", id=item))["body"]
    assert body.startswith("## Acceptance criteria\n\n- [ ] New\n- [x] Kept\n\n## Transition note")
    await pkd("update_workitem", id=item, acceptance_criteria=[])
    assert (await pkd("get_entity", id=item))["body"].lstrip().startswith("## Transition note")


async def test_pasted_ids_and_spoken_days_are_understood(pkd, time):
    item = await pkd.add()
    for pasted in (f"({item.split('-')[2]})", f"{item},", f"`{item}.md`"):
        assert (await pkd("add_comment", id=pasted, text="Seen"))["id"] == item
    time.advance(days=1)
    assert await pkd.ids("query_entities", kind="WorkItem", since="yesterday", until="Yesterday") == [item]
    assert await pkd.ids("query_entities", kind="WorkItem", since="today") == []


def test_no_option_of_add_is_dropped_in_silence(command):
    for words in (["--blocked-by", ""], ["-p", "high", "-p", "low"], ["-a", "ann", "-a", "bob"]):
        assert command("add", "Work", *words, check=False).returncode == 2
    item = command("add", "Work", "-a", "ann").stdout.strip()
    command("comment", item, "-m", "As git takes it")
    assert [row["id"] for row in command.json("list", "--assignee", "ann")["result"]] == [item]
