"""Finding one's way, on any screen and with any aid."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.support.trees import edit

INTERNAL = re.compile(r"WorkItem|DecisionRecord|LogEntry|\bTier hot|[A-Z]+-\d{8}_\d{4}|\d{4}-\d\d-\d\dT|ACTOR-")
STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"]


def plan(git, desk):
    """An epic with something of everything."""
    epic = desk.add("Single sign-on", type="epic", labels={"area": "auth"}, description="A long text.\n\n" * 40)
    keys = desk.add("Rotate the keys", parent=epic, acceptance_criteria=["Old tokens verify"], priority="critical")
    button = desk.add("Add the button", parent=epic, blocked_by=[keys])
    desk.add("Announce it", parent=epic, blocked_by=[button])
    desk.add("Write the help", parent=epic, labels={"area": "docs"})
    decision = {"title": "Tokens are short-lived", "decision": "Ten minutes.", "state": "accepted"}
    desk.agent("record_decision", **decision, related_workitems=[epic], applies_to="auth/")
    desk.agent("claim_workitem", id=keys, actor="sam")
    desk.agent("transition_workitem", id=keys, to_state="blocked", note="Legal must approve.")
    desk.agent("add_comment", id=epic, text=f"See {keys}.")
    git.commit()
    (desk.root / "auth.py").write_text("")
    git.commit(f"Start on sign-on\n\n{epic}")
    edit(desk.file(button), "priority: medium", "priority: low")
    desk.settle()
    return epic


def violations(tab, only):
    found = tab.evaluate("only => axe.run({ runOnly: only, resultTypes: ['violations'] })", only)["violations"]
    return [(each["id"], node["html"][:200], node["failureSummary"]) for each in found for node in each["nodes"]]


def test_every_page_is_accessible_in_both_themes_and_speaks_plainly(git, desk):
    plan(git, desk)
    tab = desk.open()
    tab.evaluate(f"() => {{ {AXE_SCRIPT} }}")

    def check():
        tab.evaluate("document.documentElement.dataset.theme = 'light'")
        assert violations(tab, STANDARDS) == []
        tab.evaluate("document.documentElement.dataset.theme = 'dark'")
        assert violations(tab, ["color-contrast"]) == []
        texts = tab.locator("main :is(h1, h2, p, li, dd, th):visible").all_inner_texts()
        assert not INTERNAL.findall(" ".join(texts))

    expect(desk.titles("Backlog").first).to_have_text("Write the help")
    expect(tab.locator(".card", has_text="Announce it")).to_contain_text("Blocked by Add the button")
    desk.press("ArrowDown", "x")
    check()
    for key, focused in [("m", "Move to"), ("c", "Title")]:
        desk.press(key)
        expect(desk.dialog.locator("input").and_(tab.get_by_label(focused))).to_be_focused()
        check()
        desk.press("Escape")
    for key, name in [("o", "Overview"), ("t", "Timeline"), ("d", "Drift"), ("i", "Tiers"), ("s", "Search")]:
        desk.go(key, name)
        check()
        if name == "Overview":
            expect(tab.locator("#holders")).to_contain_text(re.compile(r"sam.*Rotate the keys.*main", re.DOTALL))
            expect(tab.locator("#stalled")).to_contain_text("Legal must approve.")
            expect(tab.locator("#flow")).to_contain_text("5 opened")

    desk.link("Single sign-on").click()
    expect(desk.column("Children")).to_contain_text("0 of 4 done")
    expect(tab.locator("#decisions")).to_contain_text("Tokens are short-lived")
    expect(tab.locator("#commits")).to_contain_text("Start on sign-on")
    check()
    desk.link("Dependencies").click()
    expect(tab.locator("#critical .title")).to_have_text(["Rotate the keys", "Add the button", "Announce it"])
    check()
    tab.locator("#critical .title").first.click()
    expect(tab.locator("#why-blocked")).to_contain_text("Legal must approve.")
    desk.press("e")
    check()


@pytest.mark.parametrize("tab", [{"viewport": {"width": 375, "height": 667}}], indirect=True)
def test_on_a_phone_actions_come_first_and_no_page_is_too_wide(git, desk):
    epic = plan(git, desk)
    tab = desk.open(f"/entity/{epic}")
    for control in (desk.button("Close…"), tab.get_by_role("button", name="Priority: Medium")):
        expect(control).to_be_in_viewport()
    desk.link("area: auth").click()
    expect(tab.locator("#results .title")).to_have_text(["Single sign-on"])
    for name in ("Board", "Overview", "Timeline", "Drift", "Tiers", "Search"):
        tab.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        expect(tab.get_by_role("heading", level=1)).to_have_text(name)
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


@pytest.mark.parametrize("tab", [{"timezone_id": "Pacific/Auckland"}], indirect=True)
def test_the_timeline_goes_by_the_readers_days_and_search_by_the_keyboard(desk):
    for summary, time in [("Too early", "04T10:30"), ("At dawn", "04T17:00"), ("Too late", "05T11:30")]:
        desk.agent("log_event", event_type="milestone", summary=summary, timestamp=f"2026-01-{time}:00Z", actor="ann")
    tab = desk.open("/timeline?since=2026-01-05")
    tab.get_by_label("To", exact=True).fill("2026-01-05")
    shown = ["Monday 5 January 2026", "At dawn"]
    expect(tab.locator(".events :is(h2, p)")).to_have_text(shown)
    desk.link("ann").click()
    expect(tab.locator("#pick-actor")).to_contain_text("ann")
    expect(tab.locator(".events :is(h2, p)")).to_have_text(shown)

    desk.add("Cache the index")
    desk.press("/", "Escape")
    expect(tab.get_by_role("searchbox")).not_to_be_focused()
    on_its_way = []
    tab.route("**/search?q=ca", lambda route: on_its_way.append(route), times=1)
    with tab.expect_request("**/search?q=ca"):
        tab.keyboard.type("/ca")
    tab.keyboard.type("ch")
    on_its_way[0].continue_()
    expect(tab.locator("#results mark").first).to_have_text("Cache")
    expect(tab.locator("#search").get_by_role("searchbox")).to_have_value("cach")
    desk.press("ArrowDown")
    expect(tab.locator("#results .title").first).to_be_focused()
    desk.press("ArrowUp")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.insert_text("ible nonsense")
    expect(tab.get_by_text("Nothing matches.")).to_be_visible()
    desk.press("Escape")
    desk.go("b", "Board")
