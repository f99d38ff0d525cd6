"""Printing for people. Every text is escaped here, so nothing in an entity can steer the terminal."""

import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

import click

from pkd.model.values import printable


class Styled(NamedTuple):
    text: str
    style: str = ""  # bold, dim, or a colour


Part = str | Styled

DONE = Styled("✓ ", "green")

_STATE_STYLES = {
    **dict.fromkeys(["in-progress", "active", "proposed", "pending"], "yellow"),
    **dict.fromkeys(["done", "accepted", "applied", "resolved"], "green"),
    **dict.fromkeys(["cancelled", "rejected", "superseded"], "dim"),
    "review": "magenta",
    "blocked": "red",
}


def is_terminal(*, err: bool = False) -> bool:
    return (sys.stderr if err else sys.stdout).isatty()


def has_colour(*, err: bool = False) -> bool:
    return is_terminal(err=err) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and is_terminal(err=True)


def styled(part: Part | None) -> Styled:
    return part if isinstance(part, Styled) else Styled(part or "")


def dim(text: str) -> Styled:
    return Styled(text, "dim")


def bold(text: str) -> Styled:
    return Styled(text, "bold")


def state(name: str | None) -> Styled:
    return Styled(name or "", _STATE_STYLES.get(name or "", ""))


def say(*parts: Part, err: bool = False) -> None:
    """One line. A line break in a part is spelled out, so that a title cannot forge a line of its own."""
    escaped = [Styled(printable(text), style) for text, style in map(styled, parts)]
    click.echo("".join(_painted(part) if has_colour(err=err) else part.text for part in escaped), err=err)


def say_lines(text: str, *, err: bool = False) -> None:
    for line in lines_of(text):
        say(line, err=err)


def say_fields(fields: Mapping[str, Part]) -> None:
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        say(dim(f"  {name:<{width}}  "), value)


def say_file(text: str) -> None:
    """Byte for byte into a pipe or a file."""
    if is_terminal():
        say_lines(text)
    else:
        click.echo(text.encode(), nl=False)


def hint(text: str) -> None:
    """On standard error, so that it stays out of a pipe."""
    say(dim(text), err=True)


def warn(text: str, label: str = "warning") -> None:
    say(Styled(f"{label}: ", "yellow"), text, err=True)


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").rstrip("\n").expandtabs(4).split("\n")


def _painted(part: Styled) -> str:
    if not (part.text and part.style):
        return part.text
    if part.style in ("bold", "dim"):
        return click.style(part.text, bold=part.style == "bold" or None, dim=part.style == "dim" or None)
    return click.style(part.text, fg=part.style)
