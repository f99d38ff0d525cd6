"""Tiers, packs and the schedule."""

import shutil

import anyio
import pytest

from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import edit, snapshot, write, write_entity

DONE = {"folder": "workitems/done/2026/01", "state": "done"}


def write_log(root, name, when):
    write_entity(root, f"LOG-{name}", "logs", kind="LogEntry", event_type="milestone", actor="ci", timestamp=when)


async def packed(pkd, **arguments):
    return sorted((await pkd("create_archive", dry_run=False, **arguments))["archived"])


async def test_entities_age_from_hot_through_warm_to_cold(pkd, time):
    async def tiers():
        return [(await pkd("get_entity", id=each))["tier"] for each in (live, done, decision, log)]

    live, done = await pkd.add(), await pkd.add()
    await pkd.finish(done)
    decision = (await pkd("record_decision", title="T", decision="D", state="accepted"))["id"]
    log = (await pkd.ids("recent_events"))[0]
    for days, expected in [
        (0, ["hot", "warm", "hot", "hot"]),
        (31, ["hot", "cold", "hot", "warm"]),
        (60, ["hot", "cold", "warm", "warm"]),
        (20, ["hot", "cold", "warm", "cold"]),
    ]:
        time.advance(days=days)
        await packed(pkd)
        assert await tiers() == expected
    assert await pkd.ids("query_entities", kind="WorkItem", tier="cold") == [done]
    assert await pkd.drift() == {}


async def test_a_dry_run_is_the_default_and_names_what_a_real_run_packs_and_why_not_the_rest(git, root, time):
    write(root / ".gitignore", "BACK-private.md\n")
    for name, created in (
        ("second", "2026-01-02"),
        ("first", "2026-01-01"),
        ("private", "2026-01-03"),
        ("drifted", "2026-01-04"),
    ):
        path = write_entity(root, f"BACK-{name}", created=created, **DONE)
    write_entity(root, "BACK-pinned", labels={"pinned": True}, **DONE)
    write_entity(root, "BACK-young", created="2026-06-01", **DONE)
    git.commit()
    edit(path, "title: Work", "title: Edited")
    async with running(root, time) as pkd:
        before, plan = snapshot(root), await pkd("create_archive")
        assert snapshot(root) == before
        assert [each["id"] for each in plan["candidates"]] == ["BACK-first", "BACK-second"] == await packed(pkd)
        assert [each["reason"] for each in plan["held_back"]] == ["private", "drift: edited", "pinned"]


async def test_only_what_the_policy_names_is_ever_packed(pkd, time):
    await pkd("create_gate_template", template="process-gate")
    await pkd("create_role_template", template="inbox-triage")
    await pkd("create_actor", name="CI", type="service")
    await pkd("create_proposition", statement="S", kind="risk", likelihood="rare", impact="minor")
    reopened = await pkd.add()
    await pkd.finish(reopened)
    time.advance(days=400)
    edit(await pkd.file(reopened), "state: done", "state: backlog")
    assert {each[:3] for each in await packed(pkd, state=None)} == {"LOG"}
    assert "never archived" in (await pkd.refused("create_archive", state="in-progress")).message
    assert "never packs" in (await pkd.refused("plan_archive", kind="Gate")).message


async def test_the_policy_can_be_changed_for_each_kind(pkd, time):
    policy = (
        "[archive.kinds.WorkItem]\nafter_days = 2\nstates = ['cancelled']\n[archive.kinds.LogEntry]\nenabled = false"
    )
    write(pkd.root / "pkd.toml", policy)
    done, cancelled = await pkd.add(), await pkd.add()
    await pkd.finish(done)
    await pkd("transition_workitem", id=cancelled, to_state="cancelled")
    time.advance(days=400)
    assert await packed(pkd) == [cancelled]
    assert (await pkd("describe_archive_policy"))["defaults"]["WorkItem"]["after_days"] == 2


async def test_a_decision_in_force_is_packed_only_where_a_policy_names_its_state(root, time):
    for state in ("proposed", "accepted", "rejected", "superseded"):
        write_entity(root, f"DEC-{state}", "decisions", kind="DecisionRecord", title="T", decision="D", state=state)
    write(root / "pkd.toml", "[archive.kinds.DecisionRecord]\nafter_days = 10")
    async with running(root, time) as pkd:
        assert await packed(pkd, kind="DecisionRecord", older_than_days=0) == ["DEC-rejected", "DEC-superseded"]
        assert await pkd.ids("query_entities", kind="DecisionRecord", tier="warm") == ["DEC-accepted"]
        write(root / "pkd.toml", "[archive.kinds.DecisionRecord]\nstates = ['accepted']")
        assert await packed(pkd) == ["DEC-accepted"]


async def test_a_limit_never_splits_a_month_of_logs(root, time):
    for name, when in (("a", "2026-01-05"), ("b", "2026-01-31"), ("c", "2026-02-01"), ("young", "2026-03-01")):
        write_log(root, name, when)
    async with running(root, time) as pkd:
        assert await packed(pkd, kind="LogEntry", limit=1) == ["LOG-a", "LOG-b"]
        assert await packed(pkd, kind="LogEntry") == ["LOG-c"]
        assert await pkd.ids("query_events", event_type="milestone") == ["LOG-young", "LOG-c", "LOG-b", "LOG-a"]


