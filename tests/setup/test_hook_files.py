import json
import subprocess
from pathlib import Path

import pytest

from pkd import __version__
from pkd.cli.integrations import json_edit
from pkd.cli.integrations.client_checks import client_findings
from pkd.cli.integrations.clients import CLIENTS
from tests.support.trees import edit, write

SETTINGS = ".claude/settings.json"
MINE = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "./not-pkd hook ]"}]}'


def hooks_in(root, name):
    hooks = CLIENTS[name].hooks
    return hooks.installed_in((root / hooks.file).read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize("name", CLIENTS)
def test_hooks_come_by_default_and_can_be_declined_or_taken_out(root, setup, files, name):
    assert "hook" not in setup(name, "--no-hooks")["notes"][0]
    without = files()
    assert not any(b"pkd hook" in content for content in without.values() if content is not True)
    assert "hooks" in setup(name)["notes"][0]
    assert {each.command for each in hooks_in(root, name)} == {f"pkd hook {name} || true"}
    assert client_findings(str(root)) == []
    setup(name, "--no-hooks")
    assert files() == without


def test_a_hook_blocks_nothing_for_a_teammate_with_an_older_pkd(root, tmp_path, setup):
    setup("claude")
    write(tmp_path / "old/pkd", "#!/bin/sh\nexit 2\n").chmod(0o755)
    for hook in hooks_in(root, "claude"):
        assert subprocess.run(hook.command, shell=True, env={"PATH": str(tmp_path / "old")}).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "permissions": {"allow": ["Bash(pkd hook:*)"]}\n}\n',
        f'{{"hooks": {{"PreToolUse": [{MINE}], "Stop": [{MINE}]}}}}',
        f'{{\n\t"hooks": {{\n\t\t"PreToolUse": [\n\t\t\t{MINE}, // mine\n\t\t],\n\t}},\n}}',
        f'\ufeff{{\r\n  "hooks": {{\r\n    "SessionStart": [\r\n      {MINE} // mine\r\n    ]\r\n  }}\r\n}}\r\n',
        '{\n  "hooks": {\n    "PreToolUse": [\n      // none yet\n    ]\n  }\n}\n',
    ],
)
def test_a_users_own_hooks_stay_first_and_keep_every_byte(root, setup, text):
    file = write(root / SETTINGS, text)
    setup("claude")
    before, after = (json_edit.load(each.removeprefix("\ufeff")) for each in (text, file.read_text()))
    assert {each.event for each in hooks_in(root, "claude")} == {"SessionStart", "PreToolUse"}
    assert all(after["hooks"][event][: len(own)] == own for event, own in before.get("hooks", {}).items())
    assert after.get("permissions") == before.get("permissions")
    assert setup("claude")["changes"] == []
    setup("claude", "--remove")
    assert file.read_bytes().decode() == text


def test_a_hook_that_the_user_changed_stays_and_is_removed_without_its_neighbours(root, setup):
    own, other = {"command": "uv run pkd hook claude || true"}, {"command": "lint"}
    file = write(root / SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"hooks": [own, other, own]}]}}))
    setup("claude")
    assert json.loads(file.read_text())["hooks"]["PreToolUse"] == [{"hooks": [own, other, own]}]
    setup("claude", "--remove")
    assert json.loads(file.read_text()) == {"hooks": {"PreToolUse": [{"hooks": [other]}]}}


def test_cursors_file_has_a_version_for_as_long_as_it_has_hooks(root, setup):
    setup("cursor")
    edit(file := root / ".cursor/hooks.json", '"hooks": {', '"hooks": {"stop": [{"command": "x"}],')
    setup("cursor", "--remove")
    assert json.loads(file.read_text()) == {"version": 1, "hooks": {"stop": [{"command": "x"}]}}


