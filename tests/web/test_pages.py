"""The pages as the daemon renders them."""

import re

import pytest

from pkd.web.diffs import diff
from pkd.web.markdown import markdown
from tests.support.running import running
from tests.support.trees import edit, write_entity

PREFIXES = frozenset({"BACK"})
MARKUP = "<script>alert(1)</script>\"'><img src=x onerror=alert(1)>"


async def adopt_old(served, entity_id, **fields):
    write_entity(served.root, entity_id, created="2020-01-05T10:00:00Z", **fields)
    await served.settle()
    await served("resolve_drift", id=entity_id, action="accept", force=True, reason="Older than pkd")


async def test_entity_text_is_never_markup_on_any_page(served):
    item = await served.add(MARKUP, description=MARKUP, labels={"note": MARKUP})
    child = await served.add(MARKUP, parent=item)
    await served("update_entity", id=item, body=f"{MARKUP} `{MARKUP}` ![{MARKUP}](a.png)")
    await served("log_event", event_type="milestone", summary=MARKUP, subject=item, actor=MARKUP)
    edit(await served.file(child), "alert(1)", "alert(2)")
    await served.settle()
    for path in ("/", "/search", "/timeline", "/drift", f"/entity/{item}", f"/entity/{child}"):
        for query in ({}, {"q": f"script {MARKUP}", "kind": MARKUP, "owner": MARKUP, "since": MARKUP}, {"q": "script"}):
            page = await served.page(path, **query)
            assert "&lt;" in page
            assert "<script>" not in page
            assert "<img src=x" not in page


async def test_an_entity_shows_its_text_links_and_history(served):
    epic = await served.add("The epic", description="Some *stress*.")
    child = await served.add("The child", parent=epic)
    page = await served.page(f"/entity/{epic}")
    picture, backlinks = (
        page.partition(f'id="{part}"')[2].partition("</section>")[0] for part in ("neighbourhood", "backlinks")
    )
    assert "<em>stress</em>" in page
    assert f'href="/entity/{child}"' in picture
    assert "The child" in backlinks
    assert "Created" in page.partition('id="history"')[2].partition("</section>")[0]
    assert re.findall(r'name="to_state" value="(.*?)"', page) == ["in-progress", "cancelled"]


async def test_a_cold_entity_is_read_from_its_pack_and_counted_as_cold(served):
    await adopt_old(served, "BACK-old", state="done", body="Kept **in a pack**.")
    made = await served("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    assert "<strong>in a pack</strong>" in await served.page("/entity/BACK-old")
    assert "in 1 pack" in await served.page("/tiers")
    (served.root / made["archive_path"]).write_bytes(b"damaged")
    page = await served.page("/entity/BACK-old")
    assert "in a pack</strong>" not in page
    assert "callout warning" in page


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
    refused = await served.page("/search", q="cache", since="soon")
    assert "neither an ISO time nor an age" in refused
    assert 'value="soon"' in refused


async def test_a_moved_card_stays_in_sight_in_a_long_column(served):
    await adopt_old(served, "BACK-oldest", state="review")
    for number in range(40):
        write_entity(served.root, f"BACK-newer{number}", state="done")
    await served.settle()
    await served.http.post("/tools/transition_entity", json={"id": "BACK-oldest", "to_state": "done"})
    done = (await served.page("/")).partition('id="column-done"')[2]
    assert re.findall(r'data-id="(.*?)"', done)[0] == "BACK-oldest"
    assert "See all" in done


async def test_a_malformed_action_is_refused_with_a_remedy(served):
    for body in (b"{", b"[]", b"{}"):
        response = await served.http.post("/tools/transition_entity", content=body)
        assert response.status_code == 400
        assert response.json()["remedy"]


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See BACK-one, `BACK-two` and UTF-8.", ["/entity/BACK-one", "/entity/BACK-two"]),
        ("[BACK-one](https://example.test/a)", ["https://example.test/a"]),
        ("[it](../workitems/BACK-one.md) [other](../README.md) [far](//example.test/a)", ["/entity/BACK-one"]),
        ("[it](javascript:alert(1)) <javascript:alert(1)> [it](data:text/html,x)", []),
        ("![a chart](https://example.test/a.png)", ["https://example.test/a.png"]),
        ("| a |\n|--:|\n| 1 |", []),
    ],
)
def test_markdown_links_only_to_entities_and_the_web_and_loads_nothing(text, links):
    html = markdown(text, PREFIXES)
    assert re.findall(r'href="(.*?)"', html) == links
    assert "src=" not in html
    assert "style=" not in html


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
    assert f'id="away-{item}"' in board.partition('id="column-in-progress"')[2].partition("</section>")[0]
    for html in (board, page):
        assert "Only on &lt;b&gt;x" in html and "<script>" not in html and "<b>x" not in html
