import pytest

from tests.support.trees import edit, snapshot, write

NEW = "BACK-20260615_1200-NewName"


async def spec(pkd, entity_id):
    return (await pkd("get_entity", id=entity_id))["spec"]


async def test_a_field_changes_in_every_entity_that_fits_and_no_other(pkd, migrate):
    bug, task = await pkd.add(type="bug"), await pkd.add(type="task")
    where = {"kind": "WorkItem", "where": {"type": ["bug", "spike"]}}
    await migrate(
        {"op": "update_field", **where, "field": "priority", "value": "high"},
        {
            "op": "update_field",
            "kind": "WorkItem",
            "where": {"priority": "high"},
            "field": "labels.team",
            "value": "qa",
        },
    )
    assert (await spec(pkd, bug))["priority"] == "high" != (await spec(pkd, task)).get("priority")
    assert await pkd.ids("query_entities", label="team=qa") == [bug]


async def test_fields_can_be_nested_renamed_and_removed_while_comments_stay(pkd, migrate):
    item = await pkd.add(description="Old", priority="low")
    edit(await pkd.file(item), "spec:\n", "spec:\n  # mine\n")
    await migrate(
        {"op": "update_field", "id": item, "field": "description", "rename_to": "notes.first"},
        {"op": "update_field", "id": item, "field": "spec.notes.second", "value": "{{ 1 + 1 }}"},
        {"op": "update_field", "id": item, "field": "priority", "unset": True},
    )
    after = await spec(pkd, item)
    assert after["notes"] == {"first": "Old", "second": "{{ 1 + 1 }}"}
    assert after.keys().isdisjoint({"description", "priority"})
    assert "# mine" in (await pkd.file(item)).read_text()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"field": "priority", "value": "soon"}, "validation_failed"),
        ({"field": "state", "value": "done"}, "invalid_transition"),
        ({"field": "parent", "value": "BACK-nothing"}, "invalid_reference"),
        ({"field": "metadata.id", "value": NEW}, "invalid_argument"),
        ({"field": "title.part", "value": "x"}, "invalid_argument"),
        ({"field": "type", "rename_to": "title"}, "invalid_argument"),
    ],
)
async def test_an_update_obeys_the_rules_of_every_write(pkd, refusal, change, code):
    error = await refusal({"op": "update_field", "id": await pkd.add(), **change})
    assert (error.code, error.details["operation"]) == (code, 1)


async def test_log_entries_are_never_rewritten(pkd, refusal):
    log = (await pkd("create_workitem", title="Work"))["event_id"]
    assert (await refusal({"op": "update_field", "id": log, "field": "summary", "value": "x"})).code == "append_only"
    assert (await refusal({"op": "rename_entity", "id": log, "to": "LOG-other"})).code == "append_only"


async def test_a_hand_edit_is_listed_rather_than_sealed_with_the_rest(pkd, migrate):
    edited, clean = await pkd.add("Edited"), await pkd.add()
    edit(await pkd.file(edited), "title: Edited", "title: By hand")
    result = await migrate({"op": "update_field", "kind": "WorkItem", "field": "priority", "value": "low"})
    assert [(each["id"], each["reason"]) for each in result["left"]] == [(edited, "drift")]
    assert (await spec(pkd, clean))["priority"] == "low"


async def test_a_renamed_entity_answers_to_its_old_id_with_its_history_and_links(pkd, migrate):
    old = await pkd.add()
    child = await pkd.add(parent=old, description=f"See {old}.md, not {old}-two.")
    await pkd("update_entity", id=child, body=f"After {old}.")
    logs = {path: content for path, content in snapshot(pkd.root).items() if "/logs/" in path}
    await migrate({"op": "rename_entity", "id": old, "to": NEW})
    assert (await pkd("get_entity", id=old))["id"] == NEW == (await pkd.file(NEW)).stem
    read = await pkd("get_entity", id=child)
    assert (read["spec"]["parent"], read["body"]) == (NEW, f"After {NEW}.\n")
    assert read["spec"]["description"] == f"See {NEW}.md, not {old}-two."
    for name in (old, NEW):
        events = {row["event_type"] for row in await pkd.rows("query_events", subject=name)}
        assert {"workitem.created", "entity.renamed"} <= events
    assert logs.items() <= snapshot(pkd.root).items()


async def test_a_rename_can_be_repeated_and_taken_back(pkd, migrate):
    first = await pkd.add()
    await migrate(
        {"op": "rename_entity", "id": first, "to": NEW}, {"op": "rename_entity", "id": NEW, "to": "BACK-third"}
    )
    await migrate({"op": "rename_entity", "id": NEW, "to": first})
    assert {(await pkd("get_entity", id=name))["id"] for name in (first, NEW, "BACK-third")} == {first}


async def test_a_cold_reference_by_a_short_id_still_resolves_after_a_rename(pkd, migrate):
    old = await pkd.add()
    cold = await pkd.add(description=f"See {old.removesuffix('-some-work')}.")
    await pkd.finish(cold)
    await migrate({"op": "archive_payload", "id": cold})
    packs = {path: content for path, content in snapshot(pkd.root).items() if "/archives/" in path}
    result = await migrate({"op": "rename_entity", "id": old, "to": NEW})
    assert (cold, "cold") in [(each["id"], each["reason"]) for each in result["left"]]
    assert cold in await pkd.ids("get_backlinks", id=NEW)
    assert packs.items() <= snapshot(pkd.root).items()


