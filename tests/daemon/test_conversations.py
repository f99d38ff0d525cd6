"""Which conversation calls, and where it works: through `pkd mcp`, as clients and their hooks tell it."""

import os
import subprocess
from contextlib import ExitStack
from subprocess import PIPE
from uuid import uuid4

import pytest

from pkd.client.conversations import note_conversation
from tests.support.command import PKD
from tests.support.raw import INITIALIZE, Raw
from tests.support.trees import snapshot


class Agent(Raw):
    def __init__(self, root, *flags, name="claude-code", session=None, capabilities=None):
        environment = os.environ | ({"CLAUDE_CODE_SESSION_ID": session} if session else {})
        self.process = subprocess.Popen([PKD, "mcp", *flags], cwd=root, env=environment, stdin=PIPE, stdout=PIPE)
        super().__init__(self.process.stdout, self.process.stdin, greet=False)
        greeting = {"clientInfo": {"name": name, "version": "1"}, "capabilities": capabilities or {}}
        self.ask("initialize", INITIALIZE | greeting)
        self.send({"method": "notifications/initialized"})

    def call(self, tool, meta=None, **arguments):
        reply = self.ask("tools/call", {"name": tool, "arguments": arguments, "_meta": meta or {}})
        return reply["result"]["structuredContent"]

    def leave(self):
        self.process.__exit__(None, None, None)


@pytest.fixture
def agent(command):
    with ExitStack() as stack:

        def start(*flags, **options):
            stack.callback((started := Agent(command.root, *flags, **options)).leave)
            return started

        yield start


@pytest.fixture
def worktree(git, command, tmp_path):
    git("worktree", "add", "-b", "side", tmp_path / "side tree")
    (tmp_path / "side tree/context").mkdir()
    return command.at(tmp_path / "side tree").root


def some_id():
    return str(uuid4())


def test_a_conversation_keeps_its_work_and_its_writes_across_restarts_and_in_its_shell(command, root, agent):
    ann, bob = some_id(), some_id()
    first, second = agent(session=ann), agent(session=bob)
    items = [command.call("create_workitem", title=title)["id"] for title in ("First", "Second")]
    assert [each.call("claim_workitem")["id"] for each in (first, second)] == items
    first.call("add_comment", id=items[0], text="By the first")
    second.call("add_comment", id=items[1], text="By the second")
    first.leave()
    command("stop")
    resumed = agent(session=ann)
    assert resumed.call("resume_work")["claim"] == {"status": "yours", "holder": "ACTOR-claude-code"}
    assert resumed.call("resume_work", id=items[1])["claim"]["status"] == "held"
    assert resumed.call("update_workitem", id=items[1], assignee="cy")["code"] == "already_claimed"
    assert [row["id"] for row in resumed.call("undo_events")["undone"]] == [items[0]]

    shell = {"env": os.environ | {"CLAUDE_CODE_SESSION_ID": bob}}
    assert command.json("resume", **shell)["id"] == items[1]
    added = command.json("add", "From the shell", **shell)["id"]
    assert [row["id"] for row in second.call("undo_events")["undone"]] == [added]
    assert "You have made no write" in command("undo", "--actor", "claude-code", check=False).stderr

    newcomer = agent(session=some_id())
    assert newcomer.call("undo_events")["code"] == "nothing_to_undo"
    assert newcomer.call("resume_work")["id"] is None
    second.leave()
    inherited = newcomer.call("resume_work")
    assert (inherited["id"], inherited["claim"]["inherited"]) == (items[1], True)
    assert agent(session=bob).call("resume_work", id=items[1])["claim"]["status"] == "held"
    assert newcomer.call("undo_events")["code"] == "nothing_to_undo"
    assert not any(each.encode() in text for text in snapshot(root).values() for each in (ann, bob))
    assert newcomer.call("run_pk_doctor")["findings"] == []


def test_codexs_threads_on_one_server_are_told_apart(command, agent):
    codex, (one, two) = agent(name="codex-mcp-client"), ({"threadId": some_id()} for _ in range(2))
    made = [codex.call("create_workitem", thread, title="T")["id"] for thread in (one, two)]
    assert [codex.call("claim_workitem", thread)["id"] for thread in (one, two)] == made
    assert [codex.call("resume_work", thread)["id"] for thread in (one, two)] == made
    undone = command.json("undo", env=os.environ | {"CODEX_THREAD_ID": one["threadId"]})["undone"]
    assert [(row["id"], row["state"]) for row in undone] == [(made[0], "backlog")]
    taken = codex.call("claim_workitem", one, id=made[1], take_over=True)
    assert taken["event_id"] and codex.call("resume_work", two)["notices"][0]["type"] == "claim"


