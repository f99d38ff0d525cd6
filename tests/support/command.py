"""The installed `pkd` command, and the SDK's own client on it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

from mcp import Client, StdioServerParameters

from tests.support.raw import Raw

PKD = str(Path(sys.executable).with_name("pkd"))


class Command:
    program = PKD

    def __init__(self, root):
        self.root = root
        self._roots = {root}

    def at(self, root):
        """The same command in another project."""
        other = Command(root)
        other._roots = self._roots
        self._roots.add(root)
        return other

    def __call__(self, *arguments, check=True, **options):
        done = subprocess.run([PKD, *map(str, arguments)], cwd=self.root, capture_output=True, text=True, **options)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def shell(self, script):
        """Lines from the manual."""
        environment = os.environ | {"PATH": f"{Path(PKD).parent}:{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def call(self, tool, /, **arguments):
        return json.loads(self("call", tool, json.dumps(arguments)).stdout)

    def mcp(self, *flags, **options):
        """`async with` it. `mode="legacy"` speaks the handshake era."""
        server = StdioServerParameters(command=PKD, args=["mcp", *flags], cwd=self.root, env=dict(os.environ))
        return Client(server, **options)

    @contextmanager
    def agent(self, *flags):
        """A raw client on its own `pkd mcp`, which `kill()` ends without a goodbye."""
        with subprocess.Popen([PKD, "mcp", *flags], cwd=self.root, stdin=PIPE, stdout=PIPE) as relay:
            client = Raw(relay.stdout, relay.stdin)
            client.kill = lambda: (relay.kill(), relay.wait())
            yield client

    def stop_daemons(self):
        for root in self._roots:
            if root.is_dir():
                subprocess.run([PKD, "stop", "--root", root], capture_output=True)
