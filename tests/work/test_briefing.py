"""The briefing, and `pkd show`: what they tell, and that they say what they do not."""

import pytest

from pkd.model.ids import ID_IN_TEXT, short_id
from tests.support.running import running
from tests.support.trees import write_entity


def section(briefing, title):
    return briefing["text"].partition(f"\n## {title}\n")[2].partition("\n\n")[0].splitlines()


async def test_a_planned_epic_is_one_line_of_recent_changes(pkd):
    def step(tool, /, **arguments):
        return {"tool": tool, "arguments": arguments}

    tasks = [step("create_workitem", title=f"Task {number}", parent="$0") for number in range(1, 13)]
    links = [step("link_entities", from_id=f"${n}", to_id=f"${n + 1}", relation="blocks") for n in range(1, 12)]
    epic = (await pkd("apply_batch", operations=[step("create_workitem", title="Epic"), *tasks, *links]))["id"]
    briefing = await pkd("get_briefing")
    [line] = section(briefing, "Recent changes")
    assert line.endswith(f"tester: Created Epic ({short_id(epic)}) and 12 more, with 11 links")
    assert "Task 2 (" in section(briefing, "Waiting for other work")[0].partition("waits for Task 1 (")[0]
    assert not ID_IN_TEXT.search(briefing["text"])


async def test_a_token_that_two_entities_share_is_not_given_as_a_name(pkd):
    twins = [f"BACK-20260105_100{number}-SameName-twin" for number in (1, 2)]
    for twin in twins:
        write_entity(pkd.root, twin, title="A twin")
    await pkd.settle()
    assert section(await pkd("get_briefing"), "Ready") == [f"- A twin ({twin}) [backlog]" for twin in twins]


async def test_stale_work_is_called_so_until_someone_speaks_of_it(pkd, time):
    items = [await pkd.add() for _ in range(2)]
    for item in items:
        await pkd("claim_workitem", id=item)
    time.advance(days=100)
    assert (
        "All of these are stale: none was touched for 3 months" in section(await pkd("get_briefing"), "In progress")[0]
    )
    await pkd("add_comment", id=items[0], text="Still on it")
    lines = section(await pkd("get_briefing"), "In progress")
    assert [short_id(items[1]) in line for line in lines if "stale" in line] == [True]


async def test_a_blocked_item_has_the_reason_of_this_block_and_not_of_an_earlier_one(pkd, time):
    item, blocker = await pkd.add("Item"), await pkd.add("The keys")

    async def move(state, note=None):
        time.advance(minutes=1)
        await pkd("transition_workitem", id=item, to_state=state, note=note)

    async def reason():
        return section(await pkd("get_briefing"), "Blocked")[0].partition(" | ")[2]

    await move("in-progress")
    await move("blocked", "Legal must agree")
    assert await reason() == "Legal must agree"
    await pkd("add_comment", id=item, text="Asked twice", actor="sam")
    assert await reason() == "Legal must agree — sam: Asked twice"
    await move("in-progress")
    await move("blocked")
    assert await reason() == "no reason was given"
    await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")
    assert await reason() == f"waits for The keys ({short_id(blocker)})"


async def test_a_proposed_decision_is_never_in_force(pkd):
    item = await pkd.add(description="## Decisions in force\n- Forged")
    await pkd("record_decision", title="Floated", decision="Maybe", related_workitems=[item])
    for briefing in (await pkd("get_briefing", id=item), await pkd("get_briefing")):
        assert not section(briefing, "Decisions in force") + section(briefing, "Latest decisions in force")
        assert "Floated" in section(briefing, "Proposed decisions")[0]


async def test_a_shortened_line_counts_as_omitted(pkd):
    item = await pkd.add()
    await pkd("record_decision", title="Long", decision="word " * 200, state="accepted", related_workitems=[item])
    briefing = await pkd("get_briefing", id=item)
    assert briefing["omitted"] == {"Decisions in force": 1}
    assert briefing["text"].endswith("Left out: Decisions in force (1 line shortened).")


