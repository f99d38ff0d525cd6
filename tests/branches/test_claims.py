"""A claim is a fact in some tree's files."""

import pytest

pytestmark = pytest.mark.anyio


async def holders(pkd):
    return [(row["actor"], row["branch"], row["state"]) for row in await pkd.rows("list_claims")]


def test_the_pull_request_loop_hands_work_out_once(git, command):
    item = command("add", "One").stdout.strip()
    git.commit()
    git("checkout", "-b", "f1")
    command("claim", "--actor", "ann")
    command("move", item, "review")
    git.commit()
    git("checkout", "main")
    assert "No work is ready" in command("claim", check=False).stderr
    assert "review on f1, held by ann" in command("claim", item, check=False).stderr
    assert "Review on f1" in command("show", item).stdout
    assert command("claims").stdout.split("\t")[:4] == [item, "ACTOR-ann", "review", "f1"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("claim_workitem", {}),
        ("transition_workitem", {"to_state": "in-progress"}),
        ("transition_entity", {"to_state": "in-progress"}),
        ("close_workitem", {}),
        ("update_workitem", {"assignee": "bob"}),
    ],
)
async def test_no_tool_starts_what_is_held_elsewhere(git, pkd, worktree, tool, arguments):
    item = await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    await there("claim_workitem", actor="ann")
    for refusal in (
        await pkd.refused(tool, id=item, **arguments),
        await pkd.refused("apply_batch", operations=[{"tool": tool, "arguments": {"id": item} | arguments}]),
    ):
        assert (refusal.code, refusal.details["branch"]) == ("already_claimed", "parser")
    assert (await pkd("resume_work", id=item))["claim"]["status"] == "held"
    assert "on parser" in (await pkd("close_workitem", id=item, resolution="cancelled"))["warnings"][0]


async def test_a_claim_ends_with_its_worktree_and_does_not_return_with_the_name(git, pkd, worktree):
    item = await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    await there("claim_workitem")
    git("worktree", "remove", "--force", there.root)
    git("worktree", "add", there.root, "parser")
    assert await pkd.ids("ready_work") == [item] and await holders(pkd) == []


async def test_a_claim_lasts_through_a_stash_and_a_detached_head(git, pkd, worktree):
    await pkd.add()
    git.commit()
    there, there_git = await worktree("parser")
    await there("claim_workitem", actor="ann")
    there_git("stash")
    assert await holders(pkd) == [("ACTOR-ann", "parser", "in-progress")]
    there_git("stash", "pop")
    there_git("checkout", "--detach")
    there_git.commit()
    assert await holders(pkd) == [("ACTOR-ann", None, "in-progress")]


async def test_a_claim_made_before_its_branch_is_listed_once_where_it_goes_on(git, pkd, worktree):
    item = await pkd.add()
    await pkd("claim_workitem", actor="ann")
    git.commit()
    there, _ = await worktree("parser")
    await there("transition_workitem", id=item, to_state="review")
    assert await holders(pkd) == await holders(there) == [("ACTOR-ann", "parser", "review")]


async def test_a_take_over_ends_the_old_claim_for_everyone_and_for_good(git, pkd, worktree, time):
    item = await pkd.add()
    git.commit()
    (loser, _), (winner, winner_git) = await worktree("old"), await worktree("new")
    await loser("claim_workitem", actor="ann")
    time.advance(hours=2)
    assert (await pkd("list_claims"))["result"][0]["silent_seconds"] in range(7199, 7201)

    taken = await winner("claim_workitem", id=item, take_over=True, reason="Silent", actor="bob")
    assert (taken["taken_from"], taken["branch"]) == ("ACTOR-ann", "old")
    for tree in (pkd, loser, winner):
        assert await holders(tree) == [("ACTOR-bob", "new", "in-progress")]
    [notice] = [each for each in loser.core.notices.since(0) if each["type"] == "claim"]
    assert "taken over by bob on new" in notice["message"]
    assert (await loser("resume_work", actor="ann"))["id"] is None
    assert (await loser("transition_workitem", id=item, to_state="review"))["warnings"] == [notice["message"]]

    await winner("transition_workitem", id=item, to_state="backlog")
    winner_git.commit()
    git("merge", "new")
    await pkd.settle()
    assert await pkd.ids("ready_work") == [item] and await holders(pkd) == []


