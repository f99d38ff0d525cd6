"""Telling an agent program's conversations apart: which one calls, where it works, and whether it is connected.

A conversation goes by a digest of its client's id for it, so the id itself is stored nowhere. Hooks and relays tell
each other what they know through small files in the user's runtime folder, which needs no daemon and outlives one.
Nothing here raises: without that folder, less is known.
"""

import fcntl
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from pkd.client import system
from pkd.client.locations import is_locked, is_private, private_folder, runtime_folders

IN_META = "pkd/conversation"  # in a call's `_meta`, where it is not the connection's own

_FOLDER = "conversations"
_DIGITS = 12
_KEPT_SECONDS = 14 * 24 * 3600
_LAUNCHERS = frozenset({"sh", "bash", "dash", "zsh", "fish", "uv", "uvx", "pkd"})  # between a client and its children

# Of the clients that tell their children which conversation they serve: the variable, and their name in MCP.
# Codex is first because it is often run by another agent, whose variables it passes on.
_TELLING = {"codex": ("CODEX_THREAD_ID", "codex-mcp-client"), "claude": ("CLAUDE_CODE_SESSION_ID", "claude-code")}


class Sighting:
    """What a hook saw. `main` is the conversation that a subagent is part of; else the same."""

    def __init__(self, client: str, conversation: str, main: str, folder: str) -> None:
        self.client, self.conversation, self.main, self.folder = client, conversation, main, folder


def conversation_named(*ids: str | None) -> str:
    import hashlib  # slow to import, and a person's command has no conversation

    return hashlib.sha256(ascii([each for each in ids if each]).encode()).hexdigest()[:_DIGITS]