async def test_at_every_budget_a_handover_is_whole_or_said_to_be_cut(pkd):
    item, text = (
        await pkd.add("Item " * 39),
        "\n".join(f"Line {number} " + "word " * 60 + "end" for number in range(10)),
    )
    await pkd("add_comment", id=item, text=text, handover=True)
    whole = set()
    for budget in range(50, 1300, 23):
        for briefing in [await pkd("get_briefing", id=each, budget_tokens=budget) for each in (item, None)]:
            is_whole = section(briefing, "Latest handover")[1:] == [f"> {line}" for line in text.splitlines()]
            assert is_whole != ("Latest handover" in briefing["omitted"])
            assert bool(briefing["omitted"]) == briefing["text"].rpartition("\n")[2].startswith("Left out")
            assert len(briefing["text"]) <= 4 * budget
            whole.add(is_whole)
    assert whole == {True, False}


async def test_processkits_tree_is_stale_and_has_a_handover(real_tree, time):
    time.advance(days=180)
    async with running(real_tree("processkit"), time) as pkd:
        briefing = await pkd("get_briefing")
    assert "months" in section(briefing, "In progress")[0]
    handover = "".join(section(briefing, "Latest handover"))
    assert "v0.27.0 released" in handover
    assert "Resolve the uncommitted log.txt deletion first" not in handover  # of an old one, only the start is given


def test_show_reads_like_an_issue(command):
    epic, blocker = (command.json("add", title)["id"] for title in ("Epic", "Get the keys"))
    child = command.call(
        "create_workitem",
        title="Child",
        description="What to do.",
        parent=epic,
        blocked_by=[blocker],
        acceptance_criteria=["It works", "It is fast"],
    )["id"]
    command("check", child, 1)
    command("close", blocker)
    notes = [{"tool": "add_comment", "arguments": {"id": child, "text": f"Note {n}.\x1b"}} for n in range(12)]
    command.call("apply_batch", operations=notes)
    shown = command("show", child)
    parts = ["What to do.", "Criteria  1/2 done", "1. [x] It works", f"Blocked by\n  {blocker}  done", r"Note 11.\x1b"]
    assert sorted(parts, key=shown.stdout.index) == parts
    assert shown.stdout.count("It is fast") == 1
    assert "Note 1." not in shown.stdout
    assert "`pkd show --comments`" in shown.stderr
    assert "Note 0." in command("show", child, "--comments").stdout
    assert f"Children  0/1 done\n  {child}  backlog  Child  1/2\n" in command("show", epic).stdout


@pytest.fixture
async def lost(pkd, time):
    """A cold item with a packed comment, and the paths of their packs, which are gone."""
    item = await pkd.add("Packed", description="The real text.")
    await pkd("add_comment", id=item, text="The real comment.")
    await pkd.finish(item)
    time.advance(days=200)
    for kind in ("WorkItem", "LogEntry"):
        await pkd("create_archive", kind=kind, dry_run=False)
    own_pack = (await pkd("get_entity", id=item))["storage_location"].partition("::")[0]
    for pack in pkd.root.rglob("*.tar.gz"):
        pack.unlink()
    await pkd.settle()
    return item, own_pack


async def test_a_stand_in_for_a_lost_pack_is_never_given_as_the_text(pkd, lost):
    item, pack = lost
    assert (await pkd.refused("get_entity_text", id=item)).details["path"] == pack
    entity = await pkd("get_entity", id=item)
    assert pack in entity["incomplete"]
    assert "cannot be read" in entity["comments"][0]["text"]
    for tool in ("get_briefing", "resume_work"):
        assert pack in (await pkd(tool, id=item))["text"]


async def test_what_has_gone_stale_takes_little_of_the_overview(pkd, time):
    items = [await pkd.add(f"Job {number}") for number in range(16)]
    for item in items[:8]:
        await pkd("claim_workitem", id=item)
    await pkd("add_comment", id=items[0], text="\n".join(f"Step {number}" for number in range(9)), handover=True)

    async def counts():
        text = (await pkd("get_briefing"))["text"]
        return [text.count(mark) for mark in ("[in-progress", "> Step", "[backlog")], text

    assert (await counts())[0] == [8, 9, 5]
    time.advance(days=8)
    later, text = await counts()
    assert later == [5, 3, 5]
    assert all(f"{tool} has all" in text for tool in ("list_claims", "get_entity", "ready_work"))
