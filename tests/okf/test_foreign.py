import shutil

import pytest

from tests.support.trees import edit, snapshot

SHOP = {
    "tables/orders.md": """---
type: Table
title: Orders
tags: sales, big
x-owner: {team: finance, since: 1.10}
sources: [{resource: policies/my%20rules.md}]
---
One row per purchase. Joins [customers](customers.md#id) and [the rest][r]; not `[code](/metric.md)`.

[r]: /tables/missing.md
""",
    "tables/customers.md": "---\ntype: Table\ntimestamp: 2026-01-01T00:00:00Z\n---\nSee [orders](/tables/orders.md).\n",
    "policies/my rules.md": "---\ntype: Policy\ntitle: Rules\n---\n",
    "metric.md": f"---\ntype: Metric\ntitle: {'long ' * 40}\n---\n",
    "README.md": "No concept.",
    "index.md": "# Tables\n",
}


async def by_title(pkd):
    return {row["title"]: row["id"] for row in await pkd.rows("query_entities", label="external")}


async def test_concepts_become_searchable_linked_external_notes_with_every_key(pkd, bundle):
    result = await pkd("import_okf_bundle", bundle_dir=bundle(SHOP))
    notes = await by_title(pkd)
    assert sorted(result["imported"]) == sorted(notes.values()) and len(notes) == 4
    assert await pkd.ids("search_entities", text="purchase") == [notes["Orders"]]
    spec = (await pkd("get_entity", id=notes["Orders"]))["spec"]
    assert spec["okf"]["front_matter"]["x-owner"] == {"team": "finance", "since": "1.10"}
    assert spec["tags"] == ["sales, big"]
    links = {link["target"]: link["relation"] for link in spec["links"]}
    assert links == {notes["Rules"]: "sourced-from", notes["customers"]: "see-also"}
    assert notes["customers"] in await pkd.ids("get_backlinks", id=notes["Orders"])
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_a_dry_run_says_what_would_be_added_and_adds_nothing(pkd, bundle):
    result = await pkd("import_okf_bundle", bundle_dir=bundle(SHOP), dry_run=True)
    assert (len(result["planned"]), result["imported"], snapshot(pkd.root)) == (4, [], {})


async def test_a_second_import_adds_nothing_even_from_a_moved_or_changed_bundle(pkd, bundle):
    await pkd("import_okf_bundle", bundle_dir=bundle(SHOP))
    before = snapshot(pkd.root)
    shutil.copytree(pkd.root / "kb", pkd.root / "moved")
    for folder in ("kb", "moved"):
        assert (await pkd("import_okf_bundle", bundle_dir=folder))["unchanged_count"] == 4
    edit(pkd.root / "kb/tables/orders.md", "purchase", "sale")
    assert (await pkd("import_okf_bundle", bundle_dir="kb"))["differing"] == [(await by_title(pkd))["Orders"]]
    assert snapshot(pkd.root) == before


async def test_two_bundles_may_use_the_same_path_for_different_concepts(pkd, bundle):
    for name in ("One", "Two"):
        await pkd("import_okf_bundle", bundle_dir=bundle({"a.md": f"---\ntype: T\ntitle: {name}\n---\n"}, name))
    assert (await by_title(pkd)).keys() == {"One", "Two"}


async def test_nothing_outside_the_bundle_is_read(pkd, bundle):
    bundle({"secret.md": "---\ntype: T\n---\nclassified"}, "outside")
    bundle({"a.md": "---\ntype: T\nresource: ../outside/secret.md\n---\n[out](../outside/secret.md) [in](link.md)"})
    (pkd.root / "kb/link.md").symlink_to("../outside/secret.md")
    (pkd.root / "kb/folder").symlink_to("../outside")
    assert len((await pkd("import_okf_bundle", bundle_dir="kb"))["imported"]) == 1
    assert await pkd.ids("search_entities", text="classified") == []


async def test_a_faulty_file_is_reported_and_the_rest_is_imported(pkd, bundle):
    result = await pkd("import_okf_bundle", bundle_dir=bundle(SHOP | {"bad.md": "---\ntype: a\ntype: b\n---\n"}))
    assert (result["ok"], len(result["imported"])) == (False, 4)
    assert [(each["path"], each["line"]) for each in result["errors"]] == [("bad.md", 3)]


async def test_processkits_export_gives_entities_where_it_holds_their_spec_and_notes_where_not(pkd, bundle):
    common = "---\ntype: processkit.work-item\nprocesskit_kind: WorkItem\ntimestamp: 2026-01-05 10:00:00+00:00\n"
    whole = "processkit_spec: {title: Whole, state: done}\nprocesskit_body: Text\nprocesskit_labels: {team: a}\n"
    files = {
        "concepts/work-item/BACK-whole.md": f"{common}processkit_id: BACK-whole\n{whole}---\nText\n\n## Related\n",
        "concepts/work-item/BACK-bare.md": f"{common}processkit_id: BACK-bare\ntitle: Bare\n---\n",
    }
    await pkd("import_okf_bundle", bundle_dir=bundle(files))
    entity = await pkd("get_entity", id="BACK-whole")
    assert (entity["state"], entity["body"], entity["labels"]) == ("done", "Text", {"team": "a"})
    assert entity["path"] == "context/workitems/2026/01/BACK-whole.md"
    assert (await by_title(pkd)).keys() == {"Bare"}


@pytest.mark.parametrize(
    "path", ["../a.md", "AGENTS.md", "context/../a.md", "context/schemas/a.yaml", "context/archives/a.json"]
)
async def test_a_bundle_cannot_choose_a_place_that_is_no_entitys(pkd, bundle, path):
    entity = "{apiVersion: v2, kind: WorkItem, metadata: {id: BACK-a}, spec: {title: A}}"
    files = {"a.md": f"---\ntype: WorkItem\nx-pkd-path: {path}\nx-pkd-entity: {entity}\n---\n"}
    result = await pkd("import_okf_bundle", bundle_dir=bundle(files))
    assert (len(result["errors"]), result["imported"], snapshot(pkd.root)) == (1, [], {})


def test_the_commands_validate_import_and_export(root, bundle, command):
    checked = command("okf", "validate", bundle(SHOP))
    assert "Valid as okf-v0.3: 4 concepts" in checked.stdout and "warning: README.md" in checked.stderr
    assert "Imported 4" in command("okf", "import", "kb/").stdout
    assert command.json("okf", "export", root / "out", "--kind", "note")["entity_count"] == 4
    failed = command("okf", "validate", bundle({"bad.md": "---\n["}), check=False)
    assert failed.returncode == 1 and "error: bad.md:1" in failed.stdout
