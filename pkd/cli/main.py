"""The command group. A command's module is imported only when that command runs."""

import importlib
import json
import sys
from typing import Any

import click

from pkd import __version__
from pkd.model.errors import PkdError

COMMANDS = dict.fromkeys(["serve", "start", "stop", "status", "mcp", "call"], "daemon")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(importlib.import_module(f"pkd.cli.{COMMANDS[name]}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PkdError as error:
            print(json.dumps(error.as_json()), file=sys.stderr)
            ctx.exit(1)


@click.group(cls=_Commands)
@click.version_option(__version__, prog_name="pkd")
def cli() -> None:
    """One trustworthy project memory for coding agents and their people."""
