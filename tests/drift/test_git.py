"""Git moves tool-made changes around without an alert, and carries hand edits to where they are noticed."""

import pytest

from pkd.model.ids import short_id
from tests.support.running import running
from tests.support.trees import Git, ask_for_moves, edit, snapshot, write, write_entity

LONG = "\n".join(f"Line {number}." for number in range(12))


async def quiet(pkd):
    """The drift that is listed, given that none of it was announced."""
    drift = await pkd.drift()
    assert pkd.alerts == []
    return drift


@pytest.fixture
async def item(git, pkd):
    made = await pkd.add("Before", description=LONG)
    await pkd("update_workitem", id=made, priority="low")  # so that both branches agree on `updated`
    git.commit()
    return made


@pytest.fixture
async def forked(git, pkd, item):
    """Two branches that each changed another field of the item; main is checked out."""
    git("checkout", "-b", "side")
    await pkd("update_entity", id=item, body="From the side.")
    git.commit()
    git("checkout", "main")
    await pkd.settle()
    await pkd("update_workitem", id=item, title="From main")
    git.commit()
    return item


@pytest.mark.parametrize(
    "steps",
    [
        [("merge", "side")],
        [("rebase", "side")],
        [("cherry-pick", "side")],
        [("merge", "--squash", "side"), ("commit", "-m", "S")],
    ],
    ids=lambda steps: steps[0][0] + "-" + str(len(steps)),
)
async def test_joining_tool_made_changes_is_clean(git, pkd, forked, steps):
    for step in steps:
        git(*step)
    assert await quiet(pkd) == {}
    assert (await pkd("run_pk_release_audit"))["exit_code"] == 0
    await pkd("update_workitem", id=forked, priority="high")
    assert await quiet(pkd) == {}


async def test_a_hand_edit_on_top_of_a_merge_is_noticed(git, pkd, forked):
    git("merge", "side")
    await pkd.settle()
    edit(await pkd.file(forked), "From main", "By hand")
    assert await pkd.drift() == {forked: "edited"}
    assert list((await pkd.rows("list_drift"))[0]["fields"]) == ["title"]


async def test_judgement_waits_while_a_merge_is_in_conflict(git, pkd, forked):
    await pkd("update_entity", id=forked, body="From main.")
    git.commit()
    git("merge", "side", check=False)
    await pkd.settle()
    assert (await pkd("list_drift"))["waiting_for_git"]
    assert "conflict" in (await pkd.rows("list_errors"))[0]["message"]
    git("merge", "--abort")
    assert await quiet(pkd) == {}


@pytest.mark.parametrize(("flags", "listed"), [((), "behind"), (("-u",), None)])
async def test_a_stash_is_quiet(git, pkd, item, flags, listed):
    await pkd("update_workitem", id=item, title="After")
    await pkd.add()
    git("stash", *flags)
    assert await quiet(pkd) == ({item: listed} if listed else {})
    git("stash", "pop")
    assert await quiet(pkd) == {}


async def test_a_stash_of_finished_work_is_quiet(git, pkd, item):
    ask_for_moves(pkd.root)
    await pkd.settle()
    await pkd.finish(item)
    git("stash")
    assert await quiet(pkd) == {item: "behind"}
    assert (await pkd("run_pk_release_audit"))["exit_code"] == 0
    assert "left over" in (await pkd("update_workitem", id=item, priority="high"))["warnings"][0]
    assert await quiet(pkd) == {}


async def test_a_stash_of_a_new_item_without_its_log_entry_is_quiet(git, pkd, item):
    new = await pkd.add()
    git("add", "context/workitems")
    git("stash")
    assert await quiet(pkd) == {new: "behind"}


@pytest.mark.parametrize("committed", [False, True], ids=["uncommitted", "committed"])
@pytest.mark.parametrize("join", ["merge", "rebase"])
async def test_a_hand_edit_after_a_merge_that_no_daemon_saw_is_noticed_and_reverted(
    git, pkd, forked, tmp_path, join, committed
):
    clone = git.clone(tmp_path / "clone")
    clone(join, "origin/side")
    path = clone.root / (await pkd("get_entity", id=forked))["path"]
    merged = path.read_bytes()
    edit(path, "state: backlog", "state: done")
    if committed:
        clone.commit()
    async with running(clone.root) as fresh:
        assert await fresh.drift() == {forked: "edited"}
        await fresh("resolve_drift", id=forked, action="revert")
        assert (path.read_bytes(), await fresh.drift()) == (merged, {})


