"""The pages as the daemon renders them."""

import re
from urllib.parse import unquote

import pytest

from pkd.web.actions import ACTIONS
from pkd.web.dialogs import DIALOGS
from pkd.web.diffs import diff
from pkd.web.markdown import Known, markdown
from tests.support.running import running
from tests.support.trees import edit, write_entity
from tests.web.serving import serving

KNOWN = frozenset(Known(name, name, "A title") for name in ("BACK-one", "BACK-two"))
MARKUP = "<script>alert(1)</script>\"'><img src=x onerror=alert(1)>"


def section(page, name):
    return page.partition(f'id="{name}"')[2].partition("</section>")[0]


def cards_in(board, state):
    return re.findall(r'id="card-(.*?)"', section(board, f"column-{state}"))


async def adopt_old(served, entity_id, **fields):
    write_entity(served.root, entity_id, created="2020-01-05T10:00:00Z", **fields)
    await served.settle()
    await served("resolve_drift", id=entity_id, action="accept", force=True, reason="Older than pkd")


async def test_entity_text_is_never_markup_on_any_page(served):
    item = await served.add(MARKUP, description=MARKUP, labels={"note": MARKUP})
    child = await served.add(MARKUP, parent=item)
    await served.add(MARKUP, parent=item, blocked_by=[child])
    await served("claim_workitem", id=child, actor=MARKUP)
    await served("update_entity", id=item, body=f"- [ ] {MARKUP} `{MARKUP}` ![{MARKUP}](a.png)")
    await served("log_event", event_type="milestone", summary=MARKUP, subject=item, actor=MARKUP)
    edit(await served.file(child), "alert(1)", "alert(2)")
    await served.settle()
    for path in ("/", "/overview", "/search", "/timeline", "/drift", f"/entity/{item}", f"/graph/{item}"):
        for query in ({}, {"q": f"script {MARKUP}", "kind": MARKUP, "owner": MARKUP, "since": MARKUP}, {"q": "script"}):
            page = await served.page(path, **query)
            assert "&lt;" in page
            assert "<script>" not in page
            assert "<img src=x" not in page


async def test_an_entitys_links_are_named_from_its_own_side_and_the_logs_mentions_left_out(served):
    epic = await served.add("The epic", description="Some *stress*.")
    child = await served.add("The child", parent=epic)
    await served.add("The find", discovered_from=epic)
    await served("log_event", event_type="milestone", summary=f"A mention of {epic}")
    page = await served.page(f"/entity/{epic}")
    assert "<em>stress</em>" in page
    assert "The child" in section(page, "children")
    assert re.findall("<h3>(.*?)</h3>", section(page, "links")) == ["Led to"]
    assert "A mention" not in page
    assert "Created" in section(page, "history")
    assert re.findall("<h3>(.*?)</h3>", section(await served.page(f"/entity/{child}"), "links")) == ["Parent"]


@pytest.mark.parametrize("many_parents", [1, 1000])
async def test_progress_counts_all_descendants_as_the_tools_do_under_any_name_of_a_parent(
    served, monkeypatch, many_parents
):
    monkeypatch.setattr("pkd.rules.graph._MANY_PARENTS", many_parents)
    story = "BACK-20200105_1000-CalmLake-story"
    write_entity(served.root, "BACK-epic", type="epic")
    await served.settle()
    assert "Add a child" in section(await served.page("/entity/BACK-epic"), "children")
    write_entity(served.root, story, parent="BACK-epic", children=["BACK-listed"])
    write_entity(served.root, "BACK-listed")
    write_entity(served.root, "BACK-short", parent="BACK-CalmLake", state="done")
    write_entity(served.root, "BACK-slugless", parent=story.removesuffix("-story"), children=["BACK-epic"])
    await served.settle()
    assert (await served("get_entity", id="BACK-epic"))["progress"] == {"done": 1, "total": 4}
    assert "1 of 4 done" in section(await served.page("/entity/BACK-epic"), "children")
    assert "1 of 4 items below it done" in await served.page("/")

    monkeypatch.setattr("pkd.web.cards._COUNTED_FOR_A_CARD", 2)
    board = await served.page("/")
    assert "Has children" in board
    assert "items below it" not in board
    assert "1 of 4 done" in await served.page("/entity/BACK-epic")


