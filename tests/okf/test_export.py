import pytest

from pkd.exchange.okf.concepts import _END_OF_BODY
from pkd.model.document import Document
from tests.support.running import running
from tests.support.trees import edit, entity_text, snapshot, write, write_entity


async def entities_and_edges(pkd):
    def read(view):
        entities = map(view.load, view.index.rows("WHERE NOT shadowed"))
        edges = "SELECT holder, source, relation, target FROM edges JOIN entities USING (n) WHERE NOT shadowed"
        return {each.id: (each.path, each.document.data, each.body) for each in entities}, set(view.index.all(edges))

    return await pkd.core.read(read)


async def assert_restored(pkd, entities, edges):
    """All that the importing project may have besides is the record of the import."""
    found, found_edges = await entities_and_edges(pkd)
    added = found.keys() - entities.keys()
    assert {found[each][1]["spec"]["event_type"] for each in added} == {"okf.bundle-imported"}
    assert {key: value for key, value in found.items() if key not in added} == entities
    assert {edge for edge in found_edges if edge[0] not in added} == edges


async def test_a_concept_has_typed_relations_for_programs_and_links_for_other_readers(pkd):
    parent = await pkd.add("The [whole]")
    child = await pkd.add("A part", parent=parent, description="What to do.")
    result = await pkd("export_okf_bundle", output_dir="out")
    concept = Document.parse((pkd.root / f"out/concepts/work-item/{child}.md").read_text())
    assert (concept.data["type"], concept.data["x-pkd-id"]) == ("WorkItem", child)
    assert concept.data["x-pkd-relations"] == [{"type": "parent", "source": child, "target": parent}]
    assert rf"[The \[whole\]](../../concepts/work-item/{parent}.md)" in concept.body
    assert "> What to do." in concept.body
    assert (result["entity_count"], result["relation_count"]) == (4, 1)
    assert "## 2026-06-15" in (pkd.root / "out/log.md").read_text()
    assert await pkd("validate_okf_bundle", bundle_dir="out") == result["validation"] | {"valid": True, "warnings": []}


async def test_an_export_can_be_limited_to_some_kinds(pkd):
    item = await pkd.add()
    await pkd("create_note", title="Unrelated", body="Text")
    result = await pkd("export_okf_bundle", output_dir="out", kinds=["workitem"])
    assert result["files"] == [f"concepts/work-item/{item}.md"]
    assert "Unrelated" not in (pkd.root / "out/log.md").read_text()
    assert (await pkd.refused("export_okf_bundle", kinds=["Workitme"])).code == "unknown_kind"


async def test_an_export_overwrites_nothing_and_stays_out_of_the_index(pkd, tmp_path):
    write(pkd.root / "taken/mine.txt", "Mine")
    (pkd.root / "link").symlink_to(tmp_path)
    for folder in ("taken", "AGENTS.md"):
        assert (await pkd.refused("export_okf_bundle", output_dir=folder)).code == "invalid_argument"
    for folder in ("context/out", "x/../context/out", ".pkd/out", "../out", "link/out"):
        assert (await pkd.refused("export_okf_bundle", output_dir=folder)).code == "unsafe_path"


async def test_neither_a_private_entity_nor_its_id_is_exported(root, git):
    secret, public = "BACK-20260105_1000-DarkCrow-layoffs", "BACK-20260105_1000-DarkCrow-layoffs-denied"
    write(root / ".gitignore", "mine/\n")
    write_entity(root, secret, folder="mine", title="Confidential")
    write_entity(root, public, blocks=[secret], parent=secret, body=f"See x-{secret}.md and {public}.")
    write_entity(root, "BIND-one", kind="Binding", type="related-to", subject=public, target=secret)
    write_entity(root, "LOG-old", kind="LogEntry", subject=secret, summary="Created Confidential")
    async with running(root) as pkd:
        await pkd("update_entity", id=secret, body="Confidential")
        result = await pkd("export_okf_bundle", output_dir="out")
    assert (result["entity_count"], result["withheld_count"]) == (1, 4)
    text = "".join(path.read_text() for path in (root / "out").rglob("*.md"))
    assert "Confidential" not in text and "DarkCrow" not in text.replace(public, "")
    assert f"See (private) and {public}." in text


