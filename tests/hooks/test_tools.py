import pytest

from tests.support.trees import edit, entity_text, write, write_entity


async def decide(pkd, title, *paths, state="accepted"):
    made = await pkd("record_decision", title=title, decision=f"{title}, always.", state=state, applies_to=list(paths))
    return made["id"]


async def told(pkd, *paths, conversation="one"):
    return (await pkd("brief_edit", paths=list(paths), conversation=conversation))["text"] or ""


async def refusal(pkd, file):
    return (await pkd("check_edit", paths=str(file.relative_to(pkd.root))))["refusal"]


async def test_a_conversation_hears_of_each_rule_once_until_it_changes_or_is_forgotten(pkd):
    cents = await decide(pkd, "Whole cents", "billing/")
    await decide(pkd, "Only an idea", "billing/", state="proposed")
    await decide(pkd, "No cookies", "web/")
    await pkd("remember", text="Run the ledger tests", applies_to="billing/")
    first = await told(pkd, "billing/a.py")
    assert "Whole cents, always." in first and "Run the ledger tests" in first
    assert "idea" not in first and "cookies" not in first
    assert await told(pkd, "billing/b.py") == ""
    assert await told(pkd, "billing/a.py", conversation="two") == first
    assert await told(pkd, "billing/a.py", conversation=None) == await told(pkd, "billing/a.py", conversation=None)

    await pkd("update_entity", id=cents, set={"decision": "Tenths of a cent."})
    assert "Tenths" in (changed := await told(pkd, "billing/a.py")) and "ledger" not in changed
    await pkd("brief_conversation", conversation="one", goes_on=True)
    assert "ledger" in await told(pkd, "billing/a.py")


async def test_a_standing_rule_is_given_at_an_edit_only_if_no_briefing_had_it(pkd):
    await pkd("remember", text="Never push to main")
    assert "Never push" in (await pkd("brief_conversation", conversation="one"))["text"]
    assert await told(pkd, "a.py") == ""
    assert "Never push" in await told(pkd, "a.py", conversation="subagent")


async def test_rules_that_do_not_fit_come_with_the_next_edit(pkd):
    for number in range(10):
        await decide(pkd, f"Rule {number}", f"part{number}/")
    files = [f"part{number}/a.py" for number in range(10)]
    first, second = await told(pkd, *files), await told(pkd, *files)
    assert "get_code_context has 2 more" in first
    assert [(first + second).count(f"Rule {number}, always") for number in range(10)] == [1] * 10


async def test_a_conversation_that_goes_on_gets_its_own_work_within_what_a_client_shows(pkd):
    item = await pkd.add("Round the totals", description="Long text.\n" * 5000, acceptance_criteria=["Up", "Down"])
    assert "## Ready" in (await pkd("brief_conversation", goes_on=True))["text"]
    await pkd("claim_workitem", id=item)
    await pkd("check_criteria", id=item, numbers=[1])
    await pkd("add_comment", id=item, text="Halves are next.", handover=True)
    text = (await pkd("brief_conversation", goes_on=True))["text"]
    assert "# Your work: Round the totals" in text and len(text) < 8200
    assert "Halves are next." in text and "## Open criteria\n- 2: Down" in text and "resume_work has all" in text
    assert "Your work" not in (await pkd("brief_conversation"))["text"]


async def test_an_edit_of_a_sound_entity_is_refused_with_the_tools_for_its_kind(git, pkd):
    item, private = await pkd.add(), await pkd.add("Secret", private=True)
    assert "close_workitem" in await refusal(pkd, await pkd.file(item))
    assert "close_workitem" in await refusal(pkd, await pkd.file(private))
    assert "supersede_decision" in await refusal(pkd, await pkd.file(await decide(pkd, "Cents", "a")))
    assert "undo_events" in await refusal(pkd, next(pkd.root.glob("context/logs/*/*/*.md")))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.md", "# About this folder\n"),
        ("skills/own/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships it.\n---\n"),
        ("things/THING-20260105_1000-Odd-one.md", entity_text("THING-20260105_1000-Odd-one", kind="Thing", a=1)),
        ("workitems/BACK-20260105_1000-Odd-one.md", entity_text("BACK-20260105_1000-Odd-one", priority="soon")),
    ],
)
async def test_a_file_that_the_tools_do_not_own_or_cannot_write_may_be_edited(root, git, pkd, path, text):
    file = write(root / "context" / path, text)
    git.commit()
    await pkd.settle()
    assert await refusal(pkd, file) is None
    assert await refusal(pkd, root / "context/workitems/new.md") is None


@pytest.mark.parametrize("damage", ["kind: [WorkItem", "<<<<<<< HEAD\nkind: WorkItem", "kind: WorkItem\nmore: 1"])
async def test_a_damaged_entity_may_be_repaired(pkd, damage):
    file = await pkd.file(await pkd.add())
    edit(file, "kind: WorkItem", damage)
    await pkd.settle()
    assert await refusal(pkd, file) is None
    edit(file, damage, "kind: WorkItem")
    await pkd.settle()
    assert await refusal(pkd, file)


async def test_a_conflicted_file_may_be_edited_until_git_is_told_that_it_is_resolved(root, git, pkd):
    file, bystander = (write_entity(root, f"BACK-20260105_1000-{token}-x", title="Base") for token in ("One", "Two"))
    git.commit()
    for branch, title in (("side", "Theirs"), ("ours", "Ours")):
        git("switch", "-c", branch, "main")
        edit(file, "Base", title)
        git.commit()
    git("merge", "side", check=False)
    git("checkout", "--ours", file)
    await pkd.settle()
    assert await refusal(pkd, file) is None
    assert await refusal(pkd, bystander)
    git.commit()
    await pkd.settle()
    assert await refusal(pkd, file)
