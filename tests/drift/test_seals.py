"""What a seal tells, what it keeps to itself, and what it is blind to."""

import shutil

import pytest

from pkd.model.wording import wording
from tests.drift.test_merges import as_released
from tests.support.running import running
from tests.support.trees import edit, snapshot, write, write_entity

FORMATTED = [
    ("* one\n    * two\n+ [X] three", "- one\n  - two\n\n* [x] three"),
    ("1) a\n1) b", "1. a\n2. b"),
    ("Title\n=====\n\n***\n## Part ##", "# Title\n\n---\n\n## Part"),
    ("*very* __much__ 2 * 3 a_b_", "_very_ **much** 2 \\* 3 a\\_b\\_"),
    ("a|b\n-|:-:\n1|2", "| a   |  b  |\n| --- | :-: |\n| 1   |  2  |"),
    ("> one long\n> line", "> one\n> long line"),
    ("See section\n2) for more", "See section 2) for more"),
    ("[a](<b> 'c')", '[a](b "c")'),
    ("~~~js\nlet a = {b:'c'}\n~~~", '```js\nlet a = {\n  b: "c",\n};\n```'),
]
CHANGED = [
    ("now here", "nowhere"),
    ("[a](b)", "[a](c)"),
    ("- [ ] a", "- [x] a"),
    ("a < b", "a > b"),
    ("-5 degrees", "5 degrees"),
    ("`a*b`", "`a_b`"),
    ("one\ntwo", "two\none"),
    ("Try it 3. Then stop", "Try it 5. Then stop"),
    ("```python\nif a:\n    b\n    c\n```", "```python\nif a:\n    b\nc\n```"),
]


@pytest.mark.parametrize(("one", "other"), FORMATTED + CHANGED)
def test_wording_is_blind_to_layout_alone(one, other):
    assert ("".join(wording(one)) == "".join(wording(other))) == ((one, other) in FORMATTED)


@pytest.mark.parametrize("history", ["made", "made and never committed", "adopted", "sealed", "released"])
async def test_a_formatter_is_no_drift_but_a_changed_word_is(git, root, history):
    body, item = "Steps:\n\n* open *it*", "BACK-old"
    path = write_entity(root, item, body=body)
    async with running(root) as pkd:
        if history == "sealed":
            await pkd("seal_entities")
        elif history != "adopted":
            item = await pkd.add()
            await pkd("update_entity", id=item, body=body)
            path = await pkd.file(item)
    if history == "released":
        as_released(root)
    if "never" not in history:
        git.commit()
    edit(path, "* open *it*", "- open _it_")
    if history != "adopted":
        git.commit()
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        assert await pkd.drift() == {}
        edit(path, "open", "close")
        assert await pkd.drift() == {item: "edited"}


async def test_an_edit_that_cannot_be_checked_is_not_acceptable_until_the_tree_is_sealed_again(root):
    async with running(root) as pkd:
        early, late = await pkd.add("Before"), await pkd.add("Before")
        paths = [await pkd.file(item) for item in (early, late)]
    as_released(root)
    edit(paths[0], "Before", "After")
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        assert [(await pkd("seal_entities"))["sealed"] for _ in range(2)] == [1, 0]
    edit(paths[1], "Before", "After")
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        await pkd.settle()
        assert {row["id"]: row["acceptable"] for row in await pkd.rows("list_drift")} == {early: False, late: True}


async def test_a_seal_gives_both_values_of_what_is_not_prose_and_no_prose(git, pkd):
    write(pkd.root / ".gitignore", "private/\n")
    hidden = "BACK-20260101_1200-QuietRedFox-secret-plan"
    write_entity(pkd.root, hidden, "workitems/private")
    await pkd.settle()
    parent, item = await pkd.add(), await pkd.add(priority="low", description="hunter2")
    await pkd("update_entity", id=item, body="hunter2")
    edit(await pkd.file(item), "  priority: low", f"  priority: low\n  parent: {hidden}")
    await pkd.settle()
    await pkd("resolve_drift", id=item, action="accept", force=True, reason="Meant")
    changes = {"priority": "high", "description": "Gone", "parent": parent}
    reply = await pkd("update_entity", id=item, body="Gone", set=changes, labels={"area": "ui"})
    [seal] = (await pkd("get_entity", id=reply["event_id"]))["spec"]["details"]["seals"]
    told = seal["changes"]["set"]
    assert (told["priority"], told["metadata.labels"]) == ({"from": "low", "to": "high"}, {"to": {"area": "ui"}})
    assert [list(told[name]) for name in ("description", "body", "parent")] == [["was"]] * 3
    assert not any(b"hunter2" in content for content in snapshot(pkd.root).values())
    git.commit()
    assert git("grep", "secret-plan", check=False) == ""
