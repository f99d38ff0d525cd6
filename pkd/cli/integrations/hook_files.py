"""pkd's hooks in each client's project configuration."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from pkd.cli.hooking import PATIENCE_SECONDS
from pkd.cli.integrations import json_edit
from pkd.cli.integrations.json_edit import Place
from pkd.model.errors import BrokenFile
from pkd.model.values import Json

_SECTION = "hooks"
_OWN_COMMAND = re.compile(r"""(?<![\w.-])pkd\\?["']? hook\b""")  # also with a path, or behind `uv run`
_TIMEOUT_SECONDS = PATIENCE_SECONDS + 5  # pkd gives up first, and does so quietly


class Installed(NamedTuple):
    """One of pkd's hooks, as a file has it."""

    event: str
    command: str
    place: Place  # of its group, if it is alone in one


@dataclass(frozen=True)
class HookFile:
    file: str
    handler: Json
    matchers: dict[str, str | None]  # by event
    is_grouped: bool = True  # handlers stand in groups, which hold the matcher
    header: Json = field(default_factory=dict)  # what the file must also say

    def is_named_in(self, text: str) -> bool:
        """Also where the text does not parse."""
        return bool(_OWN_COMMAND.search(text))

    def installed_in(self, text: str | None) -> list[Installed]:
        """In the order of the text."""
        found = []
        for event, entries in _events_in(text).items():
            for position, entry in enumerate(entries if isinstance(entries, list) else ()):
                place: Place = (_SECTION, event, position)
                group = entry.get(_SECTION) if isinstance(entry, dict) else None
                handlers = group if isinstance(group, list) else [entry]
                for inner, handler in enumerate(handlers):
                    if isinstance(handler, dict) and self.is_named_in(command := str(handler.get("command"))):
                        found.append(Installed(event, command, (*place, _SECTION, inner) if handlers[1:] else place))
        return found

    def missing_in(self, text: str | None) -> list[str]:
        events = {each.event for each in self.installed_in(text)}
        return [event for event in self.matchers if event not in events]

    def add(self, text: str | None) -> str | None:
        """A hook that is there already stays, with whatever the user has made of it. New ones go last, because Codex
        remembers its approvals by position."""
        for name, value in self.header.items():
            if name not in json_edit.load(text or ""):
                text = json_edit.with_value(text, (name,), value)
        for event in self.missing_in(text):
            if not isinstance(others := _events_in(text).get(event, []), list):
                raise BrokenFile(f"{_SECTION}.{event} is not a list.")
            text = json_edit.with_value(text, (_SECTION, event, len(others)), self._entry(event))
        return text

    def remove(self, text: str | None) -> str | None:
        while text and (installed := self.installed_in(text)):
            text = json_edit.without_value(text, installed[-1].place)
        if text and self.header and json_edit.load(text) == self.header:
            for name in self.header:
                text = text and json_edit.without_value(text, (name,))
        return text

    def _entry(self, event: str) -> Json:
        matcher = {"matcher": self.matchers[event]} if self.matchers[event] else {}
        return matcher | ({_SECTION: [self.handler]} if self.is_grouped else self.handler)


def _events_in(text: str | None) -> Json:
    if not isinstance(events := json_edit.load(text or "").get(_SECTION, {}), dict):
        raise BrokenFile(f"{_SECTION} does not map events to hooks.")
    return events


def _handler(client: str, timeout: int = _TIMEOUT_SECONDS) -> Json:
    """The status 2 blocks the agent's tool, and a teammate's older pkd ends with it. Codex asks for approval again
    whenever any of this changes."""
    return {"type": "command", "command": f"pkd hook {client} || true", "timeout": timeout}


# Only the hook before a call of pkd's tools tells which worktree and which subagent it comes from.
_CLAUDE_TOOLS = "^(Edit|Write|MultiEdit|NotebookEdit|mcp__pkd__.*)$"
_GEMINI_EDITS = "^(write_file|replace)$"

HOOK_FILES = {
    "claude": HookFile(
        ".claude/settings.json", _handler("claude"), {"SessionStart": None, "PreToolUse": _CLAUDE_TOOLS}
    ),
    "codex": HookFile(".codex/hooks.json", _handler("codex"), {"SessionStart": None, "PreToolUse": "apply_patch"}),
    "cursor": HookFile(
        ".cursor/hooks.json",
        _handler("cursor"),
        {"sessionStart": None, "preToolUse": "Write|Delete", "postToolUse": "Write"},
        is_grouped=False,
        header={"version": 1},
    ),
    "vscode": HookFile(
        ".github/hooks/pkd.json", _handler("vscode"), {"SessionStart": None, "PreToolUse": None}, is_grouped=False
    ),
    "gemini": HookFile(
        ".gemini/settings.json",
        _handler("gemini", _TIMEOUT_SECONDS * 1000),
        {"SessionStart": None, "BeforeTool": _GEMINI_EDITS, "AfterTool": _GEMINI_EDITS},
    ),
}
