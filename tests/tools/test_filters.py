"""A filter is applied or refused, and a listing says when something may be missing from it."""

import sqlite3

import pytest

from pkd.index.database import Database
from pkd.model.ids import short_id
from tests.support.running import running
from tests.support.trees import write, write_entity


async def test_several_states_or_owners_widen_and_several_labels_narrow(pkd):
    first, second = await pkd.add(labels="x, y", assignee="ann"), await pkd.add(labels="y")
    await pkd("claim_workitem", id=second, actor="bob")
    for filters, expected in [
        ({"state": ["backlog", "In_Progress"]}, [second, first]),
        ({"state": "in progress, review"}, [second]),
        ({"owner": ["ann", "bob"]}, [second, first]),
        ({"label": ["x", "y"]}, [first]),
        ({"label": "y, x"}, [first]),
        ({"label": "unused"}, []),
        ({"owner": "tester"}, []),
        ({"state": "", "owner": "", "label": ""}, [second, first]),
    ]:
        assert await pkd.ids("query_entities", kind="WorkItem", **filters) == expected, filters


async def test_a_value_that_cannot_exist_is_refused_with_the_near_ones(pkd):
    await pkd.add(assignee="marisol")
    for tool, filters, near in [
        ("query_entities", {"state": "backlog,in-progres"}, "in-progress"),
        ("query_decisions", {"state": "backlog"}, "accepted"),
        ("search_entities", {"text": "work", "kind": "WorkIten"}, "WorkItem"),
        ("query_workitems", {"type": "bugs"}, "bug"),
        ("ready_work", {"owner": "marisl"}, "marisol"),
        ("ready_work", {"container": "nowhere"}, "nowhere"),
        ("query_events", {"event_type": "workitem.create"}, "workitem.created"),
        ("query_events", {"actor": "testr"}, "tester"),
        ("query_events", {"subject": "nothing"}, "nothing"),
        ("query_events", {"since": "1d", "until": "2d"}, "Swap"),
        ("query_bindings", {"type": "dependancy"}, "dependency"),
        ("query_bindings", {"subject": "nothing"}, "nothing"),
        ("query_propositions", {"kind": "risks"}, "risk"),
        ("query_artifacts", {"kind": "documnt"}, "document"),
        ("list_scopes", {"kind": "sprnt"}, "sprint"),
        ("list_gates", {"kind": "manul"}, "manual"),
        ("list_actors", {"type": "humen"}, "human"),
    ]:
        error = await pkd.refused(tool, **filters)
        assert near in error.message + error.remedy, (tool, filters)


async def test_what_files_hold_can_be_asked_for_whatever_the_schema_says(root):
    write_entity(root, "BACK-odd", state="limbo", type="oddity", parent="BACK-gone", labels={"a, b": True})
    async with running(root) as pkd:
        for filters in ({"state": "limbo"}, {"label": "a, b"}, {"container": "BACK-gone"}):
            assert await pkd.ids("query_entities", **filters) == ["BACK-odd"]
        assert await pkd.ids("query_workitems", type="oddity") == ["BACK-odd"]
        risk = await pkd("create_proposition", statement="Late", kind="risk", likelihood="rare", impact="minor")
        assert await pkd.ids("query_entities", kind="Proposition/risk") == [risk["id"]]


async def test_searching_for_an_id_keeps_to_the_container(pkd):
    epic, outside = await pkd.add(), await pkd.add()
    assert await pkd.ids("search_entities", text=outside, container=epic) == []


async def test_every_printed_name_of_an_actor_or_a_deleted_entity_matches(pkd):
    person = (await pkd("create_actor", name="Ann Lee", type="human"))["id"]
    item = await pkd.add("Doomed", actor=person)
    await pkd("update_workitem", id=item, priority="low", actor="Claude Code")
    await pkd("update_workitem", id=item, priority="high", actor="TEAMMEMBER-cora")
    await pkd.add(f"After {short_id(item)}")
    created, lowered, raised = reversed(await pkd.ids("query_events", subject=item))
    assert await pkd.ids("query_events", actor="Ann Lee") == [created]
    for each in (item, person):
        (await pkd.file(each)).unlink()
    await pkd.settle()
    for name in (item, short_id(item), f"BACK-{short_id(item)}", "doomed"):
        assert await pkd.ids("query_events", subject=name) == [raised, lowered, created], name
    for name, event in [(short_id(person), created), ("ACTOR-claude-code", lowered), ("cora", raised)]:
        assert await pkd.ids("query_events", actor=name) == [event], name


LISTINGS = {"query_entities": {"state": "backlog"}, "ready_work": {}, "search_entities": {"text": "work"}}


@pytest.mark.parametrize(("tool", "arguments"), LISTINGS.items())
async def test_a_listing_says_what_may_be_missing(pkd, tool, arguments):
    assert "incomplete" not in await pkd(tool, **arguments)
    write(pkd.root / "context/workitems/BACK-broken.md", "---\napiVersion: [")
    write_entity(pkd.root, "BACK-odd", state="limbo")
    await pkd.settle()
    line = (await pkd(tool, **arguments))["incomplete"]
    assert "1 file cannot be read" in line
    assert ("1 item is in an unknown state" in line) == (tool != "search_entities")  # which finds it


async def test_what_the_index_could_not_take_is_not_called_absent(pkd, monkeypatch):
    async def full(self, *rows):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "apply", full)
        patch.setattr(Database, "apply_recent", full)
        item = await pkd.add()
        assert "1 entity is written but not indexed" in (await pkd("ready_work"))["incomplete"]
        for name in (item, short_id(item)):
            assert (await pkd.refused("get_entity", id=name)).code == "not_indexed"
