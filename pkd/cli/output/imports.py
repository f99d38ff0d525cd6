"""The summary of an import."""

import re
import shlex
from collections import defaultdict

from pkd.cli.output.layout import say_wrapped
from pkd.cli.output.terminal import DONE, Part, Styled, bold, dim, hint, say, warn
from pkd.client.client import Json
from pkd.exchange.imports.news import in_words
from pkd.model.values import counted

_MARKS: dict[str, Part] = {"known": "", "guessed": Styled("  a guess", "yellow"), "chosen": dim("  by --map")}


def say_summary(result: Json) -> None:
    _say_contents(result)
    _say_mappings(result["mappings"])
    _say_left_out(result["left_out"])
    for warning in result["warnings"]:
        warn(warning)
    say()
    _say_outcome(result)


def _say_contents(result: Json) -> None:
    say(bold(f"In {result['source']}"))
    by_kind: dict[str, list[Json]] = defaultdict(list)
    for row in result["items"]:
        by_kind[row["kind"]].append(row)
    for kind, rows in by_kind.items():
        states = ", ".join(f"{row['count']:,} {row['state']}" for row in rows)
        say_wrapped(f"{counted(sum(row['count'] for row in rows), kind)}: {states}", indent=2)
    if links := result["links"]:
        by_field = ", ".join(f"{count:,} {field}" for field, count in links.items())
        say_wrapped(f"{counted(sum(links.values()), 'link')}: {by_field}", indent=2)
    if result["comment_count"]:
        say(f"  {counted(result['comment_count'], 'comment')}")


def _say_mappings(rows: list[Json]) -> None:
    if not rows:
        return
    say()
    say(bold("Mapped"))
    kinds = {row["kind"] for row in rows}
    cells = [(row["field"], row["from"], f"→ {row['to'] or '(none)'}") for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row, line in zip(rows, cells, strict=True):
        padded = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        kind = f"  {row['kind']}" if len(kinds) > 1 and row["kind"] != "WorkItem" else ""
        say(f"  {padded}  {row['count']:>6,}", dim(kind), _MARKS[row["how"]])
    if guess := next((row for row in rows if row["how"] == "guessed"), None):
        say(dim(f"  To choose otherwise: --map {_quoted('{field}:{from}=VALUE'.format_map(guess))}"))


def _quoted(text: str) -> str:
    """For a shell. Single quotes would make `Won't Do` unreadable."""
    return f'"{text}"' if re.fullmatch(r"[\w :=-]*'[\w :='-]*", text) else shlex.quote(text)


def _say_left_out(groups: list[Json]) -> None:
    if not groups:
        return
    say()
    say(bold("Left out"))
    for group in groups:
        say_wrapped(f"{group['reason'].capitalize()}: {group['count']:,}", indent=2)
        for example in group["examples"]:
            say_wrapped(dim(example), indent=4)
    if any(group["count"] > len(group["examples"]) for group in groups):
        say(dim("  --verbose names them all."))


def _say_outcome(result: Json) -> None:
    added = in_words(result["created_count"], result["new_comment_count"], result["updated_count"])
    unchanged = result["unchanged_count"]
    held = f", leaving {counted(unchanged, 'item')} unchanged" if unchanged else ""
    if result["dry_run"]:
        say(f"Would import {added}{held}.")
    elif result["event_logged"]:
        say(DONE, f"Imported {added}{held}.")
        hint(f"To take it back: pkd undo {result['event_id']}")
    else:
        say(DONE, "There is nothing new to import.")
