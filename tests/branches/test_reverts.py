"""What a revert has taken back is no news from the trees that still have it."""

import pytest

pytestmark = pytest.mark.anyio


async def merged_work(git, pkd, *, squash=False):
    item = await pkd.add()
    git.commit()
    git("branch", "before")
    git("checkout", "-b", "f1")
    await pkd.finish(item)
    git.commit()
    git("checkout", "main")
    git("merge", "--squash" if squash else "--no-ff", "--no-commit", "f1")
    git.commit("Merge")
    await pkd.settle()
    return item


def revert(git):
    git("revert", "--no-edit", "-m", "1", "HEAD")


@pytest.mark.parametrize("squash", [False, True])
async def test_reverted_work_is_ready_though_other_trees_have_it(git, pkd, served, worktree, tmp_path, squash):
    item = await merged_work(git, pkd, squash=squash)
    later, later_git = await worktree("later")
    own = await later.add("Its own")
    later_git.commit()
    git("worktree", "add", "--detach", tmp_path / "detached")
    git("worktree", "add", tmp_path / "before", "before")
    before = await served(tmp_path / "before")
    assert await before.ids("ready_work") == []

    revert(git)
    git("worktree", "add", "-b", "after", tmp_path / "after")
    for tree in (pkd, before, await served(tmp_path / "after")):
        await tree.settle()
        assert await tree.ids("ready_work") == [item]
        assert "elsewhere" not in await tree("get_entity", id=item)
        assert (await tree("get_entity", id=own))["only_elsewhere"]
    assert (await pkd("claim_workitem"))["id"] == item


async def test_a_branch_that_reverts_the_revert_holds_the_work(git, pkd, served, worktree, tmp_path):
    item = await merged_work(git, pkd)
    git("worktree", "add", "-b", "watching", tmp_path / "watching")
    watching = await served(tmp_path / "watching")
    revert(git)
    git("-C", watching.root, "merge", "main")
    _, again_git = await worktree("again")
    revert(again_git)
    for tree in (pkd, watching):
        await tree.settle()
        assert "done on again" in (await tree.refused("claim_workitem", id=item)).message
