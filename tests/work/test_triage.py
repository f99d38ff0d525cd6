"""Filters, orders and totals; similar items; relations; and hints for other trackers' words."""

import pytest


@pytest.fixture
async def items(pkd, time):
    made = {}
    for name, fields in {
        "epic": {"type": "epic", "priority": "low"},
        "crash": {"type": "bug", "priority": "critical", "due": "2026-09-01"},
        "typo": {"type": "bug", "due": "2026-07-01"},
        "fixed": {"type": "bug", "priority": "high"},
        "export": {"type": "feature", "priority": "high"},
    }.items():
        parent = {"crash": made.get("epic"), "typo": made.get("crash")}.get(name)
        made[name] = await pkd.add(f"The {name} thing", parent=parent, **fields)
        time.advance(days=10)
    await pkd("close_workitem", id=made["fixed"])
    await pkd("add_comment", id=made["crash"], text="Seen again")
    return made


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"type": "bug", "state": "open"}, "typo crash"),
        ({"type": "Bug", "state": "closed"}, "fixed"),
        ({"type": "bug,feature", "priority": ["HIGH", "critical"]}, "export fixed crash"),
        ({"stale": "25d"}, "typo epic"),
        ({"container": "epic"}, "typo crash"),
        ({"sort": "priority"}, "crash fixed export typo epic"),
        ({"sort": "due"}, "typo crash epic fixed export"),
        ({"sort": "updated"}, "fixed export typo crash epic"),
        ({"sort": "oldest", "state": "open,cancelled"}, "epic crash typo export"),
    ],
)
async def test_every_listing_filters_and_sorts_alike_and_counts_all(pkd, items, filters, expected):
    wanted = [items[name] for name in expected.split()]
    filters = filters | ({"container": items[filters["container"]]} if "container" in filters else {})
    for tool, more in [("query_entities", {"kind": "WorkItem"}), ("query_workitems", {})]:
        assert await pkd.ids(tool, limit=1, **filters, **more) == wanted
        assert (await pkd(tool, limit=1, **filters, **more))["total"] == len(wanted)
    found = await pkd.ids("search_entities", text="thing", kind="WorkItem", limit=2, **filters)
    assert found == wanted if "sort" in filters else sorted(found) == sorted(wanted)


async def test_ready_work_takes_them_too(pkd, items):
    assert await pkd.ids("ready_work", type="bug") == [items["typo"]]
    assert await pkd.ids("ready_work", sort="due") == [items["typo"], items["export"]]
    assert (await pkd("ready_work", limit=1))["total"] == 2


async def test_a_value_or_cursor_that_cannot_be_is_refused(pkd, items):
    assert "Did you mean 'bug'" in (await pkd.refused("query_entities", type="bugs")).message
    assert (await pkd.refused("query_entities", priority="P1")).details["field"] == "priority"
    assert (await pkd.refused("query_entities", stale="ages")).details["field"] == "stale"
    cursor = (await pkd("query_entities", sort="due", limit=1))["next_cursor"]
    for sort in (None, "priority"):
        await pkd.refused("query_entities", sort=sort, cursor=cursor)


@pytest.mark.parametrize(
    ("old", "new", "is_similar"),
    [
        ("Login timeout is too short", "Fix the login timeout", True),
        ("Copy entries to the café archive", "Copying an entry to cafe archives", True),
        ("Retry failed uploads with backoff", "Upload retries need a backoff", True),
        ("ログインが遅い", "ログインが遅い問題", True),
        ("Caching", "Add caching", True),
        ("UserStore leaks connections", "The user store leaks a connection", True),
        ("Caching", "Caching of thumbnails", False),
        ("Add the login page", "Add the signup page", False),
        ("Login page layout", "Signup page layout", False),
        ("Move the billing tables, part 1", "Move the billing tables, part 2", False),
        ("Fix the tests", "Fix the docs", False),
        ("???", '" OR *', False),
    ],
)
async def test_a_create_names_similar_open_work_and_no_other(pkd, old, new, is_similar):
    item, closed = await pkd.add(old), await pkd.add(old)
    await pkd("close_workitem", id=closed)
    await pkd("record_decision", title=old, decision="D")
    similar = (await pkd("create_workitem", title=new))["similar"]
    assert similar == ([{"id": item, "title": old, "state": "backlog"}] if is_similar else [])


async def test_an_old_twin_is_found_however_common_its_words(pkd, monkeypatch):
    monkeypatch.setattr("pkd.index.titles._LATEST_READ", 2)
    twin = await pkd.add("Cache request")
    for other in ("billing socket", "parser schema", "deploy session"):
        await pkd.add(f"Cache request {other}")
    await pkd("search_entities", text="cache")  # so that they are not just among the latest writes
    assert (await pkd("create_workitem", title="Request caching"))["similar"][0]["id"] == twin


async def test_related_has_no_direction_and_a_binding_still_states_it(pkd):
    one, two, three = [await pkd.add(title) for title in "ABC"]
    await pkd("link_entities", from_id=one, to_id=two, relation="related")
    await pkd("create_binding", type="related-to", subject=three, target=two)
    assert (await pkd("link_entities", from_id=two, to_id=one, relation="related"))["event_id"] is None
    assert sorted(await pkd.ids("traverse_relations", id=two, relation="related")) == sorted([one, three])
    assert (await pkd("unlink_entities", from_id=two, to_id=one, relation="related"))["removed"]
    assert (await pkd("unlink_entities", from_id=two, to_id=three, relation="related"))["removed"]
    assert await pkd.ids("traverse_relations", id=one, relation="related") == []


@pytest.mark.parametrize(
    ("tool", "given", "meant"),
    [
        ("create_workitem", "criteria", "acceptance_criteria"),
        ("create_workitem", "body", "description"),
        ("create_workitem", "dependsOn", "blocked_by"),
        ("close_workitem", "criteria", "criteria_met"),
        ("close_workitem", "reason", "note"),
        ("query_entities", "status", "state"),
        ("search_entities", "query", "text"),
    ],
)
async def test_another_trackers_word_gets_the_exact_name(pkd, tool, given, meant):
    assert f"Did you mean {meant!r}?" in (await pkd.refused(tool, **{given: "x"})).message


async def test_a_batch_that_names_a_later_operation_is_told_so(pkd):
    operations = [{"tool": "create_workitem", "arguments": {"title": "Early", "blocked_by": ["$1"]}}]
    assert "earlier" in (await pkd.refused("apply_batch", operations=operations)).remedy


async def test_an_update_that_is_another_tools_job_names_that_tool(pkd):
    assert "close_workitem" in (await pkd.refused("update_workitem", id=await pkd.add(), status="done")).remedy
