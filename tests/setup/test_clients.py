import json
import os
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from pkd.cli.integrations import json_edit
from pkd.cli.integrations.clients import CLIENTS
from tests.support.trees import write

OTHER = '"other": {"command": "x", "url": "http://a//b/*c*/,}"}'


def is_subsequence(short, long):
    remaining = iter(long)
    return all(each in remaining for each in short)


@pytest.mark.parametrize(
    ("client", "file", "section"),
    [
        ("claude", ".mcp.json", "mcpServers"),
        ("codex", ".codex/config.toml", "mcp_servers"),
        ("cursor", ".cursor/mcp.json", "mcpServers"),
        ("vscode", ".vscode/mcp.json", "servers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
    ],
)
def test_set_up_can_be_repeated_and_undone(root, setup, files, client, file, section):
    before = files()
    setup(client)
    text = (root / file).read_text()
    entry = (tomllib if file.endswith(".toml") else json).loads(text)[section]["pkd"]
    assert (entry["command"], entry["args"]) == ("pkd", ["mcp"])
    assert str(root) not in text
    assert "get_briefing" in (root / "AGENTS.md").read_text()
    assert setup(client)["changes"] == []
    setup(client, "--remove")
    assert files() == before
    assert setup(client, "--remove")["changes"] == []


async def test_cursor_reaches_the_project_from_any_folder_and_has_the_tools_that_agents_are_told_of(root, command):
    command("setup", "cursor")
    text = (root / ".cursor/mcp.json").read_text().replace("${workspaceFolder}", str(root))
    entry = json.loads(text)["mcpServers"]["pkd"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=os.environ | entry["env"], cwd="/")
    async with Client(server, mode="legacy") as client:
        assert (await client.call_tool("gateway_health")).structured_content["root"] == str(root)
        listed = {tool.name for tool in (await client.list_tools()).tools}
    assert {word for word in (root / "AGENTS.md").read_text().split("`") if "_" in word} <= listed


@pytest.mark.parametrize(
    "text",
    [
        f'{{"servers": {{{OTHER}}}}}',
        f'{{"servers":{{{OTHER},}},}}',
        f'{{\n    "servers": {{\n        {OTHER}\n    }}\n}}\n',
        f'// mine\n{{\n\t"servers": {{ // all\n\t\t{OTHER}, // one\n\t\t/* "pkd": {{}} */\n\t}},\n}}',
        f'\ufeff{{\r\n  "servers": {{\r\n    {OTHER} // last\r\n  }},\r\n  "inputs": [1,]\r\n}}\r\n',
        '{\n  "inputs": [], "é": "\\u00e9\\"" // no servers yet\n}\n',
        '{\n  "servers": {\n    // none yet\n  }\n}\n',
    ],
)
def test_json_keeps_every_byte(root, setup, text):
    file = write(root / ".vscode/mcp.json", text)
    setup("vscode")
    edited = file.read_bytes().decode()
    assert is_subsequence(text, edited)
    assert json_edit.load(edited.removeprefix("\ufeff"))["servers"]["pkd"] == CLIENTS["vscode"].entry
    assert edited.count("\r\n") in (0, edited.count("\n"))
    setup("vscode", "--remove")
    assert file.read_bytes().decode() == text


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_json_keeps_its_indentation(root, setup, indent):
    servers = {"other": {"command": "x"}}
    file = write(root / ".mcp.json", json.dumps({"mcpServers": servers}, indent=indent))
    setup("claude")
    assert file.read_text() == json.dumps({"mcpServers": servers | {"pkd": CLIENTS["claude"].entry}}, indent=indent)


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "m"  # why\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\nfancy = true\n',
        '\ufeff[mcp_servers]\r\nother = { command = "x" }\r\n# the end',
        'mcp_servers.other.command = "x"\n',
        "",
    ],
)
def test_toml_keeps_every_byte(root, setup, text):
    file = write(root / ".codex/config.toml", text)
    setup("codex")
    assert file.read_bytes().startswith(text.encode())
    assert tomllib.loads(file.read_text(encoding="utf-8-sig"))["mcp_servers"]["pkd"]["command"] == "pkd"
    setup("codex", "--remove")
    assert file.read_bytes().decode() == text


def test_an_inline_table_of_servers_takes_the_entry_too(root, setup):
    file = write(root / ".codex/config.toml", 'mcp_servers = {other = {command = "x"}} # mine\n')
    setup("codex")
    assert list(tomllib.loads(file.read_text())["mcp_servers"]) == ["other", "pkd"]
    setup("codex", "--remove")
    assert "# mine" in file.read_text()
    assert list(tomllib.loads(file.read_text())["mcp_servers"]) == ["other"]


