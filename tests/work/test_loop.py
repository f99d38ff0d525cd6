"""Planning and working through the installed command."""

import json

from tests.support.trees import snapshot

SCREENS = "login cart search help map chat feed tour shop news mail home"


def plan_of_an_epic():
    """Each of twelve tasks waits for the one before it."""
    tasks = [
        {"title": f"Port the {part} screen", "parent": "$0", "acceptance_criteria": ["It builds", "It is tested"]}
        | ({"blocked_by": [f"${position}"]} if position else {})
        for position, part in enumerate(SCREENS.split())
    ]
    return [{"tool": "create_workitem", "arguments": each} for each in [{"title": "Port it", "type": "epic"}, *tasks]]


async def test_an_agent_plans_an_epic_and_works_it_to_the_end_with_the_listed_tools(git, command):
    async def call(tool, **arguments):
        assert tool in listed
        reply = await client.call_tool(tool, arguments)
        assert not reply.is_error, reply.structured_content
        return reply.structured_content, len(reply.content[0].text.encode())

    async with command.mcp() as client:
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert len(listed) <= 36
        plan, size = await call("apply_batch", operations=plan_of_an_epic())
        epic, *tasks = [each["id"] for each in plan["results"]]
        assert (len(snapshot(command.root)), size < 2000) == (26, True)
        for task, following in zip(tasks, [*tasks[1:], epic], strict=True):
            files = len(snapshot(command.root))
            claimed, claim_size = await call("claim_workitem")
            assert (claimed["id"], "- [ ] It is tested" in claimed["body"]) == (task, True)
            closed, close_size = await call(
                "close_workitem", id=task, criteria_met=[each["number"] for each in claimed["criteria"]]
            )
            assert (closed["state"], closed["warnings"], closed["now_ready"]) == ("done", [], [following])
            assert claim_size + close_size < 2000
            assert len(snapshot(command.root)) == files + 2
        assert (await call("get_entity", id=epic))[0]["progress"] == {"done": 12, "total": 12}
        await call("close_workitem", id=epic)
        assert (await call("query_entities", kind="WorkItem", state="open"))[0]["total"] == 0


def test_the_commands_take_several_ids_all_or_none_and_leave_no_drift_in_a_clone(git, command, tmp_path):
    def add(*arguments):
        return command("add", *arguments).stdout.strip()

    def states():
        return {row["id"]: row["state"] for row in command.json("list", "--all")["result"]}

    epic = add("Sign-in", "-t", "epic")
    first = add("Login times out", "-t", "bug", "--parent", epic, "-c", "It waits", "-c", "It says so")
    second = add("Remember me", "-t", "feature", "--parent", epic, "--blocked-by", first, "--due", "2030-1-5")
    again = command("add", "Fix: the login is timing out")
    assert first in again.stderr
    copy = again.stdout.strip()
    git.commit()

    before = snapshot(command.root)
    for refused in (["close", copy, epic], ["move", copy, first, "done"], ["delete", copy, first]):
        assert command(*refused, check=False).returncode == 1
    assert "pkd close" in command("move", first, "done", check=False).stderr
    assert command("set", first, "NoSuchThing", "priority=low", check=False).returncode == 1
    assert snapshot(command.root) == before

    command("set", first, second, "priority=high")
    command("move", first, second, "in-progress")
    assert "1 of 2" in command("check", first, "2").stdout
    command("close", copy, "--duplicate-of", first)
    assert "1. It waits" in command("close", epic, second, first).stderr
    assert states() == {epic: "done", first: "done", second: "done", copy: "cancelled"}
    command("reopen", first, copy)
    command("delete", copy)
    assert states() == {epic: "done", first: "backlog", second: "done"}
    assert [row["id"] for row in command.json("list", "-t", "bug", "-p", "high", "--sort", "due")["result"]] == [first]

    git.commit()
    git.clone(tmp_path / "clone")
    for each in (command, command.at(tmp_path / "clone")):
        assert each.call("list_drift")["result"] == []
        assert each.call("run_pk_doctor")["findings"] == []


async def test_a_list_without_a_limit_fits_and_its_cursor_reaches_every_row(command):
    operations = [
        {"tool": "create_workitem", "arguments": {"title": f"Überall {number}", "description": "wordy " * size}}
        for number, size in enumerate([5000, *[100] * 44])
    ]
    async with command.mcp() as client:
        await client.call_tool("apply_batch", {"operations": operations})
        for tool, arguments in [
            ("query_entities", {"kind": "WorkItem"}),
            ("query_entities", {"kind": "WorkItem", "sort": "priority"}),
            ("query_workitems", {}),
            ("search_entities", {"text": "wordy"}),
            ("query_events", {}),
            ("ready_work", {}),
        ]:
            ids, cursor = [], None
            while cursor or not ids:
                page = (await client.call_tool(tool, arguments | {"cursor": cursor})).structured_content
                assert len(json.dumps(page)) <= 8000, tool
                assert page.get("total", 45) == 45
                ids, cursor = ids + [row["id"] for row in page["result"]], page["next_cursor"]
            whole = (await client.call_tool(tool, arguments | {"limit": 50})).structured_content["result"]
            assert (ids, len(ids)) == ([row["id"] for row in whole], 45)
            assert not any("truncated" in row for row in whole)
