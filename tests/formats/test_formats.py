"""What a released pkd stored opens, whole, in this one."""

import shutil
from pathlib import Path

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
