"""The files of a pack: their size, and what happens when git or a formatter gets at them."""

import json
import tarfile

import pytest

from pkd.store import packs
from tests.support.running import running
from tests.support.trees import snapshot, write, write_entity


async def pack_all(pkd, **selection):
    return await pkd("create_archive", dry_run=False, older_than_days=0, **selection)


async def test_a_manifest_holds_what_processkit_needs_to_list_and_extract_a_member(root, time):
    path = write_entity(root, "BACK-1", state="done", description="Prose")
    text, member = path.read_bytes(), str(path.relative_to(root))
    async with running(root, time) as pkd:
        made = await pack_all(pkd)
    manifest = json.loads((root / made["manifest_path"]).read_text())
    [listed] = manifest["entities"]
    assert manifest["archive_path"] == f"context/archives/2026/01/ARCHIVE-{made['sha256'][:32]}.tar.gz"
    assert (listed["kind"], listed["metadata"]["id"], listed["member_path"]) == ("WorkItem", "BACK-1", member)
    assert listed["spec"] == {"state": "done", "title": "Work BACK-1"}
    with tarfile.open(root / made["archive_path"]) as pack:
        assert (pack.getnames(), pack.extractfile(member).read()) == ([member], text)


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("title", ["x" * 60, "題" * 200])
async def test_a_manifest_takes_at_most_800_bytes_a_member(pkd, count, title):
    for _ in range(count):
        await pkd.finish(await pkd.add(title, description="Long. " * 500))
    made = await pack_all(pkd, kind="WorkItem")
    assert (made["removed"], (pkd.root / made["manifest_path"]).stat().st_size <= 800 * count) == (count, True)


@pytest.mark.parametrize(
    ("file", "alter", "is_kept"),
    [
        ("manifest_path", lambda content: content.replace(b"\n", b"\r\n"), True),
        ("manifest_path", lambda content: json.dumps(json.loads(content), indent=4, sort_keys=True).encode(), True),
        ("manifest_path", lambda content: b"<<<<<<< ours\n" + content, False),
        ("archive_path", lambda content: content[:-5], False),
    ],
)
async def test_packing_a_restored_entity_again_gets_past_an_altered_file(root, time, file, alter, is_kept):
    write_entity(root, "BACK-1", state="done")
    async with running(root, time) as pkd:
        path = root / (await pack_all(pkd))[file]
        await pkd("restore_archived", entity_id="BACK-1")
        write(path, altered := alter(original := path.read_bytes()))
        time.advance(days=1)
        assert (await pack_all(pkd))["archived"] == ["BACK-1"]
        assert path.read_bytes() == (altered if is_kept else original)
        assert (await pkd("verify_archives"))["ok"]


@pytest.mark.parametrize("rule", ["*.tar.gz", "*.json", "archives/"])
async def test_nothing_is_deleted_for_a_pack_that_git_would_ignore(git, root, time, rule):
    write_entity(root, "BACK-1", state="done")
    write(root / ".gitignore", f"{rule}\n")
    before = snapshot(root)
    async with running(root, time) as pkd:
        refusal = await pkd.refused("create_archive", dry_run=False)
    assert (refusal.code, f"`{rule}` in .gitignore:1" in refusal.message) == ("pack_ignored", True)
    assert snapshot(root) == before


async def test_the_member_of_a_missing_pack_keeps_its_row_but_is_not_exported(pkd):
    async def is_stand_in():
        await pkd.settle()
        return await pkd.core.read(
            lambda view: packs.is_stand_in((row := view.row(item)).location, view.index.text(row))
        )

    await pkd.finish(item := await pkd.add("Lost", description="The only copy"))
    pack = pkd.root / (await pack_all(pkd, kind="WorkItem"))["archive_path"]
    pack.rename(aside := pkd.root / "aside")
    assert await is_stand_in()
    [row] = await pkd.rows("query_entities", tier="cold")
    assert (row["id"], row["title"], row["state"]) == (item, "Lost", "done")
    assert (await pkd("run_pk_doctor", check="packs"))["codes"] == {"damaged_pack": 1}
    exported = await pkd("export_okf_bundle", output_dir="out", kinds=["WorkItem"])
    assert (exported["files"], exported["withheld_count"]) == ([], 0)
    assert [(each["id"], each["reason"]) for each in exported["left"]] == [(item, "damaged_pack")]
    aside.rename(pack)
    assert not await is_stand_in()
