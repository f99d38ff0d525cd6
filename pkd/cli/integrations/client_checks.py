"""Doctor's check of the clients that are set up. The command makes it, since the daemon may have another PATH."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pkd.cli.integrations import json_edit, toml_edit
from pkd.cli.integrations.clients import AGENTS, CLIENTS, INSTRUCTIONS, SERVER_NAME, Client
from pkd.cli.integrations.edits import Edits, naming
from pkd.cli.integrations.hook_files import Installed
from pkd.model.errors import PkdError
from pkd.model.findings import INFO, WARNING, Finding
from pkd.model.values import Json, as_list

REMEDIES = {
    "client_broken": (
        "Correct the file. If it parses, `pkd setup CLIENT --remove` and then `pkd setup CLIENT` write pkd's part anew."
    ),
    "client_command_missing": "Put the command on your PATH, as `uv tool install` or `pipx install` does.",
    "client_incomplete": "Run `pkd setup CLIENT` again. It only adds what is missing.",
    "client_unapproved": "Turn pkd on in the client, unless you meant it to be off.",
}

_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_HOOK_CLIENT = re.compile(r" hook (\w+)")
_CODEX_EVENTS = {"SessionStart": "session_start", "PreToolUse": "pre_tool_use"}


def client_findings(root: str, names: Iterable[str] = CLIENTS) -> list[Finding]:
    """None is an error: a teammate's client must not stop a commit."""
    files, findings = Edits(root), list[Finding]()
    for name in names:
        try:
            findings.extend(_of_client(files, name, CLIENTS[name]))
        except PkdError as error:
            line = int(str(error.details.get("line", 1)))
            path = str(error.details["path"])
            findings.append(Finding("client_broken", WARNING, path, line, error.message.partition(": ")[2]))
    return list(dict.fromkeys(findings))


def remedy_for(finding: Finding) -> str:
    """It names the client, where the file is one client's."""
    names = (name for name, client in CLIENTS.items() if finding.path in (client.file, client.hooks.file))
    return REMEDIES[finding.code].replace("CLIENT", next(names, "CLIENT"))


def _of_client(files: Edits, name: str, client: Client) -> Iterator[Finding]:
    """A file that does not name pkd is not judged."""
    servers, hooks = files.read_if_possible(client.file), files.read_if_possible(client.hooks.file)
    with naming(client.file):
        entry = client.entry_in(servers) if SERVER_NAME in servers else None
    if entry is not None:
        yield from _of_server(files.folder, client.file, entry)
        yield from _of_dialect(files, client, client.file)
    with naming(client.hooks.file):
        installed = client.hooks.installed_in(hooks) if client.hooks.is_named_in(hooks) else []
    if installed:
        yield from _of_hooks(files.folder, name, client.hooks.file, installed)
        yield from _of_dialect(files, client, client.hooks.file)
        if entry is None:
            message = f"pkd's hooks name its tools, but {client.file} has no server pkd."
            yield Finding("client_incomplete", INFO, client.hooks.file, 1, message)  # it may be in the user's own file
        if missing := client.hooks.missing_in(hooks):
            message = f"pkd's hook for {' and '.join(missing)} is missing."
            yield Finding("client_incomplete", WARNING, client.hooks.file, 1, message)
    if entry is None and not installed:
        return
    yield from _of_instructions(files)
    if name == "claude":
        yield from _turned_off_in_claude(files, has_hooks=bool(installed))
    elif name == "codex":
        yield from _unapproved_in_codex(files.folder, client.hooks.file, installed)
        if isinstance(entry, dict) and entry.get("enabled") is False:
            yield Finding("client_unapproved", INFO, client.file, 1, "enabled = false turns pkd off.")
    elif name == "gemini":
        yield from _turned_off_in_gemini(client.file, json_edit.load(servers))


def _of_dialect(files: Edits, client: Client, file: str) -> Iterator[Finding]:
    """Set-up reads more than the clients do, and some of them pass over such a file in silence."""
    if not file.endswith(".json"):
        return
    liberties = json_edit.liberties_in(files.read_if_possible(file))
    if files.has_bom(file):
        liberties[json_edit.BOM] = 1
    for liberty, line in liberties.items():
        if liberty in client.refuses:
            yield Finding("client_broken", WARNING, file, line, f"The client cannot read a file with {liberty}.")