@pytest.mark.parametrize("new_id", ["DEC-other-kind", "BACK-../../escape", "no id"])
async def test_a_new_id_must_be_one_of_its_kind(pkd, refusal, new_id):
    assert (await refusal({"op": "rename_entity", "id": await pkd.add(), "to": new_id})).code == "invalid_argument"


async def test_a_new_id_must_be_free(pkd, refusal):
    assert (await refusal({"op": "rename_entity", "id": await pkd.add(), "to": await pkd.add()})).code == "duplicate_id"


async def test_references_can_be_pointed_elsewhere_while_prose_stays(pkd, migrate):
    old, new = await pkd.add(), await pkd.add()
    holder = await pkd.add(parent=old, description=f"Was part of {old}.")
    await pkd("update_entity", id=holder, set={"blocked_by": [old, new]})
    await migrate({"op": "rewrite_reference", "id": old, "to": new})
    after = await spec(pkd, holder)
    assert (after["parent"], after["blocked_by"], after["description"]) == (new, [new], f"Was part of {old}.")


async def test_redirecting_a_reference_cannot_make_a_cycle(pkd, refusal):
    parent = await pkd.add()
    child = await pkd.add(parent=parent)
    assert (await refusal({"op": "rewrite_reference", "id": parent, "to": child})).code == "cycle"


async def test_a_folder_moves_with_every_byte_and_later_operations_find_it(pkd, migrate):
    moved, changed = await pkd.add(), await pkd.add()
    content = (await pkd.file(moved)).read_bytes()
    write(pkd.root / "context/workitems/picture.png", b"\x89PNG\0")
    await migrate(
        {"op": "move_path", "path": "context/workitems", "to": "context/work"},
        {"op": "update_field", "id": changed, "field": "priority", "value": "low"},
        {"op": "move_path", "path": "context/work/", "to": "context/old/work"},
    )
    assert (await pkd.file(moved)).read_bytes() == content
    assert (await pkd("get_entity", id=changed))["path"].startswith("context/old/work/")
    assert (pkd.root / "context/old/work/picture.png").read_bytes() == b"\x89PNG\0"
    assert not [path for path in snapshot(pkd.root) if path.startswith("context/work")]


async def test_moved_files_keep_their_permissions(pkd, migrate):
    modes = {"run.sh": 0o755, "twin.sh": 0o600}
    for name, mode in modes.items():
        write(pkd.root / "context/old" / name, "#!/bin/sh\n")
        (pkd.root / "context/old" / name).chmod(mode)
    await migrate({"op": "move_path", "path": "context/old", "to": "context/new"})
    assert {path.name: path.stat().st_mode & 0o777 for path in (pkd.root / "context/new").iterdir()} == modes


@pytest.mark.parametrize(
    ("path", "to"),
    [
        ("AGENTS.md", "context/a.md"),
        ("context/plain.md", "plain.md"),
        ("context/plain.md", "context/../../plain.md"),
        ("context/plain.md", "/tmp/plain.md"),
        ("context/plain.md", "context/link/plain.md"),
        ("context/link", "context/copy"),
        ("context/plain.md", "context/.gitignore"),
        ("context/plain.md", "context/schemas/note.yaml"),
        ("context/plain.md", "context/archives/a.json"),
        ("context/private/mine.md", "context/mine.md"),
    ],
)
async def test_a_move_stays_among_the_plain_files_of_context(pkd, refusal, tmp_path, path, to):
    write(pkd.root / "context/plain.md", "Text")
    write(pkd.root / "context/private/mine.md", "Text")
    (pkd.root / "context/link").symlink_to(write(tmp_path / "outside/file.md", "Text").parent)
    assert (await refusal({"op": "move_path", "path": path, "to": to})).code == "unsafe_path"


async def test_a_move_neither_overwrites_nor_hides_an_entity(pkd, refusal):
    one, other = [(await pkd("create_workitem", title="Work"))["path"] for _ in range(2)]
    assert "exists already" in (await refusal({"op": "move_path", "path": one, "to": other})).message
    for hidden in ("context/templates/a.md", "context/a.txt"):
        assert "stop being an entity" in (await refusal({"op": "move_path", "path": one, "to": hidden})).message


async def test_only_finished_entities_are_packed_and_those_keep_their_id(pkd, migrate, refusal):
    done, live = await pkd.add(), await pkd.add()
    await pkd.finish(done)
    text = (await pkd.file(done)).read_text()
    pack, change = {"op": "archive_payload", "id": done}, {"op": "update_field", "id": done, "field": "a", "value": 1}
    assert "cannot be packed" in (await refusal({"op": "archive_payload", "ids": [done, live]})).message
    for operations in ((pack, change), (change, pack)):
        assert "earlier operation" in (await refusal(*operations)).message
    await migrate(pack)
    assert (await pkd("extract_archive_payload", entity_id=done))["text"] == text
    assert "A pack holds" in (await refusal({"op": "rename_entity", "id": done, "to": NEW})).message
