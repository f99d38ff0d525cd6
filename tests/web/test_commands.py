"""Turning HTTP on from the command line."""

import os
import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx2
import pytest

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
    assert first["url"] == f"http://127.0.0.1:{first['port']}/#token={first['token']}"
    assert "already on port" in command("ui", "--no-open", "--port", first["port"] - 1, check=False).stderr

    headers = {"Authorization": f"Bearer {first['token']}"}
    with httpx2.stream("GET", first["mcp_url"].replace("/mcp", "/notices"), headers=headers, trust_env=False) as stream:
        lines = stream.iter_lines()
        assert "connected" in next(lines)
        command("stop")
        assert not command.json("status")["running"]

    started = command("start", f"--http={first['port']}").stdout
    assert first["mcp_url"] in started
    assert ui(command) == first
    log = (root / ".pkd/daemon.log").read_text()
    assert first["token"] not in started + log
    assert "ERROR" not in log


def test_a_token_that_a_stranger_may_have_been_sent_is_never_used_again(root):
    state = StateFolder(root, None)
    first = Address.take(state, 0)
    first.publish(state)
    unnamed = Address.take(state, 0)
    with first.listener, unnamed.listener, pytest.raises(InvalidArgument):
        assert unnamed.listener.getsockname()[0] == "127.0.0.1"
        Address.take(state, first.port)
    named = Address.take(state, first.port)
    with named.listener:
        assert first.token not in (unnamed.token, named.token)


def test_the_last_port_and_its_key_come_back_with_new_tokens_unless_the_port_is_taken(root):
    state = StateFolder(root, None)
    first = Address.take(state, 0)
    first.publish(state)
    first.listener.close()
    again, beside = Address.take(state, 0), Address.take(state, 0)
    with again.listener, beside.listener:
        assert (again.port, again.key) == (first.port, first.key)
        assert {again.token, again.page_token}.isdisjoint({first.token, first.page_token})
        assert beside.port != first.port and beside.key != first.key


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
