"""Where a project and its daemon are."""

import fcntl
import json
import os
import socket
import stat
from functools import lru_cache

from pkd.model.errors import NoProject

STATE_FOLDER = ".pkd"
DAEMON_FILE = "daemon.json"
LOG_FILE = "daemon.log"
FAILURE_FILE = "daemon.failed"  # why the last daemon could not start

_LONGEST_SOCKET_FOLDER = 60  # a socket's whole path holds at most 103 bytes on macOS, 107 on Linux


def find_root(given: str | None = None) -> str:
    """`--root`, else PKD_ROOT, else the nearest project upwards, stopping at a git top level."""
    if given := named_root(given):
        if not os.path.isdir(given):
            raise NoProject(f"The root {given!r} is not a folder.")
        return os.path.realpath(given)
    try:
        folder = start = os.getcwd()
    except FileNotFoundError:
        raise NoProject("The current folder has been deleted.", "Change to the project's folder.") from None
    while not is_project(folder):
        if (is_top := is_git_top(folder)) or folder == os.path.dirname(folder):
            raise NoProject(f"There is no project in or above {start}.", _projects_below(folder) if is_top else None)
        folder = os.path.dirname(folder)
    return folder


def _projects_below(top: str) -> str | None:
    """As a remedy, so that nobody is told to make a second project in a repository that has one."""
    from glob import glob

    found = sorted(file for depth in (1, 2) for file in glob("*/" * depth + "pkd.toml", root_dir=top))
    folders = ", ".join(repr(os.path.join(top, os.path.dirname(file))) for file in found[:3])
    return f"Change to a project of this repository, or name it with --root: {folders}." if found else None


def is_git_top(folder: str) -> bool:
    """An empty `.git` marks no repository: Codex's sandbox puts one in each folder that a command may write."""
    try:
        return bool(os.listdir(f"{folder}/.git"))
    except OSError:
        return os.path.lexists(f"{folder}/.git")


def named_root(given: str | None) -> str:
    """Empty where neither `--root` nor PKD_ROOT names one."""
    named = os.environ.get("PKD_ROOT", "")
    return given or ("" if named.startswith("${") else named)  # a client that did not fill in its variable


def is_project(folder: str) -> bool:
    has = {name for name in ("pkd.toml", "AGENTS.md", "aibox.toml") if os.path.exists(f"{folder}/{name}")}
    return "pkd.toml" in has or (os.path.isdir(f"{folder}/context") and (bool(has) or is_git_top(folder)))


def project_key(root: str) -> str:
    """Short, and the same however the root is reached."""
    status = os.stat(root)
    return f"{status.st_dev:x}-{status.st_ino:x}"


def runtime_folders() -> tuple[str, ...]:
    """In order of preference. The first does not depend on the environment, which MCP clients strip."""
    return _runtime_folders(os.getuid(), os.environ.get("XDG_RUNTIME_DIR"), os.environ.get("TMPDIR"))


@lru_cache(maxsize=1)  # the relay asks twice a call
def _runtime_folders(user: int, runtime: str | None, temporary: str | None) -> tuple[str, ...]:
    bases = [f"/run/user/{user}", runtime, "/tmp", temporary]
    folders = dict.fromkeys(os.path.join(base, f"pkd-{user}") for base in bases if base and os.path.isabs(base))
    return tuple(folder for folder in folders if len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER)


def is_private(folder: str) -> bool:
    try:
        status = os.lstat(folder)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def private_folder(*last_resorts: str) -> str | None:
    """A runtime folder that only this user can enter, made if need be."""
    for folder in [*runtime_folders(), *last_resorts]:
        try:
            os.mkdir(folder, 0o700)
        except FileExistsError:
            pass
        except OSError:
            continue
        if is_private(folder) and os.access(folder, os.W_OK):
            return folder
    return None


def socket_name(root: str) -> str:
    return f"{project_key(root)}.sock"


def listen_at(path: str) -> socket.socket:
    """In place of whatever file is there."""
    if os.path.lexists(path):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen(256)
    except OSError:
        listener.close()
        raise
    return listener


def try_lock(path: str, mode: int = fcntl.LOCK_EX) -> int | None:
    """A descriptor that holds the lock until it is closed; None where another process holds it.

    A project's lock is on its root folder, which `git clean` cannot delete.
    """
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: str, against: int = fcntl.LOCK_SH) -> bool:
    if not os.path.exists(path):
        return False
    descriptor = try_lock(path, against)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


def daemon_card(root: str) -> dict[str, object]:
    """What a living daemon shows: its `pid`, its `socket`, and whether it takes `pipes`; empty where there is none."""
    path = os.path.join(root, STATE_FOLDER, DAEMON_FILE)
    try:
        if os.path.realpath(path) == path and is_locked(path):
            with open(path, "rb") as file:
                return dict(json.loads(file.read(4096)))
    except (OSError, ValueError):
        pass
    return {}
