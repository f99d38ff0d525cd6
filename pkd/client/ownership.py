"""The lock and the listening socket that make a process a worktree's one daemon, and handing them to one."""

import json
import os
import socket
import sys

from pkd.client.locations import listen_at, private_folder, socket_name, try_lock
from pkd.client.repository import Door, knock

TAKEN, REFUSED = b"taken", b"refused"  # by a running daemon; it refuses a worktree in which it cannot write

_ANSWER_SECONDS = 15
_KNOCKS = 3


class Terms:
    """How a worktree is to be served."""

    def __init__(
        self, on_demand: bool = False, notify_desktop: bool = False, notify_command: str | None = None
    ) -> None:
        self.on_demand = on_demand  # it is let go when nobody uses it, or a newer version comes
        self.notify_desktop, self.notify_command = notify_desktop, notify_command

    def as_flags(self) -> list[str]:
        """For `pkd serve`."""
        flags = {
            "--on-demand": self.on_demand,
            "--notify-desktop": self.notify_desktop,
            f"--notify-command={self.notify_command}": self.notify_command,
        }
        return [flag for flag, is_set in flags.items() if is_set]


class Ownership:
    def __init__(self, root: str, lock: int, listener: socket.socket) -> None:
        self.root, self.lock, self.listener = root, lock, listener
        self.socket_path: str = listener.getsockname()

    @classmethod
    def take(cls, root: str) -> "Ownership | None":
        """None where another process holds the lock. Raises OSError where no socket can be had."""
        if (lock := try_lock(root)) is None:
            return None
        try:
            return cls(root, lock, _bind(root))
        except OSError:
            os.close(lock)
            raise

    @classmethod
    def inherit(cls, root: str, lock: int, listener: int) -> "Ownership":
        for descriptor in (lock, listener):
            os.set_inheritable(descriptor, False)
        return cls(root, lock, socket.socket(fileno=listener))

    def hand_to_daemon(self, terms: Terms) -> None:
        """To the repository's daemon, or to a new one. Clients can connect at once, and wait in the socket's queue."""
        try:
            door = None
            for _ in range(_KNOCKS):
                if not isinstance(reached := knock(self.root), socket.socket):
                    door = reached
                    break
                if (answer := self._hand_through(reached, terms)) == TAKEN:
                    return
                if answer == REFUSED:
                    break
            self._start_daemon(terms, door)
        finally:
            self.release()

    def bind_again(self) -> socket.socket:
        self.listener = _bind(self.root)
        self.socket_path = self.listener.getsockname()
        return self.listener

    def release(self) -> None:
        self.listener.close()
        os.close(self.lock)

    def _hand_through(self, door: socket.socket, terms: Terms) -> bytes:
        """The daemon's answer; none from one that was just ending."""
        with door:
            try:
                door.settimeout(_ANSWER_SECONDS)
                request = json.dumps([self.root, vars(terms)]).encode()
                socket.send_fds(door, [request], [self.lock, self.listener.fileno()])
                return door.recv(len(REFUSED))
            except TimeoutError:
                return TAKEN  # it holds the lock now, and is only slow
            except ConnectionError:
                return b""

    def _start_daemon(self, terms: Terms, door: Door | None) -> None:
        import subprocess  # most processes never start a daemon, and should not pay for this

        descriptors = [self.lock, self.listener.fileno(), *([door.listener.fileno()] if door else [])]
        # -P: the folder that we run in may be an untrusted clone, so nothing is imported from it.
        daemon = [sys.executable, "-P", "-m", "pkd", "serve", "--root", self.root, *terms.as_flags()]
        daemon += ["--inherit", ",".join(map(str, descriptors))]
        detached = ["/bin/sh", "-c", '"$@" &', "sh", *daemon]  # the shell exits at once, so it is nobody's child
        quiet = subprocess.DEVNULL
        try:
            subprocess.run(
                detached, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", pass_fds=descriptors, start_new_session=True
            )
        finally:
            if door:
                door.listener.close()


def _bind(root: str) -> socket.socket:
    """Only with the lock held, so a file that is already there is a dead daemon's."""
    if (folder := private_folder()) is None:
        raise PermissionError("there is no private folder for a socket")
    return listen_at(os.path.join(folder, socket_name(root)))
