"""The page in a headless browser: the Chromium on the PATH, or the Firefox that TEST_FIREFOX names."""

import os
import shutil
from contextlib import contextmanager, nullcontext
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from tests.web.serving import serving

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FIREFOX = os.environ.get("TEST_FIREFOX")

_QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_THRIFTY_CHROMIUM = [
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    "--in-process-gpu",
    "--force-device-scale-factor=0.5",  # a quarter of the pixels to paint
]
_QUIET_FIREFOX = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # the page's host needs no lookup
    "ui.primaryPointerCapabilities": 6,  # a mouse, which a headless one does not assume
    "ui.allPointerCapabilities": 6,
}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    if not (FIREFOX or CHROMIUM):
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        if FIREFOX:
            launch = partial(playwright.firefox.launch, channel="moz-firefox", firefox_user_prefs=_QUIET_FIREFOX)
        else:
            launch = partial(playwright.chromium.launch, args=_QUIET_CHROMIUM + _THRIFTY_CHROMIUM)
        with launch(executable_path=FIREFOX or CHROMIUM) as launched:
            yield launched


@contextmanager
def window(browser, **options):
    """A tab, and its faults: a script that fails, a breach of the content policy, a request to anything else."""
    faults, own = [], ("http://127.0.0.1:", "http://pkd-", "file:", "data:", "about:")
    with browser.new_context(**{"viewport": {"width": 1400, "height": 700}} | options) as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: "Security" in message.text and faults.append(message.text))
        context.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        yield context.new_page(), faults


@pytest.fixture(scope="package")
def usual_window(browser):
    """A window is dear to open. Each test's daemon has another port, and so another origin and storage."""
    with window(browser) as opened:
        yield opened


@pytest.fixture
def tab(browser, usual_window, request):
    """In a window of its own, if the test gives options for one."""
    own = window(browser, **request.param) if hasattr(request, "param") else nullcontext(usual_window)
    with own as (page, faults):
        faults.clear()
        yield page
        for other in page.context.pages[1:]:
            other.close()
        page.goto("about:blank")
        page.mouse.move(0, 0)
    assert faults == []


class Desk:
    """A person's tab, and beside it `agent`, which calls tools on the same daemon."""

    def __init__(self, portal, served, tab):
        self._portal, self._served, self.tab, self.root = portal, served, tab, served.root
        self.toasts, self.dialog = tab.get_by_role("log"), tab.locator("#dialog")

    def agent(self, tool, /, **arguments):
        return self._portal.call(partial(self._served, tool, **arguments))

    def add(self, title, **fields):
        return self.agent("create_workitem", title=title, **fields)["id"]

    def get(self, entity_id):
        return self.agent("get_entity", id=entity_id)

    def file(self, entity_id):
        return self.root / self.get(entity_id)["path"]

    def settle(self):
        self._portal.call(self._served.settle)

    def open(self, path="/"):
        with self.tab.expect_response("**/notices"):
            self.tab.goto(f"{self._served.page_origin}{path}#token={self._served.token}")
        expect(self.tab.get_by_role("navigation", name="Pages")).to_be_visible()
        return self.tab

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def go(self, key, name):
        self.press("g", key)
        expect(self.tab.get_by_role("heading", level=1)).to_have_text(name)

    def choose(self, text):
        """In the menu that is opening."""
        self.dialog.get_by_role("combobox").fill(text)
        self.press("Enter")

    def drag(self, card, column):
        if not FIREFOX:
            return card.drag_to(self.column(column))
        # Firefox starts no drag from a driver's pointer, so it is given the events.
        carried = {"dataTransfer": self.tab.evaluate_handle("new DataTransfer()")}
        card.dispatch_event("dragstart", carried)
        self.column(column).dispatch_event("drop", carried)

    def told(self, text):
        expect(self.toasts.locator(".toast").last).to_contain_text(text)

    def until_settled(self):
        """What has just changed takes no action."""
        expect(self.tab.locator("[data-is-changed]")).to_have_count(0)

    def column(self, name):
        return self.tab.get_by_role("region", name=name, exact=True)

    def titles(self, column):
        return self.column(column).locator("[data-item] .title")

    def link(self, name):
        return self.tab.get_by_role("main").get_by_role("link", name=name, exact=True)

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)


@pytest.fixture
def desk(root, tab):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(serving(root)) as served:
        yield Desk(portal, served, tab)
