"""The command group. A command's module is imported only when that command runs."""

import importlib
import io
import signal
import sys
from typing import Any

import click

from pkd import __version__
from pkd.cli.invocation import shared_options
from pkd.cli.options import examples
from pkd.client.importing import importing_for_good
from pkd.model.values import did_you_mean

# Each command is the function of that name in this module of pkd.cli.commands: with _ for -, and a last _ for a
# built-in's name.
SECTIONS = {
    "Find and read": {
        "list": "finding",
        "search": "finding",
        "similar": "finding",
        "ready": "finding",
        "claims": "finding",
        "show": "reading",
        "brief": "reading",
        "resume": "reading",
        "report": "reading",
        "why": "code",
        "review": "code",
        "log": "finding",
        "graph": "graph",
        "ui": "ui",
    },
    "Change": {
        "add": "creating",
        "decide": "creating",
        "remember": "code",
        "claim": "changing",
        "comment": "commenting",
        "check": "closing",
        "close": "closing",
        "reopen": "closing",
        "move": "changing",
        "set": "changing",
        "edit": "edit",
        "link": "changing",
        "unlink": "changing",
        "undo": "undo",
        "delete": "closing",
    },
    "Look after the project": {
        "drift": "drift",
        "watch": "watch",
        "doctor": "doctor",
        "archive": "archive",
        "schemas": "schemas",
        "migrate": "migrate",
        "import": "importing",
        "export": "export",
        "okf": "okf",
        "reindex": "doctor",
    },
    "Set up": {
        "init": "init",
        "setup": "setup",
        "service": "service",
        "completion": "completion",
        "hook": "hook",
        "pre-commit": "pre_commit",
        "merge-driver": "merge_driver",
    },
    "The daemon": {
        "status": "daemon",
        "start": "serve",
        "stop": "daemon",
        "serve": "serve",
        "mcp": "daemon",
        "call": "daemon",
    },
}
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}

_INTERRUPTED = 128 + signal.SIGINT


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in COMMANDS:
            return _load(name)
        if not (ctx.resilient_parsing or name.startswith("-")):
            ctx.fail(f"There is no command {name!r}.{did_you_mean(name, COMMANDS)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                shown = [name for name in names if not _load(name).hidden]
                formatter.write_dl([(name.ljust(width), _load(name).get_short_help_str(200)) for name in shown])

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # the locale may lack a title's characters
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one does not wait for work in this process
            click.echo(err=True)
            ctx.exit(_INTERRUPTED)


def _load(name: str) -> click.Command:
    with importing_for_good():
        module = importlib.import_module(f"pkd.cli.commands.{COMMANDS[name]}")
    function = name.replace("-", "_")
    command: click.Command = getattr(module, f"{function}_", None) or getattr(module, function)
    return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("pkd init", 'pkd add "Fix the login page" -p high', "pkd claim", "pkd move BoldSwiftCrow review")
    + "\n\nAn id's token, such as BoldSwiftCrow, works as the id. `pkd COMMAND --help` says more.",
)
@shared_options
@click.version_option(__version__, prog_name="pkd")
def cli() -> None:
    """One trustworthy project memory for coding agents and their people."""
