"""The pieces from which commands are declared."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

from pkd.cli.invocation import Callback, Decorator, Invocation
from pkd.client.client import Json
from pkd.model.errors import InvalidArgument
from pkd.model.paths import patterns_to_store

Reading = Callable[[str], str]

_INPUT_TAKEN = "pkd.input_taken"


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
    """An empty one is refused, because where the id is optional it would stand for every entity."""

    def given(context: click.Context, argument: click.Parameter, value: str | None) -> str | None:
        return value if value is None or context.resilient_parsing else not_blank(value)

    return click.argument(name, callback=given, shell_complete=completing("ids"), **settings)


def ids_argument(command: Callback) -> Callback:
    def given(context: click.Context, argument: click.Parameter, values: tuple[str, ...]) -> list[str]:
        return [] if context.resilient_parsing else list(map(not_blank, values))

    settings: Json = {"metavar": "ID...", "nargs": -1, "required": True, "shell_complete": completing("ids")}
    return click.argument("ids", callback=given, **settings)(command)


def single_option(*names: str, read: Reading | None = None, **settings: Any) -> Decorator:
    """An option of which click would keep only the last: a second, different value is refused."""

    def only(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
        if context.resilient_parsing or not values:
            return None
        if len(set(values)) > 1:
            raise click.BadParameter("it can be given only once.")
        return read(values[0]) if read else values[0]

    return click.option(*names, multiple=True, callback=only, **settings)


def filter_option(*names: str, multiple: bool = False, **settings: Any) -> Decorator:
    """An empty value, as from a variable that is not set, is refused: it would lift the filter."""

    def every(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
        return None if context.resilient_parsing else list(map(not_blank, values)) or None

    if multiple:
        return click.option(*names, multiple=True, callback=every, **settings)
    return single_option(*names, read=not_blank, **settings)


def id_option(*names: str, multiple: bool = False, **settings: Any) -> Decorator:
    def every(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        return () if context.resilient_parsing else tuple(map(not_blank, values))

    settings |= {"metavar": "ID", "shell_complete": completing("ids")}
    if multiple:
        return click.option(*names, multiple=True, callback=every, **settings)
    return single_option(*names, read=not_blank, **settings)


def text_option(*names: str, help: str) -> Decorator:
    """A text that may be long, and so may come from standard input."""

    def read(value: str) -> str:
        return standard_input() if value == "-" else value

    return single_option(*names, read=read, metavar="TEXT", help=f"{help} A - reads standard input.")


def path_option(help: str) -> Decorator:
    about = f"{help} A path or glob as in the root's .gitignore; ./ and ../ start here. Repeatable."
    return filter_option("--path", "applies_to", multiple=True, metavar="GLOB", help=about)


def patterns_meant(pkd: Invocation, typed: list[str] | None) -> list[str] | None:
    """What `path_option` took, as it is stored."""
    return typed and patterns_to_store(typed, pkd.root, folder_meant(pkd))


def folder_meant(pkd: Invocation) -> str:
    """The current folder where that is in the project; else, as with `git -C`, the root."""
    here = os.getcwd()
    return here if os.path.commonpath([here, pkd.root]) == pkd.root else pkd.root


def not_blank(value: str) -> str:
    if not value.replace(",", "").strip():
        raise click.BadParameter("it is empty.")
    return value


def limit_option(default: int) -> Decorator:
    about = f"At most this many; 0 for all. Default: {default}."
    return click.option("-n", "--limit", metavar="N", type=click.IntRange(0), default=default, help=about)


def period_options(command: Callback) -> Callback:
    command = filter_option("--until", metavar="WHEN", help="Up to an ISO time, or an age such as 2d.")(command)
    return filter_option("--since", metavar="WHEN", help="From an ISO time, or an age such as 2d.")(command)


def standard_input() -> str:
    """Never blank: an empty pipe is what a failed command leaves, and storing that would erase a text."""
    context = click.get_current_context()
    if context.meta.get(_INPUT_TAKEN):
        raise click.UsageError("Only one option can read standard input.")
    context.meta[_INPUT_TAKEN] = True
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig") if sys.stdin else ""
    except UnicodeDecodeError:
        raise click.UsageError("Standard input is not UTF-8 text.") from None
    if not text.strip():
        raise click.UsageError("Standard input is empty, so nothing was changed. For no text, give '' in place of -.")
    return text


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