async def test_broken_and_duplicate_files_are_listed_as_left_out(root):
    write_entity(root, "BACK-twice")
    write_entity(root, "BACK-twice", folder="zz")
    edit(write_entity(root, "BACK-broken"), "title: ", "title: [")
    async with running(root) as pkd:
        assert [each["reason"] for each in (await pkd("export_okf_bundle"))["left"]] == ["broken", "duplicate"]


@pytest.mark.parametrize("body", ["", "    code\n\n\n", f"---\n{_END_OF_BODY}\n```\nunclosed"])
async def test_odd_ids_kinds_values_and_bodies_come_back_unchanged(root, receiver, body):
    odd = {"version": "1.10", "no": "no", "empty": None, "text": f"<<<<<<< a\n{_END_OF_BODY}\n>>>>>>> b\n" * 2}
    write(root / "context/a.md", entity_text("index", kind="Widget", **odd) + body)
    write(root / "context/b.md", entity_text("../x", parent="BACK-nothing"))
    async with running(root) as pkd:
        original = await entities_and_edges(pkd)
        await pkd("export_okf_bundle", output_dir="out")
    async with running(receiver(root / "out")) as other:
        assert (await other("import_okf_bundle", bundle_dir="kb"))["warnings"][0] == "No schema here describes Widget."
        await assert_restored(other, *original)


async def test_imported_seals_raise_no_drift_and_hide_no_later_hand_edit(pkd, receiver):
    clean, edited, deleted = await pkd.add("Clean"), await pkd.add("Edited"), await pkd.add("Deleted")
    edit(await pkd.file(edited), "title: Edited", "title: Edited by hand")
    (await pkd.file(deleted)).unlink()
    await pkd.settle()
    original = await entities_and_edges(pkd)
    await pkd("export_okf_bundle", output_dir="out")
    other_root = receiver(pkd.root / "out")
    async with running(other_root) as other:
        await other("import_okf_bundle", bundle_dir="kb")
        await assert_restored(other, *original)
    async with running(other_root) as other:
        assert await other.drift() == {}
        for item in (clean, edited):
            edit(await other.file(item), "title: ", "title: Again ")
        assert await other.drift() == {clean: "edited", edited: "edited"}


async def test_an_import_keeps_the_entities_and_files_that_are_there(pkd, receiver):
    held, displaced = await pkd.add("Theirs"), await pkd.add("Displaced")
    await pkd("export_okf_bundle", output_dir="out", kinds=["WorkItem"])
    other_root = receiver(pkd.root / "out")
    write_entity(other_root, held, title="Ours")
    write(other_root / (await pkd("get_entity", id=displaced))["path"], "Not an entity")
    before = snapshot(other_root)
    async with running(other_root) as other:
        result = await other("import_okf_bundle", bundle_dir="kb")
    assert (result["differing"], len(result["errors"]), snapshot(other_root)) == ([held], 1, before)


async def test_the_processkit_tree_comes_back_with_equal_entities_and_edges(real_tree, receiver):
    tree = real_tree("processkit")
    async with running(tree) as pkd:
        original = await entities_and_edges(pkd)
        assert (await pkd("export_okf_bundle", output_dir="out"))["entity_count"] == 1372
    other_root = receiver(tree / "out")
    async with running(other_root) as other:
        await other("import_okf_bundle", bundle_dir="kb")
        await assert_restored(other, *original)
        before = snapshot(other_root)
        assert (await other("import_okf_bundle", bundle_dir="kb"))["unchanged_count"] == 1372
        assert snapshot(other_root) == before
    async with running(other_root) as other:
        assert await other.drift() == {}
