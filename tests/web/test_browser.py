"""The page in headless Chromium, against the installed command."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.trees import edit

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def address(command):
    return command.json("ui", "--no-open", "--actor", "reviewer")


@pytest.fixture
def origin(address):
    return address["mcp_url"].removesuffix("/mcp")


@pytest.fixture
def page(browser, origin):
    """Whatever a test does, no script fails, the content policy is not broken, and nothing else is contacted."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        context.on("request", lambda request: request.url.startswith((origin, "file:")) or faults.append(request.url))
        yield context.new_page()
    assert faults == []


def add(command, title, **fields):
    return command.call("create_workitem", title=title, **fields)


def column(page, name):
    return page.get_by_role("region", name=name)


def test_a_card_moves_by_drag_and_by_keyboard_but_only_by_legal_steps(command, page, address):
    item = add(command, "Index the logs")["id"]
    page.goto(address["url"])
    card = page.locator(".card")
    card.drag_to(column(page, "Done"))
    expect(page.get_by_role("log")).to_contain_text("Move to one of: in-progress, cancelled.")
    expect(column(page, "Backlog")).to_contain_text("Index the logs")

    card.drag_to(column(page, "In progress"))
    expect(column(page, "In progress")).to_contain_text("Index the logs")

    page.keyboard.press("ArrowDown")
    page.keyboard.press("m")
    choices = ["Review", "Blocked", "Backlog", "Cancelled", "Leave it here"]
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(choices)
    page.keyboard.press("Enter")
    expect(column(page, "Review").get_by_role("link", name="Index the logs")).to_be_focused()
    assert command.call("get_entity", id=item)["state"] == "review"
    assert "reviewer" in command.call("query_events", subject=item)["result"][0]["actor"]


def test_every_tab_follows_the_project_without_disturbing_typing_and_outlives_a_restart(command, page, address, origin):
    page.goto(address["url"])
    page.get_by_role("searchbox").press_sequentially("half a wo")
    other = page.context.new_page()
    other.goto(f"{origin}/timeline")
    expect(other.get_by_text("No events.")).to_be_visible()

    add(command, "Made by an agent")
    expect(column(page, "Backlog")).to_contain_text("Made by an agent")
    expect(other.get_by_role("main")).to_contain_text("Made by an agent")
    page.keyboard.type("rd")
    expect(page.get_by_role("searchbox")).to_have_value("half a word")

    command("stop")
    expect(page.get_by_text("Not connected")).to_be_visible()
    add(command, "Made meanwhile")
    command("start", f"--http={origin.rpartition(':')[2]}")
    expect(column(page, "Backlog")).to_contain_text("Made meanwhile")
    expect(page.get_by_text("Not connected")).to_be_hidden()


def test_hand_edits_are_announced_and_can_be_reverted_accepted_or_forced(command, page, address, root):
    undone, fine, forced = (root / add(command, title)["path"] for title in ("Undo me", "Keep me", "Force me"))
    original = undone.read_bytes()
    page.goto(address["url"])
    expect(page.locator(".card")).to_have_count(3)
    edit(forced, "state: backlog", "state: done")
    page.get_by_role("log").get_by_role("link", name="Review it").click()
    inbox = page.get_by_role("article")
    expect(inbox.get_by_role("deletion")).to_have_text("backlog")
    expect(inbox.get_by_role("insertion")).to_have_text("done")

    page.get_by_label("Reason").press_sequentially("Done last ")
    edit(undone, "Undo me", "Undo this")
    edit(fine, "priority: medium", "priority: high")
    expect(page.get_by_role("link", name="Drift 3 open")).to_be_visible()
    page.keyboard.type("week\n")
    expect(inbox).to_have_count(2)
    inbox.filter(has_text="Undo").get_by_role("button", name="Revert").click()
    expect(inbox).to_have_count(1)
    inbox.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("No drift.")).to_be_visible()

    assert undone.read_bytes() == original
    assert "priority: high" in fine.read_text()
    assert any("Done last week" in log.read_text() for log in (root / "context/logs").rglob("*.md"))


def test_a_title_holding_a_script_is_only_text(command, page, address, origin, root):
    title = "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">"
    made = add(command, title, description=f"{title}\n\n![a chart]({origin}/chart.png)")
    page.goto(address["url"])
    page.get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    edit(root / made["path"], "priority: medium", "priority: low")
    expect(page.get_by_role("log")).to_contain_text(title)

    page.keyboard.type("gs")
    page.get_by_role("main").get_by_role("searchbox").fill("onerror")
    expect(page.locator(".results .title mark").first).to_have_text("onerror")
    expect(page.locator("body script, main img, #toasts img")).to_have_count(0)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    assert page.title() != "ran"


def test_the_page_is_locked_until_the_browser_is_handed_the_token(command, page, origin, root):
    add(command, "A secret plan")
    assert page.goto(origin).status == 401
    expect(page.get_by_role("heading")).to_have_text("This page needs its token")
    assert "secret" not in page.content()

    page.goto((root / ".pkd/open.html").as_uri(), wait_until="commit")
    expect(column(page, "Backlog")).to_contain_text("A secret plan")
    assert page.url == f"{origin}/"
    assert page.context.cookies() == []

    page.get_by_role("button", name="Switch between the light and dark themes").click()
    page.goto(f"{origin}/search#token=wrong")
    expect(page.get_by_role("link", name="A secret plan", exact=True)).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
