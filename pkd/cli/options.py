"""The pieces from which commands are declared."""

import json
import sys
from collections.abc import Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

from pkd.cli.invocation import Callback, Decorator
from pkd.client.client import Json
from pkd.model.errors import InvalidArgument


def examples(*lines: str) -> str:
    """An epilog. The \\b keeps click from reflowing it."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def completing(what: str) -> Any:
    """A parameter's `shell_complete`: the function of that name in pkd.cli.suggestions, imported at the first Tab."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        from pkd.cli import suggestions

        return suggestions.matching(getattr(suggestions, what), context, typed)

    return complete


def id_argument(name: str = "id", **settings: Any) -> Decorator:
    return click.argument(name, shell_complete=completing("ids"), **settings)


def id_option(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, metavar="ID", shell_complete=completing("ids"), **settings)


def text_option(*names: str, help: str) -> Decorator:
    """A text that may be long, and so may come from standard input."""

    def read(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
        return standard_input() if value == "-" and not context.resilient_parsing else value

    return click.option(*names, metavar="TEXT", callback=read, help=f"{help} A - reads standard input.")


def limit_option(default: int) -> Decorator:
    about = f"At most this many; 0 for all. Default: {default}."
    return click.option("-n", "--limit", metavar="N", type=click.IntRange(0), default=default, help=about)


def period_options(command: Callback) -> Callback:
    command = click.option("--until", metavar="WHEN", help="Up to an ISO time, or an age such as 2d.")(command)
    return click.option("--since", metavar="WHEN", help="From an ISO time, or an age such as 2d.")(command)


def standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode()
    except UnicodeDecodeError:
        raise click.UsageError("Standard input is not UTF-8 text.") from None


def fields_from(assignments: Iterable[str]) -> Json:
    """`name=text`, which the daemon reads in the field's type, and `name:=json`."""
    fields = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (equals and name.removesuffix(":")):
            raise InvalidArgument(f"{assignment!r} does not set a field.", "Write it as name=text or name:=json.")
        try:
            fields[name.removesuffix(":")] = json.loads(value) if name.endswith(":") else value
        except (ValueError, RecursionError) as error:
            raise InvalidArgument(f"{name}= needs JSON: {error}.", "Quote it, as in 'tags:=[\"a\"]'.") from None
    return fields


def labels_from(labels: Iterable[str]) -> Json:
    """`key`, or `key=value`."""
    return {key: value if equals else True for key, equals, value in (label.partition("=") for label in labels)}