async def test_each_box_ticks_its_own_criterion_through_description_and_body(served):
    item = await served.add(description="- [ ] one\n\n```\n- [ ] code\n```", acceptance_criteria=["two", "three"])
    boxes = re.findall(r'aria-label="(\w+)" form="tick" name="tick" value="(\d)"', await served.page(f"/entity/{item}"))
    assert boxes == [("one", "1"), ("two", "2"), ("three", "3")]


async def test_a_cold_entity_is_read_from_its_pack_and_counted_as_cold(served):
    await adopt_old(served, "BACK-old", state="done", body="Kept **in a pack**.")
    made = await served("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    assert "<strong>in a pack</strong>" in await served.page("/entity/BACK-old")
    assert "in 1 pack" in await served.page("/tiers")
    (served.root / made["archive_path"]).write_bytes(b"damaged")
    page = await served.page("/entity/BACK-old")
    assert "in a pack</strong>" not in page
    assert "callout warning" in page


async def test_tiers_lists_what_is_due_with_the_reasons_that_packing_would_give(git, served):
    secret = await served.add("A secret", private=True)
    await adopt_old(served, "BACK-free", state="done")
    await adopt_old(served, "BACK-pinned", state="done", labels={"pinned": True})
    await adopt_old(served, "BACK-telling", state="done", body=f"See {secret}.")
    rows = section(await served.page("/tiers"), "due").split('id="due-')[1:]
    shown = {row.partition('"')[0]: next(iter(re.findall("Held back: (.*?)<", row)), None) for row in rows}
    plan = await served("plan_archive")
    assert shown == {row["id"]: row.get("reason") for row in plan["candidates"] + plan["held_back"]}
    assert list(shown.values()) == [None, "pinned", "names a private entity"]


async def test_a_kind_without_a_schema_has_a_page(served):
    write_entity(served.root, "ODD-one", folder="odds", kind="Oddity", name="An oddity", parts=[{"size": 3}])
    await served.settle()
    assert "An oddity" in await served.page("/entity/ODD-one")


async def test_a_mistyped_id_gets_the_nearest_ones(served):
    write_entity(served.root, "BACK-parser")
    await served.settle()
    response = await served.http.get("/entity/BACK-parsre")
    assert response.status_code == 404
    assert 'href="/entity/BACK-parser"' in response.text


async def test_search_filters_and_keeps_its_form_when_a_filter_is_wrong(served):
    started, waiting = await served.add("Cache the index"), await served.add("Cache the pages")
    await served("transition_workitem", id=started, to_state="in-progress")
    page = await served.page("/search", q="caching", state="in-progress")
    assert started in page
    assert waiting not in page
    assert "<mark>Cache</mark>" in page
    assert "Without zebra" in await served.page("/search", q="index zebra")
    assert "Searched for index" in await served.page("/search", q="indxe")
    refused = await served.page("/search", q="cache", since="soon")
    assert "neither an ISO time nor an age" in refused
    assert 'value="cache"' in refused


async def test_the_board_is_in_the_order_of_ready_with_true_counts_and_a_column_for_an_old_state(served):
    for number in range(30):
        priority = ("low", "high", "medium")[number % 3]
        waits = {"blocked_by": ["BACK-n0"]} if number in (1, 4) else {}
        write_entity(served.root, f"BACK-n{number}", priority=priority, **waits)
    write_entity(served.root, "BACK-odd", state="resolved")
    edit(write_entity(served.root, "BACK-none"), "  state: backlog\n", "")
    await served.settle()
    ready = await served.ids("ready_work")
    board, longer = await served.page("/"), await served.page("/", **{"show-backlog": 40})
    assert cards_in(board, "backlog") == ready[:20]
    assert cards_in(longer, "backlog") == [*ready, "BACK-n1", "BACK-n4"]
    assert '"count">30<' in section(board, "column-backlog")
    assert cards_in(board, "resolved") == ["BACK-odd"]
    assert 'href="/entity/BACK-none"' in board


async def test_a_graph_draws_each_arrow_to_the_right_even_where_a_hand_has_made_a_cycle(served):
    write_entity(served.root, "BACK-epic")
    for name, blockers in {"a": "c", "b": "a", "c": "b", "d": "ac", "e": ""}.items():
        write_entity(served.root, f"BACK-{name}", parent="BACK-epic", blocked_by=[f"BACK-{each}" for each in blockers])
    await served.settle()
    page = await served.page("/graph/BACK-epic")
    lefts = dict(re.findall(r'id="node-BACK-(\w)".*?<rect x="(\d+)"', page, re.DOTALL))
    assert sorted(lefts) == list("abcd")
    assert int(lefts["d"]) > max(int(lefts["a"]), int(lefts["c"]))
    assert "BACK-e" in section(page, "apart")


async def test_every_link_of_a_real_timeline_leads_somewhere(real_tree):
    async with serving(real_tree("processkit")) as served:
        pages = [await served.page("/timeline", until=until) for until in ("2026-08-01", "2026-05-01", "2026-04-17")]
        ids = {unquote(name) for page in pages for name in re.findall(r'href="/entity/(.*?)"', page)}
        assert len(ids) > 150
        for name in ids:
            assert (await served("get_entity", id=name))["id"] == name


async def test_a_malformed_action_or_dialog_is_refused_with_a_remedy(served):
    item = await served.add()
    seen = [{"id": item, "revision": "stale"}]
    for path in [*(f"/actions/{name}" for name in ACTIONS), *(f"/dialogs/{name}" for name in DIALOGS), "/preview"]:
        for body in ([], {"fields": {}, "seen": [{}]}, {"fields": {}, "seen": []}, {"fields": {}, "seen": seen}):
            response = await served.http.post(path, json=body)
            is_form = path.startswith("/dialogs") and response.status_code == 200
            assert is_form or (response.status_code in (400, 404, 409) and response.json()["details"]), (path, body)
    assert len(await served.ids("query_events")) == 1


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See BACK-one, `BACK-two`, BACK-gone and UTF-8.", ["/entity/BACK-one", "/entity/BACK-two"]),
        ("[BACK-one](https://example.test/a)", ["https://example.test/a"]),
        ("[it](../workitems/BACK-one.md) [other](../README.md) [far](//example.test/a)", ["/entity/BACK-one"]),
        ("[it](javascript:alert(1)) <javascript:alert(1)> [it](data:text/html,x)", []),
        ("![a chart](https://example.test/a.png)", ["https://example.test/a.png"]),
        ("| a |\n|--:|\n| 1 |", []),
    ],
)
def test_markdown_links_only_to_entities_and_the_web_and_loads_nothing(text, links):
    html = markdown(text, KNOWN)
    assert re.findall(r'href="(.*?)"', html) == links
    assert "src=" not in html
    assert "style=" not in html


