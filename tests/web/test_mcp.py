"""MCP over HTTP, with the SDK's own client in both eras."""

import anyio
import pytest
from mcp import types

from pkd.daemon.mcp_server import DRIFT_URI
from pkd.model import limits
from pkd.web import mcp_endpoint
from tests.support.trees import edit

in_both_eras = pytest.mark.parametrize("era", [{"mode": "legacy"}, {}], ids=["handshake", "stateless"])


def named(name):
    return types.Implementation(name=name, version="1")


async def result_of(client, tool, /, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


async def initialize(served):
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    reply = await post(served, "initialize", params)
    return {"Mcp-Session-Id": reply.headers["mcp-session-id"]}


async def post(served, method, params, headers=()):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return await served.http.post(
        "/mcp", json=message, headers={"Accept": "application/json, text/event-stream", **dict(headers)}
    )


@in_both_eras
async def test_a_client_writes_reads_and_is_named_in_the_log(served, era):
    async with served.mcp(client_info=named("planner"), **era) as client:
        assert "create_workitem" in {tool.name for tool in (await client.list_tools()).tools}
        made = await result_of(client, "create_workitem", title="Over HTTP")
        assert (await result_of(client, "get_entity", id=made["id"]))["title"] == "Over HTTP"
        assert (await result_of(client, "transition_workitem", id=made["id"], to_state="done"))["remedy"]
    [event] = await served.rows("query_events", subject=made["id"])
    assert "planner" in event["actor"]


@in_both_eras
async def test_a_request_may_be_as_large_as_on_the_socket(served, era):
    async with served.mcp(**era) as client:
        refusal = await result_of(client, "get_entity", id="x" * (limits.REQUEST_BYTES - limits.MEGABYTE))
    assert refusal["code"] == "not_found"


@in_both_eras
async def test_the_url_takes_the_options_of_the_stdio_command(served, era):
    async with served.mcp("?read_only=1&tools=all", **era) as client:
        listed = {tool.name for tool in (await client.list_tools()).tools}
        assert (await result_of(client, "create_workitem", title="No"))["code"] == "read_only"
    assert "describe_tiers" in listed
    assert "create_workitem" not in listed


async def test_a_misspelt_option_or_a_malformed_message_is_refused(served):
    assert "read_only" in (await served.http.post("/mcp?readonly=1", json={})).json()["error"]["message"]
    assert (await served.http.post("/mcp?tools=nonsense", json={})).status_code == 400
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    malformed = await served.http.post("/mcp", content=b"{", headers=headers)
    assert (malformed.status_code, malformed.json().keys()) == (400, {"jsonrpc", "error"})


@in_both_eras
async def test_each_client_is_told_of_a_hand_edit_once(served, era):
    path = await served.file(await served.add())
    async with served.mcp(client_info=named("one"), **era) as one, served.mcp(client_info=named("two"), **era) as two:
        edit(path, "state: backlog", "state: done")
        await served.settle()
        for client in (one, two):
            assert [notice["type"] for notice in (await result_of(client, "stats"))["notices"]] == ["drift"]
            assert "notices" not in await result_of(client, "stats")


async def test_subscribers_of_both_eras_all_hear_of_drift(served):
    path = await served.file(await served.add())
    heard = [anyio.Event(), anyio.Event()]

    def subscriber(event):
        async def on_message(message):
            if isinstance(message, types.ResourceUpdatedNotification) and message.params.uri == DRIFT_URI:
                event.set()

        return served.mcp(mode="legacy", message_handler=on_message)

    async with subscriber(heard[0]) as first, subscriber(heard[1]) as second, served.mcp() as stateless:
        for client in (first, second):
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=DRIFT_URI))
            await client.session.send_request(request, types.EmptyResult)
        async with stateless.listen(resource_subscriptions=[DRIFT_URI]) as events:
            edit(path, "state: backlog", "state: done")
            assert (await anext(events)).uri == DRIFT_URI
        for event in heard:
            await event.wait()


async def test_a_session_ends_when_its_client_says_so_or_too_many_came_after_it(served, monkeypatch):
    monkeypatch.setattr(mcp_endpoint, "_CLIENTS", 2)
    sessions = [await initialize(served) for _ in range(3)]
    await served.http.delete("/mcp", headers=sessions[1])
    assert [(await post(served, "ping", {}, session)).status_code for session in sessions] == [404, 404, 200]


async def test_an_open_stream_keeps_the_daemon_from_being_idle(served):
    session = await initialize(served)
    for path in ("/notices", "/mcp"):
        async with served.http.stream("GET", path, headers=session | {"Accept": "text/event-stream"}) as stream:
            assert stream.status_code == 200
            assert served.daemon.gateway.idle_seconds == 0
        with anyio.fail_after(20):
            while not served.daemon.gateway.idle_seconds:
                await anyio.lowlevel.checkpoint()
