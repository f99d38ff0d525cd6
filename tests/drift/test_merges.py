"""A merge is proved from the seals alone, and whatever else looks like one is an edit."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.running import running
from tests.support.trees import ask_for_moves, edit, write, write_entity

TEXT = "\n".join(f"- [ ] Step {number}" for number in range(9))


@pytest.fixture
def driver(git):
    git("config", "merge.pkd.driver", f"'{Path(sys.executable).with_name('pkd')}' merge-driver %O %A %B %P")
    write(git.root / ".git/info/attributes", "*.md merge=pkd\n")


@pytest.fixture
async def item(git, pkd):
    made = await pkd.add("Before", priority="low", description=TEXT)
    await pkd("update_entity", id=made, body=TEXT)
    git.commit()
    return made


@pytest.fixture
def fork(git, pkd, item, time):
    """Each side's writes as one commit each, on `side` and then on `main`."""

    async def run(side, main):
        for checkout, writes in ((("-b", "side"), side), (("main",), main)):
            git("checkout", *checkout)
            await pkd.settle()
            for arguments in writes:
                time.advance(minutes=1)
                await pkd("transition_entity" if "to_state" in arguments else "update_entity", id=item, **arguments)
                git.commit()
            if checkout != ("main",):
                git("tag", "side")  # in place of the branch, as if it were another clone's: both may start the item
                git("checkout", "--detach")
                git("branch", "-D", "side")
        git("branch", "side", "side")
        git("tag", "-d", "side")

    return run


async def drift_in_a_shallow_clone(git):
    git.commit()
    folder = git.root.with_name(f"shallow-{git('rev-parse', 'HEAD')}")
    git("clone", "--depth", "1", git.root.as_uri(), folder)
    async with running(folder) as fresh:
        return await fresh.drift()


def ticked(*numbers):
    return re.sub(rf"\[ \](?= Step [{''.join(map(str, numbers))}])", "[x]", TEXT)


def as_released(root):
    """The log as a pkd wrote it whose seals named no fields."""
    for path in (root / "context/logs").rglob("*.md"):
        path.write_text(re.sub(r"(?m)^ {6}changes:\n(?: {8}.*\n)+|^ {4}seal: .*\n", "", path.read_text()))


FORKS = {
    "fields": ([{"set": {"priority": "high"}}], [{"set": {"title": "After"}}]),
    "boxes": ([{"body": ticked(1)}], [{"body": ticked(7)}]),
    "the same box too": ([{"body": ticked(1, 4)}], [{"body": ticked(4)}, {"body": ticked(4, 7)}]),
    "a text field": ([{"set": {"description": ticked(1)}}], [{"set": {"description": ticked(7)}}]),
    "labels": ([{"labels": {"a": "1", "both": "x"}}], [{"labels": {"b": "2", "both": "x"}}]),
    "lists": ([{"set": {"tags": ["a", "both"]}}], [{"set": {"tags": ["both", "b"]}}]),
    "notes": ([{"to_state": "in-progress", "note": "Side"}], [{"to_state": "in-progress", "note": "Main"}]),
    "a long text": ([{"body": TEXT + "".join(f"\nMore {n}" for n in range(30))}], [{"body": ticked(1)}]),
    "there and back": (
        [{"set": {"priority": "high"}}, {"set": {"priority": "low"}}],
        [{"set": {"priority": "medium"}}],
    ),
}


@pytest.mark.parametrize("name", FORKS)
async def test_what_the_driver_merges_is_clean_without_history_and_an_edit_on_top_is_not(
    git, driver, pkd, item, fork, name
):
    await fork(*FORKS[name])
    git("merge", "side")
    assert (await pkd.drift(), pkd.alerts) == ({}, [])
    assert await drift_in_a_shallow_clone(git) == {}
    path = await pkd.file(item)
    merged = path.read_bytes()
    path.write_bytes(merged.replace(b"Step 5", b"Step five"))
    assert await pkd.drift() == {item: "edited"}
    await pkd("resolve_drift", id=item, action="revert")
    assert (path.read_bytes(), await pkd.drift()) == (merged, {})


