"""Drift is the same in every kind of checkout, and quiet only where git did it."""

import shutil

import pytest

from tests.support.running import running
from tests.support.trees import Git, edit, write, write_entity


@pytest.mark.parametrize("committed", [True, False], ids=["committed write", "uncommitted write"])
async def test_an_editors_stale_save_is_an_alert_whatever_git_does_next(git, pkd, committed):
    item = await pkd.add()
    git.commit()
    path = await pkd.file(item)
    stale = path.read_bytes()
    await pkd("transition_workitem", id=item, to_state="in-progress")
    if committed:
        git.commit()
    path.write_bytes(stale)
    assert await pkd.drift() == {item: "edited"}
    git("status")
    await pkd("reindex")
    assert await pkd.drift() == {item: "edited"}
    assert "lacks" in (await pkd.refused("claim_workitem", id=item)).message
    await pkd("resolve_drift", id=item, action="revert")
    assert (await pkd.drift(), (await pkd("get_entity", id=item))["state"]) == ({}, "in-progress")


async def test_removing_a_restored_file_is_an_alert(git, pkd, time):
    item = await pkd.add()
    await pkd.finish(item)
    git.commit()
    time.advance(days=200)
    await pkd("create_archive", dry_run=False)
    await pkd("update_workitem", id=item, description="Post-mortem")
    git.commit()
    (await pkd.file(item)).unlink()
    assert await pkd.drift() == {item: "edited"}
    await pkd("resolve_drift", id=item, action="revert")
    assert (await pkd("get_entity", id=item))["spec"]["description"] == "Post-mortem"


async def test_a_write_that_is_committed_in_part_is_an_alert_in_other_clones_only(git, pkd, tmp_path):
    item = await pkd.add("Before")
    git.commit()
    await pkd("update_workitem", id=item, title="After")
    git("add", "context/workitems")
    await pkd("update_workitem", id=item, priority="high")
    git("add", "context/logs")
    git("commit", "-m", "Part")
    assert await pkd.drift() == {}
    async with running(git.clone(tmp_path / "clone").root) as fresh:
        assert await fresh.drift() == {item: "edited"}


@pytest.mark.parametrize("hidden", ["workitems/**/*two.md", "logs/**/*updated.md", "workitems/"])
async def test_a_sparse_checkout_is_no_drift(git, root, hidden):
    write_entity(root, "BACK-adopted-two")
    async with running(root) as pkd:
        one, two = await pkd.add("One"), await pkd.add("Two")
        await pkd("update_workitem", id=two, priority="high")
        path = await pkd.file(one)
        git.commit()
        git("sparse-checkout", "set", "--no-cone", "/*", f"!/context/{hidden}")
        assert (await pkd.drift(), pkd.alerts) == ({}, [])
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        assert await pkd.drift() == {}
        if path.exists():
            path.unlink()
            assert await pkd.drift() == {one: "deleted"}


@pytest.mark.parametrize(("format", "autocrlf"), [("sha256", "false"), ("sha1", "true")])
async def test_drift_is_right_where_blobs_are_not_the_files_revisions(root, tmp_path, format, autocrlf):
    origin = Git(root)
    origin("init", f"--object-format={format}")
    paths = [write_entity(root, f"BACK-{name}").relative_to(root) for name in ("edited", "deleted", "same")]
    async with running(root) as pkd:
        item = await pkd.add()
    origin.commit()
    git = Git(tmp_path / "clone")
    origin("clone", "-c", f"core.autocrlf={autocrlf}", root, git.root)
    edit(git.root / paths[0], "title: Work", "title: Other")
    (git.root / paths[1]).unlink()
    async with running(git.root) as pkd:
        assert await pkd.drift() == {"BACK-edited": "edited", "BACK-deleted": "deleted"}
        git.commit()
        assert await pkd.drift() == {}
        await pkd("update_workitem", id=item, priority="high")
        git("stash")
        assert await pkd.drift() == {item: "behind"}


async def test_the_id_of_a_deleted_private_entity_reaches_no_tracked_file(git, root):
    write(root / ".gitignore", "private/\n")
    secret = "BACK-20260101_1200-QuietRedFox-secret-plan"
    path = write_entity(root, secret, "workitems/private")
    async with running(root) as pkd:
        await pkd("seal_entities")
    path.unlink()
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        assert await pkd.drift() == {secret: "deleted"}
        await pkd("resolve_drift", id=secret, action="accept")
        await pkd("log_event", event_type="milestone", summary=f"Dropped {secret}")
        assert await pkd.drift() == {}
    git.commit()
    assert git("grep", "secret-plan", check=False) == ""


@pytest.mark.parametrize("action", ["accept", "revert"])
async def test_making_a_tracked_entity_private_is_a_deletion_here_as_elsewhere(git, root, tmp_path, action):
    async def drift_in_a_clone(name):
        git.commit()
        async with running(git.clone(tmp_path / name).root) as fresh:
            return await fresh.drift()

    write(root / ".gitignore", "private/\n")
    async with running(root) as pkd:
        item = await pkd.add()
        git.commit()
        path = await pkd.file(item)
        hidden = write(root / "context/workitems/private" / path.name, path.read_bytes())
        path.unlink()
        assert await pkd.drift() == await drift_in_a_clone("before") == {item: "deleted"}
    shutil.rmtree(root / ".pkd")
    async with running(root) as pkd:
        assert await pkd.drift() == {item: "deleted"}
        await pkd("resolve_drift", id=item, action=action)
        assert await pkd.drift() == await drift_in_a_clone("after") == {}
    assert (hidden.exists(), path.exists()) == (action == "accept", action == "revert")
