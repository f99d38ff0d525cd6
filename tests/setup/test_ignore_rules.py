"""What `pkd init` does for git, and what happens while git gives no answer."""

import os
import shutil

import pytest

from tests.support.running import running
from tests.support.trees import snapshot, write, write_entity

RULES = "logs\n**/[Ll]ogs/*\n*.gz\n*.json\narchives/\n.*\n**/private/**\n"


async def test_init_holds_against_later_rules_and_leaves_private_files_ignored(git, root, command, time):
    write_entity(root, "BACK-done", state="done")
    command("init")
    assert command.json("init")["changes"] == []
    git.commit()
    write(root / ".gitignore", RULES)
    hidden = ["workitems/.pkd-1-a.md.tmp", "logs/private/LOG-mine.txt", "archives/private/ARCHIVE-0123456789.tar.gz"]
    for path in hidden:
        write(root / "context" / path, "")
    write_entity(root, "BACK-secret", "workitems/private")
    async with running(root, time) as pkd:
        await pkd("update_workitem", id="BACK-secret", priority="high")
        await pkd("create_archive", dry_run=False)
        git.commit()
        assert (await pkd("run_pk_doctor"))["findings"] == []
    public = {path for path in snapshot(root) if "/private/" not in path and not path.endswith(".tmp")}
    assert (set(git("ls-files", "context").splitlines()), len(public)) == (public, 4)
    assert "pkd merge-driver" in git("config", "merge.pkd.driver")
    assert git("check-attr", "linguist-generated", "context/logs/2026/06/LOG-a.md").endswith(": set")


async def test_a_repeated_init_brings_ignored_logs_into_git_but_none_about_private_entities(git, root, command):
    write(root / ".gitignore", "logs\nprivate/\n")
    write_entity(root, "BACK-secret", "workitems/private")
    gone = write_entity(root, "BACK-secret-gone", "workitems/private")
    async with running(root) as pkd:
        item = await pkd.add()
        for each in ("BACK-secret", "BACK-secret-gone"):
            await pkd("update_workitem", id=each, priority="high")
        await pkd("log_event", event_type="milestone", summary="As BACK-secret says", subject=item)
        git.commit()
        [finding] = (await pkd("run_pk_doctor", check="git"))["findings"]
        assert (finding["code"], "`logs` in .gitignore:1" in finding["message"]) == ("ignored_files", True)
    gone.unlink()
    for log in list(root.glob("context/logs/private/*/*/*.md")):  # where the first release put them
        log.rename(str(log).replace("/private/", "/"))
    command("init")
    git.commit()
    assert len(git("ls-files", "context/logs").splitlines()) == 1
    assert git("grep", "secret", "HEAD", check=False) == ""
    assert command.json("doctor", "--check", "git")["findings"] == []


@pytest.mark.parametrize(("rule", "warnings"), [("workitems/", 1), ("/workitems/", 0), ("context/workitems/", 0)])
async def test_doctor_warns_where_a_rule_for_something_else_makes_a_kind_private(git, pkd, rule, warnings):
    await pkd.add()
    write(pkd.root / ".gitignore", f"{rule}\n")
    assert (await pkd("run_pk_doctor", check="git"))["totals"] == {"error": 0, "warning": warnings, "info": 0}


async def test_a_project_that_is_kept_out_of_git_altogether_is_no_fault(git, pkd):
    write(pkd.root / ".gitignore", "context/\n")
    await pkd.add()
    assert (await pkd("run_pk_doctor", check="git"))["findings"] == []


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "dubious ownership"), ("PATH", "", "git cannot be run")],
)
async def test_while_git_refuses_only_reads_work_and_it_mends_itself(git, root, time, variable, value, said):
    write(root / ".gitignore", "BACK-secret.md\n")
    write_entity(root, "BACK-secret", state="done")
    before, environment = snapshot(root), pytest.MonkeyPatch()
    environment.setenv(variable, value)
    try:
        async with running(root, time) as pkd:
            assert await pkd.ids("query_entities") == ["BACK-secret"]
            for tool, arguments in [
                ("export_okf_bundle", {"output_dir": "out"}),
                ("create_archive", {"dry_run": False}),
                ("update_workitem", {"id": "BACK-secret", "priority": "high"}),
            ]:
                refusal = await pkd.refused(tool, **arguments)
                assert (refusal.code, said in refusal.message) == ("git_refused", True)
            assert (await pkd("run_pk_doctor"))["codes"] == {"git_refused": 1}
            assert snapshot(root) == before
            environment.undo()
            await pkd("update_workitem", id="BACK-secret", priority="high")
            assert (await pkd("export_okf_bundle", output_dir="out"))["entity_count"] == 0
            assert (await pkd("run_pk_doctor"))["findings"] == []
    finally:
        environment.undo()


@pytest.fixture
def git_that(tmp_path, monkeypatch):
    """Puts a git on the PATH that runs a line of shell first."""

    def install(line):
        write(tmp_path / "bin/git", f'#!/bin/sh\n{line}\nexec {shutil.which("git")} "$@"\n').chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    return install


async def test_a_failing_question_about_ignore_rules_is_no_answer(git, root, git_that):
    git_that('case "$*" in *check-ignore*--stdin*) echo "fatal: out of memory" >&2; exit 128;; esac')
    async with running(root) as pkd:
        assert "out of memory" in (await pkd.refused("create_workitem", title="Work")).message


async def test_a_repository_that_breaks_under_a_running_daemon_stops_the_export_and_no_read(git, pkd):
    items = [await pkd.add() for _ in range(3)]
    git.commit()
    write(pkd.root / ".git/index", "damaged")
    assert "index" in (await pkd.refused("export_okf_bundle", output_dir="out")).message
    assert sorted(await pkd.ids("query_entities", kind="WorkItem")) == sorted(items)
    assert (await pkd("run_pk_doctor"))["codes"] == {"git_refused": 1}


async def test_a_git_from_before_path_format_is_enough(git, root, git_that):
    git_that('case "$*" in *--path-format*) echo --path-format=absolute;; esac')
    async with running(root) as pkd:
        assert pkd.core.project.git.common_folder == root / ".git"


async def test_an_empty_git_folder_is_no_repository(root):
    (root / ".git").mkdir()
    async with running(root) as pkd:
        assert [await pkd.add()] == await pkd.ids("query_entities", kind="WorkItem")
