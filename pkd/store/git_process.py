"""Starting git, so that it runs no filter, hook or network command. `connect` is the one exception."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE

from pkd.model.errors import PkdError
from pkd.store.blocking import about_to_block

_INERT = ["-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "log.showSignature=false"]
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_REMOTE_SECONDS = 10
_CREDENTIALS = re.compile(r"://[^/@ ]*@")
_LONGEST_COMPLAINT = 400
_PER_COMMAND = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}


class GitRefused(PkdError):
    """The project is in a repository, but git is missing or gives an error, so pkd cannot tell what is private."""

    remedy = "Make `git status` work in the project, then try again. If git was not on the PATH, run `pkd stop` first."


def run(root: Path, arguments: Sequence[str], given: bytes = b"", **variables: str) -> bytes:
    """The output; empty where git has no answer, as before the first commit, and where it fails."""
    try:
        return _finished(root, arguments, given, variables).stdout
    except GitRefused:
        return b""


def answer(root: Path, arguments: Sequence[str], given: bytes = b"", **variables: str) -> bytes:
    """The output, for a question where silence would mislead. Raises GitRefused with git's own words."""
    done = _finished(root, arguments, given, variables)
    if done.returncode not in (0, 1) or (done.returncode and done.stderr):  # a quiet 1 means "none"
        said = " ".join(done.stderr.decode(errors="replace").split()) or f"it ended with status {done.returncode}"
        raise GitRefused(f"Git refuses to work in {root}: {said}")
    return done.stdout


def start(root: Path, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
    """A git that answers questions through unbuffered pipes until it is killed."""
    command = ["git", *_INERT, *arguments]
    with _starting(root):
        return subprocess.Popen(
            command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=root, env=_environment()
        )


def connect(root: Path, arguments: Sequence[str]) -> str | None:
    """Let git reach a remote as the user has set it up, but with nobody to ask. Returns what went wrong."""
    command, environment = ["git", "-c", "core.hooksPath=/dev/null", *arguments], _environment() | _NO_PROMPTS
    with _starting(root):
        # A session of its own has no terminal for ssh to ask on, and can be ended whole.
        process = subprocess.Popen(
            command, cwd=root, env=environment, start_new_session=True, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE
        )
    with process:
        try:
            said = process.communicate(timeout=_REMOTE_SECONDS)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)  # which lets git remove its locks
            return f"it did not finish within {_REMOTE_SECONDS} seconds."
    words = _CREDENTIALS.sub("://", " ".join(said.decode(errors="replace").split()))
    return (
        (words[:_LONGEST_COMPLAINT] or f"git ended with status {process.returncode}.") if process.returncode else None
    )


def fields(output: bytes) -> list[str]:
    """Of a command that was given `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def _finished(
    root: Path, arguments: Sequence[str], given: bytes, variables: dict[str, str]
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", *_INERT, *arguments]
    with _starting(root):
        return subprocess.run(command, cwd=root, env=_environment() | variables, input=given, capture_output=True)


@contextmanager
def _starting(root: Path) -> Iterator[None]:
    about_to_block()
    try:
        yield
    except OSError as error:
        raise GitRefused(f"{root} is in a git repository, but git cannot be run: {error.strerror}.") from None


def _environment() -> dict[str, str]:
    # A daemon started from a git hook must not keep that hook's repository and index.
    inherited = {name: value for name, value in os.environ.items() if name not in _PER_COMMAND}
    return inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_FLUSH": "1"}
