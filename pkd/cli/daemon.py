"""Running the daemon, and talking to it directly."""

import json
import os
import shlex
import signal
import time
from contextlib import closing

import click

from pkd.cli.stdio import in_process, relay_or_exit
from pkd.client.client import Client, Json
from pkd.client.connection import Connection, connect, daemon_card, dial
from pkd.client.locations import find_root, is_locked
from pkd.client.ownership import Ownership
from pkd.model.errors import InvalidArgument

_IDLE_SECONDS = 30 * 60
_PATIENCE_SECONDS = 30

root_option = click.option("--root", metavar="DIR", help="The project. Default: PKD_ROOT, else the nearest upwards.")


@click.command()
@root_option
@click.option("--notify-desktop", is_flag=True, help="Show drift alerts as desktop notifications.")
@click.option(
    "--notify-command",
    metavar="COMMAND",
    help="Run this, without a shell, with each alert as JSON on its input.",
)
@click.option("--on-demand", is_flag=True, hidden=True)
@click.option("--inherit", hidden=True)
def serve(
    root: str | None, notify_desktop: bool, notify_command: str | None, on_demand: bool, inherit: str | None
) -> None:
    """Run the daemon in the foreground."""
    root = find_root(root)
    ownership = Ownership.inherit(root, inherit) if inherit else Ownership.take(root)
    if ownership is None:
        raise InvalidArgument(f"A daemon already serves {root}.", "Stop it first with `pkd stop`.")
    click.echo(f"Connect with `pkd mcp --root {shlex.quote(root)}`, or to the socket {ownership.socket_path}")
    from pkd.daemon.launch import launch

    launch(ownership, _IDLE_SECONDS if on_demand else None, notify_desktop, shlex.split(notify_command or ""))


@click.command()
@root_option
def start(root: str | None) -> None:
    """Start the daemon in the background, to run until it is stopped."""
    root = find_root(root)
    if ownership := Ownership.take(root):
        ownership.hand_to_daemon()
    click.echo(json.dumps(_health(root)))


@click.command()
@root_option
def stop(root: str | None) -> None:
    """Stop the daemon, once the writes that it has accepted are done."""
    root = find_root(root)
    if not (pid := (_health(root) or daemon_card(root)).get("pid")):
        return
    os.kill(int(str(pid)), signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_locked(root) and time.monotonic() < deadline:
        time.sleep(0.01)


@click.command()
@root_option
@click.option("--json", "as_json", is_flag=True)
def status(root: str | None, as_json: bool) -> None:
    """Say whether the daemon runs, and how it is."""
    health = _health(find_root(root))
    click.echo(
        json.dumps({"running": bool(health), "pid": health.get("pid"), "socket": health.get("endpoint")} | health)
    )


@click.command()
@root_option
@click.option("--tools", metavar="DOMAINS", help="List these domains' tools too, such as work,gates; or all.")
@click.option("--actor", help="Who the log names. Default: PKD_ACTOR, else the client's name.")
@click.option("--read-only", is_flag=True, help="Hide and refuse every write.")
def mcp(root: str | None, tools: str | None, actor: str | None, read_only: bool) -> None:
    """Serve MCP on standard input and output. This is the command for an agent's configuration."""
    relay_or_exit(root, tools, actor, read_only)


@click.command()
@root_option
@click.argument("tool")
@click.argument("arguments", default="{}")
def call(root: str | None, tool: str, arguments: str) -> None:
    """Call any tool with JSON arguments, and print its JSON result."""
    with closing(Client(connect(find_root(root), {"actor": os.environ.get("PKD_ACTOR")}, in_process))) as client:
        click.echo(json.dumps(client.call(tool, json.loads(arguments)), indent=2))


def _health(root: str) -> Json:
    if (stream := dial(root)) is None:
        return {}
    with closing(Client(Connection(stream, {}))) as client:
        return client.call("gateway_health")
