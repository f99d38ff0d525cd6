"""Doctor and the release gate."""

import os
import sqlite3

import pytest

from pkd.doctor.tools import REMEDIES
from pkd.model import limits
from pkd.schema.generate import scaffold
from tests.support.running import running
from tests.support.trees import ask_for_moves, edit, entity_text, write, write_entity


async def adopt(pkd, git, entity_id="BACK-odd", **fields):
    """A committed file without a seal is no drift."""
    path = write_entity(pkd.root, entity_id, **fields)
    git.commit()
    return path


def planting(code):
    def register(plant):
        PLANTS[code] = plant
        return plant

    return register


PLANTS = {}  # each plants one fault, yields, and then carries out the remedy


@planting("invalid_settings")
async def _(pkd, git, time):
    yield write(pkd.root / "pkd.toml", "colour = 1")
    write(pkd.root / "pkd.toml", "")


@planting("invalid_schema")
async def _(pkd, git, time):
    yield (path := write(pkd.root / "context/schemas/workitem.yaml", "kind: Schema\nspec: ["))
    path.unlink()


@planting("stale_path")
async def _(pkd, git, time):
    yield await pkd("remember", text="Cents", applies_to="billing/")
    write(pkd.root / "billing/tax.py", "")


@planting("stale_schema")
async def _(pkd, git, time):
    name, text = scaffold("Incident")
    yield write(pkd.root / "context/schemas/src" / name, text)
    await pkd("run_pk_doctor", fix="all")


@planting("broken_file")
async def _(pkd, git, time):
    item = await pkd.add()
    yield edit(await pkd.file(item), "spec:", "spec: [")
    await pkd("resolve_drift", id=item, action="revert")


@planting("unreadable")
async def _(pkd, git, time):
    yield (path := write(pkd.root / os.fsdecode(b"context/caf\xe9.md"), ""))
    path.rename(pkd.root / "context/café.md")


@planting("too_large")
async def _(pkd, git, time):
    yield (path := write(pkd.root / "context/dump.md", "x" * (limits.FILE_BYTES + 1)))
    path.rename(pkd.root / "dump.md")


@planting("symlink")
async def _(pkd, git, time):
    yield (pkd.root / "context/link.md").symlink_to("../AGENTS.md")
    (pkd.root / "context/link.md").unlink()


@planting("invalid_field")
async def _(pkd, git, time):
    yield await adopt(pkd, git, priority="urgent")
    await pkd("update_workitem", id="BACK-odd", priority="high")


@planting("cut_value")
async def _(pkd, git, time):
    path = write_entity(pkd.root, "BACK-odd", title="Before")
    edit(path, "Before", "Fix #12")
    yield git.commit()
    edit(path, "Fix #12", "'Fix #12'")
    git.commit()


@planting("unknown_state")
async def _(pkd, git, time):
    yield await adopt(pkd, git, state="completed")
    await pkd("transition_workitem", id="BACK-odd", to_state="done")


@planting("unknown_kind")
async def _(pkd, git, time):
    yield (path := await adopt(pkd, git, kind="Task", title="T", state="backlog"))
    edit(path, "Task", "WorkItem")
    git.commit()


@planting("dangling_reference")
async def _(pkd, git, time):
    yield await adopt(pkd, git, blocked_by=["BACK-nowhere"])
    await pkd("unlink_entities", from_id="BACK-odd", to_id="BACK-nowhere", relation="blocked_by")


@planting("cycle")
async def _(pkd, git, time):
    write_entity(pkd.root, "BACK-even", parent="BACK-odd")
    yield await adopt(pkd, git, parent="BACK-even")
    await pkd("unlink_entities", from_id="BACK-odd", to_id="BACK-even", relation="parent")


@planting("duplicate_id")
async def _(pkd, git, time):
    await adopt(pkd, git)
    yield (path := write(pkd.root / "context/workitems/copy.md", entity_text("BACK-odd")))
    path.unlink()


@planting("misplaced")
async def _(pkd, git, time):
    ask_for_moves(pkd.root)
    yield await adopt(pkd, git, state="done")
    assert (await pkd("run_pk_doctor", fix="misplaced"))["action_totals"]["fixed"] == 1


@planting("drift")
async def _(pkd, git, time):
    item = await pkd.add("Before")
    yield edit(await pkd.file(item), "Before", "After")
    await pkd("resolve_drift", id=item, action="accept")


@planting("unsettled")
async def _(pkd, git, time):
    path = await adopt(pkd, git)
    await pkd.settle()
    await pkd("update_workitem", id="BACK-odd", title="After")
    yield git("checkout", "--", path)
    await pkd("resolve_drift", id="BACK-odd", action="accept")


