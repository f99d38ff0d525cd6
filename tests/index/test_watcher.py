"""The watcher keeps the index equal to the files, also where events are lost. No test here sweeps."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from pkd.client import system
from pkd.daemon.file_events import EventsLost
from pkd.daemon.folder_events import FolderEvents
from tests.support.running import running
from tests.support.trees import edit, entity_text, write, write_entity


async def has_titles(pkd, titles):
    async def holds():
        return sorted(row["title"] for row in await pkd.rows("query_entities", kind="WorkItem", limit=1000)) == sorted(
            titles
        )

    await pkd.until(holds)
    return True


def in_place(path, text):
    path.write_text(text)


def by_rename(path, text):
    write(path.with_name(f".{path.name}.swp"), "swap")
    write(path.with_name(f"{path.name}.tmp"), text).rename(path)


def by_backup(path, text):
    path.rename(path.with_name(f"{path.name}~"))
    path.write_text(text)


def by_delete(path, text):
    path.unlink()
    path.with_name(f".#{path.name}").symlink_to("editor.lock")
    path.write_text(text)


@pytest.mark.parametrize("save", [in_place, by_rename, by_backup, by_delete])
async def test_every_way_of_saving_is_one_edit(pkd, save):
    item = await pkd.add("Before")
    path = await pkd.file(item)
    save(path, path.read_text().replace("Before", "After"))
    assert await has_titles(pkd, ["After"])

    async def alerted():
        return pkd.alerts

    await pkd.until(alerted)
    assert [(alert["id"], alert["change"]) for alert in pkd.alerts] == [(item, "edited")]
    assert await pkd.rows("list_errors") == []


async def test_files_in_folders_that_were_just_made_are_all_seen(pkd):
    for number in range(200):
        write_entity(pkd.root, f"BACK-{number}", f"new/{number % 50}/deep", title="T")
    assert await has_titles(pkd, ["T"] * 200)


async def test_a_folder_that_is_renamed_or_moved_in_or_out_is_followed(pkd, tmp_path):
    write(tmp_path / "outside/BACK-1.md", entity_text("BACK-1", title="Moved in"))
    (tmp_path / "outside").rename(pkd.root / "context/first")
    assert await has_titles(pkd, ["Moved in"])
    (pkd.root / "context/first").rename(pkd.root / "context/second")
    edit(pkd.root / "context/second/BACK-1.md", "Moved in", "Renamed")
    assert await has_titles(pkd, ["Renamed"])
    edit(pkd.root / "context/second/BACK-1.md", "Renamed", "Still watched")
    assert await has_titles(pkd, ["Still watched"])
    (pkd.root / "context/second").rename(tmp_path / "gone")
    assert await has_titles(pkd, [])


async def test_a_context_folder_that_is_removed_and_made_again_is_still_watched(pkd):
    await pkd.add("First")
    shutil.rmtree(pkd.root / "context")
    assert await has_titles(pkd, [])
    path = write_entity(pkd.root, "BACK-1", title="Second")
    assert await has_titles(pkd, ["Second"])
    edit(path, "Second", "Third")
    assert await has_titles(pkd, ["Third"])


async def test_a_name_that_is_not_utf8_is_a_finding_and_stops_nothing(pkd):
    path = await pkd.file(await pkd.add("Before"))
    with open(os.fsencode(path.parent) + b"/caf\xe9.md", "w") as file:
        file.write("text")
    edit(path, "Before", "After")
    assert await has_titles(pkd, ["After"])
    assert "not UTF-8" in (await pkd.rows("list_errors"))[0]["message"]
    edit(path, "After", "Again")
    assert await has_titles(pkd, ["Again"])


async def test_twenty_thousand_files_at_once_are_all_indexed(root):
    write_entity(root, "BACK-first")
    async with running(root) as pkd:
        text = entity_text("BACK-x")
        for number in range(20_000):
            (root / f"context/workitems/{number}.md").write_text(text.replace("BACK-x", f"BACK-{number}"))

        async def all_there():
            return (await pkd("stats"))["entities"] == 20_001

        await pkd.until(all_there)
        await pkd.core.give_alerts()
        assert [alert["count"] for alert in pkd.alerts] == [20_000]


async def test_a_project_below_a_folder_that_watchers_usually_skip_is_watched(tmp_path):
    path = write_entity(root := tmp_path / "node_modules/.venv/project", "BACK-1", title="Before")
    async with running(root) as pkd:
        edit(path, "Before", "After")
        assert await has_titles(pkd, ["After"])


async def test_at_the_limit_on_watches_answers_stay_right_and_health_says_so(root, monkeypatch):
    def refuse(self, singles, tree):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(FolderEvents, "watch", refuse)
    path = write_entity(root, "BACK-1", title="Before")
    async with running(root) as pkd:
        edit(path, "Before", "After")
        assert (await pkd("get_entity", id="BACK-1"))["title"] == "After"
        assert "max_user_watches" in (await pkd("gateway_health"))["actors"]["watcher"]["blind"]


@pytest.mark.skipif(system.IS_MACOS, reason="its events come late")
def test_every_save_is_among_the_events_that_are_taken_right_after_it(tmp_path):
    with closing(FolderEvents()) as events:
        events.watch([], [str(tmp_path)])
        for number in range(500):
            (path := tmp_path / f"{number}.md").touch()
            assert events.take() == {str(path)}
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
            os.utime(tmp_path / f"{number % 2}.md")
        with pytest.raises(EventsLost):
            events.take()


async def test_an_edit_that_the_watcher_missed_is_never_overwritten(root):
    async with running(root, listen=False) as pkd:
        item = await pkd.add("Before")
        edit(await pkd.file(item), "Before", "By hand")
        await pkd("update_workitem", id=item, priority="low")
        assert (await pkd("get_entity", id=item))["spec"].items() >= {"title": "By hand", "priority": "low"}.items()


async def test_a_folder_that_a_write_made_and_git_cleaned_away_at_once_leaves_no_row(git, pkd):
    for _ in range(3):
        await pkd("record_decision", title="Ghost", decision="None")
        git("clean", "-fd")

        async def is_gone():
            return not await pkd.rows("query_entities")

        await pkd.until(is_gone)
