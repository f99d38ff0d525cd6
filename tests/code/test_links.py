"""Commits and the entities that they belong to."""

import subprocess
import threading

import pytest

from pkd.commits import history, reading
from pkd.commits.history import STILL_READING, history_of
from pkd.model.ids import short_id
from tests.support.running import running
from tests.support.trees import Git, edit, write, write_entity


async def subjects(pkd, entity_id):
    return [commit["subject"] for commit in (await pkd("get_entity", id=entity_id))["commits"]]


def test_links_survive_amend_rebase_squash_and_a_rename(git, change, command):
    def seen():
        commits = command.json("show", item)["commits"]
        assert {each["sha"] for each in commits} <= set(git("rev-list", "HEAD").split())
        return [each["subject"] for each in commits]

    git("switch", "-c", "feature")
    item = command("add", "Retry uploads").stdout.strip()
    change("Carry it", "upload.py")
    change(f"Closes {short_id(item)}", "retry.py")
    assert seen() == [f"Closes {short_id(item)}", "Carry it"]
    git("commit", "--amend", "-m", f"Back off\n\nFor {item}.")
    assert seen() == ["Back off", "Carry it"]
    git("switch", "main")
    change("Elsewhere", "other.py")
    git("rebase", "main", "feature")
    assert seen() == ["Back off", "Carry it"]
    git("switch", "main")
    git("merge", "--squash", "feature")
    squashed = git.commit("Squashed \x1b[31m")
    assert seen() == ["Squashed \x1b[31m"]
    assert f"{squashed[:7]}  Squashed \\x1b[31m" in command("show", item).stdout
    (git.root / "net").mkdir()
    git("mv", "upload.py", "net/put.py")
    change("Move it", "net/put.py")
    assert f"added by {squashed[:7]}, which carries it" in command.at(git.root / "net")("why", "put.py").stdout
    assert command.json("why", "other.py")["work"] == []


async def test_only_a_real_name_links(git, change, pkd):
    write_entity(pkd.root, "BACK-20990101_0000-TypeError-later", created="2099-01-01T00:00:00+00:00")
    for minute in (1, 2):
        write_entity(pkd.root, f"BACK-20260101_000{minute}-TwinOak-one")
    write_entity(pkd.root, "BACK-20260101_0003-CalmLake-imported", labels={"old_id": "bd-a1b2"})
    git.commit()
    for message in ("TypeError TwinOak calmLake CalmLakes DEC-CalmLake", "BACK-20260101_0002-TwinOak-o", "(bd-a1b2)"):
        change(message, "a.py")
    git.commit("Merge branch 'fix/CalmLake-soon'")
    await pkd.settle()
    assert await subjects(pkd, "TypeError") == await subjects(pkd, "BACK-20260101_0001-TwinOak-one") == []
    assert await subjects(pkd, "BACK-20260101_0002-TwinOak-one") == ["BACK-20260101_0002-TwinOak-o"]
    assert await subjects(pkd, "CalmLake") == ["Merge branch 'fix/CalmLake-soon'", "(bd-a1b2)"]


async def test_a_message_names_an_imported_item_as_its_tracker_did(git, pkd):
    naming = {
        "beads_rust-07b": ["Merge faster, for beads_rust-07b."],
        "my-app-3f.1": ["my-app-3f.1 is done"],
        "bd-eclx": ["Guard sync (bd-eclx)", "bd-eclx: guard", "Closes bd-abc, bd-def and bd-eclx"],
        "BACK-24.1": ["BACK-24.1 - Board"],
        "BACK-24": [],
        "#12": ["Fixes #11, #12", "See: #12."],
        "ann/app#13": ["Closes ann/app#13"],
    }
    naming_nothing = ["Squashed (#12)", "Merge pull request #12 from a/b", "Step #12", "Fixes bob/lib#12", "Fix #12a"]
    for number, old_id in enumerate(naming):
        write_entity(pkd.root, f"BACK-20260101_000{number}-CalmLake-x", labels={"old_id": old_id})
    git.commit()
    for message in [*naming_nothing, *(message for messages in naming.values() for message in messages)]:
        git("commit", "--allow-empty", "-m", message)
    await pkd.settle()
    assert {old_id: (await subjects(pkd, old_id))[::-1] for old_id in naming} == naming


async def test_bulk_says_nothing(git, change, pkd, why):
    items = [await pkd.add(f"Item {number}") for number in range(reading.MOST_ENTITIES + 1)]
    change("Everything at once", "a.py")
    change(f"Format all, {items[0]}", "a.py", *(f"many/{number}.py" for number in range(reading.MOST_FILES)))
    await pkd("add_comment", id=items[1], text="Only words")
    git.commit("No code")
    assert (await subjects(pkd, items[0]), await subjects(pkd, items[1])) == ([f"Format all, {items[0]}"], [])
    assert await why("a.py", "work") == {}


async def test_a_link_outlives_the_packing_of_its_log_entry(git, change, pkd, time, why):
    item = await pkd.add()
    git.commit()
    await pkd("add_comment", id=item, text="Half done")
    change("By a comment alone", "a.py")
    await pkd("close_workitem", id=item)
    git.commit()
    time.advance(days=400)
    await pkd("create_archive", dry_run=False)
    change("Pack", "b.py")
    assert not list(pkd.root.glob("context/logs/2026/**/*.md"))
    assert await subjects(pkd, item) == ["By a comment alone"]
    assert (list(await why("a.py", "work")), await why("b.py", "work")) == ([item], {})


