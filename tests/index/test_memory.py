"""What cannot be derived outlives the index."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.running import running
from tests.support.trees import edit, write


def lose_the_index(root):
    for path in (root / ".pkd").glob("index.sqlite*"):
        path.unlink()


@pytest.mark.parametrize("edited", ["while it runs", "while it is down"])
async def test_a_text_that_was_never_committed_is_put_back_after_the_index_is_lost(root, edited):
    async with running(root) as pkd:
        path = await pkd.file(item := await pkd.add("Before"))
        sealed = path.read_text()
        if edited == "while it runs":
            edit(path, "Before", "After")
            await pkd.settle()
    path.write_text(sealed.replace("Before", "After"))
    lose_the_index(root)
    async with running(root) as pkd:
        assert await pkd.drift() == {item: "edited"}
        assert len(pkd.alerts) == (edited == "while it is down")
        await pkd("resolve_drift", id=item, action="revert")
    assert path.read_text() == sealed


async def test_what_the_first_release_kept_in_its_index_is_taken_over(root):
    async with running(root) as pkd:
        entities = [await pkd("get_entity_text", id=await pkd.add("Before")) for _ in range(2)]
        noticed, unnoticed = await pkd.core.read(lambda view: [view.row(each["id"]) for each in entities])
    for path in (root / ".pkd").glob("*.sqlite*"):
        path.unlink()
    with closing(sqlite3.connect(root / ".pkd/index.sqlite", isolation_level=None)) as old:
        old.executescript("""
            CREATE TABLE entities (n, id, digest, path, location); CREATE TABLE contents (n, spec, text);
            CREATE TABLE subjects (n, id, digest); CREATE TABLE displaced (sequence, id, digest, path, text, seen);
            CREATE TABLE memos (key, value); INSERT INTO memos VALUES ('catalog', 'old'), ('kept', 'yes');
        """)
        old.execute(
            "INSERT INTO displaced VALUES (1, ?, ?, ?, ?, 1)",
            [noticed.id, noticed.digest, noticed.path, entities[0]["text"]],
        )
        old.execute("INSERT INTO entities VALUES (1, ?, ?, ?, NULL)", [unnoticed.id, unnoticed.digest, unnoticed.path])
        old.execute("INSERT INTO contents VALUES (1, '', ?)", [entities[1]["text"]])
        old.execute("INSERT INTO subjects VALUES (2, ?, ?)", [unnoticed.id, unnoticed.digest])
    for each in entities:
        edit(root / each["path"], "Before", "After")
    async with running(root) as pkd:
        for each in entities:
            await pkd("resolve_drift", id=each["id"], action="revert")
            assert (root / each["path"]).read_text() == each["text"]
        assert await pkd.core.read(lambda view: view.index.memo("kept")) == "yes"


async def test_a_damaged_memory_is_set_aside(root):
    async with running(root) as pkd:
        item = await pkd.add()
    write(root / ".pkd/memory.sqlite", "garbage" * 1000)
    async with running(root) as pkd:
        await pkd("update_workitem", id=item, priority="low")
    assert (root / ".pkd/memory.damaged").exists()