@pytest.mark.parametrize(
    ("client", "text", "left"),
    [
        (
            "codex",
            '[mcp_servers.pkd]\ncommand = "pkd"\nargs = [\n  "mcp",\n  # careful\n  "--read-only",\n]\n\n'
            '[mcp_servers.pkd.env]\nPKD_ACTOR = "bot"\n\n# About the next\n[mcp_servers.pkd2]\ncommand = "x"\n',
            '\n# About the next\n[mcp_servers.pkd2]\ncommand = "x"\n',
        ),
        (
            "vscode",
            '{"servers": {\n  "pkd": {"command": "uvx", "args": ["--read-only"]},\n  // About the next\n  "b": {}\n}}',
            '{"servers": {\n  // About the next\n  "b": {}\n}}',
        ),
    ],
)
def test_a_users_own_entry_stays_until_it_is_removed(root, setup, client, text, left):
    file = write(root / CLIENTS[client].file, text)
    setup(client)
    assert file.read_text() == text
    setup(client, "--remove")
    assert file.read_text() == left


@pytest.mark.parametrize("text", ["# Rules\n", "# Rules", "# Rules\n\n\n", "\ufeff# Rules\r\n\r\nBe kind.\r\n"])
def test_agents_md_keeps_every_byte_and_its_permissions(root, setup, text):
    file = write(root / "AGENTS.md", text)
    file.chmod(0o640)
    setup("codex")
    assert file.read_bytes().startswith(text.encode())
    setup("codex", "--remove")
    assert (file.read_bytes().decode(), file.stat().st_mode & 0o777) == (text, 0o640)


def test_an_old_block_is_renewed_where_it_stands(root, setup):
    file = write(root / "AGENTS.md", "Above\n\n<!-- pkd:begin -->\nStale\n<!-- pkd:end -->\n\nBelow\n")
    setup("codex")
    assert "Stale" not in file.read_text()
    assert file.read_text().endswith("<!-- pkd:end -->\n\nBelow\n")
    setup("codex", "--remove")
    assert file.read_text() == "Above\n\nBelow\n"


def test_the_block_stays_while_another_client_is_set_up(root, setup):
    (root / "AGENTS.md").unlink()
    setup("claude"), setup("gemini")
    assert "\n@./AGENTS.md\n" in (root / "CLAUDE.md").read_text()
    setup("claude", "--remove")
    assert {path.name for path in root.glob("*.md")} == {"AGENTS.md", "GEMINI.md"}
    setup("gemini", "--remove")
    assert [path.name for path in root.iterdir()] == ["context"]


def test_a_client_that_already_reads_agents_md_gets_no_import(root, setup):
    write(root / "CLAUDE.md", "See @AGENTS.md\n")
    (root / "GEMINI.md").symlink_to("AGENTS.md")
    setup("claude"), setup("gemini")
    assert (root / "CLAUDE.md").read_text() == "See @AGENTS.md\n"
    assert (root / "GEMINI.md").is_symlink()
    assert "@" not in (root / "AGENTS.md").read_text()


@pytest.mark.parametrize(
    ("client", "name", "content", "problem"),
    [
        ("claude", ".mcp.json", '{\n"a": }', ".mcp.json:2: Invalid JSON"),
        ("claude", ".mcp.json", "[]", "not an object"),
        ("claude", ".mcp.json", '{"mcpServers": []}', "does not map names to servers"),
        ("claude", ".mcp.json", '{"mcpServers": {}, "mcpServers": {}}', "appears twice"),
        ("claude", ".mcp.json/inside", "", "not a plain file"),
        ("codex", ".codex/config.toml", "a = 1\nb =", "config.toml:2: Invalid TOML"),
        ("claude", "AGENTS.md", "Rules\n<!-- pkd:begin -->\nMine\n", "AGENTS.md:2: There must be one"),
        ("claude", "CLAUDE.md", "Règles".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_stops_everything(root, setup, files, client, name, content, problem):
    write(root / name, content)
    before = files()
    assert problem in setup(client, refused=True)["error"]
    assert files() == before


@pytest.mark.parametrize(("link", "target"), [(".cursor", ""), ("AGENTS.md", "missing.md")])
def test_nothing_is_written_through_a_link_that_leaves_the_project(root, tmp_path, setup, files, link, target):
    (outside := tmp_path / "outside").mkdir()
    (root / link).unlink(missing_ok=True)
    (root / link).symlink_to(outside / target)
    before = files()
    assert setup("cursor", refused=True)["code"] == "unsafe_path"
    assert (files(), list(outside.iterdir())) == (before, [])


def test_nothing_is_written_through_a_link_into_gits_folder(root, git, setup):
    (root / "CLAUDE.md").symlink_to(".git/config")
    assert setup("claude", refused=True)["code"] == "unsafe_path"
    assert "pkd" not in (root / ".git/config").read_text()


def test_set_up_warns_where_no_client_could_start_pkd(setup, take_pkd_off_path):
    take_pkd_off_path()
    assert "not on your PATH" in setup("claude")["notes"][0]
