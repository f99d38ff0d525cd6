"""Making and changing things."""

from playwright.sync_api import expect

from tests.support.trees import edit, write_entity

MARKUP = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"


def test_work_is_made_edited_and_closed_by_keyboard_alone(desk):
    desk.add("Rotate the signing key")
    tab = desk.open()
    desk.press("c")
    expect(tab.get_by_label("Title")).to_be_focused()
    tab.keyboard.insert_text("Rotate the signing keys")
    desk.press("Tab")
    tab.keyboard.insert_text("They are *old*.")
    desk.press("Escape", "c")
    expect(tab.get_by_role("textbox", name="Description")).to_have_value("They are *old*.")
    desk.press("Control+Enter")
    desk.told("Created “Rotate the signing keys”.")
    desk.told("Similar: “Rotate the signing key”")

    desk.press("ArrowDown", "ArrowDown", "Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Rotate the signing keys")
    for key, typed, told in [("p", "hi", "to high"), ("t", "bug", "to bug"), ("a", "kim", "to kim")]:
        tab.keyboard.type(f"{key}{typed}\n")  # without waiting for the menu
        desk.told(told)
    tab.keyboard.type("larea: keys\n")
    desk.told("Labelled “Rotate the signing keys” area: keys.")
    desk.press("e")
    tab.keyboard.insert_text("\n\n- [ ] Old tokens verify")
    desk.press("Tab", "Tab", "Enter")
    expect(tab.locator("#text .preview em")).to_have_text("old")
    desk.press("Tab", "Tab", "Tab", "Enter")
    desk.told("Changed the text of")
    desk.press("Shift+Tab", "Space")
    expect(tab.get_by_role("checkbox", name="Old tokens verify")).to_be_checked()
    desk.press("r")
    tab.keyboard.insert_text("All **done**.\nNext line")
    desk.press("Control+Enter")
    expect(tab.locator("#comments li strong")).to_have_text("done")
    assert tab.locator("#comments li .prose").inner_text().split("\n")[1] == "Next line"
    desk.press("Escape", ".")
    desk.choose("close")
    expect(tab.get_by_label("A note")).to_be_focused()
    desk.press("Control+Enter")
    desk.told("Closed “Rotate the signing keys” as done.")

    expect(tab.locator("#history")).to_contain_text("(priority: high)")
    item = desk.get(tab.url.rpartition("/")[2])
    fields = [item["spec"][name] for name in ("state", "priority", "type", "assignee")]
    assert fields == ["done", "high", "bug", "ACTOR-kim"]
    assert (item["labels"], item["progress"]) == ({"area": "keys"}, {"done": 1, "total": 1})
    assert [comment["actor"] for comment in item["comments"]] == ["tester"]
    desk.press("z")
    desk.told("Undid the change to “Rotate the signing keys”.")
    assert desk.get(item["id"])["state"] == "backlog"


