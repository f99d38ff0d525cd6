"""The scheduled run."""

from pkd.daemon.archiver import Archiver
from tests.support.running import running
from tests.support.trees import write, write_entity


async def look(root, time):
    """The notices of one look at the clock by a fresh daemon, and the policy afterwards."""
    async with running(root, time) as pkd:
        await Archiver(pkd.core).run_if_due()
        return [notice["message"] for notice in pkd.core.notices.since(0)], await pkd("describe_archive_policy")


async def test_the_schedule_reports_until_it_may_apply_and_counts_across_restarts(root, time):
    write_entity(root, "BACK-1", state="done")
    notices, policy = await look(root, time)
    assert (notices, policy["last_run"], policy["next_run"]) == ([], None, "2026-06-16T12:00:00+00:00")
    time.advance(days=9)
    [notice], _ = await look(root, time)
    assert "apply = true" in notice
    write(root / "pkd.toml", "[archive]\napply = true\nevery = '12h'")
    assert (await look(root, time))[0] == []
    time.advance(hours=13)
    [notice], policy = await look(root, time)
    assert ("moved 1 finished entity" in notice, policy["last_run"]["packed"]) == (True, 1)


async def test_a_clock_that_was_once_ahead_delays_the_next_run_by_one_interval_at_most(root, time):
    write(root / "pkd.toml", "[archive]\napply = true")
    write_entity(root, "BACK-1", state="done")
    time.advance(days=365)
    await look(root, time)
    time.advance(days=-365)
    assert (await look(root, time))[1]["next_run"] == "2026-06-16T12:00:00+00:00"
    time.advance(hours=25)
    assert (await look(root, time))[1]["last_run"]["packed"] == 1


async def test_under_git_a_scheduled_run_leaves_every_clone_as_it_was(git, root, time, tmp_path):
    write(root / "pkd.toml", "[archive]\napply = true")
    write_entity(root, "BACK-1", state="done")
    git.commit()
    clone = git.clone(tmp_path / "clone")
    for repository in (git, clone):
        await look(repository.root, time)
        time.advance(days=2)
        [notice], policy = await look(repository.root, time)
        assert notice == "1 finished entity is due for the archive. Run `pkd archive run`, and commit the result."
        assert (policy["last_run"]["packed"], repository("status", "--porcelain")) == (0, "")
    async with running(root, time) as pkd:
        await pkd("create_archive", dry_run=False)
    git.commit()
    clone("pull", "--rebase")
    async with running(clone.root, time) as pkd:
        assert await pkd.ids("query_entities", tier="cold") == ["BACK-1"]


async def test_nobody_is_asked_to_pack_on_a_side_branch_or_in_a_linked_worktree(git, root, time, tmp_path):
    write_entity(root, "BACK-1", state="done")
    git.commit()
    git("checkout", "-b", "side")
    git("worktree", "add", tmp_path / "tree", "main")
    for where in (root, tmp_path / "tree"):
        await look(where, time)
        time.advance(days=2)
        assert (await look(where, time))[0] == []
