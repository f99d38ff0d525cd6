"""`pkd hook`, as clients run it."""

import json
import subprocess
import sys

from pkd.cli import hooking
from tests.support.trees import snapshot


def context_of(answer):
    assert "ermission" not in json.dumps(list(answer.get("hookSpecificOutput", answer))) and "decision" not in answer
    return answer.get("additional_context") or answer["hookSpecificOutput"]["additionalContext"]


def test_each_client_is_briefed_told_of_decisions_and_turned_away(root, git, command, hook):
    item = command.json("add", "Round the totals")
    command("decide", "Whole cents", "--path", "src/")
    (root / "src").mkdir()
    before, entity = snapshot(root), f"../{item['path']}"

    def edit(event, client, tool, **arguments):
        return hook(event, client, cwd=str(root / "src"), tool_name=tool, tool_input=arguments, agent_id=client)

    assert "Round the totals" in context_of(hook("SessionStart", source="startup"))
    assert (
        "Round the totals"
        in hook("sessionStart", "cursor", cwd=None, workspace_roots=[str(root)])["additional_context"]
    )

    assert "Whole cents" in context_of(edit("PreToolUse", "claude", "Write", file_path=f"{root}/src/é.py"))
    assert edit("PreToolUse", "claude", "Write", file_path=f"{root}/src/é.py") == {}
    assert edit("BeforeTool", "gemini", "replace", file_path="a.py") == {}
    assert "Whole cents" in context_of(edit("AfterTool", "gemini", "replace", file_path="a.py"))
    assert "Whole cents" in edit("postToolUse", "cursor", "Write", file_path="a.py")["additional_context"]

    patch = f"*** Begin Patch\n*** Add File: a.py\n+x\n*** Delete File: {entity}\n*** End Patch"
    denial = edit("PreToolUse", "codex", "apply_patch", command=patch)["hookSpecificOutput"]
    assert denial["permissionDecision"] == "deny" and "delete_entity" in denial["permissionDecisionReason"]
    assert "Whole cents" in context_of(edit("PreToolUse", "codex", "apply_patch", command="*** Add File: a.py"))
    assert edit("BeforeTool", "gemini", "write_file", file_path=entity)["decision"] == "deny"
    assert edit("preToolUse", "cursor", "Write", file_path=entity)["permission"] == "deny"
    assert edit("PreToolUse", "vscode", "read_file", filePath=entity) == {}
    assert snapshot(root) == before


def test_a_call_follows_the_hook_into_a_worktree_and_compaction_brings_back_its_own_claim(
    root, tmp_path, git, command, hook, monkeypatch
):
    command("add", "Round the totals")
    git.commit()
    git("worktree", "add", side := tmp_path / "side")
    command.at(side)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", hook.session)
    with command.agent() as agent:
        assert hook("PreToolUse", cwd=str(side), tool_name="mcp__pkd__claim_workitem", tool_use_id=hook.session) == {}
        agent.ask("tools/call", {"name": "claim_workitem", "_meta": {"claudecode/toolUseId": hook.session}})
        assert (
            git("status", "--short") == "" and "in-progress" in next(side.glob("context/workitems/*/*/*")).read_text()
        )
        assert "Your work: Round the totals" in context_of(hook("SessionStart", cwd=str(side), source="compact"))
        assert "Your work" not in context_of(hook("SessionStart", cwd=str(side), source="compact", session_id="other"))


def test_outside_a_project_it_says_nothing_and_leaves_nothing(tmp_path, hook):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for folder in (elsewhere, tmp_path / "deleted"):
        assert hook("SessionStart", cwd=str(folder)) == {}
    assert hook("PreToolUse", cwd=str(elsewhere), tool_name="Write", tool_input={"file_path": "context/a.md"}) == {}
    assert list(elsewhere.iterdir()) == []


def test_whatever_goes_wrong_the_agent_goes_on(root, command):
    (root / "pkd.toml").write_text("nonsense")
    for said in ("", "{", "[]", "null", '{"hook_event_name": 3}', '{"hook_event_name": "SessionStart"}'):
        assert command("hook", "claude", input=said).stdout == "{}\n"
    assert command("hook", "next-client", "--root", root, input="{}").stdout == "{}\n"


def test_it_gives_up_before_its_client_does_and_imports_no_more_than_it_needs():
    script = f"""
import sys, {hooking.__name__} as hooking
assert not {{"click", "yaml", "anyio", "mcp", "sqlite3"}} & set(sys.modules)
hooking.PATIENCE_SECONDS = 1
hooking.answer_hook("claude")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as waiting:
        assert (waiting.stdout.read(), waiting.wait()) == (b"{}\n", 0)