def new_conversation() -> str:
    """For a connection whose client names none."""
    return os.urandom(_DIGITS // 2).hex()


def note_conversation(
    client: str, session_id: str, folder: str, *, agent_id: str | None = None, call_id: str | None = None
) -> None:
    """For a hook: say that a conversation, or its subagent, now works in this folder. With `call_id`, also that the
    call of a pkd tool which is about to be made under that id is theirs."""
    sighting = Sighting(client, conversation_named(session_id, agent_id), conversation_named(session_id), folder)
    names = [f"{sighting.conversation}.seen"]
    if call_id:
        names.append(f"{conversation_named(call_id)}.call")
    if client not in _TELLING and not agent_id and (program := client_process()):
        names.append(f"{program}.process")
    for name in names:
        _write(name, json.dumps([client, sighting.conversation, sighting.main, folder]))


def options_of(client: str, session_id: str, agent_id: str | None = None) -> dict[str, str]:
    """The options that make a connection to the daemon this conversation's."""
    return _options(client, conversation_named(session_id, agent_id))


def options_of_this_shell() -> dict[str, str]:
    """The same for the conversation whose shell runs this command; empty for a person's."""
    for client, (variable, _) in _TELLING.items():
        if session_id := os.environ.get(variable):
            return options_of(client, session_id)
    seen = seen_of_process(client_process()) if os.environ.get("GEMINI_CLI") else None
    return _options(seen.client, seen.conversation) if seen else {}


def conversation_of_this_server() -> str | None:
    """The one for which Claude Code started this process."""
    session_id = os.environ.get(_TELLING["claude"][0])
    return conversation_named(session_id) if session_id else None


def conversation_of_call(meta: Mapping[str, object]) -> str | None:
    """The one that Codex or the relay names in a call's `_meta`."""
    if isinstance(thread := meta.get("threadId"), str) and thread:
        return conversation_named(thread)
    return given if is_conversation(given := str(meta.get(IN_META))) else None


def is_conversation(text: str) -> bool:
    """Whether a text from a client or a log entry has the form of one, and so is safe in a file's name."""
    return len(text) == _DIGITS and text.isascii() and text.isalnum()


def seen_of_call(meta: Mapping[str, object]) -> Sighting | None:
    """A call is made once, so this forgets it."""
    if not isinstance(call_id := meta.get("claudecode/toolUseId"), str):
        return None
    if seen := _sighting(name := f"{conversation_named(call_id)}.call"):
        with suppress(OSError):
            os.unlink(_path(name))
    return seen


def seen_of_conversation(conversation: str) -> Sighting | None:
    return _sighting(f"{conversation}.seen")


def seen_of_process(program: str | None) -> Sighting | None:
    return _sighting(f"{program}.process") if program else None


def client_process() -> str | None:
    """A name for the program that runs this process, the same from its hooks, its servers and its shell."""
    number = os.getppid()
    while (found := system.process(number)) and found.name in _LAUNCHERS:
        number = found.parent
    return f"{number}-{''.join(filter(str.isalnum, found.started))}" if found else None


class Presence:
    """The conversations that are connected through this process. Each is a lock, which a crash gives up too."""

    def __init__(self) -> None:
        self._locks: dict[str, int] = {}

    def show(self, conversation: str, actor: str) -> None:
        """The first to show it gives its name: a program that an agent starts may inherit its id."""
        if conversation in self._locks:
            return
        with suppress(OSError):
            is_first = not is_connected(conversation)
            path = _path_to_write(f"{conversation}.live")
            lock = self._locks[conversation] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(lock, fcntl.LOCK_SH)
            if is_first:
                os.ftruncate(lock, os.write(lock, json.dumps(actor).encode()))

    def withdraw(self) -> None:
        while self._locks:
            os.close(self._locks.popitem()[1])


def is_connected(conversation: str | None) -> bool | None:
    """None for one that is not known to have been, as on another machine."""
    with suppress(OSError):
        if conversation and is_conversation(conversation) and os.path.exists(path := _path(f"{conversation}.live")):
            return is_locked(path, fcntl.LOCK_EX)
    return None


def forget_old_conversations() -> None:
    with suppress(OSError), os.scandir(_path("")) as entries:
        for entry in entries:
            if time.time() - entry.stat().st_mtime > _KEPT_SECONDS and not is_locked(entry.path, fcntl.LOCK_EX):
                os.unlink(entry.path)


def _options(client: str, conversation: str) -> dict[str, str]:
    """The name is the one under which the conversation last called a tool, which a flag may have set."""
    actor = _read(f"{conversation}.live")
    usual = _TELLING[client][1] if client in _TELLING else client
    return {"conversation": conversation, "actor": actor if isinstance(actor, str) else usual}


def _sighting(name: str) -> Sighting | None:
    match _read(name):
        case [str(client), str(conversation), str(main), str(folder)]:
            return Sighting(client, conversation, main, folder)
    return None


def _read(name: str) -> object:
    if not any(os.access(f"{folder}/{_FOLDER}/{name}", os.F_OK) for folder in runtime_folders()):
        return None  # the usual case, and on the path of every call
    """The relay asks at each call, and mostly there is no such file."""
    path = f"{_runtime_folder()}/{_FOLDER}/{name}"
    if os.access(path, os.F_OK):
        with suppress(OSError, ValueError), open(_path(name), "rb", buffering=0) as file:
            return json.loads(file.read())
    return None


def _write(name: str, text: str) -> None:
    with suppress(OSError):
        staged = _path_to_write(f"{os.getpid()}.new")
        with open(staged, "wb") as file:
            file.write(text.encode())
        os.replace(staged, _path(name))


def _path_to_write(name: str) -> str:
    private_folder()  # a cleaner of /tmp may have taken it
    os.makedirs(_path(""), exist_ok=True)
    return _path(name)


def _path(name: str) -> str:
    if not is_private(folder := _runtime_folder()):
        raise FileNotFoundError("there is no private folder")
    return f"{folder}/{_FOLDER}/{name}"


@cache
def _runtime_folder() -> str:
    """The first that is private, even where a sandbox lets it only be read. Empty where there is none."""
    private_folder()
    return next(filter(is_private, runtime_folders()), "")
