"""The installed command's daemon, as it locks the page, hangs, stops and comes back."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx2
from playwright.sync_api import expect


@contextmanager
def another_server_on(port):
    """It answers as the daemon would, without the key. Gives the tokens that it was sent."""
    tokens = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            tokens.extend(self.headers.get_all("Authorization", []))
            greeting = {"host": f"pkd-{'0' * 16}.localhost:{port}", "proof": "0" * 64}
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(json.dumps(greeting).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield tokens
        finally:
            server.shutdown()


def origin_of(address):
    return address["url"].partition("/#")[0]


def open_as_pkd_ui_does(tab, root):
    opened = tab.context.new_page()
    opened.goto((root / ".pkd/open.html").as_uri(), wait_until="commit")
    return opened


def test_tabs_and_bookmarks_open_with_the_link_and_outlive_a_hang_and_a_restart(command, tab, root):
    command("add", "A secret plan")
    first = command.json("ui", "--no-open")
    origin = origin_of(first)
    tab.goto(first["mcp_url"].removesuffix("/mcp"), wait_until="commit")
    expect(tab).to_have_url(f"{origin}/")
    expect(tab.get_by_role("heading", name="This page needs its token")).to_be_visible()
    assert "secret" not in tab.content()

    other = open_as_pkd_ui_does(tab, root)
    for each in (other, tab):
        expect(each.get_by_role("link", name="A secret plan")).to_be_visible()
    assert (other.url, tab.context.cookies()) == (f"{origin}/", [])
    other.get_by_role("button", name="Switch between the light and dark themes").click()
    assert list(tab.evaluate("({ ...localStorage })")) == ["theme"]

    offline, pid = tab.get_by_text("Not connected"), command.json("status")["pid"]
    expect(offline).to_be_hidden()
    os.kill(pid, signal.SIGSTOP)
    try:
        expect(offline).to_be_visible()
    finally:
        os.kill(pid, signal.SIGCONT)
    with other.expect_request(f"{origin}/timeline") as sent:
        expect(offline).to_be_hidden()
        other.get_by_role("link", name="Timeline").click()
    old_tokens = [sent.value.headers["authorization"], f"Bearer {first['token']}"]
    tab.get_by_role("link", name="A secret plan").click()
    tab.get_by_role("textbox", name="Comment").fill("half a wo")
    path = urlsplit(tab.url).path

    command("stop")
    expect(offline).to_be_visible()
    with another_server_on(urlsplit(origin).port) as sent_meanwhile:
        tab.get_by_role("link", name="Overview").click()
        expect(tab.get_by_role("log")).to_contain_text("cannot be opened")
    assert (tab.url, sent_meanwhile) == (origin + path, [])

    again = command.json("ui", "--no-open")
    assert again["mcp_url"] == first["mcp_url"]
    command("add", "Made since")
    open_as_pkd_ui_does(tab, root)
    expect(other.get_by_role("main")).to_contain_text("Made since")
    expect(tab).to_have_url(origin_of(again) + path)
    expect(tab.get_by_role("textbox", name="Comment")).to_have_value("half a wo")
    expect(offline).to_be_hidden()
    tab.get_by_role("textbox", name="Comment").clear()

    other.goto(f"{origin}/search#token=wrong", wait_until="commit")
    expect(other.get_by_role("link", name="Made since", exact=True)).to_be_visible()
    expect(other.locator("html")).to_have_css("color-scheme", "dark")
    for token in old_tokens:
        assert httpx2.get(first["mcp_url"][:-3], headers={"Authorization": token}, trust_env=False).status_code == 401


def test_another_servers_page_that_a_bookmark_loaded_gets_nothing_once_pkd_is_back(command, tab, root):
    first = command.json("ui", "--no-open")
    tab.goto(first["url"])
    expect(tab.get_by_role("navigation", name="Pages")).to_be_visible()
    command("stop")
    with another_server_on(urlsplit(first["url"]).port):
        tab.goto(f"{origin_of(first)}/timeline")
        expect(tab.locator("body")).to_contain_text("proof")

    command("ui", "--no-open")
    expect(open_as_pkd_ui_does(tab, root).get_by_role("navigation", name="Pages")).to_be_visible()
    with_all_that_its_origin_holds = """async () => {
        const answerTo = (asked) => new Promise((resolve) => (asked.onsuccess = () => resolve(asked.result)));
        const database = await answerTo(indexedDB.open("pkd"));
        const { token } = await answerTo(database.transaction("keys").objectStore("keys").get("key"));
        return (await fetch("/", { headers: { Authorization: `Bearer ${token}` } })).status;
    }"""
    assert tab.evaluate(with_all_that_its_origin_holds) == 401


def test_text_out_of_sight_outlasts_a_restart_and_a_tab_at_the_plain_address_stays_there(command, tab, root):
    first = command.json("ui", "--no-open")
    plain, plain_origin = tab.context.new_page(), first["mcp_url"].removesuffix("/mcp")
    plain.goto(f"{plain_origin}/timeline#token={first['token']}")
    expect(plain.get_by_role("navigation", name="Pages")).to_be_visible()
    tab.goto(first["url"])
    expect(tab.get_by_role("navigation", name="Pages")).to_be_visible()
    tab.keyboard.press("c")
    tab.get_by_role("textbox", name="Title").fill("Half a thou")

    command("stop")
    again = command.json("ui", "--no-open")
    expect(tab.get_by_role("heading", name="This page needs its token")).to_be_visible()
    tab.reload()
    tab.goto(again["url"])
    expect(tab.get_by_role("navigation", name="Pages")).to_be_visible()
    tab.keyboard.press("c")
    expect(tab.get_by_role("textbox", name="Title")).to_have_value("Half a thou")
    tab.get_by_role("textbox", name="Title").clear()

    tab.goto(f"{plain_origin}/#token={again['token']}")
    command("add", "Made since")
    expect(plain.get_by_role("main")).to_contain_text("Made since")
    assert plain.url == f"{plain_origin}/timeline"