async def test_a_line_is_traced_though_the_file_has_changed_and_no_filter_runs(git, change, pkd, decide, why):
    first, second = await pkd.add("First"), await pkd.add("Second")
    decision = await decide("Behind it", related_workitems=[second])
    git.commit()
    change(first, "a.py")
    sha = change(second, "a.py")
    write(pkd.root / ".git/info/attributes", "*.py filter=mark diff=mark\n")
    for key in ("filter.mark.clean", "diff.mark.textconv"):
        git("config", key, "touch ran; cat")
    edit(pkd.root / "a.py", "a.py line 1\n", "new\nnew too\na.py line 1\n")
    context = await pkd("get_code_context", paths="a.py:14")
    assert context["lines"] == [{"path": "a.py:14", "sha": sha, "subject": second}]
    assert [row["id"] for row in context["work"]] == [second, first]
    assert list(await why("a.py:13", "work")) == [first, second]
    assert await why("a.py:14") == {decision: f"linked to the work {short_id(second)}"}
    assert (await pkd("get_code_context", paths="a.py:1-2"))["incomplete"] == "a.py:1-2 is not committed yet."
    assert "has 14 lines" in (await pkd.refused("get_code_context", paths="a.py:15")).message
    assert not (pkd.root / "ran").exists()


@pytest.fixture
def read(monkeypatch):
    """The hashes of the commits that are read from git."""
    shas, real = [], reading.read_commits
    monkeypatch.setattr(reading, "read_commits", lambda *given: shas.extend(given[1]) or real(*given))
    return shas


async def test_worktrees_read_each_commit_once_and_count_only_their_own(git, change, pkd, read, tmp_path, monkeypatch):
    item = await pkd.add()
    change("Shared", "a.py")
    git("worktree", "add", "-b", "side", tmp_path / "side")
    Git(tmp_path / "side").commit(f"Side {item}")
    change(f"Main {item}", "a.py")
    async with running(tmp_path / "side") as side:
        assert await subjects(side, item) == [f"Side {item}", "Shared"]
    assert await subjects(pkd, item) == [f"Main {item}", "Shared"]
    git("merge", "side", "-m", "Join")
    git("pack-refs", "--all")
    assert len(await subjects(pkd, item)) == 3
    assert sorted(read) == sorted(git("rev-list", "--all").split())
    await pkd.settle()
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert len(await subjects(pkd, item)) == 3


async def test_an_answer_during_a_long_reading_says_so(git, change, pkd, monkeypatch):
    item = await pkd.add()
    for number in range(3):
        change(f"Step {number} of {item}", "a.py")
    may_go_on, real = threading.Event(), reading.read_commits
    monkeypatch.setattr(reading, "BATCH", 2)
    monkeypatch.setattr(reading, "read_commits", lambda *given: may_go_on.wait(20) and real(*given))
    history_of(pkd.core.project).is_followed = True
    assert (await pkd("get_entity", id=item))["commits_incomplete"] == STILL_READING
    change(f"Meanwhile, {item}", "a.py")
    with monkeypatch.context() as patch:
        patch.setattr(history, "about_to_block", None)  # so no caller may wait
        assert (await pkd("get_entity", id=item))["commits_incomplete"] == STILL_READING
    may_go_on.set()
    await pkd("get_review")
    entity = await pkd("get_entity", id=item)
    assert (len(entity["commits"]), "commits_incomplete" in entity) == (4, False)


@pytest.mark.parametrize("damage", [None, b"no database" * 1000], ids=["deleted", "damaged"])
async def test_the_cache_may_be_lost(git, change, pkd, damage):
    item = await pkd.add()
    change("One", "a.py")
    assert await subjects(pkd, item) == ["One"]
    for file in list(pkd.root.glob(".git/pkd/history-*")):
        file.unlink()
        if damage:
            file.write_bytes(damage)
    assert await subjects(pkd, item) == ["One"]


async def test_a_project_below_the_top_of_its_repository_with_odd_file_names(git, change):
    root = git.root / "sub"
    write(root / "pkd.toml", "")
    (root / "context").mkdir()
    odd = 'a "b"\tü\n.py'
    async with running(root) as pkd:
        item = await pkd.add()
        change("Odd", f"sub/{odd}", "outside.py")
        assert [row["id"] for row in (await pkd("get_code_context", paths=odd))["work"]] == [item]
        assert (await pkd("get_code_context", paths="outside.py"))["work"] == []


async def test_a_clone_without_old_contents_is_read_and_fetches_nothing(git, change, pkd, tmp_path):
    item = await pkd.add()
    change("One", "a.py")
    git("mv", "a.py", "b.py")
    change(f"Two {item}", "b.py")
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", git.root.as_uri(), tmp_path / "partial")
    packs = sorted(tmp_path.glob("partial/.git/objects/pack/*"))
    async with running(tmp_path / "partial") as partial:
        assert await subjects(partial, item) == [f"Two {item}", "One"]
    assert sorted(tmp_path.glob("partial/.git/objects/pack/*")) == packs


async def test_release_notes_name_commits_and_work_that_did_not_move(git, change, pkd):
    going, done = await pkd.add("Going"), await pkd.add("Finished")
    git("tag", "v1", git.commit())
    step = change(f"A step of {short_id(going)}", "a.py")
    await pkd("close_workitem", id=done)
    end = change("The end", "b.py")
    text = (await pkd("get_report", refs="v1..HEAD"))["text"]
    assert f"in {end[:7]}\n\n## Also worked on\n\n- Going ({short_id(going)}): backlog, in {step[:7]}\n" in text