async def test_a_loser_stays_one_after_the_taker_has_released_the_work(git, pkd, worktree, time):
    item = await pkd.add()
    await pkd("claim_workitem", actor="ann")
    git.commit()
    taker, _ = await worktree("new")
    time.advance(hours=1)
    await taker("claim_workitem", id=item, take_over=True, actor="bob")
    assert "on new, held by bob" in (await pkd.refused("claim_workitem", id=item, actor="ann")).message
    await taker("transition_workitem", id=item, to_state="backlog")
    assert "taken over by bob" in (await pkd("resume_work", id=item, actor="ann"))["next"]
    assert await holders(pkd) == []
    time.advance(hours=1)
    await pkd("claim_workitem", id=item, actor="cy")
    assert await holders(taker) == [("ACTOR-cy", "main", "in-progress")]


async def test_a_holder_is_told_of_what_became_of_the_work_elsewhere(git, pkd, worktree):
    item, other = await pkd.add(), await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    await there("claim_workitem", id=other)
    await there("claim_workitem", id=item)
    await pkd("close_workitem", id=item, resolution="cancelled")
    assert "But it is cancelled on main" in (await there("resume_work", id=item))["next"]
    assert "in-progress on parser" in (await pkd("delete_entity", id=other))["warnings"][0]


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_worktree_that_is_moved_keeps_its_claims_and_its_branch(git, pkd, worktree, tmp_path, by_hand):
    await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    await there("claim_workitem", actor="ann")
    assert await holders(pkd)
    if by_hand:
        there.root.rename(tmp_path / "moved")
        await holders(pkd)
        git("worktree", "repair", tmp_path / "moved")
    else:
        git("worktree", "move", there.root, tmp_path / "moved")
    assert await holders(pkd) == [("ACTOR-ann", "parser", "in-progress")]


async def test_an_undone_take_over_gives_the_work_back(git, pkd, worktree):
    item = await pkd.add()
    git.commit()
    (holder, _), (taker, _) = await worktree("old"), await worktree("new")
    await holder("claim_workitem", actor="ann")
    await taker("claim_workitem", id=item, take_over=True)
    await taker("undo_events")
    for tree in (pkd, holder, taker):
        assert await holders(tree) == [("ACTOR-ann", "old", "in-progress")]
        assert await tree.ids("ready_work") == []


async def test_of_two_agents_of_one_client_the_killed_one_is_seen_and_its_handover_taken(git, command, tmp_path):
    first, second = (command("add", title).stdout.strip() for title in ("First", "Second"))
    git.commit()
    git("worktree", "add", "-b", "parser", tmp_path / "parser")
    there = command.at(tmp_path / "parser")

    def connected():
        return {row["id"]: row["connected"] for row in command.json("claims")["result"]}

    with there.agent() as survivor, there.agent() as victim:
        assert victim.call("claim_workitem")["id"] == first and survivor.call("claim_workitem")["id"] == second
        victim.call("add_comment", id=first, text="The lexer is done", handover=True)
        assert victim.call("resume_work")["id"] == first and survivor.call("resume_work")["id"] == second
        assert survivor.call("resume_work", id=first)["claim"]["status"] == "held"
        assert connected() == {first: True, second: True}
        victim.kill()
        assert connected() == {first: False, second: True}
    taken = command("claim", first, "--take-over", "-m", "It crashed").stdout
    assert "from raw on parser" in taken.replace("ACTOR-", "") and "The lexer is done" in taken
    assert "The lexer is done" in command("resume").stdout
