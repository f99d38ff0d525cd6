"""Where git cannot bring two sides together, pkd says so, and its remedy loses neither."""

import pytest

from tests.support.trees import ask_for_moves, edit


@pytest.fixture
async def item(git, pkd):
    made = await pkd.add("Before")
    git.commit()
    return made


@pytest.fixture
def on(git, pkd, item, time):
    """`await on(branch, *writes)` commits each write there. A new branch starts from where `item` was made."""
    start = git("rev-parse", "HEAD")

    async def run(branch, *writes):
        git("checkout", *([branch] if git("branch", "--list", branch) else ["-b", branch, start]))
        await pkd.settle()
        for arguments in writes:
            time.advance(minutes=1)
            await pkd("transition_entity" if "to_state" in arguments else "update_entity", id=item, **arguments)
            git.commit()

    return run


async def merge_keeping_what_git_left(git, pkd, *arguments):
    git("merge", "--no-commit", *arguments, check=False)
    git.commit()
    await pkd.settle()


@pytest.mark.parametrize("committed", [False, True])
async def test_a_stash_may_be_popped_onto_a_later_write(git, pkd, item, committed):
    await pkd("update_entity", id=item, body="Stashed")
    git("stash")
    assert await pkd.drift() == {item: "behind"}
    await pkd("update_entity", id=item, set={"title": "After"})
    git(*(["commit", "--all", "-m", "Later"] if committed else ["add", "--update"]))
    assert await pkd.drift() == {}
    git("stash", "pop")
    assert (await pkd.drift(), (await pkd("get_entity", id=item))["body"].strip()) == ({}, "Stashed")
    edit(await pkd.file(item), "After", "Before")
    assert await pkd.drift() == {item: "edited"}


@pytest.mark.parametrize("edited", [False, True], ids=["as git left it", "edited too"])
async def test_a_file_from_another_branch_does_not_reopen_a_packed_item(git, pkd, item, on, edited):
    await on("side", {"to_state": "in-progress", "note": "Started"})
    await on("main", {"to_state": "cancelled", "note": "Not needed"})
    await pkd("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    git.commit()
    await merge_keeping_what_git_left(git, pkd, "side")
    if edited:
        edit(await pkd.file(item), "Before", "By hand")
    assert await pkd.drift() == {item: "edited"}
    assert (await pkd.refused("update_entity", id=item, set={"priority": "low"})).code == "drifted"
    await pkd("resolve_drift", id=item, action="revert")
    entity = await pkd("get_entity", id=item)
    assert (entity["state"], entity["title"], await pkd.drift()) == ("cancelled", "Before", {})
    assert "Started" in entity["body"] and "Not needed" in entity["body"]

    await pkd("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    assert ((await pkd("get_entity", id=item))["tier"], await pkd.drift()) == ("cold", {})
    assert "Started" in (await pkd("get_entity_text", id=item))["text"]


async def test_reverting_a_garbled_merge_keeps_what_both_sides_added(git, pkd, item, on):
    await on("side", {"set": {"tags": ["side"]}})
    await on("main", {"set": {"tags": ["main"]}})
    await merge_keeping_what_git_left(git, pkd, "side")
    assert await pkd.drift() == {item: "broken"}
    await pkd("resolve_drift", id=item, action="revert")
    assert (sorted((await pkd("get_entity", id=item))["spec"]["tags"]), await pkd.drift()) == (["main", "side"], {})


async def test_reverting_returns_to_a_conflict_as_it_was_settled_and_committed(git, pkd, item, on):
    await on("side", {"set": {"tags": ["side"]}})
    await on("main", {"set": {"tags": ["main"]}})
    await merge_keeping_what_git_left(git, pkd, "-X", "ours", "side")
    edit(await pkd.file(item), "Before", "By hand")
    await pkd.settle()
    await pkd("resolve_drift", id=item, action="revert")
    assert git("diff") == ""


async def test_doctor_joins_a_file_that_is_itself_a_merge(git, pkd, item, on):
    await on("one", {"set": {"tags": ["one"]}})
    await on("two", {"set": {"tags": ["two"]}})
    await merge_keeping_what_git_left(git, pkd, "one")
    await pkd("resolve_drift", id=item, action="revert")
    git.commit()
    await on("main")
    ask_for_moves(git.root)
    await pkd.settle()
    await on("main", {"to_state": "cancelled"})
    await merge_keeping_what_git_left(git, pkd, "-s", "ours", "two")
    git("checkout", "two", "--", "context")  # as where git misses the rename
    assert await pkd.drift() == {item: "duplicate"}
    await pkd("run_pk_doctor", fix="all")
    spec = (await pkd("get_entity", id=item))["spec"]
    assert (spec["state"], sorted(spec["tags"]), await pkd.drift()) == ("cancelled", ["one", "two"], {})


async def test_notes_in_another_order_are_no_edit_but_other_lines_are(pkd, item, time):
    await pkd("update_entity", id=item, body="- One\n- Two")
    for state in ("in-progress", "review"):
        time.advance(minutes=1)
        await pkd("transition_entity", id=item, to_state=state, note=f"Now {state}")
    path = await pkd.file(item)
    text, first, second = path.read_text().split("\n## ")
    path.write_text("\n## ".join([text, second, first]))
    assert await pkd.drift() == {}
    edit(path, "- One\n- Two", "- Two\n- One")
    assert await pkd.drift() == {item: "edited"}


async def test_an_edit_in_a_stale_buffer_is_not_accepted_along_the_way(pkd, item, time):
    path = await pkd.file(item)
    buffer = path.read_text()
    time.advance(minutes=1)
    await pkd("transition_entity", id=item, to_state="in-progress")
    path.write_text(buffer.replace("title: Before", "title: By hand"))
    assert await pkd.drift() == {item: "edited"}
    assert (await pkd.refused("update_entity", id=item, set={"priority": "low"})).code == "drifted"


async def test_the_rest_of_a_branch_may_follow_a_cherry_pick_and_a_write(git, pkd, item, on):
    await on("side", {"body": "Left behind"}, {"set": {"title": "Picked"}})
    await on("main")
    git("cherry-pick", "side", check=False)
    git("checkout", "side", "--", "context/workitems")
    edit(await pkd.file(item), "\nLeft behind\n", "")
    git.commit()
    await on("main", {"set": {"priority": "high"}})
    await merge_keeping_what_git_left(git, pkd, "-X", "ours", "side")
    assert (await pkd.drift(), (await pkd("get_entity", id=item))["body"].strip()) == ({}, "Left behind")
    edit(await pkd.file(item), "title: Picked", "title: By hand")
    assert await pkd.drift() == {item: "edited"}