async def test_an_amended_merge_hides_no_forbidden_edit(git, driver, pkd, item, fork):
    await fork(*FORKS["fields"])
    git("merge", "side")
    edit(await pkd.file(item), "state: backlog", "state: done")
    git("commit", "--all", "--amend", "--no-edit")
    assert await drift_in_a_shallow_clone(git) == {item: "edited"}


async def test_a_merge_that_drops_a_write_is_an_alert_and_revert_completes_it(git, pkd, item, fork):
    await fork([{"to_state": "cancelled"}], [{"set": {"title": "After"}}])
    git("merge", "--no-commit", "side", check=False)
    git("checkout", "HEAD", "--", "context/workitems")
    assert await drift_in_a_shallow_clone(git) == await pkd.drift() == {item: "edited"}
    assert (await pkd.refused("claim_workitem", id=item)).code == "drifted"
    await pkd("resolve_drift", id=item, action="revert")
    entity = await pkd("get_entity", id=item)
    assert (entity["state"], entity["title"], await pkd.drift()) == ("cancelled", "After", {})


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
async def test_a_conflict_may_be_settled_for_either_write(git, pkd, item, fork, side):
    await fork([{"to_state": "cancelled", "note": "Not needed"}], [{"to_state": "in-progress"}])
    git("merge", "side", check=False)
    git("checkout", side, "--", "context/workitems")
    assert await drift_in_a_shallow_clone(git) == {}


async def test_minus_x_ours_keeps_one_of_two_values(git, pkd, item, fork):
    await fork([{"set": {"title": "Side"}}, {"body": ticked(8)}], [{"set": {"title": "Main"}}])
    git("merge", "-X", "ours", "side")
    assert await pkd.drift() == {}


@pytest.mark.parametrize(
    "steps",
    [
        ["cherry-pick side~1"],
        ["cherry-pick side", "cherry-pick side~2", "cherry-pick side~1"],
        ["merge --squash side"],
        ["rebase side"],
        ["checkout side", "revert --no-edit side~1"],
        ["checkout side", "revert --no-edit side~2"],
        ["checkout -b reordered side~3", "cherry-pick side", "cherry-pick side~2", "cherry-pick side~1"],
    ],
    ids=", ".join,
)
async def test_writes_may_be_picked_reordered_and_reverted(git, driver, pkd, item, fork, steps):
    side = [{"set": {"priority": "high", "tags": ["a"]}}, {"body": ticked(1)}]
    side.append({"body": ticked(1, 4), "set": {"tags": ["a", "b"]}})
    await fork(side, [{"body": ticked(7)}])
    for step in steps:
        git(*step.split())
        assert (await pkd.drift(), pkd.alerts) == ({}, [])
    edit(await pkd.file(item), "Before", "By hand")
    assert await drift_in_a_shallow_clone(git) == {item: "edited"}


async def test_a_merge_may_be_reverted_from_under_a_later_write(git, driver, pkd, item, fork):
    await fork(*FORKS["fields"])
    git("merge", "side")
    await pkd.settle()
    await pkd("update_entity", id=item, body=ticked(1))
    git.commit()
    git("revert", "--no-edit", "-m", "1", "HEAD~1")
    assert await drift_in_a_shallow_clone(git) == {}
    edit(await pkd.file(item), "title: After", "title: Before")
    assert await pkd.drift() == {item: "edited"}


async def test_criss_cross_merges_with_writes_on_top_are_proved(git, driver, pkd, item, fork):
    await fork(*FORKS["boxes"])
    main = git("rev-parse", "HEAD")
    for branch, other, change in (("main", "side", {"title": "After"}), ("side", main, {"priority": "high"})):
        git("checkout", branch)
        git("merge", other)
        await pkd.settle()
        assert (await pkd("update_entity", id=item, set=change))["warnings"] == []
        git.commit()
    git("merge", "main")
    assert await pkd.drift() == {}
    edit(await pkd.file(item), "priority: high", "priority: low")
    assert await pkd.drift() == {item: "edited"}