async def test_archives_made_at_once_lose_nothing(root, time):
    texts = {f"BACK-{n}": write_entity(root, f"BACK-{n}", **DONE).read_text() for n in range(12)}
    async with running(root, time) as pkd:

        async def client():
            for _ in range(6):
                await packed(pkd, limit=1)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client)
            tasks.start_soon(client)
        await packed(pkd)
        assert {each: (await pkd("extract_archive_payload", entity_id=each))["text"] for each in texts} == texts


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9] + b"x" * 9)]
)
async def test_an_altered_or_missing_pack_is_refused_and_reported(root, time, damage):
    write_entity(root, "BACK-1", **DONE)
    async with running(root, time) as pkd:
        damage(root / (await pkd("create_archive", dry_run=False))["archive_path"])
        assert (await pkd("run_pk_doctor"))["codes"] == {"damaged_pack": 1}
        assert not (await pkd("verify_archives"))["ok"]
        assert (await pkd("get_entity", id="BACK-1"))["tier"] == "cold"
        for tool in ("extract_archive_payload", "restore_archived"):
            assert (await pkd.refused(tool, entity_id="BACK-1")).code == "damaged_pack"


async def test_a_cold_entity_stays_in_links_and_search_and_keeps_its_id(root, time):
    write_entity(root, "BACK-b", body="hay " * 50_000 + "needle", **DONE)
    write_entity(root, "BACK-a", blocked_by=["BACK-b"])
    async with running(root, time) as pkd:
        await packed(pkd)
        await pkd("update_workitem", id="BACK-a", priority="high")
        assert await pkd.ids("ready_work") == await pkd.ids("get_backlinks", id="BACK-b") == ["BACK-a"]
        assert await pkd.ids("search_entities", text="needle") == ["BACK-b"]
        refusal = await pkd.refused("create_ontology_entity", kind="WorkItem", id="BACK-b", spec={"title": "T"})
        assert refusal.code == "duplicate_id"


async def test_a_restore_is_byte_for_byte_and_restarts_the_age(root, time):
    path = write_entity(root, "BACK-1", body="é", **DONE)
    original = write(path, "\ufeff" + path.read_text().replace("\n", "\r\n")).read_bytes()
    async with running(root, time) as pkd:
        await packed(pkd)
        await pkd("restore_archived", entity_id="BACK-1")
        assert (path.read_bytes(), await packed(pkd)) == (original, [])
        time.advance(days=31)
        assert (await packed(pkd), await pkd.drift()) == (["BACK-1"], {})


async def test_superseding_a_cold_decision_just_works_and_the_later_cold_copy_wins(pkd, time, tmp_path):
    old = (await pkd("record_decision", title="Old", decision="D", state="accepted"))["id"]
    time.advance(days=200)
    assert await packed(pkd, state="accepted") == [old]
    new = (await pkd("record_decision", title="New", decision="D", state="accepted"))["id"]
    await pkd("supersede_decision", old_id=old, new_id=new)
    time.advance(days=200)
    await packed(pkd)
    assert await index_equals_a_rebuild(pkd, tmp_path)
    await pkd("reindex")
    assert (await pkd("get_entity", id=old)).items() >= {"state": "superseded", "tier": "cold"}.items()
    assert await pkd.drift() == {}


async def test_two_clones_that_pack_the_same_entities_merge_without_conflict(git, root, time, tmp_path):
    for number in range(600):
        write_entity(root, f"BACK-{number}", **DONE)
    git.commit()
    clone = git.clone(tmp_path / "clone")
    for repository in (git, clone):
        time.advance(days=3)
        async with running(repository.root, time) as pkd:
            assert len((await pkd("create_archive", dry_run=False))["archives"]) == 3
        repository.commit()
    git("pull", "--no-rebase", "--no-edit", clone.root)
    async with running(root, time) as pkd:
        assert (await pkd("run_pk_doctor"))["findings"] == []
        assert (await pkd("verify_archives")).items() >= {"packs": 3, "entities": 600}.items()


async def test_a_full_run_on_a_real_tree_changes_no_answer_and_loses_no_byte(real_tree, time):
    async def answers(pkd):
        rows = await pkd.rows("query_entities", limit=1000)
        events = await pkd.rows("query_events", limit=1000)
        own = {
            event["id"]
            for event in events
            if event["event_type"] == "context_archive.created" and event["actor"] == "tester"
        }
        edges = (
            "SELECT source, relation, target, holder FROM edges WHERE n NOT IN (SELECT n FROM entities WHERE shadowed)"
        )
        found = await pkd.core.read(lambda view: {edge for edge in view.index.all(edges) if edge[3] not in own})
        return (
            {row["id"]: row["state"] for row in rows if row["id"] not in own},
            found,
            [e for e in events if e["id"] not in own],
        )

    root = real_tree("processkit")
    files = snapshot(root)
    time.advance(days=365)
    async with running(root, time) as pkd:
        old = await pkd.ids("query_entities", tier="cold")
        assert len([await pkd("extract_archive_payload", entity_id=each) for each in old]) == 58
        before, archived = await answers(pkd), await packed(pkd)
        assert (len(archived), await answers(pkd), await pkd.drift()) == (938, before, {})
    assert sum(map(len, snapshot(root).values())) < sum(map(len, files.values()))
    shutil.rmtree(root / ".pkd")
    async with running(root, time) as pkd:
        assert (await answers(pkd), await pkd.drift()) == (before, {})
        for each in archived:
            payload = await pkd("extract_archive_payload", entity_id=each)
            assert payload["text"].encode() == files[payload["member_path"]]
