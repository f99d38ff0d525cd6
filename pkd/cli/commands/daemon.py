"""Asking after the daemon, stopping it, and talking to it directly."""

import json
import os
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress

import click

from pkd.cli.invocation import Invocation, given, running_daemon, with_project
from pkd.cli.options import examples, standard_input
from pkd.cli.output.searching import search_status
from pkd.cli.output.terminal import Part, Styled, bold, say, say_fields
from pkd.cli.stdio import relay_or_exit
from pkd.client.client import Json
from pkd.client.connection import Connection, reach
from pkd.client.locations import daemon_card, is_locked
from pkd.model.errors import InvalidArgument, OutcomeUnknown, PkdError
from pkd.model.values import counted

_PATIENCE_SECONDS = 30


@click.command(epilog=examples("pkd stop", "pkd stop --root ~/src/shop"))
@with_project()
def stop(pkd: Invocation) -> None:
    """Stop serving this worktree, once its accepted writes are done. The daemon ends with its last."""
    pid = daemon_card(pkd.root).get("pid") or health_of(pkd.root).get("pid")
    if isinstance(pid, int):
        if not _asked_to_stop(pkd.root):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            _wait_while(lambda: daemon_card(pkd.root).get("pid") == pid)
        # A client may open the worktree again as soon as its lock is free, and that shows a card.
        _wait_while(lambda: is_locked(pkd.root) and not daemon_card(pkd.root))
    pkd.answer({"stopped": pid is not None, "pid": pid}, "pkd stopped." if pid else "pkd is not running.")


@click.command(epilog=examples("pkd status", "pkd status --json | jq -r .socket"))
@with_project(starts_daemon=False)
def status(pkd: Invocation) -> None:
    """Say whether the daemon runs, and how it is."""
    health = health_of(pkd.root)
    result = {"running": bool(health), "pid": health.get("pid"), "socket": health.get("endpoint"), "root": pkd.root}
    pkd.answer(result | health, lambda: _say_status(pkd, health))


@click.command(epilog=examples("pkd mcp", "pkd mcp --tools work,gates --actor reviewer --read-only"))
@click.option("--root", metavar="DIR", help="The project. Default: PKD_ROOT, else the nearest upwards.")
@click.option("--tools", metavar="DOMAINS", help="List these domains' tools too, such as work,gates; or all.")
@click.option("--actor", metavar="NAME", help="Who the log names. Default: PKD_ACTOR, else the client's name.")
@click.option("--read-only", is_flag=True, help="Hide and refuse every write.")
def mcp(root: str | None, tools: str | None, actor: str | None, read_only: bool) -> None:
    """Serve MCP on standard input and output. This is the command for an agent's configuration."""
    context = click.get_current_context()
    relay_or_exit(root or given(context, "root"), tools, actor or given(context, "actor"), read_only)


@click.command(epilog=examples("pkd call list_gateway_tools", """pkd call get_entity '{"id": "BoldSwiftCrow"}'"""))
@click.argument("tool")
@click.argument("arguments", default="{}")
@with_project()
def call(pkd: Invocation, tool: str, arguments: str) -> None:
    """Call any tool, and print its JSON result.

    ARGUMENTS is a JSON object; a - reads it from standard input.
    """
    pkd.as_json = True
    try:
        parsed = json.loads(standard_input() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"The arguments are not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise InvalidArgument('The arguments must be a JSON object, such as {"id": "..."}.')
    pkd.answer(pkd.client.call(tool, parsed), "")


def health_of(root: str) -> Json:
    """Empty where no daemon answers. None is started."""
    if daemon := running_daemon(root):
        with suppress(OutcomeUnknown), closing(daemon):
            return daemon.call("gateway_health")
    return {}


def _asked_to_stop(root: str) -> bool:
    """False where the daemon cannot be reached, or is of the first release, which only obeys a signal."""
    if (stream := reach(root)) is None:
        return False
    try:
        with closing(Connection(stream, {"stop": True})) as connection:
            return connection.is_stopping
    except ConnectionError:
        return True  # it is stopping already


def _wait_while(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while condition() and time.monotonic() < deadline:
        time.sleep(0.01)


def _say_status(pkd: Invocation, health: Json) -> None:
    if not health:
        from pkd.daemon.start_failures import why_none_starts

        cause = why_none_starts(pkd.root)
        say(
            bold("pkd is not running."),
            f" It cannot start. {cause}" if cause else " The next command or agent starts it.",
        )
        return say_fields({"project": pkd.root, "search": search_status(None)})
    say(bold(f"pkd is running (pid {health['pid']})."))
    actors = health["actors"]
    facts: dict[str, Part] = {"project": pkd.root, "version": health["version"], "socket": health["endpoint"]}
    facts["clients"] = str(actors["gateway"]["connections"] - 1)  # besides this one
    facts |= {"index": Styled("being built", "yellow")} if actors["watcher"]["indexing"] else _contents(pkd)
    if "embedder" in health:  # an older daemon has none
        facts["search"] = search_status(health["embedder"])
    for name, actor in actors.items():
        if actor["restarts"]:
            facts[name] = Styled(f"failed {counted(actor['restarts'], 'time')}: {actor['last_error']}", "red")
        elif actor.get("blind"):
            facts[name] = Styled(f"cannot watch for edits: {actor['blind']}", "yellow")
        elif actor.get("waiting_for"):
            facts[name] = f"waiting for {actor['waiting_for']}"
    say_fields(facts)


def _contents(pkd: Invocation) -> dict[str, Part]:
    try:
        counts = pkd.call("stats")
    except PkdError as error:
        return {"problem": Styled(error.message, "red")}
    entities = counted(counts["entities"] - counts["events"], "entity", "entities")
    facts: dict[str, Part] = {"holds": f"{entities} and {counted(counts['events'], 'log entry', 'log entries')}"}
    if counts["errors"]:
        facts["unreadable"] = Styled(f"{counted(counts['errors'], 'file')}; see `pkd doctor`", "red")
    if counts["drift"]:
        facts["drift"] = Styled(f"{counted(counts['drift'], 'change')}; see `pkd drift`", "yellow")
    return facts
