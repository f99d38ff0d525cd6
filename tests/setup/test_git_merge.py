import pytest

from tests.support.running import running
from tests.support.trees import Git, edit, write, write_entity


def diverge(git, file, ours, theirs):
    """Two branches that edit one file, with `main` checked out."""
    git.commit()
    for branch, change in ((["-c", "theirs"], theirs), (["main"], ours)):
        git("switch", *branch)
        edit(file, *change)
        git.commit()


async def test_two_busy_clones_merge_without_a_conflict_a_lost_field_or_an_alert(root, git, command, time, tmp_path):
    async def create(pkd, count, title):
        operations = [{"tool": "create_workitem", "arguments": {"title": f"{title} {n}"}} for n in range(count)]
        return [result["id"] for result in (await pkd("apply_batch", operations=operations))["results"]]

    async def work(folder, name, **fields):
        time.advance(minutes=1)
        async with running(folder, time) as pkd:
            made = await create(pkd, 200, name)
            for item, blocker in zip(shared, made, strict=False):
                await pkd("update_entity", id=item, set=fields | {"blocked_by": [blocker]}, labels={name: "yes"})
                await pkd("transition_workitem", id=item, to_state="in-progress", note=f"Begun by {name}")
        Git(folder).commit()
        return made

    command("setup", "git")
    async with running(root, time) as pkd:
        shared = await create(pkd, 20, "Shared")
    git.commit()
    clone = git.clone(tmp_path / "clone")
    ours, theirs = await work(root, "ours", priority="high"), await work(clone.root, "theirs", type="bug")

    async with running(root, time) as pkd:
        git("pull", "--no-rebase", "--no-edit", clone.root)
        assert await pkd.drift() == {}
        assert pkd.alerts == []
        assert len(await pkd.ids("query_entities", kind="WorkItem")) == 420
        for item, *blockers in zip(shared, ours, theirs, strict=False):
            entity = await pkd("get_entity", id=item)
            assert entity["spec"].items() >= {"priority": "high", "type": "bug", "blocked_by": blockers}.items()
            assert entity["labels"] == {"ours": "yes", "theirs": "yes"}
            assert entity["body"].index("Begun by ours") < entity["body"].index("Begun by theirs")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_neighbouring_fields_merge_in_a_project_below_the_top_level(root, git, command, operation):
    project = root / "-it's a project"
    file = write_entity(project, "BACK-a", title="Old")
    command("setup", "git", "--root", project)
    diverge(git, file, ("Old", "New"), ("backlog", "cancelled"))
    git(operation, "theirs")
    assert "title: New\n  state: cancelled\n" in file.read_text()


def test_two_different_states_are_an_ordinary_conflict(root, git, command):
    file = write_entity(root, "BACK-a")
    command("setup", "git")
    diverge(git, file, ("backlog", "in-progress"), ("backlog", "cancelled"))
    git("merge", "theirs", check=False)
    assert git("status", "--short") == "UU context/workitems/BACK-a.md"
    assert "<<<<<<< ours\n  state: in-progress\n=======\n  state: cancelled\n>>>>>>> theirs\n" in file.read_text()


@pytest.mark.parametrize(("theirs", "status"), [(("Body", "Text"), ""), (("Old", "Text"), "UU")])
def test_git_merges_by_line_once_pkd_is_gone(root, git, command, take_pkd_off_path, theirs, status):
    file = write_entity(root, "BACK-a", title="Old", body="Body")
    command("setup", "git")
    diverge(git, file, ("Old", "New"), theirs)
    take_pkd_off_path()
    git("merge", "theirs", check=False)
    assert git("status", "--short")[:2] == status
    assert "New" in file.read_text()
    assert "Text" in file.read_text()


def test_set_up_in_a_worktree_can_be_repeated_and_undone(root, git, command, tmp_path):
    write(root / ".gitattributes", "*.png binary")
    git.commit()
    git("worktree", "add", tree := tmp_path / "tree")
    config = (root / ".git/config").read_text()
    command("setup", "git", "--root", tree)
    assert Git(tree)("check-attr", "merge", "context/a/b.md").endswith(": pkd")
    assert "pkd merge-driver" in git("config", "merge.pkd.driver")
    assert command.json("setup", "git", "--root", tree)["changes"] == []
    command("setup", "git", "--remove", "--root", tree)
    assert (Git(tree)("status", "--short"), (root / ".git/config").read_text()) == ("", config)


def test_the_driver_stays_while_another_project_in_the_repository_uses_it(root, git, command):
    (inner := root / "inner").mkdir()
    command("setup", "git"), command("setup", "git", "--root", inner)
    command("setup", "git", "--remove")
    assert "pkd merge-driver" in git("config", "merge.pkd.driver")


def test_a_project_without_git_is_told_so(command):
    assert "git init" in command("setup", "git", check=False).stderr