def test_an_entity_is_retitled_linked_restored_reopened_and_deleted(desk):
    item, blocker = desk.add("First"), desk.add("Buy the hardware")
    desk.agent("close_workitem", id=item)
    desk.agent("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    tab = desk.open(f"/entity/{item}")
    desk.button("Restore from its pack").click()
    desk.told("Restored “First”")
    desk.button("Reopen").click()
    desk.told("Reopened “First”.")
    desk.button("Edit the title").click()
    tab.get_by_label("Title", exact=True).fill(MARKUP)
    desk.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text(MARKUP)
    tab.get_by_label("Add a criterion").fill("It boots")
    desk.press("Enter")
    expect(tab.get_by_role("checkbox", name="It boots")).to_be_visible()
    desk.button("Add a link").click()
    desk.choose("blocked by")
    expect(desk.dialog.get_by_role("combobox", name="Blocked by")).to_be_visible()
    desk.choose("hardware")
    expect(desk.column("Blocked by")).to_contain_text("Buy the hardware")
    assert desk.get(item)["spec"]["blocked_by"] == [blocker]
    desk.column("Blocked by").get_by_role("button", name="Unlink").click()
    expect(desk.column("Blocked by")).to_have_count(0)
    assert (tab.locator("body script, body img").count(), tab.title() == "ran") == (0, False)

    file = desk.file(item)
    before = file.read_bytes()
    desk.button("More actions").click()
    desk.choose("delete")
    desk.button("Delete").click()
    desk.told("Deleted “<script>")
    expect(desk.titles("Backlog")).to_have_text(["Buy the hardware"])
    desk.button("Undo").last.click()
    expect(desk.titles("Backlog")).to_have_count(2)
    assert file.read_bytes() == before


def test_a_decision_is_recorded_and_superseded(desk):
    tab = desk.open("/overview")
    desk.press("d")
    tab.get_by_label("Title").fill("Amounts are floats")
    tab.get_by_label("What was decided").fill("Floats.")
    tab.get_by_label("Paths that it governs").fill("billing/")
    desk.button("Record").click()
    desk.link("Amounts are floats").click()
    desk.button("Supersede…").click()
    desk.choose("write")
    tab.locator("#dialog").get_by_label("Title").fill("Amounts are cents")
    tab.get_by_label("What was decided").fill("Cents.")
    desk.button("Supersede").click()
    desk.told("Superseded “Amounts are floats” with “Amounts are cents”.")
    tab.keyboard.type("go")
    expect(tab.locator("#paths :is(h3, li)")).to_have_text(["billing/", "Amounts are cents"])


def test_cards_are_dragged_filtered_and_changed_several_at_once(desk):
    for title in ("One", "Two", "Three"):
        desk.add(title, labels={"area": "ui" if title != "Three" else "cli"})
    tab = desk.open()
    card = tab.locator(".card", has_text="Three")
    desk.drag(card, "Review")
    desk.told("Move to one of: in-progress, cancelled.")
    desk.drag(card, "In progress")
    expect(desk.titles("In progress")).to_have_text(["Three"])
    expect(desk.toasts).not_to_contain_text("Move to one of")

    tab.locator("#pick-label").click()
    desk.choose("area: ui")
    expect(tab.locator(".card .title")).to_have_text(["One", "Two"])
    assert tab.url.endswith("/?label=area%3Dui")
    desk.press("ArrowDown", "x", "ArrowDown", "x", "m")
    desk.choose("done")
    desk.told("Moved “One” and 1 more to done.")
    expect(desk.column("Done")).to_have_text("Done 2")
    desk.column("Done").get_by_role("link").click()
    expect(desk.titles("Done")).to_have_count(2)
    desk.button("Undo").last.click()
    expect(desk.titles("Backlog")).to_have_text(["One", "Two"])
    desk.link("Two").press("r")
    expect(tab.get_by_role("textbox", name="Comment")).to_be_focused()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Two")


def test_drift_is_resolved_one_by_one_by_selection_and_all_at_once(desk):
    long = "\n".join(f"Line {number}" for number in range(40))
    files = [desk.file(desk.add(f"Item {number}", description=long)) for number in range(15)]
    files.sort(key=lambda file: file.name)
    originals = [file.read_bytes() for file in files]
    tab = desk.open()
    edit(files[0], "state: backlog", "state: done")
    desk.toasts.get_by_role("link", name="Review it").click()
    inbox = tab.get_by_role("article")
    expect(inbox.get_by_role("insertion")).to_have_text("done")
    tab.get_by_label("Reason").fill("Done last ")
    files[1].write_text(files[1].read_text().replace("Line", "Row"))
    for file in files[2:]:
        edit(file, "priority: medium", "priority: high")
    expect(desk.column("Summary")).to_contain_text("15 edited")
    tab.keyboard.type("week\n")
    desk.told("Accepted the hand edit to")
    expect(inbox.first).not_to_contain_text("Row 39")
    desk.until_settled()
    desk.link("Show all 80 lines").click()
    expect(inbox.first).to_contain_text("Row 39")

    desk.link("Next page").click()
    expect(inbox).to_have_count(4)
    desk.press("j", "X")
    tab.get_by_role("toolbar").get_by_role("button", name="Revert").click()
    desk.dialog.get_by_role("button", name="Revert").click()
    desk.told("Reverted 4 hand edits.")
    expect(inbox).to_have_count(10)  # the page before, where there is still drift
    desk.button("Accept all 10").click()
    desk.dialog.get_by_role("button", name="Accept").click()
    expect(tab.get_by_text("No drift.")).to_be_visible()
    assert [file.read_bytes() == original for file, original in zip(files, originals, strict=True)].count(True) == 4

    tab.keyboard.type("gt")
    expect(tab.locator(".event", has_text="Forced")).to_contain_text("Done last week")


def test_what_is_due_is_listed_and_packed(git, desk):
    write_entity(desk.root, "BACK-old", title="Long done", state="done", created="2020-01-05T10:00:00Z")
    git.commit()
    desk.settle()
    tab = desk.open("/tiers")
    expect(tab.locator("#due .title")).to_have_text(["Long done"])
    desk.button("Pack now").click()
    desk.button("Pack").click()
    desk.told("Packed 1 item into 1 pack.")
    expect(tab.locator("#due")).to_contain_text("Nothing is due.")
    assert desk.get("BACK-old")["tier"] == "cold"
    desk.go("t", "Timeline")
    expect(tab.locator(".event").first).to_contain_text("into a pack")
