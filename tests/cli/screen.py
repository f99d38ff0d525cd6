"""The installed command on a terminal of its own."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

from tests.support.command import PKD


def on_terminal(command, *arguments, columns=100, typed="", **environment):
    """What the terminal receives. `typed` waits in its input."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, columns))
    os.write(ours, typed.encode())
    inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR", "VISUAL")}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    environment = inherited | {"TERM": "xterm"} | environment
    received = b""
    with subprocess.Popen([PKD, *map(str, arguments)], cwd=command.root, env=environment, **streams):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 1 << 16):
                received += chunk
    os.close(ours)
    return received.decode().replace("\r\n", "\n")


def without_colour(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
