"""The command group. A command's module is imported only when that command runs."""

import importlib

import click

from pkd import __version__

# Each command is the function of that name, with _ for -, in this module of pkd.cli.
COMMANDS = {
    "serve": "serve",
    "start": "serve",
    "stop": "daemon",
    "status": "daemon",
    "mcp": "daemon",
    "call": "daemon",
    "ui": "ui",
    "setup": "setup",
    "service": "service",
    "merge-driver": "merge_driver",
    "migrate": "migrate",
    "okf": "okf",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"pkd.cli.{COMMANDS[name]}"), name.replace("-", "_"))
        return command


@click.group(cls=_Commands)
@click.version_option(__version__, prog_name="pkd")
def cli() -> None:
    """One trustworthy project memory for coding agents and their people."""
