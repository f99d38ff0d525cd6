"""An action applies to what the person saw, and a live change disturbs nobody."""

from playwright.sync_api import expect

from tests.support.trees import edit

# Sooner than a test could ask for it, as a hand would that was already on its way.
CLICK_AS_IT_CHANGES = """([scope, control]) => new MutationObserver((changes, observer) => {
    observer.disconnect();
    document.querySelector(control).click();
}).observe(document.querySelector(scope), { attributeFilter: ["data-seen"] })"""


def test_a_key_or_dialog_that_was_meant_for_an_earlier_state_does_nothing(desk):
    item, unclaimed = desk.add("Parse dates"), desk.add("Parse times")
    desk.agent("claim_workitem", id=item)
    tab = desk.open(f"/entity/{item}")
    desk.button("Review").focus()
    desk.agent("transition_workitem", id=item, to_state="review")
    expect(desk.button("Done")).to_be_visible()
    expect(tab.locator("#actions")).to_be_focused()
    desk.press("Enter")

    desk.go("b", "Board")
    desk.link("Parse times").focus()
    desk.press("m")
    desk.dialog.get_by_role("combobox").fill("cancel")
    desk.agent("claim_workitem", id=unclaimed, actor="agent")
    expect(tab.locator("#column-in-progress")).to_contain_text("Parse times")
    desk.press("Enter")
    desk.told("“Parse times” has changed since you saw it.")
    assert [desk.get(each)["state"] for each in (item, unclaimed)] == ["review", "in-progress"]


def test_accept_never_seals_a_save_that_was_not_seen(desk):
    item = desk.add("Keep me")
    file = desk.file(item)
    edit(file, "priority: medium", "priority: high")
    desk.settle()
    tab = desk.open("/drift")
    tab.evaluate(CLICK_AS_IT_CHANGES, ["article", "[value=accept]"])
    edit(file, "Keep me", "Keep this")
    desk.told("The page changed just then")
    desk.until_settled()

    tab.evaluate("Object.defineProperty(document, 'hidden', { value: true })")  # so that it is not redrawn
    edit(file, "Keep this", "Keep that")
    desk.settle()
    desk.button("Accept").click()
    desk.told("has changed since you saw it")
    expect(tab.get_by_role("insertion").first).to_have_text("Keep that")
    desk.button("Accept").click()
    expect(tab.get_by_text("No drift.")).to_be_visible()


def test_cards_that_come_and_go_move_nothing_under_the_pointer(desk):
    first, _, meant = (desk.add(title) for title in ("First", "Second", "Meant"))
    tab = desk.open()
    desk.link("Meant").hover()
    place = desk.link("Meant").bounding_box()
    desk.agent("claim_workitem", id=first)
    for title in ("Urgent", "Urgent too"):
        desk.add(title, priority="critical")
    expect(desk.titles("Backlog")).to_have_text(["Second", "Meant", "Urgent", "Urgent too"])
    assert desk.link("Meant").bounding_box() == place
    tab.mouse.down()
    tab.mouse.up()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Meant")

    tab.go_back()
    desk.link("Second").hover()
    desk.agent("update_workitem", id=meant, priority="high", title="Meant most")
    expect(desk.titles("Backlog")).to_have_text(["Urgent", "Urgent too", "Second", "Meant most"])
    tab.get_by_role("heading", level=1).hover()
    expect(desk.titles("Backlog")).to_have_text(["Urgent", "Urgent too", "Meant most", "Second"])


def test_a_draft_outlasts_others_changes_and_replaces_theirs_only_once_that_was_shown(desk):
    item = desk.add("Write the runbook", description="Mine")
    tab = desk.open(f"/entity/{item}")
    desk.press("e")
    tab.keyboard.insert_text(", and more")
    desk.agent("update_workitem", id=item, priority="low")
    expect(tab.locator("#properties")).to_contain_text("Low")
    desk.press("Control+Enter")
    desk.told("Changed the text")

    desk.press("e")
    tab.keyboard.insert_text(", and yet more")
    tab.get_by_role("link", name="Timeline").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("Timeline")
    desk.agent("update_workitem", id=item, description="Theirs")
    tab.go_back()
    tab.get_by_role("textbox", name="Description").press("Control+Enter")
    expect(tab.locator("#text").get_by_role("alert")).to_contain_text("Someone else changed this")
    expect(tab.get_by_role("deletion")).to_have_text("Theirs")
    assert desk.get(item)["spec"]["description"] == "Theirs"
    desk.press("Control+Enter")
    expect(tab.locator("#text .shown")).to_have_text("Mine, and more, and yet more")


def test_scroll_and_focus_outlast_a_live_change_and_come_back_with_back(desk):
    plan = [{"tool": "create_workitem", "arguments": {"title": f"Item {number}"}} for number in range(45)]
    items = [each["id"] for each in desk.agent("apply_batch", operations=plan)["results"]]
    tab = desk.open()
    expect(desk.column("Backlog").get_by_role("heading")).to_have_text("Backlog 45")
    desk.link("Show more").focus()
    desk.press("Enter")
    expect(desk.titles("Backlog")).to_have_count(40)
    cards, focused = tab.locator("#cards-backlog"), desk.link("Item 30")
    focused.focus()
    scrolled = cards.evaluate("list => list.scrollTop")
    assert scrolled > 1000
    desk.agent("update_workitem", id=items[30], priority="low")  # which puts it past the last card
    expect(desk.titles("Backlog").last).to_have_text("Item 30")
    expect(focused).to_be_focused()
    assert abs(cards.evaluate("list => list.scrollTop") - scrolled) < 100
    desk.agent("claim_workitem", id=items[30])
    expect(desk.titles("In progress")).to_be_focused()

    desk.link("Item 29").focus()
    scrolled = cards.evaluate("list => list.scrollTop")
    desk.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Item 29")
    tab.go_back()
    expect(desk.link("Item 29")).to_be_focused()
    assert cards.evaluate("list => list.scrollTop") == scrolled

    desk.go("t", "Timeline")
    desk.link("Item 3").focus()
    scrolled = tab.evaluate("scrollY")
    desk.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Item 3")
    tab.go_back()
    expect(desk.link("Item 3")).to_be_focused()
    assert tab.evaluate("scrollY") == scrolled > 0
