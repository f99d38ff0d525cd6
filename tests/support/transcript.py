"""Runs the `console` blocks of a page of the manual, and compares what is printed with what the page shows.

What differs from run to run need not match: times, commits, spacing, and the tokens of ids. A token on the page stands
for the real one that was first printed in its place. `…` stands for any text, and a command that is shown without
output only has to succeed.
"""

import os
import pty
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.command import PKD

TOKEN = r"\b(?:[A-Z][a-z]+){3}\b"
TIMES = [r"\d{4}-\d\d-\d\d", r"\d{8}_\d{4}", r"\d{4}/\d\d", r"(?:just now|\d+ minutes?(?: ago)?)"]
VARYING = [*TIMES, r"\b[0-9a-f]{6,12}\b", r"\s+"]
PIECE = re.compile(f"({'|'.join([TOKEN, '…', *VARYING])})")
# Each command has a shell of its own, which leaves its folder and variables to the next.
CARRYING_ON = '. "$0"; set -e; {command}\nexport -p >"$0"; echo "cd \'$PWD\'" >>"$0"'


def steps(page):
    """Each command, with the output that is shown below it."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            yield command, shown.strip()


def follow(page, folder):
    tokens = {}
    with tempfile.NamedTemporaryFile() as shell_state:
        for command, shown in steps(page):
            typed = re.sub(TOKEN, lambda token: tokens.get(token[0], token[0]), command)
            status, printed = _on_a_terminal(typed, shell_state.name, folder)
            is_refusal = shown.startswith("pkd: ")
            assert bool(status) == is_refusal, f"$ {command}\n{printed}"
            if shown:
                match = re.fullmatch(_pattern(shown, tokens), printed, re.DOTALL)
                assert match, f"$ {command}\n{printed}\n\nThe page shows:\n{shown}"
                tokens.update(match.groupdict())


def _pattern(shown, tokens):
    named = set()

    def pattern_of(piece):
        if piece in tokens:
            return tokens[piece]
        if piece in named:
            return f"(?P={piece})"
        if re.fullmatch(TOKEN, piece):
            named.add(piece)
            return f"(?P<{piece}>{TOKEN})"
        if piece == "…":
            return ".*"
        return next((varying for varying in VARYING if re.fullmatch(varying, piece)), re.escape(piece))

    return "".join(map(pattern_of, PIECE.split(re.sub(r"\s*…\s*", "…", shown))))


def _on_a_terminal(command, shell_state, folder):
    """The exit status, and standard output followed by standard error. Input is no terminal, so nothing asks."""
    path = f"{Path(PKD).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "NO_COLOR": "1", "GIT_PAGER": "cat", "TERM": "xterm", "COLUMNS": "120"}
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        ["sh", "-c", CARRYING_ON.format(command=command), shell_state],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=subprocess.PIPE,
    ) as shell:
        os.close(terminal)
        printed = b""
        with suppress(OSError):  # how Linux says that the terminal was closed
            while chunk := os.read(screen, 65536):
                printed += chunk
        os.close(screen)
        printed += shell.stderr.read()
    return shell.returncode, printed.decode().strip()
