"""What clients say to a hook, and how each wants its answer. Standard library only, so that a hook starts quickly.

An event's name tells its dialect. The client's name does not, since Cursor and VS Code also run Claude Code's hooks.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

CLIENT_NAMES = ("claude", "codex", "cursor", "vscode", "gemini")

_STARTS = ("SessionStart", "sessionStart")
_BEFORE_A_TOOL = ("PreToolUse", "BeforeTool", "preToolUse")
_WITH_CONTEXT = ("PreToolUse", "AfterTool", "postToolUse")  # Gemini CLI and Cursor take none before a tool

# VS Code ignores matchers, so a hook hears of every tool. One that only reads has a path too.
_EDITING_TOOLS = frozenset(
    [
        *("Edit", "Write", "MultiEdit", "NotebookEdit", "Delete", "apply_patch", "write_file", "replace"),
        *("create_file", "insert_edit_into_file", "replace_string_in_file", "multi_replace_string_in_file"),
        *("edit_notebook_file", "editFiles"),
    ]
)
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path", "files", "replacements")
_PATCH_FIELDS = ("command", "input")
# Codex also takes an indented header, except in an update, where a line that begins with a space is the file's own.
_PATCH_HEADER = re.compile(r"^([ \t]*)\*\*\* (Add File|Update File|Delete File|Move to): (.+)", re.MULTILINE)


class Event:
    """One run of a hook."""

    def __init__(self, said: Json) -> None:
        self._said = said
        self.name = self._text("hook_event_name")
        self.session = self._text("session_id", "conversation_id", "sessionId")
        self.subagent = self._text("agent_id")
        # Where the agent works. Codex's `cwd` is that of one patch, which its shell may apply anywhere.
        self.folder = (
            self._text("workspace_cwd", "cwd") or next(_paths_in(said.get("workspace_roots")), "") or os.getcwd()
        )

    @property
    def is_start(self) -> bool:
        return self.name in _STARTS

    @property
    def goes_on(self) -> bool:
        """Whether the conversation that starts has a past."""
        return self._text("source") in ("compact", "resume")

    @property
    def can_refuse(self) -> bool:
        return self.name in _BEFORE_A_TOOL

    @property
    def takes_context(self) -> bool:
        return self.name in _WITH_CONTEXT

    @property
    def call_of_pkd(self) -> str:
        """The id of the call of one of pkd's tools that is about to be made; else empty."""
        return self._text("tool_use_id") if self._text("tool_name").startswith("mcp__pkd__") else ""

    def edited_files(self) -> list[str]:
        """Absolute paths, with links unresolved. Empty unless the event is about an edit on this machine."""
        tool, arguments = self._text("tool_name"), self._said.get("tool_input")
        if tool not in _EDITING_TOOLS or not isinstance(arguments, dict) or self._said.get("tool_target_is_remote"):
            return []
        is_patch = tool == "apply_patch"
        paths = _patched_files(_first_text(arguments, _PATCH_FIELDS)) if is_patch else _paths_in(arguments)
        start = self._text("cwd") or self.folder
        return [os.path.join(start, path) for path in dict.fromkeys(paths) if path and "\0" not in path]

    def with_context(self, text: str) -> Json:
        """The answer that tells the model something, and decides nothing."""
        if self.name[0].islower():
            return {"additional_context": text}
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def refused(self, reason: str) -> Json:
        if self.name == "BeforeTool":
            return {"decision": "deny", "reason": reason}
        if self.name == "preToolUse":
            return {"permission": "deny", "agent_message": reason, "user_message": reason}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name} | denial}

    def _text(self, *fields: str) -> str:
        return _first_text(self._said, fields)


def _first_text(values: Json, fields: tuple[str, ...]) -> str:
    return next((text for text in map(values.get, fields) if text and isinstance(text, str)), "")


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _paths_in(each)
    elif isinstance(value, dict):
        yield from _paths_in([value.get(field) for field in _PATH_FIELDS])


def _patched_files(patch: str) -> Iterator[str]:
    is_in_update = False
    for indent, action, path in _PATCH_HEADER.findall(patch):
        if not (indent and is_in_update):
            is_in_update = action in ("Update File", "Move to")
            yield path.strip()
