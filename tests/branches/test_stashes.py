"""A claim that a stash has put aside still holds."""

import pytest

from tests.branches.test_claims import holders
from tests.support.trees import write

pytestmark = pytest.mark.anyio

STASHED = [("ACTOR-ann", "stash@{0}", "in-progress")]


@pytest.fixture
async def held(git, pkd, worktree):
    """An item, and the pkd and git of the worktree that has claimed it."""
    item = await pkd.add()
    git.commit()
    there, there_git = await worktree("fix/parser")
    await there("claim_workitem", actor="ann")
    return item, there, there_git


@pytest.mark.parametrize(
    "stashing",
    [
        [("stash", "-u")],
        [("add", "-A"), ("stash", "push", "-m", "For later: dates")],
        [("checkout", "--detach"), ("stash", "-u")],
    ],
)
async def test_a_stashed_claim_holds_in_every_tree_and_comes_back(pkd, held, stashing):
    item, there, there_git = held
    for command in stashing:
        there_git(*command)
    await there.settle()
    for tree in (pkd, there):
        refusal = await tree.refused("claim_workitem", id=item, actor="bob")
        assert "in-progress on stash@{0}, held by ann" in refusal.message and "pop it" in str(refusal.remedy)
        assert await holders(tree) == STASHED and await tree.ids("ready_work") == []
    there_git("stash", "apply")
    await there.settle()
    await there("transition_workitem", id=item, to_state="backlog")
    assert await pkd.ids("ready_work") == [item], "the stash is still there, but its claim was released"


@pytest.mark.parametrize("ending", ["dropped", "old", "branch deleted", "taken over"])
async def test_a_stashed_claim_ends(git, pkd, held, time, ending):
    item, there, there_git = held
    there_git("stash", "-u")
    write(there.root / "notes.txt", "A later stash")
    there_git("stash", "-u")
    assert await holders(pkd) == [("ACTOR-ann", "stash@{1}", "in-progress")]
    if ending == "dropped":
        git("stash", "drop", "stash@{1}")
    elif ending == "old":
        time.advance(days=31)
    elif ending == "branch deleted":
        there_git("checkout", "--detach")
        git("branch", "-D", "fix/parser")
    else:
        time.advance(minutes=1)
        assert (await pkd("claim_workitem", id=item, take_over=True))["branch"] == "stash@{1}"
        await pkd("transition_workitem", id=item, to_state="backlog")
    assert await holders(pkd) == [] and await pkd.ids("ready_work") == [item]


async def test_a_stash_shows_nothing_but_its_claims_on_work_that_exists_outside_it(git, pkd, worktree):
    item = await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    await pkd("claim_workitem", actor="ann")
    for private in (False, True):
        await pkd("claim_workitem", id=await pkd.add("Put aside", private=private))
    git("stash", "push", "--all", "--", "context")
    assert await holders(there) == STASHED
    assert await there.ids("query_entities", kind="WorkItem", branches=True) == [item]
