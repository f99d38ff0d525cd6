"""Starting the daemon, in the foreground or the background."""

import shlex
import socket
from collections.abc import Callable

import click

from pkd.cli.commands.daemon import health_of
from pkd.cli.commands.ui import ANY_PORT, PORT, http_address
from pkd.cli.invocation import Invocation, with_project
from pkd.client.ownership import Ownership, Terms
from pkd.client.repository import Door, knock
from pkd.model.errors import InvalidArgument, StorageFailed


def _daemon_options(command: Callable[..., None]) -> Callable[..., None]:
    desktop = click.option("--notify-desktop", is_flag=True, help="Show drift alerts as desktop notifications.")
    about_command = "Run this, without a shell, with each drift alert as JSON on its input."
    notify = click.option("--notify-command", metavar="COMMAND", help=about_command)
    about_http = "Serve the web page and MCP on 127.0.0.1. Name a port to keep it and its token across restarts."
    http = click.option("--http", type=PORT, is_flag=False, flag_value=ANY_PORT, metavar="[PORT]", help=about_http)
    return http(desktop(notify(command)))


@click.command()
@_daemon_options
@click.option("--on-demand", is_flag=True, hidden=True)
@click.option("--inherit", hidden=True)
@with_project()
def serve(
    pkd: Invocation,
    http: int | None,
    notify_desktop: bool,
    notify_command: str | None,
    on_demand: bool,
    inherit: str | None,
) -> None:
    """Run the daemon in the foreground."""
    ownership, door = _inherited(pkd.root, inherit) if inherit else _taken(pkd.root)
    relay = f"pkd mcp --root {shlex.quote(pkd.root)}"
    how = f"Serving {pkd.root}\n  MCP command: {relay}\n  MCP socket:  {ownership.socket_path}"
    pkd.answer({"root": pkd.root, "socket": ownership.socket_path}, how)

    from pkd.daemon.launch import launch
    from pkd.web.switch import HttpSwitch

    switch = HttpSwitch(http, pkd.actor)
    terms = Terms(on_demand, notify_desktop, notify_command)
    launch(ownership, door, terms, switch.run, lambda: HttpSwitch(None, None).run)
    if switch.failure:
        raise switch.failure


@click.command()
@_daemon_options
@with_project()
def start(pkd: Invocation, http: int | None, notify_desktop: bool, notify_command: str | None) -> None:
    """Start the daemon in the background, to run until it is stopped."""
    terms = Terms(False, notify_desktop, notify_command)
    if ownership := _take(pkd.root):
        ownership.hand_to_daemon(terms)
    elif terms.as_flags():
        raise InvalidArgument("A daemon is already running without these options.", "Stop it first with `pkd stop`.")
    if not (health := health_of(pkd.root)):
        from pkd.daemon.start_failures import why_none_starts

        raise StorageFailed(
            f"The daemon did not start. {why_none_starts(pkd.root) or ''}".strip(), "`pkd serve` says more."
        )
    text = f"pkd {'started' if ownership else 'is already running'} (pid {health['pid']})."
    if http is not None:
        health["mcp_url"] = http_address(pkd, http)["mcp_url"]
        text += f"\nMCP over HTTP: {health['mcp_url']}\n`pkd ui` opens the page; `pkd ui --no-open` gives the token."
    pkd.answer(health, text)


def _inherited(root: str, descriptors: str) -> tuple[Ownership, Door | None]:
    lock, listener, *door = map(int, descriptors.split(","))
    return Ownership.inherit(root, lock, listener), Door.inherit(door[0]) if door else None


def _taken(root: str) -> tuple[Ownership, Door | None]:
    """Where another daemon serves the repository, this one serves its own worktree alone."""
    if (ownership := _take(root)) is None:
        raise InvalidArgument(f"A daemon already serves {root}.", "Stop it first with `pkd stop`.")
    if isinstance(reached := knock(root), socket.socket):
        reached.close()
        return ownership, None
    return ownership, reached


def _take(root: str) -> Ownership | None:
    try:
        return Ownership.take(root)
    except OSError as error:
        remedy = "Other commands work without a daemon; or set XDG_RUNTIME_DIR to a folder of yours."
        raise StorageFailed(f"The daemon's socket cannot be made: {error}.", remedy) from None
