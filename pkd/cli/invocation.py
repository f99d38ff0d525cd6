"""What every command shares: its options, its connection to the project, and how it answers."""

import functools
import json
import os
from collections.abc import Callable
from typing import Any

import click

from pkd.cli.stdio import in_process
from pkd.client.client import Client, Json
from pkd.client.connection import connect
from pkd.client.locations import find_root
from pkd.model.errors import PkdError
from pkd.model.values import present, printable


class Invocation:
    def __init__(self, root: str | None, actor: str | None, as_json: bool, *, starts_daemon: bool) -> None:
        self.given_root, self.as_json = root, as_json
        self.actor = actor or os.environ.get("PKD_ACTOR") or os.environ.get("USER")
        self._starts_daemon = starts_daemon

    @functools.cached_property
    def root(self) -> str:
        return find_root(self.given_root)

    @functools.cached_property
    def client(self) -> Client:
        client = Client(connect(self.root, {"actor": self.actor}, in_process, start=self._starts_daemon))
        click.get_current_context().call_on_close(client.close)
        return client

    def call(self, tool: str, /, **arguments: Any) -> Json:
        return self.client.call(tool, present(arguments))

    def answer(self, result: Json, for_people: str | Callable[[], None]) -> None:
        """The result for `--json`; otherwise a text, or whatever a function prints."""
        if self.as_json:
            click.echo(json.dumps(result, indent=2))
        elif isinstance(for_people, str):
            click.echo(printable(for_people, keep="\n"))
        else:
            for_people()

    def report(self, error: PkdError) -> None:
        text = json.dumps(error.as_json()) if self.as_json else f"pkd: {error.message}\n{error.remedy}"
        click.echo(printable(text, keep="\n"), err=True)


def with_project(*, starts_daemon: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command `--root`, `--actor` and `--json`, an Invocation as its first argument, and plain errors."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.option("--root", metavar="DIR", help="The project. Default: PKD_ROOT, else the nearest upwards.")
        @click.option("--actor", metavar="NAME", help="Who the log names. Default: PKD_ACTOR, else your user name.")
        @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
        @functools.wraps(command)
        def run(root: str | None, actor: str | None, as_json: bool, **arguments: Any) -> None:
            pkd = Invocation(root, actor, as_json, starts_daemon=starts_daemon)
            try:
                command(pkd, **arguments)
            except PkdError as error:
                pkd.report(error)
                raise click.exceptions.Exit(1) from None

        return run

    return decorate