@pytest.mark.parametrize("text", ["{", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', '{"hooks": {}, "hooks": {}}'])
def test_a_broken_hook_file_stops_set_up_only_if_it_must_be_changed(root, setup, files, text):
    write(root / SETTINGS, text)
    before = files()
    assert SETTINGS in setup("claude", refused=True)["error"]
    assert files() == before
    setup("claude", "--no-hooks"), setup("claude", "--remove")
    assert files() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        (".mcp.json", '"mcp"', '"mcp"]', "client_broken"),
        (".mcp.json", '"mcp"', '"serve"', "client_broken"),
        (".mcp.json", '"command"', '"comand"', "client_broken"),
        (".mcp.json", '"command": "pkd"', '"command": ".venv/bin/pkd"', "client_command_missing"),
        (".mcp.json", "{", "{ // mine", "client_broken"),
        (SETTINGS, "{", "{{", "client_broken"),
        (SETTINGS, '"timeout": 15', '"timeout": 15,', "client_broken"),
        (SETTINGS, "hook claude", "hook gemini", "client_broken"),
        (SETTINGS, " || true", "", "client_broken"),
        (SETTINGS, '"pkd hook', '"/gone/pkd hook', "client_command_missing"),
        (SETTINGS, "SessionStart", "SessionBegin", "client_incomplete"),
        (SETTINGS, "{", '{"disableAllHooks": true,', "client_unapproved"),
        (SETTINGS, "{", '{"disabledMcpjsonServers": ["pkd"],', "client_unapproved"),
        ("AGENTS.md", "get_briefing", "get_brief", "client_incomplete"),
        ("AGENTS.md", "<!-- pkd:end -->", "", "client_broken"),
    ],
)
def test_doctor_finds_what_keeps_a_client_from_pkd(root, setup, file, old, new, code):
    setup("claude")
    edit(root / file, old, new)
    assert [(each.code, each.path) for each in client_findings(str(root))] == [(code, file)]


@pytest.mark.parametrize(
    ("name", "file", "text", "said"),
    [
        ("gemini", ".gemini/settings.json", '{"mcp": {"allowed": ["mine"]}}', "mcp.allowed lacks pkd"),
        ("gemini", ".gemini/settings.json", '{"mcp": {"excluded": ["pkd"]}}', "mcp.excluded"),
        ("gemini", ".gemini/settings.json", "\ufeff{}", "byte order mark"),
        ("gemini", ".gemini/settings.json", '{ // mine\n"mcp": {"allowed": ["pkd", "a,]"]}}', None),
        ("codex", ".codex/config.toml", '[mcp_servers.pkd]\ncommand = "pkd"\nargs = ["mcp"]\nenabled = false', "off"),
        ("codex", ".codex/hooks.json", "{\n// mine\n}", "hooks.json:2: The client cannot read a file with a comment"),
        ("claude", ".mcp.json", '{"mcpServers": {"pkd": {"command": "pkd"}}}', "`pkd setup claude --remove`"),
        ("claude", ".mcp.json", '\ufeff{"mcpServers": {"mine": {"url": "http://localhost"}}}', None),
        ("vscode", ".vscode/mcp.json", '{"servers": {}, // mine\n}', None),
    ],
)
def test_set_up_names_what_in_the_users_own_settings_keeps_pkd_out(root, setup, name, file, text, said):
    write(root / file, text)
    assert [said in note for note in setup(name)["notes"][1:]] == ([True] if said else [])


def test_doctor_finds_hooks_without_a_server(root, setup):
    setup("claude")
    (root / ".mcp.json").unlink()
    assert [each.code for each in client_findings(str(root))] == ["client_incomplete"]


def test_doctor_tells_a_user_of_codex_to_approve_the_hooks(root, own_home, setup, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    setup("codex")
    trust = f'[projects."{root}"]\ntrust_level = "trusted"\n'
    file = write(own_home / ".codex/config.toml", trust)
    assert ["/hooks" in each.message for each in client_findings(str(root))] == [True]
    keys = (f"{root}/.codex/hooks.json:{event}:0:0" for event in ("session_start", "pre_tool_use"))
    file.write_text(trust + "".join(f'[hooks.state."{key}"]\ntrusted_hash = "sha256:0"\n' for key in keys))
    assert client_findings(str(root)) == []


def test_the_command_reports_clients_without_failing_and_passes_over_others_files(
    root, setup, command, take_pkd_off_path
):
    write(root / ".cursor/mcp.json", "{ broken, and not ours")
    setup("codex", "--no-hooks")
    take_pkd_off_path()
    report = command.json("doctor", "--check", "clients")
    assert (report["codes"], report["totals"]["warning"]) == ({"client_command_missing": 1}, 1)
    assert "The command `pkd` cannot be found" in command("doctor").stdout


def test_the_registry_entry_is_of_this_version():
    assert json.loads(Path(__file__).parents[2].joinpath("server.json").read_text())["version"] == __version__