def test_calls_follow_what_a_hook_saw_but_never_into_another_repository(worktree, root, agent, tmp_path):
    session = some_id()
    claude, pinned = agent(session=session), agent("--root", root, session=session)

    def create(client=claude, meta=None):
        made = client.call("create_workitem", meta, title="T")
        places = [place for place in (root, worktree) if (place / made["path"]).exists()]
        return *places, *(notice["type"] for notice in made.get("notices", ()))

    assert create() == (root,)
    note_conversation("claude", session, str(worktree / "context"))
    assert create() == (worktree,)
    assert create(pinned) == (root, "folder")
    note_conversation("claude", session, str(root), agent_id="helper", call_id=(call := some_id()))
    assert create(meta={"claudecode/toolUseId": call}) == (root,)
    assert create() == (worktree,)
    subprocess.run(["git", "clone", "-q", root, worktree / "clone"], check=True)
    note_conversation("claude", session, str(worktree / "clone"))
    assert create() == (root, "folder")

    note_conversation("claude", session, str(root))
    held = claude.call("claim_workitem")["id"]
    note_conversation("claude", some_id(), str(root), call_id=(call := some_id()))  # as after /clear
    cleared = claude.call("resume_work", {"claudecode/toolUseId": call}, id=held)
    assert cleared["claim"]["status"] == "held"  # the pinned server still speaks for the old one
    pinned.leave()
    assert claude.call("resume_work")["claim"]["inherited"]


def test_a_server_that_is_told_no_conversation_takes_its_programs(command, agent):
    gemini, other = agent(name="gemini-cli-mcp-client"), agent(name="other")
    hook = f"from pkd.client.conversations import *; note_conversation('gemini', '{some_id()}', '{command.root}')"
    subprocess.run(["sh", "-c", '"$0" -c "$1" || true', os.path.join(os.path.dirname(PKD), "python"), hook])
    made = [each.call("create_workitem", title="T")["id"] for each in (gemini, other)]
    assert [row["id"] for row in command.json("undo", env=os.environ | {"GEMINI_CLI": "1"})["undone"]] == made[:1]


def test_calls_wait_for_the_clients_roots_and_follow_them(worktree, root, agent):
    client = agent(capabilities={"roots": {"listChanged": True}})
    for roots, expected in [([worktree], worktree), ([worktree, root], root), ([], root)]:
        question = client.receive()
        assert question["method"] == "roots/list"
        client.send({"id": 1, "method": "tools/call", "params": {"name": "gateway_health"}})
        client.send({"id": question["id"], "result": {"roots": [{"uri": each.as_uri()} for each in roots]}})
        assert client.receive()["result"]["structuredContent"]["root"] == str(expected)
        client.send({"method": "notifications/roots/list_changed"})
    client.send({"id": client.receive()["id"], "error": {"code": -32601, "message": "No."}})
    assert client.call("gateway_health")["root"] == str(root)


def test_work_claimed_before_entering_a_worktree_is_found_there_and_can_be_moved(command, git, agent, tmp_path):
    item = command.call("create_workitem", title="Parser")["id"]
    git.commit()
    claude, other = agent(session=(session := some_id())), agent(session=some_id())
    claude.call("claim_workitem")
    assert "another conversation of claude-code" in other.call("claim_workitem", id=item)["error"]
    assert "may still be working" in other.call("close_workitem", id=item)["warnings"][0]
    other.call("undo_events")

    git("worktree", "add", "-b", "side", tmp_path / "side")
    side = command.at(tmp_path / "side")
    shell = {"env": os.environ | {"CLAUDE_CODE_SESSION_ID": session}}
    resumed = side.json("resume", **shell)
    assert (resumed["id"], "your own" in resumed["next"]) == (item, True)
    assert "your own" in side("close", item, check=False, **shell).stderr
    assert "your own" not in side("close", item, check=False).stderr
    side("claim", item, "--take-over", **shell)
    assert side.json("resume", **shell)["claim"]["status"] == "yours"
    assert side.json("close", item, **shell)["warnings"] == []

    only_here = claude.call("create_workitem", title="Uncommitted")["id"]
    claude.call("claim_workitem", id=only_here)
    assert only_here in side.json("resume", **shell)["next"]