async def test_old_ids_in_a_text_are_links(served):
    old_ids = ["beads_rust-eclx", "BACK-24", "BACK-24.1", "#12"]
    items = [f"BACK-20200105_100{number}-CalmLake-x" for number in range(len(old_ids))]
    for item, old_id in zip(items, old_ids, strict=True):
        await adopt_old(served, item, labels={"old_id": old_id})
    text = "A follow-up to beads_rust-eclx, BACK-24.1 and #12, but not #13, bob/lib#12 or https://a.test/b#12."
    page = (await served.http.get(f"/entity/{await served.add('New', description=text)}")).text
    links = re.findall(r'<a class="id" href="/entity/(.*?)" title=".*?">(.*?)</a>', page)
    assert links == [(items[0], "beads_rust-eclx"), (items[2], "BACK-24.1"), (items[3], "#12")]


def test_a_diff_marks_the_changed_words_and_leaves_out_what_is_far_from_them():
    before = "\n".join(f"line {number} of text" for number in range(20))
    lines = diff(before, before.replace("9 of text", "9 of prose", 1))
    assert [line.change for line in lines] == ["same", "same", "removed", "added", "same", "same"]
    assert lines[3].text == "line 9 of <mark>prose</mark>"


async def test_the_board_and_an_entitys_page_show_another_worktrees_work_as_text(git, served, tmp_path):
    git("worktree", "add", "-b", "<b>x", tmp_path / "other")
    async with running(tmp_path / "other") as other:
        item = await other.add(MARKUP)
        await other("claim_workitem")
        await other("add_comment", id=item, text=MARKUP)
    board, page = await served.page("/"), await served.page(f"/entity/{item}")
    assert f'id="away-{item}"' in section(board, "column-in-progress")
    for html in (board, page):
        assert "Only on &lt;b&gt;x" in html and "<script>" not in html and "<b>x" not in html
