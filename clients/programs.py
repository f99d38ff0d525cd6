"""How each program is started with nothing of its user's, and how its model calls its tools."""

import json
import os
import subprocess
import sys
from pathlib import Path

import tomlkit

from clients.model import Json, ToolCall

_KEY = "dummy"


class Program:
    """It gets a scratch home, a clean environment and the mock model, with its outside traffic turned off."""

    name: str
    resuming: tuple[str, ...]  # the words that make it go on with its last conversation

    def __init__(self, root: Path, home: Path) -> None:
        self.root, self.home = root, home
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "TERM": "dumb"}

    def prepare(self, model_url: str) -> list[str]:
        """Configure it, and approve what set-up asks its user to approve. Returns the command of one conversation."""
        raise NotImplementedError

    def pkd(self, tool: str, **arguments: object) -> ToolCall:
        raise NotImplementedError

    def edit(self, path: str, old: str, new: str) -> list[ToolCall]:
        """The calls that replace one line."""
        raise NotImplementedError

    def _write(self, name: str, text: str) -> None:
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)


class Claude(Program):
    name = "claude"
    resuming = ("--continue",)

    def prepare(self, model_url: str) -> list[str]:
        switches = ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"]
        switches += ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"]
        self.environment |= dict.fromkeys(switches, "1") | {"ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
        self.environment |= {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": _KEY}
        return ["claude", "--allowedTools=mcp__pkd,Edit(src/**),Edit(context/**),EnterWorktree,ExitWorktree", "-p"]

    def pkd(self, tool: str, **arguments: object) -> ToolCall:
        return ToolCall(f"mcp__pkd__{tool}", arguments)

    def edit(self, path: str, old: str, new: str) -> list[ToolCall]:
        file = {"file_path": str(self.root / path)}
        return [ToolCall("Read", file), ToolCall("Edit", file | {"old_string": old, "new_string": new})]


class Codex(Program):
    name = "codex"
    resuming = ("resume", "--last")

    def prepare(self, model_url: str) -> list[str]:
        features = ["apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates", "in_app_updates"]
        provider = {"name": "mock", "base_url": f"{model_url}/v1", "wire_api": "responses", "env_key": "MOCK_KEY"}
        settings = {
            "model_provider": "mock",
            "model_providers": {"mock": provider},
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": dict.fromkeys(["exporter", "trace_exporter", "metrics_exporter"], "none"),
            "features": dict.fromkeys([*features, "api_key_model_discovery"], False),
            "projects": {str(self.root): {"trust_level": "trusted"}},
        }
        self.environment["MOCK_KEY"] = _KEY
        self._write(".codex/config.toml", tomlkit.dumps(settings))
        approvals = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}
        self._write(".codex/config.toml", tomlkit.dumps(settings | {"hooks": {"state": approvals}}))
        return ["codex", "exec", "--sandbox=workspace-write"]

    def pkd(self, tool: str, **arguments: object) -> ToolCall:
        return ToolCall(tool, arguments, "mcp__pkd")

    def edit(self, path: str, old: str, new: str) -> list[ToolCall]:
        return [ToolCall("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch")]

    @staticmethod
    def shell(command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def _hooks(self) -> list[Json]:
        """What `/hooks` would show for approval."""
        hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "pkd", "version": "1"}}}
        question = {"id": 2, "method": "hooks/list", "params": {}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            ["codex", "app-server"], cwd=self.root, env=self.environment, text=True, **pipes
        ) as server:
            print(json.dumps(hello), json.dumps(question), sep="\n", file=server.stdin, flush=True)
            answer = next(each for each in map(json.loads, server.stdout) if each.get("id") == question["id"])
        return answer["result"]["data"][0]["hooks"]


class Gemini(Program):
    name = "gemini"
    resuming = ("--resume=latest",)

    def prepare(self, model_url: str) -> list[str]:
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self._write(".gemini/settings.json", json.dumps(settings))
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": model_url, "GEMINI_API_KEY": _KEY}
        self.environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        # With no model named, it would first ask one which to use.
        return ["gemini", "--model=gemini-2.5-pro", "--approval-mode=auto_edit", "--allowed-tools=mcp_pkd_*"]

    def pkd(self, tool: str, **arguments: object) -> ToolCall:
        return ToolCall(f"mcp_pkd_{tool}", arguments)

    def edit(self, path: str, old: str, new: str) -> list[ToolCall]:
        return [
            ToolCall("replace", {"file_path": path, "instruction": "Change it.", "old_string": old, "new_string": new})
        ]
