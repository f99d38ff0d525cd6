"""Asking after the daemon, stopping it, and talking to it directly."""

import json
import os
import signal
import time
from contextlib import closing, suppress

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.stdio import relay_or_exit
from pkd.client.client import Client, Json
from pkd.client.connection import Connection, daemon_card, dial
from pkd.client.locations import is_locked
from pkd.model.errors import InvalidArgument, OutcomeUnknown

_PATIENCE_SECONDS = 30


@click.command()
@with_project()
def stop(pkd: Invocation) -> None:
    """Stop the daemon, once the writes that it has accepted are done."""
    pid = (health_of(pkd.root) or daemon_card(pkd.root)).get("pid")
    if isinstance(pid, int):
        os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        # A client may start the next daemon as soon as this one lets go of the lock.
        while is_locked(pkd.root) and daemon_card(pkd.root).get("pid", pid) == pid and time.monotonic() < deadline:
            time.sleep(0.01)
    pkd.answer({"stopped": pid is not None, "pid": pid}, "pkd stopped." if pid else "pkd is not running.")


@click.command()
@with_project()
def status(pkd: Invocation) -> None:
    """Say whether the daemon runs, and how it is."""
    health = health_of(pkd.root)
    result = {"running": bool(health), "pid": health.get("pid"), "socket": health.get("endpoint"), "root": pkd.root}
    pkd.answer(result | health, f"pkd is running (pid {health['pid']})." if health else "pkd is not running.")


@click.command()
@click.option("--root", metavar="DIR", help="The project. Default: PKD_ROOT, else the nearest upwards.")
@click.option("--tools", metavar="DOMAINS", help="List these domains' tools too, such as work,gates; or all.")
@click.option("--actor", metavar="NAME", help="Who the log names. Default: PKD_ACTOR, else the client's name.")
@click.option("--read-only", is_flag=True, help="Hide and refuse every write.")
def mcp(root: str | None, tools: str | None, actor: str | None, read_only: bool) -> None:
    """Serve MCP on standard input and output. This is the command for an agent's configuration."""
    relay_or_exit(root, tools, actor, read_only)


@click.command()
@click.argument("tool")
@click.argument("arguments", default="{}")
@with_project()
def call(pkd: Invocation, tool: str, arguments: str) -> None:
    """Call any tool with JSON arguments (- reads them from standard input), and print its JSON result."""
    pkd.as_json = True
    try:
        given = json.loads(click.get_text_stream("stdin").read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"The arguments are not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise InvalidArgument('The arguments must be a JSON object, such as {"id": "..."}.')
    pkd.answer(pkd.client.call(tool, given), "")


def health_of(root: str) -> Json:
    """Empty where no daemon answers. None is started."""
    if stream := dial(root):
        with suppress(ConnectionError, OutcomeUnknown), closing(Client(Connection(stream, {}))) as client:
            return client.call("gateway_health")
    return {}
