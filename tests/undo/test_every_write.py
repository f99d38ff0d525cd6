"""After an undo every entity means what it did before, whichever tool wrote."""

import random

import pytest

from pkd.model.changes import marks_of
from pkd.model.differences import UPDATED
from pkd.model.errors import PkdError
from pkd.tools.definition import TOOLS
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.tools.tour import tour

# The write tools of which an undo takes nothing back, and why.
NOT_UNDONE = {
    "log_event": "history is only added to",
    "create_archive": "packing changes no entity",
    "restore_archived": "unpacking changes no entity",
    "seal_entities": "sealing changes no entity",
    "resolve_drift": "the edit was a hand's",
    "resolve_drifts": "the edits were a hand's",
    "expect_unchanged": "it only checks",
    "regenerate_schemas": "its files are no entities",
    "export_okf_bundle": "its files are no entities",
}
# The tour gives these nothing to do, or nothing to undo; test_undo.py does.
COVERED_APART = {"import_okf_bundle"}


async def meanings(pkd):
    """Each entity's fields, but for the time of its last change; and the comments that stand."""

    def read(view):
        rows = view.index.rows("WHERE kind != 'LogEntry' AND NOT shadowed")
        fields = {row.id: {**marks_of(view.load(row)), UPDATED: None, "path": row.path} for row in rows}
        standing = "SELECT subject, actor FROM comments WHERE id NOT IN (SELECT comment FROM withdrawals)"
        return fields, sorted(view.index.all(standing))

    return await pkd.core.read(read)


async def test_every_write_tool_is_undone_and_redone(git, pkd, tmp_path):
    covered = set()

    async def call(tool, /, **arguments):
        if not TOOLS[tool].writes:
            return await pkd(tool, **arguments)
        before, [last] = await meanings(pkd), await latest()
        result = await pkd(tool, **arguments)
        after, [event] = await meanings(pkd), await latest()
        if event == last:
            return result
        undo = await pkd("undo_events", event_id=event["id"])
        assert await meanings(pkd) == before, tool
        if tool in NOT_UNDONE:
            assert (undo["undone"], bool(undo["left"]), undo["event_id"]) == ([], True, None), tool
            return result
        assert undo["undone"], tool
        assert undo["left"] == [], tool
        assert (await pkd("undo_events", event_id=undo["event_id"]))["left"] == [], tool
        assert await meanings(pkd) == after, tool
        covered.add(tool)
        return result

    async def latest():
        return (await pkd("query_events", limit=1))["result"] or [None]

    await tour(call, pkd.root)
    assert covered | {*NOT_UNDONE, *COVERED_APART} == {tool.name for tool in TOOLS.values() if tool.writes}
    assert await pkd.drift() == {}
    assert (await pkd("run_pk_release_audit"))["findings"] == []
    assert await index_equals_a_rebuild(pkd, tmp_path)
    git.commit()
    async with running(git.clone(tmp_path / "clone").root) as clone:
        assert await clone.drift() == {}


def some_write(chance, items):
    one, other = chance.sample(items, 2)
    word, relation = chance.choice("abcde"), chance.choice(["blocks", "parent", "related"])
    lines = "\n".join(f"- [ ] {letter}" for letter in chance.sample("uvwxyz", 3))
    return chance.choice(
        [
            ("create_workitem", {"title": f"New {word}", "parent": one}),
            ("update_workitem", {"id": one, "priority": chance.choice(["low", "high"]), "title": f"Title {word}"}),
            ("update_workitem", {"id": one, "description": lines}),
            ("update_entity", {"id": one, "labels": {word: chance.choice([True, None])}, "body": f"{word}\n\nText"}),
            ("check_criteria", {"id": one, "numbers": [chance.randint(1, 3)]}),
            ("link_entities", {"from_id": one, "to_id": other, "relation": relation}),
            ("unlink_entities", {"from_id": one, "to_id": other, "relation": relation}),
            ("claim_workitem", {"id": one}),
            ("close_workitem", {"id": one, "note": word}),
            ("close_workitem", {"id": one, "duplicate_of": other}),
            ("reopen_entity", {"id": one}),
            ("delete_entity", {"id": one}),
            ("add_comment", {"id": one, "text": word}),
        ]
    )


async def write_at_random(pkd, chance, count, actors):
    """The meanings before each write that was made."""
    earlier = []
    while len(earlier) < count:
        before = await meanings(pkd)
        tool, arguments = some_write(chance, await pkd.ids("list_entities", kind="WorkItem"))
        try:
            result = await pkd(tool, **arguments, actor=chance.choice(actors))
        except PkdError:
            continue
        earlier += [before] if result["event_id"] else []
    return earlier


@pytest.fixture(params=range(3))
async def chance(request, pkd, monkeypatch):
    monkeypatch.setattr("pkd.model.ids._random", random.Random(request.param))
    for number in range(8):
        await pkd.add(f"Item {number}", acceptance_criteria=["u", "v", "w"])
    return random.Random(request.param)


async def test_each_further_undo_goes_one_write_further_back(pkd, chance):
    for before in reversed(await write_at_random(pkd, chance, 25, ["bob"])):
        assert (await pkd("undo_events", actor="bob"))["left"] == []
        assert await meanings(pkd) == before
    assert (await pkd.refused("undo_events", actor="bob")).code == "nothing_to_undo"


async def test_a_whole_run_is_undone_and_redone(pkd, chance):
    start, *_ = await write_at_random(pkd, chance, 30, ["bob"])
    end = await meanings(pkd)
    undo = await pkd("undo_events", by="bob", since="1h")
    assert (undo["left"], await meanings(pkd)) == ([], start)
    await pkd("undo_events", event_id=undo["event_id"])
    assert await meanings(pkd) == end


async def test_undoing_one_of_two_actors_keeps_the_project_sound_and_can_be_undone(pkd, chance):
    await write_at_random(pkd, chance, 40, ["bob", "alice"])
    end = await meanings(pkd)
    undo = await pkd("undo_events", by="bob", since="1h")
    assert [each for each in (await pkd("run_pk_doctor"))["findings"] if each["severity"] == "error"] == []
    assert await pkd.drift() == {}
    await pkd("undo_events", event_id=undo["event_id"])
    assert await meanings(pkd) == end
