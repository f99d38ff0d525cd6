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
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"salt": "0" * 64, "proof": "0" * 64}).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield tokens
        finally:
            server.shutdown()


def test_tabs_and_bookmarks_open_with_the_link_and_outlive_a_hang_and_a_restart(command, tab, root):
    command("add", "A secret plan")
    first = command.json("ui", "--no-open")
    origin = first["mcp_url"].removesuffix("/mcp")
    tab.goto(origin)
    expect(tab.get_by_role("heading", name="This page needs its token")).to_be_visible()
    assert "secret" not in tab.content()

    other = tab.context.new_page()
    other.goto((root / ".pkd/open.html").as_uri(), wait_until="commit")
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

    command("stop")
    expect(offline).to_be_visible()
    with another_server_on(urlsplit(origin).port) as sent_meanwhile:
        tab.get_by_role("link", name="Overview").click()
        expect(tab.get_by_role("log")).to_contain_text("cannot be opened")
    assert (tab.url, sent_meanwhile) == (f"{origin}/", [])

    tab.get_by_role("searchbox").fill("half a wo")
    assert command.json("ui", "--no-open")["mcp_url"] == first["mcp_url"]
    command("add", "Made since")
    for each in (tab, other):
        expect(each.get_by_role("main")).to_contain_text("Made since")
    expect(offline).to_be_hidden()
    expect(tab.get_by_role("searchbox")).to_have_value("half a wo")
    other.goto(f"{origin}/search#token=wrong")
    expect(other.get_by_role("link", name="Made since", exact=True)).to_be_visible()
    expect(other.locator("html")).to_have_css("color-scheme", "dark")
    for token in old_tokens:
        assert httpx2.get(origin, headers={"Authorization": token}, trust_env=False).status_code == 401