def _of_server(root: Path, file: str, entry: object) -> Iterator[Finding]:
    if not isinstance(entry, dict) or not (isinstance(entry.get("command"), str) or {"url", "httpUrl"} & entry.keys()):
        yield Finding("client_broken", WARNING, file, 1, "pkd's entry has no command.")
    elif isinstance(command := entry.get("command"), str):
        yield from _of_program(root, file, command)
        if os.path.basename(command) == "pkd" and "mcp" not in as_list(entry.get("args")):
            yield Finding("client_broken", WARNING, file, 1, "pkd's entry does not run `pkd mcp`.")


def _of_hooks(root: Path, name: str, file: str, installed: list[Installed]) -> Iterator[Finding]:
    for hook in installed:
        with suppress(ValueError):  # the shell may know a quoting that shlex does not
            yield from _of_program(root, file, next(word for word in shlex.split(hook.command) if "=" not in word))
        if (other := _HOOK_CLIENT.search(hook.command)) and other[1] != name:
            message = f"The {hook.event} hook runs `pkd hook {other[1]}`, not `pkd hook {name}`."
            yield Finding("client_broken", WARNING, file, 1, message)
        if "||" not in hook.command:
            message = f"The {hook.event} hook lacks `|| true`, so an older pkd would block the agent."
            yield Finding("client_broken", WARNING, file, 1, message)


def _of_program(root: Path, file: str, program: str) -> Iterator[Finding]:
    location = str(root / os.path.expanduser(program)) if "/" in program else program
    if "$" not in program and not shutil.which(location):
        yield Finding("client_command_missing", WARNING, file, 1, f"The command `{program}` cannot be found.")


def _of_instructions(files: Edits) -> Iterator[Finding]:
    """Their absence may be meant."""
    text = files.read_if_possible(AGENTS)
    with naming(AGENTS):
        if INSTRUCTIONS.span_in(text) and INSTRUCTIONS.add(text).split() != text.split():
            yield Finding("client_incomplete", INFO, AGENTS, 1, "pkd's lines are not those of this version.")


def _turned_off_in_claude(files: Edits, *, has_hooks: bool) -> Iterator[Finding]:
    for file in _CLAUDE_SETTINGS:
        with suppress(PkdError):
            settings = json_edit.load(files.read_if_possible(file))
            if SERVER_NAME in as_list(settings.get("disabledMcpjsonServers")):
                yield Finding("client_unapproved", INFO, file, 1, "disabledMcpjsonServers turns pkd off.")
            if has_hooks and settings.get("disableAllHooks") is True:
                yield Finding("client_unapproved", INFO, file, 1, "disableAllHooks turns pkd's hooks off.")


def _turned_off_in_gemini(file: str, settings: Json) -> Iterator[Finding]:
    if not isinstance(lists := settings.get("mcp"), dict):
        return
    if (allowed := as_list(lists.get("allowed"))) and SERVER_NAME not in allowed:
        yield Finding("client_unapproved", INFO, file, 1, "mcp.allowed lacks pkd, which turns it off.")
    if SERVER_NAME in as_list(lists.get("excluded")):
        yield Finding("client_unapproved", INFO, file, 1, "mcp.excluded turns pkd off.")


def _unapproved_in_codex(root: Path, file: str, installed: list[Installed]) -> Iterator[Finding]:
    """Only for someone who uses Codex in this project."""
    home = Edits(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"))
    try:
        settings = toml_edit.load(home.read_if_possible("config.toml"))
        is_trusted = settings["projects"][str(root)]["trust_level"] == "trusted"
        approvals = settings.get("hooks", {}).get("state", {})
    except (PkdError, LookupError, TypeError, AttributeError):
        return
    for hook in (each for each in installed if is_trusted and each.event in _CODEX_EVENTS):
        start = f"{root / file}:{_CODEX_EVENTS[hook.event]}:{hook.place[2]}:"
        if not any(key.startswith(start) for key in approvals):
            yield Finding(
                "client_unapproved", INFO, file, 1, "Codex skips pkd's hooks until you approve them under /hooks."
            )