async def test_links_keep_a_private_id_out_of_git_and_what_names_one_out_of_packs(git, pkd, time):
    write(pkd.root / ".gitignore", "secret/\n")
    write_entity(pkd.root, "BACK-hidden", "workitems/secret")
    await pkd.settle()
    await pkd("resolve_drift", id="BACK-hidden", action="accept")
    public, named = await pkd.add(), await pkd.add()
    for relation in ("blocks", "related-to", "parent"):
        assert (await pkd("link_entities", from_id=public, to_id="BACK-hidden", relation=relation))["warnings"] == []
    git.commit()
    assert git("grep", "hidden", check=False) == ""
    assert "is private" in (await pkd.refused("update_workitem", id=named, parent="BACK-hidden")).message
    secret = await pkd.add(private=True)
    assert "is private" in (await pkd("update_workitem", id=named, description=f"See {secret}"))["warnings"][0]
    await pkd("transition_workitem", id=named, to_state="cancelled")
    time.advance(days=40)
    assert [each["reason"] for each in (await pkd("plan_archive"))["held_back"]] == ["names a private entity"]


async def test_reverting_a_commit_is_quiet(git, pkd, item):
    await pkd("update_workitem", id=item, title="After")
    await pkd.add()
    git.commit()
    git("revert", "--no-edit", "HEAD")
    assert await quiet(pkd) == {}


async def test_checking_out_an_adopted_file_is_behind(git, root):
    path = write_entity(root, "BACK-old")
    git.commit()
    async with running(root) as pkd:
        await pkd("update_workitem", id="BACK-old", title="After")
        git("checkout", "--", path)
        assert await quiet(pkd) == {"BACK-old": "behind"}


async def test_switching_between_branches_that_differ_by_2000_changes_is_quiet(git, pkd, item):
    git("checkout", "-b", "side")
    for _ in range(4):
        await pkd("apply_batch", operations=[{"tool": "create_workitem", "arguments": {"title": "New"}}] * 500)
    git.commit()
    for branch, count in (("main", 1), ("side", 2001), ("main", 1)):
        git("checkout", branch)
        assert await quiet(pkd) == {}
        assert (await pkd("stats"))["kinds"]["WorkItem"] == count


@pytest.mark.parametrize("live", [True, False], ids=["running", "stopped"])
async def test_a_branch_without_context_and_adopted_files_that_differ_are_quiet(git, root, live):
    git("branch", "empty")
    path = write_entity(root, "BACK-old")
    git.commit()
    git("checkout", "-b", "side")
    edit(path, "title: Work", "title: Other")
    git.commit()
    for branch in ("main", "empty", "side", "empty"):
        async with running(root) as pkd:
            assert await quiet(pkd) == {}
            if live:
                git("checkout", branch)
                assert await quiet(pkd) == {}
        git("checkout", branch)


async def test_a_pull_brings_a_teammates_tool_writes_quietly_and_their_hand_edit_loudly(git, pkd, item, tmp_path):
    clone = git.clone(tmp_path / "clone")
    async with running(clone.root) as teammate:
        await teammate("update_workitem", id=item, priority="high")
        await teammate.add()
        clone.commit()
        git("pull", clone.root)
        assert await quiet(pkd) == {}
        edit(await teammate.file(item), "state: backlog", "state: done")
        clone.commit()
    git("pull", clone.root)
    assert await pkd.drift() == {item: "edited"}
    assert len(pkd.alerts) == 1


async def test_a_fresh_clone_names_a_committed_hand_edit_and_reverts_it_from_history(git, pkd, item, tmp_path):
    await pkd.finish(await pkd.add())
    git.commit()
    path = await pkd.file(item)
    sealed = path.read_bytes()
    edit(path, "Before", "By hand")
    git.commit()
    async with running(git.clone(tmp_path / "clone").root) as fresh:
        assert await fresh.drift() == {item: "edited"}
        await fresh("resolve_drift", id=item, action="revert")
        assert (await fresh.file(item)).read_bytes() == sealed


