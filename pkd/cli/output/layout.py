"""Output that is fitted to the terminal, and plain in a pipe. Only a terminal pays for importing rich."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from pkd.cli.output.terminal import Part, bold, has_colour, is_terminal, lines_of, say, styled
from pkd.client.client import OnProgress
from pkd.model.values import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Cells = dict[str, Part | None]

_GAP = 2
_WIDEST_SPARE = 22
_LEAST_STRETCHED = 32  # columns are dropped before the stretching one gets narrower than this


def say_table(rows: Sequence[Cells], *, stretch: str, spare: Sequence[str] = ()) -> None:
    """The column `stretch` takes what room is left; the `spare` ones give way to it, the first one first."""
    if not is_terminal():
        for row in rows:
            click.echo("\t".join(printable(styled(cell).text) for cell in row.values()))
    elif rows:
        _say_fitted_table(rows, stretch, spare)


def say_cut(*parts: Part) -> None:
    """One line, which ends at the terminal's edge."""
    if is_terminal():
        _console().print(_text(*parts), no_wrap=True, overflow="ellipsis")
    else:
        say(*parts)


def say_wrapped(*parts: Part, indent: int = 0) -> None:
    """One line, which a terminal gets broken between words."""
    if not is_terminal():
        return say(" " * indent, *parts)
    console = _console()
    for line in _text(*parts).wrap(console, max(console.width - indent, _LEAST_STRETCHED), overflow="fold"):
        line.rstrip()
        line.pad_left(indent)
        console.print(line, soft_wrap=True)


def say_markdown(text: str, indent: int = 0) -> None:
    """As it was typed, with its headings in bold and its prose broken between words."""
    is_code = False
    for line in lines_of(text):
        is_code ^= line.startswith("```")
        if is_code or line.startswith("|"):
            say(" " * indent, line)
        else:
            say_wrapped(bold(line) if line.startswith("#") else line, indent=indent if line else 0)


@contextmanager
def progress_bar(label: str) -> Iterator[OnProgress | None]:
    """On standard error, and gone afterwards."""
    if not is_terminal(err=True):
        yield None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_console(err=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total, step: bar.update(task, completed=done, total=total, description=step or label)


def _say_fitted_table(rows: Sequence[Cells], stretch: str, spare: Sequence[str]) -> None:
    from rich.table import Column, Table

    console = _console()
    cells = {name: [_text(row[name]) for row in rows] for name in rows[0]}
    widths = {
        name: max(len(name), *(cell.cell_len for cell in column))
        for name, column in cells.items()
        if any(column) or name == stretch
    }

    widths |= {name: min(widths[name], _WIDEST_SPARE) for name in spare if name in widths}

    def taken() -> int:
        return sum(width + _GAP for name, width in widths.items() if name != stretch)

    for name in spare:
        if taken() + min(widths[stretch], _LEAST_STRETCHED) > console.width:
            widths.pop(name, None)
    widths[stretch] = min(widths[stretch], max(console.width - taken(), len(stretch)))
    # Where even that does not fit, lines run over: an id that was cut short would be of no use.
    console.width = taken() + widths[stretch]
    columns = [Column(name, width=width, no_wrap=True) for name, width in widths.items()]
    table = Table(*columns, box=None, padding=(0, _GAP // 2), pad_edge=False, header_style="dim")
    for row in zip(*(cells[name] for name in widths), strict=True):
        table.add_row(*row)
    console.print(table)


def _console(*, err: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=err, color_system="standard" if has_colour(err=err) else None)


def _text(*parts: Part | None) -> "Text":
    """Rich looks for markup in a string, but never in a Text."""
    from rich.text import Text

    return Text.assemble(*((printable(text), style) for text, style in map(styled, parts)))
