"""Actions as the page's script sends them."""

import re
from html import unescape

import orjson
import pytest

from tests.support.trees import edit, entity_text, snapshot, write
from tests.web.test_pages import adopt_old


async def act(served, action, *ids, **fields):
    pages = [await served.page(f"/entity/{each}") for each in ids]
    seen = [orjson.loads(unescape(page.split('data-seen="')[1].partition('"')[0])) for page in pages]
    response = await served.http.post(f"/actions/{action}", json={"fields": fields, "seen": seen})
    assert response.status_code == 200, response.text
    return response.json()


def entity_files(root):
    return {path: content for path, content in snapshot(root).items() if path.endswith(".md") and "/logs/" not in path}


@pytest.mark.parametrize(
    ("action", "fields", "message"),
    [
        ("edit", {"field": "due", "value": "2030-01-31"}, "Changed the due date of “One” and 1 more."),
        ("edit", {"field": "assignee", "value": ""}, "Cleared the assignee of “One” and 1 more."),
        ("label", {"remove": "area=ui"}, "Took area: ui off “One” and 1 more."),
        ("link", {"relation": "parent", "value": "BACK-epic"}, "Linked “One” and 1 more: parent “Epic”."),
        ("close", {"value": "BACK-epic"}, "Closed “One” and 1 more as a duplicate of “Epic”."),
        ("take", {}, "Took on “One” and 1 more."),
        ("delete", {}, "Deleted “One” and 1 more."),
    ],
)
async def test_a_change_to_several_names_them_and_is_undone_and_redone_as_one(served, action, fields, message):
    await adopt_old(served, "BACK-epic", title="Epic")
    items = [await served.add(title, assignee="ann", labels={"area": ["ui", "cli"]}) for title in ("One", "Two")]
    before = entity_files(served.root)
    done = await act(served, action, *items, **fields)
    changed = [path for path, content in before.items() if entity_files(served.root).get(path) != content]
    assert (done["message"], len(changed)) == (message, 2)
    undone = await act(served, "undo", **done["undo"])
    assert entity_files(served.root) == before
    assert "Undid a change to" in await served.page("/timeline")
    assert (await act(served, "undo", **undone["undo"]))["message"].startswith("Redid the change to “")
    assert entity_files(served.root) != before


async def test_a_comment_is_withdrawn_by_its_undo(served):
    item = await served.add("One")
    done = await act(served, "comment", item, value="Wrong item.")
    assert "One" in (await act(served, "undo", **done["undo"]))["message"]
    assert (await served("get_entity", id=item))["comments"] == []


async def test_a_notes_body_follows_the_field_that_it_repeats(served):
    note = (await served("remember", text="Lint first"))["id"]
    assert (await served.page(f"/entity/{note}")).count('name="field" value="/body"') == 0
    await act(served, "edit", note, field="body", value="Test first")
    found = await served("get_entity", id=note)
    assert found["spec"]["body"] == found["body"].strip() == "Test first"


async def test_one_value_of_a_label_goes_and_the_others_stay(served):
    item = await served.add(labels={"area": ["ui", "cli"], "urgent": True})
    await act(served, "label", item, remove="area=ui")
    assert (await served("get_entity", id=item))["labels"] == {"area": ["cli"], "urgent": True}


async def test_a_labels_bare_key_is_not_offered_and_does_not_wipe_out_its_value(served):
    item = await served.add(labels={"area": "ui"})
    await served.add(labels={"area": "cli", "urgent": True})
    seen = [{"id": item, "revision": "any"}]
    menu = (await served.http.post("/dialogs/label", json={"fields": {}, "seen": seen})).text
    assert sorted(re.findall('name="add" value="(.*?)"', menu)) == ["area=cli", "urgent"]
    assert menu.count("Replaces the area") == 1
    await act(served, "label", item, add="area, new")
    assert (await served("get_entity", id=item))["labels"] == {"area": "ui", "new": True}


async def test_a_duplicate_is_removed_only_by_name_and_its_kept_path_is_given_whole(served):
    files = [await served.file(await served.add(title)) for title in ("One", "Two", "Three")]
    copy = write(files[0].parent / "copies" / files[0].name, files[0].read_text())
    for file in files[1:]:
        edit(file, "priority: medium", "priority: low")
    await served.settle()
    page = await served.page("/drift")
    assert re.findall(r">((?:Revert|Accept) all \d)<", page) == ["Revert all 2", "Accept all 2"]
    assert f">Remove {copy.name}<" in page
    [row] = [each for each in (await served("list_drift"))["result"] if each["change"] == "duplicate"]
    seen = [{"id": row["id"], "revision": row["revision"]}]
    done = (await served.http.post("/actions/resolve", json={"fields": {"way": "revert"}, "seen": seen})).json()
    assert done["message"] == "Removed a copy of “One”."
    assert (served.root / done["details"][0].rpartition(" ")[2]).read_text() == files[0].read_text()
    assert not copy.exists()


async def test_a_text_that_is_saved_as_it_was_shown_leaves_a_file_with_other_line_ends_alone(git, served):
    text = entity_text("BACK-dos", body="    Indented\n\nand <b>more</b> &amp; more  \nlines")
    file = write(served.root / "context/workitems/BACK-dos.md", text.replace("\n", "\r\n"))
    git.commit()
    await served.settle()
    before, page = file.read_bytes(), await served.page("/entity/BACK-dos")
    shown = unescape(page.split("<textarea")[1].partition(">\n")[2].partition("</textarea>")[0])
    await act(served, "edit", "BACK-dos", field="/body", value=shown.replace("\r\n", "\n"))
    assert file.read_bytes() == before


async def test_an_action_is_refused_after_a_hand_edit_that_the_page_did_not_show(served):
    item = await served.add("One")
    seen = [{"id": item, "revision": (await served("get_entity", id=item))["revision"]}]
    edit(await served.file(item), "priority: medium", "priority: low")
    await served.settle()
    response = await served.http.post("/actions/delete", json={"fields": {}, "seen": seen})
    assert (response.status_code, response.json()["message"]) == (409, "“One” has changed since you saw it.")