@planting("missing_log")
async def _(pkd, git, time):
    yield git("add", await pkd.file(await pkd.add()))
    git("add", "context")


@planting("missing_pack")
async def _(pkd, git, time):
    await adopt(pkd, git, folder="workitems/done/2026/01", state="done")
    await pkd("create_archive", dry_run=False)
    yield git("commit", "-am", "Only the deletion")
    git("add", "context")


@planting("partial_change")
async def _(pkd, git, time):
    path = await adopt(pkd, git, folder="workitems/later")
    await pkd.settle()
    path.rename(pkd.root / "context/workitems" / path.name)
    yield git("commit", "-am", "Only the deletion")
    git("add", "context")


@planting("ignored_files")
async def _(pkd, git, time):
    yield write(pkd.root / ".gitignore", "logs\n")
    write(pkd.root / ".gitignore", "/logs\n")


@planting("git_refused")
async def _(pkd, git, time):
    settings = (pkd.root / ".git/config").read_bytes()
    yield write(pkd.root / ".git/config", "[")
    write(pkd.root / ".git/config", settings)


@planting("damaged_pack")
async def _(pkd, git, time):
    await adopt(pkd, git, folder="workitems/done/2026/01", state="done")
    pack = (await pkd("create_archive", dry_run=False))["archive_path"]
    git.commit()
    yield write(pkd.root / pack, "altered")
    git("checkout", "--", pack)


@planting("index_behind")
async def _(pkd, git, time):
    path = await adopt(pkd, git)
    while not await pkd.core.read(lambda view: view.index.value("SELECT stamp FROM files")):
        await pkd.settle()
    connection = sqlite3.connect(pkd.root / ".pkd/index.sqlite", isolation_level=None)
    yield connection.execute("UPDATE files SET revision = 'wrong' WHERE path LIKE ?", [f"%{path.name}"])
    connection.close()
    await pkd("run_pk_doctor", fix="all")


@planting("daemon_unhealthy")
async def _(pkd, git, time):
    actor = pkd.core.actors[0]
    actor.restarts, actor.last_error = 1, "RuntimeError: planted"
    yield
    actor.restarts = 0  # as in a fresh daemon


async def test_a_private_file_in_a_linked_worktree_is_flagged_until_it_moves_to_the_main_one(git, pkd, tmp_path):
    write(pkd.root / ".gitignore", "private/\n")
    git.commit()
    git("worktree", "add", "-q", str(tmp_path / "linked"))
    path = write_entity(tmp_path / "linked", "BACK-hidden", "workitems/private")
    async with running(tmp_path / "linked") as linked:
        assert (await linked("run_pk_doctor", check="git"))["codes"] == {"private_in_worktree": 1}
        path.parent.parent.rename(pkd.root / "context/workitems")
        for each in (linked, pkd):
            assert (await each("run_pk_doctor", check="git"))["findings"] == []


@pytest.mark.parametrize("code", [code for code in REMEDIES if code != "private_in_worktree"])
async def test_each_fault_is_flagged_and_its_remedy_ends_it(git, pkd, time, code):
    async for _ in PLANTS[code](pkd, git, time):
        [finding] = (await pkd("run_pk_doctor"))["findings"]
        assert (finding["code"], finding["remedy"]) == (code, REMEDIES[code])
        assert finding["path"]
        assert finding["line"] >= 1
    assert (await pkd("run_pk_doctor"))["findings"] == []


@pytest.mark.parametrize(("code", "doctor"), [("invalid_field", 1), ("drift", 0), ("stale_schema", 0)])
async def test_the_release_gate_is_stricter_than_doctor(git, pkd, time, code, doctor):
    async for _ in PLANTS[code](pkd, git, time):
        assert ((await pkd("run_pk_doctor"))["exit_code"], (await pkd("run_pk_release_audit"))["exit_code"]) == (
            doctor,
            1,
        )
    assert (await pkd("run_pk_release_audit"))["exit_code"] == 0


@pytest.mark.parametrize(
    ("name", "errors"), [("processkit", {"unknown_state": 2}), ("aibox", {"broken_file": 1, "duplicate_id": 5})]
)
async def test_the_errors_of_a_real_tree_are_the_known_ones(real_tree, name, errors):
    async with running(real_tree(name)) as pkd:
        codes = [each["code"] for each in (await pkd("run_pk_doctor"))["findings"] if each["severity"] == "error"]
    assert {code: codes.count(code) for code in codes} == errors
