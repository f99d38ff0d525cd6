"""MCP over the relay and the socket, in both eras."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing

import anyio
import pytest
from mcp import MCPError, types

from pkd.client.client import ENVELOPE
from pkd.model import limits
from pkd.registry import listed_tools
from pkd.tools.definition import TOOLS
from pkd.work.instructions import INSTRUCTIONS
from pkd.work.prompts import PROMPTS
from tests.support.command import PKD
from tests.support.raw import INITIALIZE, Raw
from tests.support.trees import edit, write

both_eras = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture
def relay(command):
    with subprocess.Popen([PKD, "mcp"], cwd=command.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Raw(process.stdout, process.stdin)


@both_eras
async def test_an_agent_searches_writes_and_sees_an_editors_save(command, root, mode):
    async with command.mcp(mode=mode, client_info=types.Implementation(name="some-agent", version="1")) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert [json.loads(block.text) for block in result.content] == [result.structured_content]
            return result.structured_content | {"is_error": result.is_error}

        made = await call("create_workitem", title="Before")
        await call("transition_workitem", id=made["id"], to_state="in-progress")
        refusal = await call("transition_workitem", id=made["id"], to_state="done")
        assert refusal.keys() == {"error", "code", "remedy", "details", "is_error"}
        assert (refusal["is_error"], refusal["code"]) == (True, "invalid_transition")
        edit(root / made["path"], "Before", "Saved")
        assert [row["id"] for row in (await call("search_entities", text="saved"))["result"]] == [made["id"]]
        assert {row["actor"] for row in (await call("recent_events"))["result"]} == {"some-agent"}
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["plan", "handover", "triage"]
        assert "{sign-in}" in (await client.get_prompt("plan", {"goal": "{sign-in}"})).messages[0].content.text
        with pytest.raises(MCPError, match="Did you mean") as unknown:
            await client.call_tool("get_entiy", {})
        assert unknown.value.code == -32602
        assert client.instructions == INSTRUCTIONS
        assert (
            json.loads((await client.read_resource(f"pkd://entity/{made['id']}")).contents[0].text)["title"] == "Saved"
        )


async def test_the_default_list_is_small_and_every_tool_is_callable_all_the_same(command):
    async with (
        command.mcp() as default,
        command.mcp("--tools", "work,gates") as more,
        command.mcp("--tools", "all") as every,
    ):
        listed = [(await client.list_tools()).tools for client in (default, more, every)]
        assert not (await default.call_tool("list_gates", {})).is_error
        assert not (await default.call_tool("read_gateway_tool", {"name": "run_pk_doctor"})).is_error
        create = {"name": "create_workitem", "arguments": {"title": "T"}}
        for inner in (create, {"name": "call_gateway_tool", "arguments": create}):
            refusal = (await default.call_tool("read_gateway_tool", inner)).structured_content
            assert (refusal["code"], refusal["remedy"]) == ("read_only", "Use call_gateway_tool.")
        assert not (await default.call_tool("call_gateway_tool", {"name": "list_gates"})).is_error
        total = (await default.call_tool("gateway_health", {})).structured_content["tool_count"]
    assert len(listed[0]) <= 36
    assert len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in listed[0]])) <= 16_000
    assert {"create_gate", "query_workitems"} <= {tool.name for tool in listed[1]} - {tool.name for tool in listed[0]}
    assert len(listed[1]) < len(listed[2]) == total
    assert len(INSTRUCTIONS.encode()) < 1000
    hints = {tool.name: tool.annotations for tool in listed[2]}
    assert all(each.open_world_hint is False for each in hints.values())
    assert hints["delete_entity"].destructive_hint is hints["call_gateway_tool"].destructive_hint is True
    loop = [tool.name for tool in listed[0] if tool.meta == {"anthropic/alwaysLoad": True}]
    assert {"get_briefing", "claim_workitem", "close_workitem"} <= set(loop)
    assert all(hints[name].read_only_hint or hints[name].destructive_hint is False for name in loop)
    assert "Did you mean 'gate'" in command("mcp", "--tools", "gaet", input="", check=False).stderr


async def test_a_read_only_connection_hides_and_refuses_every_write(command):
    write_call = {"name": "create_workitem", "arguments": {"title": "T"}}
    async with command.mcp("--read-only", "--tools", "all") as client:
        assert not {"create_workitem", "create_archive", "apply_batch"} & {
            tool.name for tool in (await client.list_tools()).tools
        }
        for call in (write_call, {"name": "call_gateway_tool", "arguments": write_call}):
            assert (await client.call_tool(**call)).structured_content["code"] == "read_only"


async def test_an_alert_reaches_subscribers_of_both_eras_and_each_next_result_once(command, root):
    made = command.call("create_workitem", title="Before")
    token = made["id"].split("-")[2]
    uris = {"pkd://drift", f"pkd://entity/{made['id']}", f"pkd://entity/{token}"}
    heard, both_heard = set(), anyio.Event()

    async def on_message(message):
        if isinstance(message, types.ResourceUpdatedNotification):
            heard.add(message.params.uri)
            if heard == uris:
                both_heard.set()

    async with command.mcp(mode="legacy", message_handler=on_message) as old, command.mcp() as new:
        for uri in uris:
            await old.session.send_request(
                types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri)), types.EmptyResult
            )
        async with new.listen(resource_subscriptions=list(uris)) as events:
            edit(root / made["path"], "state: backlog", "state: done")
            waiting = set(uris)
            while waiting:
                waiting.discard((await anext(events)).uri)
        await both_heard.wait()
        for client in (old, new):
            first, second = [(await client.call_tool("stats", {})).structured_content for _ in range(2)]
            assert ([notice["id"] for notice in first["notices"]], "notices" in second) == ([made["id"]], False)
        assert json.loads((await new.read_resource("pkd://drift")).contents[0].text)["alerts"] == 1
    assert (root / ".pkd/daemon.log").read_text().count("was edited by hand") == 1


def test_an_alert_goes_to_the_desktop_and_to_a_command_as_data(command, root, tmp_path, own_home):
    os.mkfifo(told := tmp_path / "told")
    recorder = f"#!{sys.executable}\nimport json, sys\n"
    recorder += f"print(json.dumps([sys.argv[1:], sys.stdin.read()]), file=open({str(told)!r}, 'w'))"
    write(tmp_path / "bin/notify-send", recorder).chmod(0o755)
    write(own_home / ".config/pkd/config.toml", f"[notify]\ncommand = ['{tmp_path}/bin/notify-send', '$HOME']")
    command("start", "--notify-desktop", env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    made = command.call("create_workitem", title="Before")
    with os.fdopen(os.open(told, os.O_RDWR)) as lines:
        edit(root / made["path"], "state: backlog", "state: <b>$(touch owned)")
        (desktop, _), (arguments, given) = json.loads(lines.readline()), json.loads(lines.readline())
    assert "&lt;b&gt;$(touch owned)" in desktop[-1]
    assert (arguments, json.loads(given)["fields"]["state"]["after"]) == (["$HOME"], "<b>$(touch owned)")


def test_the_socket_speaks_plain_mcp_and_survives_bad_lines(command):
    with closing(socket.socket(socket.AF_UNIX)) as stream:
        stream.connect(command.json("start")["endpoint"])
        raw = Raw(stream.makefile("rb"), stream.makefile("wb"))
        huge = {
            "id": 7,
            "method": "tools/call",
            "params": {"name": "get_entity", "arguments": {"id": "x" * limits.REQUEST_BYTES}},
        }
        for line, reply_id in [
            (b"not json\n", "absent"),
            (b"[]\n", "absent"),
            (b'{"jsonrpc":"2.0","method":"ping","id":null}\n', "absent"),
            (b'{"id": 5}\n', 5),
            (b'{"jsonrpc":"2.0","method":"x","params":{"id":"\\ud800"},"id":6}\n', 6),
            (huge, 7),
        ]:
            raw.send(line)
            assert (reply := raw.receive()).get("id", "absent") == reply_id
            assert reply["error"]["message"]
        for goal, may_be_cut in (("add", True), ("add passkeys", False)):
            [message] = raw.ask("prompts/get", {"name": "plan", "arguments": {"goal": goal}})["result"]["messages"]
            assert ("only the first word" in message["content"]["text"]) == may_be_cut
        assert raw.ask("prompts/get", {"name": "plot"})["error"]["code"] == -32602
        assert raw.ask("resources/list")["result"]["resources"][0]["uri"] == "pkd://drift"


def test_a_client_that_gave_up_on_discovery_may_still_shake_hands(command):
    with subprocess.Popen([PKD, "mcp"], cwd=command.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Raw(process.stdout, process.stdin, greet=False)
        client.send({"id": "probe", "method": "server/discover", "params": {"_meta": ENVELOPE}})
        client.send({"method": "notifications/cancelled", "params": {"requestId": "probe"}})
        client.send({"id": "hello", "method": "initialize", "params": INITIALIZE})
        while (reply := client.receive())["id"] != "hello":
            pass
        assert reply["result"]["protocolVersion"] == INITIALIZE["protocolVersion"]
        client.send({"method": "notifications/initialized"})
        assert client.call("stats")["entities"] == 0


def test_every_tool_that_a_prompt_or_the_instructions_name_is_listed():
    listed = {tool.name for tool in listed_tools(None, read_only=False)}
    for text in [INSTRUCTIONS, *(prompt.text(None) for prompt in PROMPTS.values())]:
        assert listed >= set(re.findall(r"\w+", text)) & TOOLS.keys() != set()


def test_the_relay_carries_its_client_and_its_subscription_across_a_restart(relay, command, root):
    made = relay.call("create_workitem", title="Before")
    relay.ask("resources/subscribe", {"uri": "pkd://drift"})
    pid = relay.call("gateway_health")["pid"]
    command("stop")
    assert relay.call("gateway_health")["pid"] != pid
    relay.call("stats")
    edit(root / made["path"], "Before", "After")
    assert relay.receive()["params"] == {"uri": "pkd://drift"}


def test_a_write_in_flight_is_never_replayed_but_a_read_is(relay):
    pid = relay.call("gateway_health")["pid"]
    os.kill(pid, signal.SIGSTOP)
    relay.send(
        {"id": "write", "method": "tools/call", "params": {"name": "create_workitem", "arguments": {"title": "T"}}}
    )
    relay.send({"id": "read", "method": "tools/call", "params": {"name": "stats"}})
    for _ in range(4):  # more than a pipe holds, so the relay has read what came before
        relay.send(b" " * 60_000 + b"\n")
    os.kill(pid, signal.SIGKILL)
    replies = {reply["id"]: reply["result"]["structuredContent"] for reply in (relay.receive(), relay.receive())}
    assert (replies["write"]["code"], replies["read"]["entities"]) == ("outcome_unknown", 0)


def test_stopping_answers_the_writes_that_were_accepted(relay, command):
    pid = relay.call("gateway_health")["pid"]
    for number in range(30):
        relay.send(
            {"id": number, "method": "tools/call", "params": {"name": "create_workitem", "arguments": {"title": "T"}}}
        )
    replies = [relay.receive()]
    os.kill(pid, signal.SIGTERM)
    replies += [relay.receive() for _ in range(29)]
    made = {each["result"]["structuredContent"].get("id") for each in replies} - {None}
    assert {row["id"] for row in relay.call("query_workitems", limit=100)["result"]} == made


async def test_long_work_reports_progress(command):
    command.call("create_workitem", title="T")
    steps = []

    async def on_progress(done, total, message):
        steps.append((done, total))

    async with command.mcp() as client:
        await client.call_tool("reindex", {}, progress_callback=on_progress)
    assert steps == [(2, 2)]