async def test_committing_clears_a_hand_edit_only_for_an_unsealed_entity(git, root):
    path, gone = write_entity(root, "BACK-old"), write_entity(root, "BACK-gone")
    git.commit()
    edit(path, "title: Work", "title: Edited before the first open")
    gone.unlink()
    write_entity(root, "BACK-untracked")
    async with running(root) as pkd:
        assert await pkd.drift() == {"BACK-old": "edited", "BACK-gone": "deleted"}
        git.commit()
        assert await pkd.drift() == {}
        await pkd("seal_entities")
        edit(path, "Edited", "Changed")
        git.commit()
        assert await pkd.drift() == {"BACK-old": "edited"}


async def test_doctor_flags_what_commit_dash_a_leaves_behind(git, pkd, item):
    await pkd("update_workitem", id=item, title="After")
    assert (await pkd("run_pk_doctor"))["findings"] == []
    git("commit", "-am", "Only what is tracked")
    assert (await pkd("run_pk_doctor"))["codes"] == {"missing_log": 1}
    git("checkout", "HEAD~2")
    assert await quiet(pkd) == {item: "behind"}


async def test_a_bare_clones_worktrees_are_each_a_project(git, pkd, item, tmp_path):
    git("clone", "--bare", git.root, tmp_path / "bare.git")
    Git(tmp_path / "bare.git")("worktree", "add", tmp_path / "tree", "-b", "work")
    tree = Git(tmp_path / "tree")
    async with running(tree.root) as there:
        await there("update_workitem", id=item, title="There")
        tree.commit()
        tree("checkout", "main")
        assert await quiet(there) == {}
        assert (await there("get_entity", id=item))["title"] == "Before"


async def test_a_project_below_gits_top_level_works(git, root):
    path = write_entity(root / "sub dir", "BACK-old")
    git.commit()
    edit(path, "title: Work", "title: Other")
    async with running(root / "sub dir") as pkd:
        assert await pkd.drift() == {"BACK-old": "edited"}
        await pkd("resolve_drift", id="BACK-old", action="revert")
    assert "M " not in git("status", "--porcelain")


async def test_a_private_entity_reaches_no_tracked_file(git, pkd, time):
    public = await pkd.add("Public")  # git has read its ignore rules by now
    write(pkd.root / ".gitignore", "secret/\n")
    write_entity(pkd.root, "BACK-hidden-plan", "workitems/secret", title="Takeover")
    await pkd.settle()
    await pkd("link_entities", from_id="BACK-hidden-plan", to_id=public, relation="blocks")
    await pkd("log_event", event_type="milestone", summary="Talked about BACK-hidden-plan")
    await pkd.finish("BACK-hidden-plan")
    time.advance(days=200)
    await pkd("create_archive", dry_run=False)
    git.commit()
    tracked = git("ls-files").split("\n")
    assert any(path.startswith("context/archives/") for path in tracked)
    assert not [
        path
        for path, content in snapshot(pkd.root).items()
        if path in tracked and (b"hidden" in content or b"Takeover" in content)
    ]
    assert len(await pkd.rows("query_events", subject="BACK-hidden-plan")) == 4
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_a_new_item_s_links_to_private_ones_are_stored_at_their_end(git, pkd):
    epic, secret = await pkd.add("Epic", private=True), await pkd.add("Secret", private=True)
    public = await pkd.add("Public")
    child = await pkd("create_workitem", title="Child", parent=short_id(epic), blocked_by=[public, secret])
    other = await pkd("create_entity", kind="WorkItem", spec={"title": "Other", "blocks": secret})
    assert child["warnings"] == other["warnings"] == []
    links = await pkd("get_workitem", id=child["id"])
    assert (links["parent"], set(links["blocked_by"])) == (epic, {public, secret})
    git.commit()
    assert "-private" not in git("log", "--patch")

    await pkd("undo_events")
    assert (await pkd("get_workitem", id=secret))["blocked_by"] == []
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_finishing_a_months_last_item_merges_with_a_branch_that_added_one(git, pkd, item):
    git("checkout", "-b", "side")
    added = await pkd.add()
    git.commit()
    git("checkout", "main")
    await pkd.settle()
    await pkd.finish(item)
    git.commit()
    git("merge", "side")
    assert await quiet(pkd) == {}
    assert "/done/" not in str(await pkd.file(added))
