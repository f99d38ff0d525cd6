"""Across machines, the git remote arbitrates."""

import anyio
import pytest

from pkd.model.errors import PkdError
from tests.support.trees import Git, write

pytestmark = pytest.mark.anyio


class Team:
    def __init__(self, git, served, folder):
        self._served, self._folder = served, folder
        git.commit()
        git("clone", "--bare", git.root, folder / "remote.git")
        self.remote = Git(folder / "remote.git")

    async def member(self, name, arbitrated=True):
        git = self.remote.clone(self._folder / name)
        if arbitrated:
            git("config", "pkd.claims", "origin")
        return await self._served(git.root), git

    def refs(self):
        return [ref.rpartition("/")[2] for ref in self.remote("for-each-ref", "refs/pkd").splitlines()]


@pytest.fixture
async def item(git, pkd):
    return await pkd.add("Parse dates")


@pytest.fixture
def team(git, item, served, tmp_path):
    return Team(git, served, tmp_path)


async def test_of_four_clones_one_wins_until_it_releases(team, item):
    clones, outcomes = [(await team.member(f"clone{number}"))[0] for number in range(4)], {}

    async def claim(clone):
        try:
            outcomes[clone] = (await clone("claim_workitem", id=item, actor=clone.root.name))["state"]
        except PkdError as error:
            outcomes[clone] = error.code

    async with anyio.create_task_group() as tasks:
        for clone in clones:
            tasks.start_soon(claim, clone)
    assert sorted(outcomes.values()) == ["already_claimed"] * 3 + ["in-progress"]
    winner, loser = max(outcomes, key=outcomes.get), min(outcomes, key=outcomes.get)
    assert [(row["actor"], row["branch"]) for row in await loser.rows("list_claims")] == [
        (f"ACTOR-{winner.root.name}", "origin/main")
    ]
    assert await loser.ids("ready_work") == []
    await winner("transition_workitem", id=item, to_state="backlog")
    assert team.refs() == []
    assert (await loser("claim_workitem"))["id"] == item


async def test_merged_work_loses_its_ref_and_is_still_refused_to_a_clone_that_has_not_pulled(team, item):
    (first, git), (second, behind) = await team.member("first"), await team.member("second")
    await first("claim_workitem")
    await first("close_workitem", id=item)
    git.commit()
    assert team.refs() == [item]
    git("push")
    assert "done on origin/main" in (await second.refused("claim_workitem", id=item)).message
    assert team.refs() == []
    assert behind("rev-parse", "origin/main") == behind("rev-parse", "main"), "the user's own refs stay"


async def test_an_abandoned_branch_gives_its_claim_up_though_others_never_prune(team, item, time):
    (first, git), (second, other) = await team.member("first"), await team.member("second")
    git("checkout", "-b", "try")
    await first("claim_workitem")
    git.commit()
    git("push", "origin", "try")
    other("fetch")
    git("checkout", "main")
    git("branch", "-D", "try")
    git("push", "origin", ":try")
    await first.settle()
    assert await first.rows("list_claims") == [] and team.refs() == []
    assert (await second("claim_workitem"))["id"] == item


async def test_a_take_over_across_machines_brings_the_pushed_handover_and_tells_the_loser(team, item, time):
    (first, git), (second, _) = await team.member("first"), await team.member("second")
    git("checkout", "-b", "parser")
    await first("claim_workitem", actor="ann")
    await first("add_comment", id=item, text="The lexer is done", handover=True)
    git.commit()
    git("push", "origin", "parser")
    time.advance(hours=1)
    taken = await second("claim_workitem", id=item, take_over=True, actor="bob")
    assert taken["handover"]["text"] == "The lexer is done"
    assert [row["actor"] for row in await first.rows("list_claims")] == ["ACTOR-bob"]
    assert "taken over by bob" in first.core.notices.since(0)[-1]["message"]
    assert team.refs() == [item]


async def test_without_the_remote_a_claim_is_refused_unless_it_is_local_only(team, item):
    clone, git = await team.member("clone")
    git("remote", "set-url", "origin", clone.root / "nowhere")
    assert (await clone.refused("claim_workitem")).code == "remote_unreachable"
    assert (await clone("get_entity", id=item))["state"] == "backlog"
    assert (await clone("claim_workitem", local_only=True))["id"] == item
    listed = await clone("list_claims")
    assert len(listed["result"]) == 1 and "may be out of date" in listed["incomplete"]


async def test_a_remote_that_refuses_the_refs_is_quoted(team):
    clone, _ = await team.member("clone")
    write(team.remote.root / "hooks/pre-receive", "#!/bin/sh\necho Only branches here\nexit 1\n").chmod(0o755)
    assert "Only branches here" in (await clone.refused("claim_workitem")).message


async def test_nothing_connects_without_the_clones_own_setting_and_no_private_id_travels(team, own_home, tmp_path):
    clone, git = await team.member("clone", arbitrated=False)
    git("config", "--global", "pkd.claims", "origin")
    for service in ("uploadpack", "receivepack"):
        git("config", f"remote.origin.{service}", f"touch {tmp_path}/connected; false")
    await clone("claim_workitem")
    await clone("list_claims")
    assert not (tmp_path / "connected").exists()

    other, _ = await team.member("other")
    await other("claim_workitem", id=await other.add("Secret plan", private=True))
    assert team.refs() == []


def test_the_setting_is_made_and_removed_by_the_command(git, command, tmp_path):
    item = command("add", "One").stdout.strip()
    git.commit()
    git("clone", "--bare", git.root, tmp_path / "remote.git")
    git("remote", "add", "origin", tmp_path / "remote.git")
    assert "Did you mean" in command("setup", "git", "--claims", "orign", check=False).stderr
    command("setup", "git", "--claims", "origin")
    command("claim")
    assert item in git("ls-remote", "origin", "refs/pkd/*")
    command("setup", "git", "--claims", "origin", "--remove")
    assert git("for-each-ref", "refs/pkd") == "" and git("config", "pkd.claims", check=False) == ""


async def test_a_remote_that_hangs_is_given_up_on(team, monkeypatch):
    clone, git = await team.member("clone")
    git("config", "remote.origin.uploadpack", "sleep 600; :")
    monkeypatch.setattr("pkd.store.git_process._REMOTE_SECONDS", 0.2)
    assert "did not finish" in (await clone.refused("claim_workitem")).message


async def test_a_stashed_claim_keeps_its_ref_until_the_stash_is_dropped(team, item):
    holder, git = await team.member("holder")
    await holder("claim_workitem")
    for command, refs in ((("stash", "-u"), [item]), (("stash", "drop"), [])):
        git(*command)
        await holder.settle()
        await holder("list_claims")
        assert team.refs() == refs
