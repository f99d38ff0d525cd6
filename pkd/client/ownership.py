"""The lock and the listening socket that make a process a project's one daemon."""

import os
import socket
import sys

from pkd.client.locations import private_folder, socket_name, try_lock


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
    def inherit(cls, root: str, descriptors: str) -> "Ownership":
        lock, listener = map(int, descriptors.split(","))
        for descriptor in (lock, listener):
            os.set_inheritable(descriptor, False)
        return cls(root, lock, socket.socket(fileno=listener))

    def hand_to_daemon(self, *flags: str) -> None:
        """Start the daemon with both. Clients can connect at once, and wait in the socket's queue."""
        import subprocess  # most processes never start a daemon, and should not pay for this

        descriptors = (self.lock, self.listener.fileno())
        # -P: the folder that we run in may be an untrusted clone, so nothing is imported from it.
        daemon = [sys.executable, "-P", "-m", "pkd", "serve", "--root", self.root, *flags]
        daemon += ["--inherit", ",".join(map(str, descriptors))]
        quiet = subprocess.DEVNULL
        try:
            # The shell exits at once, so the daemon is nobody's child.
            detached = ["/bin/sh", "-c", '"$@" &', "sh", *daemon]
            subprocess.run(
                detached, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", pass_fds=descriptors, start_new_session=True
            )
        finally:
            self.release()

    def bind_again(self) -> socket.socket:
        self.listener = _bind(self.root)
        self.socket_path = self.listener.getsockname()
        return self.listener

    def release(self) -> None:
        self.listener.close()
        os.close(self.lock)


def _bind(root: str) -> socket.socket:
    """Only with the lock held, so a file that is already there is a dead daemon's."""
    if (folder := private_folder()) is None:
        raise PermissionError("there is no private folder for a socket")
    path = os.path.join(folder, socket_name(root))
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
