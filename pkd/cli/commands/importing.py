"""`pkd import`: bringing another tracker's history in."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples
from pkd.cli.outside import is_inside, location_meant, within_reach
from pkd.client.client import Json
from pkd.exchange.formats.exports import FROM_BEADS, FROM_GITHUB
from pkd.model.errors import InvalidArgument

_NAMED = 3
_ALL = 10**9


@click.command(
    "import",
    epilog=examples(
        "pkd import beads --dry-run",
        FROM_BEADS,
        "pkd import backlog --map status:Parked=blocked",
        "pkd import adr ../platform/docs/adr",
        FROM_GITHUB,
    ),
)
@click.argument("format", type=click.Choice(["beads", "backlog", "github", "taskmaster", "adr"], case_sensitive=False))
@click.argument("path", required=False, type=click.Path(readable=False, allow_dash=True))
@click.option("--dry-run", is_flag=True, help="Only print the summary.")
@click.option(
    "--map", "mapped", metavar="FIELD:WORD=VALUE", multiple=True, help="Map a status, type or priority. Repeatable."
)
@click.option("-v", "--verbose", is_flag=True, help="Name everything that is left out.")
@with_project()
def import_(
    pkd: Invocation, format: str, path: str | None, dry_run: bool, mapped: tuple[str, ...], verbose: bool
) -> None:
    """Bring in Beads, Backlog.md, GitHub issues, Task Master or ADRs.

    Without PATH, it looks in the format's usual place. A - reads standard input, as `github` does by default. The
    source is only read, and no service is called. Run again, it takes what changed there and keeps what changed here.
    `pkd undo` takes an import back.
    """
    from pkd.cli.output.imports import say_summary

    with _source(pkd, format, path) as (reachable, warnings):
        arguments: Json = {"format": format, "path": reachable, "dry_run": dry_run, "map": list(mapped)}
        result = pkd.call_slow(
            "Importing", "import_project", **arguments, examples=_ALL if verbose or pkd.as_json else _NAMED
        )
    result["warnings"] = list(dict.fromkeys([*warnings, *result["warnings"]]))
    pkd.answer(result, lambda: say_summary(result))


@contextmanager
def _source(pkd: Invocation, format_name: str, path: str | None) -> Iterator[tuple[str | None, list[str]]]:
    """The path to give the tool, which reads only inside the project; and what was noticed of the originals."""
    from pkd.exchange.files import STANDARD_INPUT, Files

    content = _streamed(format_name, path)
    location = location_meant(pkd, path) if path is not None and content is None else None
    if content is None and (location is None or is_inside(pkd, location)):
        yield location, []
        return
    from pkd.exchange.formats.catalog import FORMATS

    if content is not None:
        if not FORMATS[format_name].is_one_file:
            raise InvalidArgument(f"{format_name} is read from a folder, not from a pipe.", "Give the folder's path.")
        with within_reach(pkd) as folder:
            (folder / STANDARD_INPUT).write_bytes(content)
            yield str(folder / STANDARD_INPUT), []
        return
    files, start = Files.of_the_machine(), str(location).lstrip("/")
    found = FORMATS[format_name].locate(files, start)
    with within_reach(pkd, {*found.paths, *filter(None, [found.settings]), *files.were_read}) as folder:
        yield str(folder / start), list(found.warnings)


def _streamed(format_name: str, path: str | None) -> bytes | None:
    """What a pipe holds, where the source is one."""
    if path and path != "-":
        return Path(path).read_bytes() if Path(path).is_fifo() or Path(path).is_char_device() else None
    if path != "-" and (format_name != "github" or not sys.stdin or sys.stdin.isatty()):
        return None
    content = sys.stdin.buffer.read() if sys.stdin else b""
    is_piped = bool(sys.stdin) and stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode)
    if (path or is_piped) and not content.strip():  # which is what a failed command leaves
        raise InvalidArgument(
            "Standard input is empty, so nothing was imported.", "Check the command before the |, or give a path."
        )
    return content if content.strip() else None