async def test_a_proved_merge_is_archived_and_both_branches_may_restore_it(git, driver, pkd, item, fork, time):
    await fork([{"to_state": "cancelled"}], [{"set": {"title": "After"}}])
    git("merge", "side")
    git("branch", "-d", "side")
    await pkd.settle()
    time.advance(days=200)
    await pkd("create_archive", dry_run=False)
    git.commit()
    assert ((await pkd("get_entity", id=item))["tier"], await pkd.drift()) == ("cold", {})
    await fork([{"set": {"priority": "high"}, "body": ticked(1)}], [{"set": {"title": "Again"}, "body": ticked(7)}])
    git("merge", "side")
    assert await pkd.drift() == {}
    entity = await pkd("get_entity", id=item)
    assert (entity["title"], entity["spec"]["priority"], entity["body"].strip()) == ("Again", "high", ticked(1, 7))
    assert not await pkd.rows("query_events", event_type="context_archive.restored")


@pytest.mark.parametrize("adopted", [False, True], ids=["made", "adopted"])
async def test_a_first_edit_can_be_reverted(git, driver, root, time, adopted):
    write_entity(root, "BACK-old")
    async with running(root, time) as pkd:
        item = "BACK-old" if adopted else await pkd.add()
        for change in ({"priority": "high"}, {"title": "After"}):
            git.commit()
            time.advance(minutes=1)
            await pkd("update_entity", id=item, set=change)
        git.commit()
        git("revert", "--no-edit", "HEAD~1")
        assert (await pkd.drift(), pkd.alerts) == ({item: "merged"} if adopted else {}, [])
        assert (await pkd("get_entity", id=item))["spec"].get("priority") != "high"


async def test_a_merge_of_seals_that_name_no_fields_is_quiet_but_not_called_acceptable(git, driver, pkd, item, fork):
    await fork(*FORKS["fields"])
    git("merge", "side")
    as_released(git.root)
    git("commit", "--all", "--amend", "--no-edit")
    assert await pkd.drift() == {item: "merged"}
    assert [(row["alert"], row["acceptable"]) for row in await pkd.rows("list_drift")] == [(False, False)]
    assert await drift_in_a_shallow_clone(git) == {item: "merged"}
    edit(await pkd.file(item), "state: backlog", "state: done")
    assert await drift_in_a_shallow_clone(git) == await pkd.drift() == {item: "edited"}


async def test_a_merge_on_top_of_seals_that_name_no_fields_is_proved(git, driver, pkd, item, fork):
    as_released(git.root)
    git.commit()
    await fork([{"set": {"priority": "high"}, "body": ticked(1)}], [{"body": ticked(7)}])
    git("merge", "side")
    assert await drift_in_a_shallow_clone(git) == {}
    edit(await pkd.file(item), "priority: high", "priority: low")
    assert await drift_in_a_shallow_clone(git) == {item: "edited"}


@pytest.mark.parametrize("history", ["full", "shallow", "released"])
async def test_two_committed_files_of_one_id_are_merged_by_doctor(git, pkd, item, fork, history):
    ask_for_moves(git.root)
    git.commit()
    await fork([{"to_state": "cancelled", "note": "Not needed. " * 200}], [{"set": {"priority": "high"}}])
    git("merge", "-X", "no-renames", "side", check=False)
    if history == "released":
        as_released(git.root)
    git.commit()
    clone = git.root.with_name("clone")
    git("clone", *(["--depth", "1"] if history == "shallow" else []), git.root.as_uri(), clone)
    async with running(clone) as there:
        assert await there.drift() == {item: "duplicate"}
        assert (await there("run_pk_release_audit"))["exit_code"] == 1
        assert (await there.refused("claim_workitem", id=item)).code == "duplicate_id"
        assert (await there("run_pk_doctor", fix="all"))["findings"] == []
        entity = await there("get_entity", id=item)
        assert (entity["state"], entity["spec"]["priority"]) == ("cancelled", "high")
        assert "/done/" in entity["path"] and entity["body"].count("Step 1") == 1 and "Not needed." in entity["body"]
        assert await there.drift() == {}


async def test_doctor_merges_no_copy_that_was_edited_by_hand(pkd):
    item = await pkd.add("Before")
    write(pkd.root / "context/copy.md", (await pkd.file(item)).read_text().replace("backlog", "done"))
    assert (await pkd("run_pk_doctor", fix="all"))["codes"]["duplicate_id"] == 1
    assert await pkd.drift() == {item: "duplicate"}
