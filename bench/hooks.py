"""What pkd costs an agent: the time of its hooks, and the tokens of one turn of the daily loop."""

import json
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import trees
from bench.clients import PKD, Client, Stdio
from bench.code import record_rules
from bench.measure import Figures, Table, timed_ms

_ROUNDS = 25
_LIST = "pkd list --json"
_LOOP_ITEMS, _LOOP_DECISIONS = 300, 10
_CHARACTERS_A_TOKEN = 4

Step = Callable[..., Any]


def times(entities: int, seed: int) -> Table:
    """Whole commands beside a running daemon. They take turns, so that all meet the same machine."""
    with trees.project() as root:
        items = trees.write_history(root, entities, seed)
        agent = Stdio(f"{PKD} mcp --actor claude-code", root)
        record_rules(agent)
        agent("claim_workitem")
        agent.close()
        trees.commit(root)
        entity_file = next(root.rglob(f"{items[0].id}.md"))
        taken = defaultdict(list)
        for number in range(_ROUNDS):
            taken[_LIST].append(timed_ms(partial(_run, root, ["list", "--json"], {}, "total")))
            for name, event, expected in _events(root, number, entity_file):
                said = event | {"cwd": str(root), "session_id": f"s{number}"}
                taken[name].append(timed_ms(partial(_run, root, ["hook", "claude"], said, expected)))
    medians: Figures = {name: statistics.median(each) for name, each in taken.items()}
    return {"ms": medians, "against the list": {name: each / medians[_LIST] for name, each in medians.items()}}


def _events(root: Path, number: int, entity_file: Path) -> Iterator[tuple[str, dict, str]]:
    """Each with its name, and with what its answer must hold."""

    def edit(file: Path) -> dict:
        return {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": str(file)}}

    yield "start", {"hook_event_name": "SessionStart", "source": "startup"}, "Ready"
    yield "after compaction", {"hook_event_name": "SessionStart", "source": "compact"}, "Your work"
    yield "first edit of a file", edit(root / f"src/part{number}/file.py"), f"Rule {number}"
    yield "second edit", edit(root / f"src/part{number}/file.py"), "{}"
    yield "edit of an entity", edit(entity_file), "deny"
    yield "before a tool of pkd's", {"hook_event_name": "PreToolUse", "tool_name": "mcp__pkd__ready_work"}, "{}"


def _run(root: Path, words: list[str], said: dict, expected: str) -> None:
    done = subprocess.run([PKD, *words], cwd=root, input=json.dumps(said), capture_output=True, text=True)
    assert expected in done.stdout and not done.stderr, done.stdout[:300] + done.stderr


def tokens(seed: int, peers: dict[str, str], skeletons: dict[str, str]) -> Table:
    """A token is four characters. A reply counts once, by its text. The tool list counts as it is sent, and again
    without what a client keeps from its model: output schemas, annotations and `_meta`."""
    runs = {"pkd": ("pkd", f"{PKD} mcp", _in_pkd)}
    if command := peers.get("processkit"):
        runs["processkit"] = ("processkit", command, _in_processkit)
        for limit in (15, 5):  # a briefing's longest and shortest lists
            runs[f"processkit, lists of {limit}"] = ("processkit", command, partial(_in_processkit, limit=limit))
    table = Table()
    for column, (name, command, loop) in runs.items():
        with trees.project(skeletons.get(name)) as root:
            for item in trees.generate(_LOOP_ITEMS, seed):
                trees.write_item(root, item)
            client = Stdio(command, root)
            try:
                client("reindex")
                _decide(client, names_paths=name == "pkd")
                table[column] = _cost(client, loop)
            finally:
                client.close()
    return table


def _decide(client: Client, *, names_paths: bool) -> None:
    for number, item in enumerate(trees.generate(_LOOP_DECISIONS, 0)):
        paths = {"applies_to": [f"src/part{number}/"]} if names_paths else {}
        client("record_decision", title=item.title, decision=item.words[:200], state="accepted", **paths)


def _cost(client: Client, loop: Callable[[Step], None]) -> Figures:
    replies = []

    def step(tool: str, /, **arguments: Any) -> Any:
        result = client.request("tools/call", {"name": tool, "arguments": arguments})
        replies.append(text := "".join(block["text"] for block in result["content"]))
        answer = result.get("structuredContent") or json.loads(text)
        assert not result.get("isError") and "error" not in answer, text[:300]
        return answer

    loop(step)
    listed = client.request("tools/list", {})["tools"]
    shown = [{field: tool[field] for field in ("name", "description", "inputSchema")} for tool in listed]
    sent, seen = (len(json.dumps(tools, separators=(",", ":"))) for tools in (listed, shown))
    said, instructions = sum(map(len, replies)), len(client.greeting.get("instructions", ""))
    sizes = {
        "tool list": sent,
        "replies": said,
        "together": sent + said,
        "together, as a model sees them, with the instructions": seen + said + instructions,
    }
    return {name: size / _CHARACTERS_A_TOKEN for name, size in sizes.items()} | {"calls": len(replies)}


# Both learn where things stand, take an item, read it and its decisions, note a finding, file a new item, and close.
_FINDING, _NEW_WORK = "The parser drops the last line.", "Keep the parser's last line"


def _in_pkd(step: Step) -> None:
    step("get_briefing")
    item = step("claim_workitem")["id"]
    step("get_code_context", paths=["src/part0/parser.py"])
    step("add_comment", id=item, text=_FINDING)
    step("create_workitem", title=_NEW_WORK, description=_FINDING)
    step("close_workitem", id=item)


def _in_processkit(step: Step, **paging: int) -> None:
    step("query_workitems", state="in-progress", **paging)
    item = step("query_workitems", state="backlog", **paging)["result"][0]["id"]
    step("update_workitem", id=item, assignee="ACTOR-bench")
    step("transition_workitem", id=item, to_state="in-progress")
    step("get_entity", id=item)
    step("query_decisions", state="accepted")
    step("log_event", event_type="workitem.note", summary=_FINDING, subject=item, actor="ACTOR-bench")
    step("create_workitem", title=_NEW_WORK, description=_FINDING)
    step("transition_workitem", id=item, to_state="review")
    step("transition_workitem", id=item, to_state="done")
