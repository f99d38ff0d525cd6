"""pkd's entry in each MCP client's project configuration, and the instructions that go with it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from pkd.cli.integrations import json_edit, toml_edit
from pkd.cli.integrations.blocks import Block
from pkd.cli.integrations.edits import Change, Edits
from pkd.cli.integrations.hook_files import HOOK_FILES, HookFile
from pkd.model.errors import BrokenFile, PkdError
from pkd.model.values import Json

SERVER_NAME = "pkd"
AGENTS = "AGENTS.md"
_MARKDOWN_COMMENT = "<!-- {} -->"
INSTRUCTIONS = Block(
    _MARKDOWN_COMMENT,
    """\
## Project memory

Work items, decisions and logs are under `context/`. Read and change them with the `pkd` MCP tools, or the `pkd`
command. Do not edit those files: a hand edit is reported as drift.

- Start with `get_briefing`, or with `resume_work` if you lost your context.
- `claim_workitem` takes the best ready item, and gives its text and criteria. Tick those with `check_criteria`;
  `close_workitem` closes it from any open state. If you will work in a worktree, enter it before you claim.
- Before you edit files, `get_code_context` gives the decisions that govern them.
- Note what you learn with `add_comment`. Before you stop unfinished work, add one with `handover: true`.
- Use `search_entities` before you file work with `create_workitem`, or a choice with `record_decision`.
- Plan an epic in one `apply_batch`: each `create_workitem` takes its parent, blockers and acceptance criteria.
- `undo_events` takes back a wrong write.
- Commit `context/` with the code, new files included (`git add context`).""",
)
_IMPORT = Block(_MARKDOWN_COMMENT, f"@./{AGENTS}")
_ANY_IMPORT = re.compile(r"(?<!\S)@(?:\./)?AGENTS\.md\b")


class _Syntax(Protocol):
    def load(self, text: str) -> Json: ...
    def with_entry(self, text: str | None, section: str, name: str, entry: Json) -> str: ...
    def without_entry(self, text: str, section: str, name: str) -> str | None: ...


@dataclass(frozen=True)
class Client:
    file: str
    section: str
    entry: Json
    hooks: HookFile
    next_step: str  # what the user must approve
    next_for_hooks: str
    instructions: str | None = None  # the file that it reads in place of AGENTS.md
    syntax: _Syntax = json_edit
    refuses: tuple[str, ...] = ()  # in its JSON files, as seen by running it

    def is_in(self, text: str | None) -> bool:
        return SERVER_NAME in self._parts(text)[0]

    def entry_in(self, text: str | None) -> object:
        return self._parts(text)[0].get(SERVER_NAME)

    def add(self, text: str | None) -> str | None:
        """An entry that is there already stays, with whatever the user has made of it."""
        if self.is_in(text):
            return text
        return self._checked(
            text, self.syntax.with_entry(text, self.section, SERVER_NAME, self.entry), {SERVER_NAME: self.entry}
        )

    def remove(self, text: str | None) -> str | None:
        if not (text and self.is_in(text)):
            return text
        return self._checked(text, self.syntax.without_entry(text, self.section, SERVER_NAME), {})

    def _parts(self, text: str | None) -> tuple[Json, Json]:
        """The servers, and all other settings."""
        settings = self.syntax.load(text or "")
        if not isinstance(servers := settings.pop(self.section, {}), dict):
            raise BrokenFile(f"{self.section} does not map names to servers.")
        return servers, settings

    def _checked(self, before: str | None, after: str | None, own: Json) -> str | None:
        servers, settings = self._parts(before)
        servers.pop(SERVER_NAME, None)
        with suppress(BrokenFile):
            if self._parts(after) == (servers | own, settings):
                return after
        raise BrokenFile("It is laid out in a way that cannot be edited safely.")


# These files are committed, so they name no path. Claude Code, Codex and Gemini CLI start a server in the
# session's folder, from where pkd finds the root. Cursor may start it anywhere, and has no `cwd`.
_COMMAND: Json = {"command": "pkd", "args": ["mcp"]}
_STDIO = {"type": "stdio"} | _COMMAND

CLIENTS = {
    "claude": Client(
        ".mcp.json",
        "mcpServers",
        _STDIO,
        HOOK_FILES["claude"],
        "Start Claude Code in the project's top folder, and approve the server pkd. "
        "`claude -p` needs `--allowedTools mcp__pkd`.",
        "The hooks run once you trust the folder.",
        "CLAUDE.md",
        refuses=(json_edit.COMMENT, json_edit.TRAILING_COMMA),
    ),
    "codex": Client(
        ".codex/config.toml",
        "mcp_servers",
        _COMMAND,
        HOOK_FILES["codex"],
        "Start Codex here, and trust the project.",
        "Then approve pkd's hooks under `/hooks`: until you do, Codex skips them in silence.",
        syntax=toml_edit,
        refuses=(json_edit.COMMENT, json_edit.TRAILING_COMMA, json_edit.BOM),
    ),
    "cursor": Client(
        ".cursor/mcp.json",
        "mcpServers",
        _STDIO | {"env": {"PKD_ROOT": "${workspaceFolder}"}},
        HOOK_FILES["cursor"],
        "Open this folder in Cursor, and turn pkd on in its MCP settings.",
        "The hooks run once you trust the workspace.",
    ),
    "vscode": Client(
        ".vscode/mcp.json",
        "servers",
        _STDIO | {"cwd": "${workspaceFolder}"},
        HOOK_FILES["vscode"],
        "Open this folder in VS Code, and start pkd from `MCP: List Servers`.",
        "The hooks run once you trust the workspace, unless your organisation has turned hooks off.",
    ),
    "gemini": Client(
        ".gemini/settings.json",
        "mcpServers",
        _COMMAND,
        HOOK_FILES["gemini"],
        "Start Gemini CLI in the project's top folder, and trust it. `gemini -p` needs `--allowed-tools 'mcp_pkd_*'`.",
        "It names the hooks in a warning once, and then runs them.",
        "GEMINI.md",
        refuses=(json_edit.TRAILING_COMMA, json_edit.BOM),
    ),
}


def install(root: str, client: Client, *, with_hooks: bool) -> list[Change]:
    edits = Edits(root)
    edits.change(client.file, client.add)
    if with_hooks:
        edits.change(client.hooks.file, client.hooks.add)
    else:
        _remove_hooks(edits, client.hooks)
    edits.change(AGENTS, INSTRUCTIONS.add)
    if (own := _own_instructions(edits, client)) and not _ANY_IMPORT.search(edits.read(own) or ""):
        edits.change(own, _IMPORT.add)
    return edits.save()


def remove(root: str, client: Client) -> list[Change]:
    edits = Edits(root)
    _remove_hooks(edits, client.hooks)
    edits.change(client.file, client.remove)
    remaining = [other for other in CLIENTS.values() if _is_set_up(edits, other)]
    own = _own_instructions(edits, client)
    if own and own not in [_own_instructions(edits, other) for other in remaining]:
        edits.change(own, _IMPORT.remove)
    if not remaining:
        edits.change(AGENTS, INSTRUCTIONS.remove)
    return edits.save()


def _remove_hooks(edits: Edits, hooks: HookFile) -> None:
    """A file that set-up could never have changed is no reason to stop, whatever is wrong with it."""
    if hooks.is_named_in(edits.read_if_possible(hooks.file)):
        edits.change(hooks.file, hooks.remove)


def _own_instructions(edits: Edits, client: Client) -> str | None:
    """None where the client reads AGENTS.md, be it through a link."""
    path = client.instructions and edits.resolve(client.instructions)
    return None if path == edits.resolve(AGENTS) else path


def _is_set_up(edits: Edits, client: Client) -> bool:
    try:
        return client.is_in(edits.read(client.file))
    except PkdError:
        return False  # a client cannot start pkd from a file that is broken
