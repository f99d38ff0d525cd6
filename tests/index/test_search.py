"""Search."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.trees import write_entity


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("rate-limit login", "Add a rate-limit to the login"),
        ("rate limit", "Add a rate-limit"),
        ("login?", "The login page"),
        ("don't", "We don't retry"),
        ("src/x.py", "It fails in src/x.py now"),
        ("C++", "Port it to C++"),
        ("NOT", "Do not merge"),
        ('"login', "The login page"),
        ("数据库", "我们需要迁移数据库到新的服务器"),
        ("迁移", "我们需要迁移数据库"),
        ("cafe", "Meet at the café"),
        ("migrating", "It migrates"),
        ("authent", "Rework authentication"),
        ("why do the uploads time out on slow links?", "An upload times out"),
        ("needle", "hay " * 50_000 + "needle"),
    ],
    ids=lambda value: value[:20],
)
async def test_the_obvious_match_is_found(pkd, query, text):
    await pkd.add("Something else")
    item = (await pkd("create_entity", kind="WorkItem", spec={"title": "Item"}, body=text))["id"]
    best = (await pkd("search_entities", text=query))["result"][0]
    assert best["id"] == item
    assert text[-6:] in best["snippet"]


@settings(max_examples=300)
@given(
    st.text()
    | st.lists(st.sampled_from(['"', "(", ")", "*", ":", "^", "-", "NEAR", "AND", " ", "a", "\0", "库", "_"])).map(
        "".join
    )
)
async def test_no_text_is_a_syntax_error(pkd, text):
    assert (await pkd("search_entities", text=text[:60]))["result"] == []


async def test_an_id_finds_its_entity_first_and_then_what_mentions_it(pkd):
    item = await pkd.add("Target")
    other = await pkd.add("Other", description=f"Follows {item}.")
    assert await pkd.ids("search_entities", text=item, kind="WorkItem") == [item, other]
    assert (await pkd.ids("search_entities", text=item.split("-")[2]))[0] == item


async def test_titles_outrank_bodies_and_live_outranks_cold_and_logs_come_last(pkd, time):
    cold = await pkd.add("Quota quota")
    await pkd.finish(cold)
    time.advance(days=40)
    await pkd("create_archive", dry_run=False)
    body, title = await pkd.add("Other", description="quota " * 30), await pkd.add("A long title that ends in quota")
    found = await pkd.rows("search_entities", text="quota", limit=2)
    assert [row["id"] for row in found[:3]] == [title, cold, body]
    assert {row["kind"] for row in found[3:]} == {"LogEntry"}


async def test_specs_and_labels_are_searched(pkd):
    decision = await pkd(
        "record_decision", title="T", decision="D", alternatives=[{"option": "sharding", "rejected_because": "B"}]
    )
    labelled = await pkd.add(labels={"area": "billing"})
    assert await pkd.ids("search_entities", text="sharding") == [decision["id"]]
    assert await pkd.ids("search_entities", text="billing") == [labelled]


async def test_filters_apply_before_the_limit(pkd):
    write_entity(
        pkd.root, "BACK-old", created="2020-01-01", type="bug", state="review", assignee="ACTOR-ci", labels={"x": 1}
    )
    for number in range(600):
        write_entity(pkd.root, f"BACK-new-{number}")
    await pkd.settle()
    for tool, arguments in [
        ("query_entities", {"state": "review"}),
        ("query_entities", {"owner": "ci"}),
        ("query_entities", {"label": "x=1"}),
        ("query_entities", {"until": "2020-01-01"}),
        ("query_workitems", {"type": "bug"}),
        ("search_entities", {"text": "work", "state": "review"}),
    ]:
        assert [row["id"] for row in (await pkd(tool, limit=5, **arguments))["result"]] == ["BACK-old"]
    assert len(set(await pkd.ids("query_entities", since="2021-01-01", limit=70))) == 600
