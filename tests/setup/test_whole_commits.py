"""The pre-commit hook completes a commit, and doctor sees one that is not complete."""

import subprocess

import pytest

from pkd.cli.integrations.git_hook import Hook
from pkd.store.git import Git as Repository
from tests.support.running import running
from tests.support.trees import Git, ask_for_moves, edit, write, write_entity

HABITS = {
    "commit -a": lambda git, path: git("commit", "-am", "Work"),
    "commit PATH": lambda git, path: git("commit", "-m", "Work", "--", path),
    "add -p": lambda git, path: (add_hunks(git, "y\n" * 9), git("commit", "-m", "Work")),
}


def add_hunks(git, answers):
    subprocess.run(["git", "add", "-p"], cwd=git.root, input=answers, text=True, capture_output=True, check=True)


def install_hook(root):
    Hook(Repository.discover(root)).install()


def uncommitted(git):
    return git("status", "--porcelain", "--untracked-files=all").splitlines()


async def codes(pkd):
    return (await pkd("run_pk_doctor", check="git"))["codes"]


@pytest.mark.parametrize("habit", HABITS)
async def test_a_commit_takes_a_moved_file_and_its_logs_but_nothing_else(git, root, habit):
    ask_for_moves(root)
    write(root / ".gitignore", "private/\n")
    write_entity(root, "BACK-secret", "workitems/private")
    async with running(root) as pkd:
        path = await pkd.file(item := await pkd.add())
        git.commit()
        await pkd.add("Unrelated")
        unrelated = uncommitted(git)
        await pkd("update_workitem", id="BACK-secret", priority="high")
        await pkd.finish(item)
    install_hook(root)
    HABITS[habit](git, path)
    assert uncommitted(git) == unrelated
    assert "private" not in git("ls-files")
    assert f"{item}.md" in git("ls-tree", "-r", "HEAD", "context/workitems/done")


@pytest.mark.parametrize("habit", ["commit -a", "commit PATH"])
async def test_a_commit_of_packed_files_takes_their_whole_pack(git, root, time, habit):
    path, _ = (write_entity(root, f"BACK-{number}", state="done") for number in range(2))
    git.commit()
    async with running(root, time) as pkd:
        await pkd("create_archive", dry_run=False)
    install_hook(root)
    HABITS[habit](git, path)
    assert uncommitted(git) == []


async def test_a_commit_takes_the_staged_write_and_leaves_a_later_one(git, root, tmp_path):
    inner = root / "inner"
    (inner / "context").mkdir(parents=True)
    async with running(inner) as pkd:
        item = await pkd.add()
        git.commit()
        await pkd("update_workitem", id=item, priority="high")
        git("add", "--update")
        await pkd("update_workitem", id=item, priority="low")
    install_hook(inner)
    git("commit", "-m", "The first")
    assert sorted(line.split()[0] for line in uncommitted(git)) == ["??", "M"]
    async with running(git.clone(tmp_path / "clone").root / "inner") as pkd:
        assert ((await pkd("get_entity", id=item))["spec"]["priority"], await pkd.drift()) == ("high", {})


async def test_a_commit_of_one_path_leaves_another_staged_change_staged(git, root):
    async with running(root) as pkd:
        items = [await pkd.add(), await pkd.add()]
        git.commit()
        for item in items:
            await pkd("update_workitem", id=item, priority="high")
        committed, staged = [await pkd.file(item) for item in items]
    git("add", staged)
    install_hook(root)
    git("commit", "-m", "One", "--", committed)
    assert [line[:2] for line in uncommitted(git)] == ["M ", "??"]


@pytest.mark.parametrize("changed_again", [False, True])
async def test_a_write_to_two_entities_is_committed_whole_or_not_at_all(git, root, changed_again):
    async with running(root) as pkd:
        old, new = [(await pkd("record_decision", title=title, decision="D", state="accepted"))["id"] for title in "AB"]
        head = git.commit()
        await pkd("supersede_decision", old_id=old, new_id=new)
        if changed_again:
            await pkd("update_entity", id=new, set={"rationale": "Not for this commit"})
        path = await pkd.file(old)
    install_hook(root)
    git("commit", "-m", "Supersede", "--", path, check=False)
    assert (git("rev-parse", "HEAD") == head, bool(uncommitted(git))) == (changed_again, changed_again)


async def test_half_of_one_write_to_a_file_is_found(git, pkd):
    item = await pkd.add("Before")
    git.commit()
    await pkd("update_workitem", id=item, title="After", priority="high")
    whole = (path := await pkd.file(item)).read_bytes()
    edit(path, "After", "Before")
    git("add", path)
    write(path, whole)
    assert await codes(pkd) == {"partial_change": 1}


async def test_either_half_of_a_move_is_found_also_once_it_is_committed(git, pkd):
    old = write_entity(pkd.root, "BACK-1")
    git.commit()
    new = old.rename(write(pkd.root / "context/workitems/later/BACK-1.md", ""))
    assert await codes(pkd) == {}
    git("add", new)
    assert await codes(pkd) == {"partial_change": 1}
    git("reset")
    git("commit", "-am", "Only the deletion")
    assert await codes(pkd) == {"partial_change": 1}
    write(pkd.root / ".gitignore", "later/\n")  # as when an entity is made private
    assert await codes(pkd) == {}


@pytest.mark.parametrize("kind", ["autocrlf", "sha256"])
async def test_a_missing_log_is_found_where_blob_ids_are_not_revisions(root, kind):
    git = Git(root)
    git("init", *(["--object-format=sha256"] if kind == "sha256" else []))
    git("config", "core.autocrlf", kind == "autocrlf")
    path = write_entity(root, "BACK-1")
    git.commit()
    path.unlink()
    git("checkout", "--", path)
    async with running(root) as pkd:
        await pkd("update_workitem", id="BACK-1", priority="high")
        assert (b"\r\n" in path.read_bytes(), await codes(pkd)) == (kind == "autocrlf", {})
        git("commit", "-am", "Without its log")
        assert await codes(pkd) == {"missing_log": 1}
        git.commit()
        assert await codes(pkd) == {}


def test_a_hook_that_only_runs_doctor_refuses_half_a_change_until_it_is_set_up_again(git, root, command):
    hook = "#!/bin/sh\n# pkd:begin\npkd doctor --root . || exit 1\n# pkd:end\n"
    write(root / ".git/hooks/pre-commit", hook).chmod(0o755)
    item = command("add", "Work").stdout.strip()
    head = git.commit()
    command("set", item, "priority=high")
    git("commit", "-am", "Half", check=False)
    assert git("rev-parse", "HEAD") == head
    command("setup", "git", "--hook")
    git("commit", "-am", "Whole")
    assert uncommitted(git) == ["?? .gitattributes"]
