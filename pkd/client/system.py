"""All that differs between Linux and macOS. No other module asks which system it runs on."""

import errno
import fcntl
import os
import sys
from contextlib import suppress

IS_MACOS = sys.platform == "darwin"

_F_FULLFSYNC = 51  # macOS's, which Python names only there
_GET_GENERATION = 0x80087601  # Linux's FS_IOC_GETVERSION
_UNSUPPORTED = (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY)
_APPLESCRIPT = ["on run argv", 'display notification (item 1 of argv) with title "pkd"', "end run"]


class Process:
    def __init__(self, parent: int, started: str, name: str) -> None:
        """`started` tells it from a later process with the same number."""
        self.parent, self.started, self.name = parent, started, name


def process(number: int) -> Process | None:
    with suppress(OSError, ValueError, IndexError):
        if IS_MACOS:
            parent, *started, name = _output("/bin/ps", "-o", "ppid=,lstart=,comm=", "-p", str(number)).split(None, 6)
            return Process(int(parent), " ".join(started), os.path.basename(name).lstrip("-"))
        head, _, tail = _text(f"/proc/{number}/stat").rpartition(")")
        fields = tail.split()
        return Process(int(fields[1]), fields[19], head.partition("(")[2])
    return None


def boot_id() -> str | None:
    """What changes when the system restarts; None where it does not say."""
    with suppress(OSError):
        if IS_MACOS:
            return _output("/usr/sbin/sysctl", "-n", "kern.bootsessionuuid") or None
        return _text("/proc/sys/kernel/random/boot_id")
    return None


def generation(descriptor: int) -> bytes:
    """What tells a file from a later one that is given the same inode; empty where the file system does not say."""
    if IS_MACOS:
        return str(getattr(os.fstat(descriptor), "st_birthtime", "")).encode()
    with suppress(OSError):
        return fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8))
    return b""


def flush(descriptor: int) -> None:
    """On macOS, `fsync` leaves data in the drive's cache; but some file systems offer nothing better."""
    if IS_MACOS:
        try:
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
        else:
            return
    os.fsync(descriptor)


def flush_data(descriptor: int) -> None:
    """Without the file's times, where that is quicker."""
    if IS_MACOS:
        flush(descriptor)
    else:
        os.fdatasync(descriptor)


def flush_file_system(descriptor: int) -> bool:
    """Flush all of the file system that holds this file, and say whether that can be done here."""
    if IS_MACOS:
        return False
    import ctypes  # slow to import, and every command comes through this module

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return True


def watches_whole_trees() -> bool:
    """Whether one watch covers a tree. With many watches, macOS's FSEvents closes descriptors that are not its own."""
    return IS_MACOS


def browsers_know_localhost_names() -> bool:
    """Whether every usual browser takes `any.localhost` for this machine. Safari does from macOS 26, Darwin 25."""
    return not IS_MACOS or int(os.uname().release.partition(".")[0]) >= 25


def advice_on_watches() -> str:
    return "raise the limit on open files" if IS_MACOS else "raise fs.inotify.max_user_watches or max_user_instances"


def desktop_alert(text: str) -> list[str]:
    """The command that shows a text on the desktop."""
    if IS_MACOS:
        return ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line)), "--", text]
    from html import escape

    # The body is markup, and notify-send expands backslashes in it.
    return ["notify-send", "--app-name=pkd", "--", "pkd", escape(text, quote=False).replace("\\", "\\\\")]


def _text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).strip()


def _output(*command: str) -> str:
    import subprocess

    return os.fsdecode(subprocess.run(command, capture_output=True, env={"LC_ALL": "C"}).stdout).strip()
