import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from pkd.cli.commands.setup import setup as setup_command
from tests.support.trees import Git, write, write_entity


def script(path, text):
    write(path, text).chmod(0o755)
    return path


def commits(git):
    git("add", "--all")
    return subprocess.run(["git", "commit", "--allow-empty", "-m", "Try"], cwd=git.root).returncode == 0


@pytest.fixture
def setup(root, git):
    def run(*arguments, root=root, refused=False):
        done = CliRunner().invoke(setup_command, ["git", *arguments, "--root", str(root)], catch_exceptions=False)
        assert done.exit_code == refused, done.output
        return done.output

    return run


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Where a stand-in for pkd, and the tests' own hooks, note that they ran. It fails while `sick` exists."""
    log = write(tmp_path / "calls", "")
    script(tmp_path / "bin/pkd", '#!/bin/sh\necho "$*" >> "$CALLS"\n[ ! -e sick ]\n')
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CALLS", str(log))
    return lambda: log.read_text().splitlines()


def test_doctor_stops_the_commit_of_a_broken_entity_unless_pkd_is_gone(root, git, setup, take_pkd_off_path):
    setup("--hook")
    file = write_entity(root, "BACK-a")
    assert commits(git)
    write(file, "---\napiVersion: [\n---\n")
    assert not commits(git)
    take_pkd_off_path()
    assert commits(git)


@pytest.mark.parametrize(
    "text",
    [
        '#!/bin/sh -e\necho mine >> "$CALLS"\nexit 0\n',
        '#!/usr/bin/env bash\nexec echo mine >> "$CALLS"',
        'echo mine >> "$CALLS"\n',
        f"#!{sys.executable}\nimport os\nprint('mine', file=open(os.environ['CALLS'], 'a'))\n",
    ],
)
@pytest.mark.parametrize("is_link", [False, True])
def test_an_existing_hook_still_runs_and_comes_back_unchanged(root, git, setup, calls, text, is_link):
    hook = root / ".git/hooks/pre-commit"
    own = script(root / "check" if is_link else hook, text)
    if is_link:
        hook.symlink_to("../../check")
    before = sorted(hook.parent.iterdir())
    setup("--hook")
    assert "No file needed a change" in setup("--hook")
    assert commits(git)
    assert calls() == ["pre-commit --root .", "mine"]
    (root / "sick").touch()
    assert not commits(git)
    setup("--remove")
    assert (own.read_text(), hook.is_symlink(), sorted(hook.parent.iterdir())) == (text, is_link, before)


@pytest.mark.parametrize(("mode", "goes_ahead"), [(0o755, False), (0o644, True)])
def test_an_existing_hook_refuses_commits_just_as_it_did(root, git, setup, calls, mode, goes_ahead):
    write(root / ".git/hooks/pre-commit", f"#!{sys.executable}\nraise SystemExit(1)\n").chmod(mode)
    setup("--hook")
    assert commits(git) == goes_ahead
    assert calls() == ["pre-commit --root ."]


@pytest.mark.parametrize("hooks_path", [None, ".githooks", "{outside}"])
def test_the_hook_goes_where_git_looks_from_a_worktree(root, git, setup, calls, tmp_path, hooks_path):
    if hooks_path:
        git("config", "core.hooksPath", hooks_path.format(outside=tmp_path / "hooks"))
    git("worktree", "add", tree := tmp_path / "tree")
    (tree / "context").mkdir()
    setup("--hook", root=tree)
    assert commits(Git(tree))
    assert calls() == ["pre-commit --root ."]
    setup("--remove", root=tree)
    assert not list(tmp_path.rglob("pre-commit"))


def test_each_project_of_a_repository_has_its_own_check(root, git, setup, calls):
    (root / "it's {inner}/context").mkdir(parents=True)
    setup("--hook"), setup("--hook", root=root / "it's {inner}")
    setup("--remove")
    assert commits(git)
    assert calls() == ["pre-commit --root it's {inner}"]


def test_hooks_that_all_repositories_share_are_left_alone(root, git, setup, tmp_path):
    git("config", "--global", "core.hooksPath", tmp_path / "everyones")
    assert "from your own hook" in setup("--hook", refused=True)
    assert not (tmp_path / "everyones").exists()
    assert not (root / ".gitattributes").exists()
