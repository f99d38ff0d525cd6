"""What every command shares: its options, its connection to the project, and how it answers."""

import functools
import json
import os
import pwd
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from pkd.cli.output.layout import progress_bar
from pkd.cli.output.terminal import Styled, say, say_lines, warn
from pkd.client.client import Client, Json
from pkd.client.connection import Connection, connect, reach
from pkd.client.conversations import options_of_this_shell
from pkd.client.locations import find_root
from pkd.model.advice import for_people
from pkd.model.errors import OutcomeUnknown, PkdError, StorageFailed
from pkd.model.values import as_list, present, printable

if TYPE_CHECKING:
    from pkd.cli.output.names import Names

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]


class Invocation:
    def __init__(self, root: str | None, actor: str | None, as_json: bool, *, starts_daemon: bool) -> None:
        self.given_root, self.as_json = root, as_json
        self._agent = options_of_this_shell()
        self.actor = actor or os.environ.get("PKD_ACTOR") or self._agent.get("actor") or _user_name()
        self.shows_drift = False  # a command that lists drift has no use for alerts about it
        self._starts_daemon = starts_daemon

    @functools.cached_property
    def root(self) -> str:
        return find_root(self.given_root)

    @functools.cached_property
    def client(self) -> Client:
        options: dict[str, object] = {
            **self._agent,
            "actor": self.actor,
            "for_people": not self.as_json,
            "is_command": True,
        }
        client = Client(connect(self.root, options, _in_process, start=self._starts_daemon))
        click.get_current_context().call_on_close(client.close)
        return client

    @functools.cached_property
    def names(self) -> "Names":
        from pkd.cli.output.names import Names  # JSON needs none

        return Names(self.client)

    def disconnect(self) -> None:
        """Before a long wait, which the daemon may not outlive. The next call connects again."""
        vars(self).pop("names", None)
        if client := vars(self).pop("client", None):
            client.close()

    def call(self, tool: str, /, **arguments: Any) -> Json:
        return self._passing_on_notices(self.client.call(tool, present(arguments)))

    def write(self, tool: str, /, **arguments: Any) -> Json:
        """A call whose warnings go to standard error."""
        receipt = self.call(tool, **arguments)
        for warning in receipt["warnings"]:
            warn(warning)
        if receipt.get("index_updated") is False:
            warn(f"The write stands, but the index is behind: {receipt.get('drift')}")
        return receipt

    def call_slow(self, label: str, tool: str, /, **arguments: Any) -> Json:
        """With a progress bar, where someone is watching."""
        with progress_bar(label) as on_progress:
            result = self.client.call(tool, present(arguments), on_progress)
        return self._passing_on_notices(result)

    def listing(self, tool: str, limit: int, /, **arguments: Any) -> Json:
        """Up to `limit` rows, or all for 0, as one page however many the tool needs."""
        wanted = limit or 10**9
        page = self.call(tool, **arguments, limit=wanted)
        while page["next_cursor"] and len(rows := page["result"]) < wanted:
            more = self.call(tool, **arguments, limit=wanted - len(rows), cursor=page["next_cursor"])
            page |= more | {"result": rows + more["result"]}
        return page

    def answer(self, result: Json, for_people: str | Callable[[], None]) -> None:
        """The result for `--json`; otherwise a text, or whatever a function prints."""
        if self.as_json:
            click.echo(json.dumps(result, indent=2))
        elif isinstance(for_people, str):
            click.echo(printable(for_people, keep="\n"))
        else:
            for_people()

    def report(self, error: PkdError) -> None:
        if self.as_json:
            click.echo(json.dumps(error.as_json()), err=True)
        else:
            say(Styled("pkd: ", "red"), error.message, err=True)
            if nearest := as_list(error.details.get("nearest")):
                say_lines("\n  ".join(["Did you mean:", *nearest]), err=True)
            if error.remedy:
                say_lines(for_people(error.remedy), err=True)

    def path(self, path: str) -> str:
        """A path in the project, as it is reached from the current folder."""
        with suppress(OSError):
            if os.path.commonpath([os.getcwd(), self.root]) == self.root:
                return os.path.relpath(os.path.join(self.root, path))
        return os.path.join(self.root, path)

    def _passing_on_notices(self, result: Json) -> Json:
        for notice in result.get("notices", ()):
            if not (self.shows_drift and notice["type"] == "drift"):
                warn(notice["message"], notice["type"])
        return result


def running_daemon(root: str, **options: object) -> Client | None:
    """None where no daemon answers. None is started."""
    with suppress(ConnectionError, OutcomeUnknown):
        return Client(Connection(stream, options)) if (stream := reach(root)) else None
    return None


def shared_options(command: Callback) -> Callback:
    """`--root`, `--actor` and `--json`. Each holds wherever it stands in the command line; read it with `given`."""

    def remember(context: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            context.meta[f"pkd.{option.name}"] = value

    option = functools.partial(click.option, expose_value=False, callback=remember)
    command = option("--json", is_flag=True, help="Print JSON.")(command)
    command = option("--actor", metavar="NAME", help="Who the log names. Default: PKD_ACTOR, else you.")(command)
    about_root = "The project. Default: PKD_ROOT, else the nearest upwards."
    return option("--root", metavar="DIR", type=click.Path(file_okay=False), help=about_root)(command)


def given(context: click.Context, option: str) -> Any:
    return context.meta.get(f"pkd.{option}")


def with_project(*, starts_daemon: bool = True) -> Decorator:
    """Give a command `--root`, `--actor` and `--json`, an Invocation as its first argument, and plain errors.

    On a group, it is what the group does when no subcommand is named.
    """

    def decorate(command: Callback) -> Callback:
        @shared_options
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            context = click.get_current_context()
            if context.invoked_subcommand:
                return
            root, actor, as_json = (given(context, option) for option in ("root", "actor", "json"))
            pkd = Invocation(root, actor, bool(as_json), starts_daemon=starts_daemon)
            try:
                return command(pkd, **arguments)
            except PkdError as error:
                pkd.report(error)
            except BrokenPipeError:
                raise  # the reader has seen enough, and click ends quietly
            except OSError as error:
                pkd.report(StorageFailed.because(error, "The system refused"))
            context.exit(1)

        return run

    return decorate


def _user_name() -> str | None:
    with suppress(KeyError):  # a container may run as a user who has no name
        return os.environ.get("USER") or pwd.getpwuid(os.getuid()).pw_name
    return None


def _in_process(root: str) -> socket.socket:
    from pkd.cli.stdio import in_process

    return in_process(root)
