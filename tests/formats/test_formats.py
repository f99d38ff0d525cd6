"""What a released pkd stored opens, whole, in this one."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.running import running


async def test_a_project_in_the_first_formats_opens_clean_and_whole(tmp_path):
    async with running(shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "project")) as pkd:
        assert (await pkd("run_pk_release_audit"))["findings"] == []
        live, packed = await pkd.rows("query_entities", kind="WorkItem")
        assert [(row["title"], row["tier"]) for row in (live, packed)] == [("Live", "hot"), ("Packed é", "cold")]
        assert (await pkd("extract_archive_payload", entity_id=packed["id"]))["text"].endswith("Old  \ntext\n")
        assert len(await pkd.rows("query_events", subject=packed["id"])) == 4
        assert (await pkd("create_workitem", title="Live", description="Two\nlines", idempotency_key="key"))["replayed"]
        assert (await pkd("describe_archive_policy"))["every_seconds"] == 12 * 3600


async def test_a_project_with_packs_in_the_second_format_opens_clean_and_whole(tmp_path):
    async with running(shutil.copytree(Path(__file__).with_name("v2"), tmp_path / "project")) as pkd:
        assert (await pkd("run_pk_release_audit"))["findings"] == []
        assert (await pkd("verify_archives")).items() >= {"ok": True, "packs": 2, "entities": 3}.items()
        live, packed = await pkd.rows("query_entities", kind="WorkItem")
        assert [(row["title"], row["tier"]) for row in (live, packed)] == [("Live", "hot"), ("Packed é", "cold")]
        assert (await pkd("get_entity", id=packed["id"]))["spec"]["description"] == "Old text"
        assert "Old text" in (await pkd("extract_archive_payload", entity_id=packed["id"]))["text"]
        assert len(await pkd.rows("query_events", subject=packed["id"])) == 2


@pytest.fixture
def second_release(tmp_path, time):
    """As 0.2.0's command left it, a day ago. `memory.sql` is a dump of its `.pkd/memory.sqlite`."""
    time.moment = datetime(2027, 1, 3, 19, tzinfo=UTC)
    return shutil.copytree(Path(__file__).with_name("0.2.0"), tmp_path / "project")


async def test_a_project_of_the_second_release_opens_clean_and_whole(second_release, time):
    async with running(second_release, time) as pkd:
        assert await pkd.drift() == {}
        assert (await pkd("run_pk_release_audit"))["findings"] == []
        assert (await pkd("verify_archives")).items() >= {"ok": True, "packs": 1, "entities": 1}.items()
        assert "Old text" in (await pkd("extract_archive_payload", entity_id="HeartyTawnyHawk"))["text"]
        titles = {row["title"] for row in await pkd.rows("query_entities", kind="WorkItem")}
        assert titles == {"Merged", "Held", "Imported", "Packed é"}

        merged = await pkd("get_entity", id="FullDawnEagle")
        assert (merged["spec"]["priority"], merged["spec"]["assignee"]) == ("high", "ACTOR-builder")
        assert await comments_on(pkd, "FullDawnEagle") == [("tester", "Kept é")]
        assert await comments_on(pkd, "old-1") == [("reporter", "Seen twice")]
        assert await comments_on(pkd, "RockyDewyZebra") == [("builder", "Next: the tests")]
        assert "Whole cents" in (await pkd("get_code_context", paths=["billing/notes.txt"]))["text"]


async def test_the_second_releases_seals_name_the_field_that_a_hand_edit_changes(second_release, time):
    async with running(second_release, time) as pkd:
        file = await pkd.file("FullDawnEagle")
        file.write_bytes(file.read_bytes().replace(b"priority: high", b"priority: low"))
        await pkd.settle()
        [edit] = await pkd.rows("list_drift")
        assert list(edit["fields"]) == ["priority"]


async def test_the_second_releases_memory_gives_back_texts_that_no_file_holds(second_release, time):
    async with running(second_release, time):  # pkd trusts only a state folder that it made
        pass
    for file in second_release.glob(".pkd/memory.sqlite*"):
        file.unlink()
    with closing(sqlite3.connect(second_release / ".pkd/memory.sqlite")) as memory:
        memory.executescript((second_release / "memory.sql").read_text(encoding="utf-8"))
        memory.executescript("UPDATE versions SET kept = strftime('%s')")  # they expire by the real clock
    async with running(second_release, time) as pkd:
        await pkd("undo_events", event_id="LOG-RosyFrostyPuma-989213-workitem-updated")
        assert (await pkd("get_entity", id="RockyDewyZebra"))["spec"]["description"] == "Earlier text"
        await pkd("undo_events", event_id="LOG-SageSolarWren-a99463-write-undone")
        assert (await pkd("get_entity", id="FullDawnEagle"))["spec"]["title"] == "Mistaken"
        await pkd("undo_events", event_id="LOG-SweetHeartyTrail-bd9619-write-undone")
        assert ("tester", "Withdrawn") in await comments_on(pkd, "FullDawnEagle")
        assert await pkd.drift() == {}


async def comments_on(pkd, entity_id):
    return [(row["actor"], row["text"]) for row in await pkd.rows("list_comments", id=entity_id)]
