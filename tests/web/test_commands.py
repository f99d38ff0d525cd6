"""Turning HTTP on from the command line."""

import os
import re
import socket
import stat
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx2
import pytest

from pkd.client import system
from pkd.model.errors import InvalidArgument
from pkd.store.state import StateFolder
from pkd.web.address import Address


def ui(command, *flags):
    address = command.json("ui", "--no-open", *flags)
    return address | {"port": urlsplit(address["url"]).port}


def test_http_is_off_until_asked_for_and_keeps_the_token_of_a_named_port_across_restarts(command, root):
    command("start")
    assert not (root / ".pkd/http.json").exists()
    first = ui(command)
    assert re.fullmatch(rf"http://pkd-\w{{16}}\.localhost:{first['port']}/#token={first['token']}", first["url"])
    assert "already on port" in command("ui", "--no-open", "--port", first["port"] - 1, check=False).stderr

    headers = {"Authorization": f"Bearer {first['token']}"}
    with httpx2.stream("GET", first["mcp_url"].replace("/mcp", "/notices"), headers=headers, trust_env=False) as stream:
        lines = stream.iter_lines()
        assert "connected" in next(lines)
        command("stop")
        assert not command.json("status")["running"]

    started = command("start", f"--http={first['port']}").stdout
    assert first["mcp_url"] in started
    again = ui(command)
    assert again.pop("url") != first.pop("url")
    assert again == first
    log = (root / ".pkd/daemon.log").read_text()
    assert first["token"] not in started + log
    assert "ERROR" not in log


@pytest.fixture
def take(root):
    """As a daemon's run does. The ports are held until the test ends, or gives them up."""
    state, taken = StateFolder(root, None), []

    def taking(port=0, *, publish=False):
        taken.append(address := Address.take(state, port))
        if publish:
            address.publish(state)
        return address

    yield taking
    for address in taken:
        give_up(address)


def give_up(address):
    for listener in address.listeners:
        listener.close()


def test_a_token_that_a_stranger_may_have_been_sent_is_never_used_again(take):
    first, unnamed = take(publish=True), take()
    assert {each.getsockname()[0] for each in unnamed.listeners} <= {"127.0.0.1", "::1"}
    with pytest.raises(InvalidArgument):
        take(first.port)
    give_up(first)
    assert first.token not in (unnamed.token, take(first.port).token)


def test_the_last_port_and_its_key_come_back_with_new_tokens_and_a_new_host_unless_the_port_is_taken(take):
    give_up(first := take(publish=True))
    again, beside = take(), take()
    assert (again.port, again.key) == (first.port, first.key)
    assert {again.token, again.page_token, again.page_host}.isdisjoint({first.token, first.page_token, first.page_host})
    assert beside.port != first.port and beside.key != first.key


def test_a_port_is_not_shared_with_whoever_holds_it_on_ipv6(take):
    first = take(publish=True)
    if len(first.listeners) == 1:
        pytest.skip("this machine has no ::1")
    first.listeners[0].close()
    assert take().port != first.port
    with pytest.raises(InvalidArgument, match="cannot be used"):
        take(first.port)


@pytest.mark.parametrize(("darwin", "has_own_host"), [("24.6.0", False), ("25.0.0", True)])
def test_where_safari_cannot_find_the_runs_own_host_the_port_is_new(take, monkeypatch, darwin, has_own_host):
    monkeypatch.setattr(system, "IS_MACOS", True)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release=darwin))
    give_up(first := take(publish=True))
    again = take()
    assert (again.page_host != "127.0.0.1", again.port == first.port) == (has_own_host, has_own_host)


def test_the_browser_is_given_a_private_file_rather_than_the_token(command, root, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n')
    browser.chmod(0o755)
    address = command.json("ui", env=os.environ | {"BROWSER": str(browser)})
    arguments = (tmp_path / "arguments").read_text().strip()
    opener = Path(url2pathname(urlsplit(arguments).path))
    assert address["token"] not in arguments
    assert address["url"] in opener.read_text()
    assert {stat.S_IMODE(file.stat().st_mode) for file in (opener, root / ".pkd/http.json")} == {0o600}


def test_a_port_that_is_taken_is_a_plain_error(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", f"--http={taken.getsockname()[1]}", check=False)
    assert done.returncode == 1
    assert "cannot be used" in done.stderr
    assert "Traceback" not in done.stderr
