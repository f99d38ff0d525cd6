"""A call that skips the SDK is answered as the SDK would answer it."""

import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from pkd.client.client import ENVELOPE
from tests.support.raw import Raw

STATELESS = ENVELOPE | {"io.modelcontextprotocol/clientInfo": {"name": "some-agent", "version": "1"}}


@pytest.fixture
def connect(command):
    endpoint = command.json("start")["endpoint"]
    with ExitStack() as stack:

        def connected(**options):
            stream = stack.enter_context(closing(socket.socket(socket.AF_UNIX)))
            stream.connect(endpoint)
            return Raw(stream.makefile("rb"), stream.makefile("wb"), **options)

        yield connected


def test_later_calls_get_the_replies_that_first_calls_get(connect, command):
    item = command.call("create_workitem", title='Ünïcode, "quoted"\\')["id"]
    calls = [
        {"name": "get_entity", "arguments": {"id": item}},
        {"name": "get_entity", "arguments": {"id": "NoSuchThing"}},
        {"name": "get_entity", "arguments": None},
        {"name": "get_entity", "arguments": []},
        {"name": "no_such_tool"},
        {"name": 5},
    ]
    for meta in ({}, {"_meta": STATELESS}):
        known = connect(greet=not meta)
        known.ask("tools/call", {"name": "stats"} | meta)
        for call in calls:
            first, later = connect(greet=not meta).ask("tools/call", call | meta), known.ask("tools/call", call | meta)
            assert first | {"id": 0} == later | {"id": 0}


def test_a_call_with_another_envelope_is_judged_anew(connect):
    client = connect(greet=False)
    assert "error" in client.ask("tools/call", {"name": "stats"})
    client = connect(greet=False)
    assert "result" in client.ask("tools/call", {"name": "stats", "_meta": STATELESS})
    unknown_version = STATELESS | {"io.modelcontextprotocol/protocolVersion": "1999-01-01"}
    assert "error" in client.ask("tools/call", {"name": "stats", "_meta": unknown_version})


def test_a_later_call_reports_progress_and_can_be_cancelled(connect):
    client = connect()
    client.call("create_workitem", title="T")
    client.send({"id": "a", "method": "tools/call", "params": {"name": "reindex", "_meta": {"progressToken": "p"}}})
    progress = client.receive()["params"]
    assert (progress["progressToken"], progress["progress"], client.receive()["id"]) == ("p", 2, "a")
    client.send(
        b'{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":"run_pk_doctor"}}\n'
        b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"b"}}\n'
    )
    assert client.call("stats")["entities"] == 2


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads a process's libraries")
def test_commands_never_make_the_daemon_load_the_sdk(command, connect):
    libraries = Path(f"/proc/{command.call('gateway_health')['pid']}/maps")
    command("add", "Some work")
    assert "pydantic_core" not in libraries.read_text()
    connect()
    assert "pydantic_core" in libraries.read_text()
