"""`pkd export`: a listing, for spreadsheets and other programs."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import click

from pkd.cli.commands.finding import list_
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import WORK, kind_meant
from pkd.cli.options import examples, filter_option, limit_option
from pkd.cli.output.terminal import hint, say_file
from pkd.client.client import Json
from pkd.model.values import as_text, counted

_FILTERS = [each for each in list_.params if each.expose_value and each.name not in ("finished_too", "limit")]
_FIRST_COLUMNS = ("id", "kind", "title", "state", "type", "priority", "assignee", "labels", "created", "updated")
_LAST_COLUMNS = ("description", "body", "comments")
_IDS_A_CALL = 10_000
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # at which some readers split lines
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")


@click.command(
    params=list(_FILTERS),
    epilog=examples(
        "pkd export > work.csv",
        "pkd export -t bug -s open --sort priority > bugs.csv",
        "pkd export decisions --format jsonl",
        "pkd export --ready -n 20",
    ),
)
@click.option("-f", "--format", type=click.Choice(["csv", "jsonl"], case_sensitive=False), help="Default: csv.")
@filter_option("--search", metavar="WORDS", help="Only what `pkd search` finds, best first.")
@click.option("--ready", is_flag=True, help="Only what `pkd ready` lists, in that order.")
@click.option("--private", is_flag=True, help="Include private entities.")
@click.option("-a", "--all", is_flag=True, expose_value=False, hidden=True)  # so that any `pkd list` can be exported
@limit_option(0)
@with_project()
def export(pkd: Invocation, kind: str | None, format: str | None, private: bool, limit: int, **filters: Any) -> None:
    """Print a listing as CSV or JSON Lines, with whole texts and comments.

    It takes the KIND and filters of `pkd list`, but includes finished work: `-s open` leaves that out.
    """
    ids = _listed(pkd, None if kind == "all" else kind_meant(pkd, kind) if kind else WORK, limit, **filters)
    records = _records(pkd, ids, private)
    if (format or ("jsonl" if pkd.as_json else "csv")) == "csv":
        say_file(_as_csv(list(records)))
    else:
        for record in records:
            say_file(json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")


def _listed(
    pkd: Invocation, kind: str | None, limit: int, search: str | None, ready: bool, **filters: Any
) -> list[str]:
    given = {name: value for name, value in filters.items() if value}
    if ready and (search or kind != WORK):
        raise click.UsageError("--ready lists work, and takes no other kind and no --search.")
    if ready:
        page = pkd.listing("ready_work", limit, **given)
    else:
        page = pkd.listing("search_entities" if search else "query_entities", limit, kind=kind, text=search, **given)
    return list(dict.fromkeys(row["id"] for row in page["result"]))


def _records(pkd: Invocation, ids: list[str], private: bool) -> Iterator[Json]:
    withheld = 0
    for start in range(0, len(ids), _IDS_A_CALL):
        page = pkd.call("export_entities", ids=ids[start : start + _IDS_A_CALL], include_private=private)
        withheld += page["withheld_count"]
        yield from page["result"]
    if withheld:
        hint(f"Withheld {counted(withheld, 'entity', 'entities')} as private; --private includes them.")


def _as_csv(records: list[Json]) -> str:
    others = {name for record in records for name in record}.difference(_FIRST_COLUMNS, _LAST_COLUMNS)
    columns = [*_FIRST_COLUMNS, *sorted(others), *_LAST_COLUMNS]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # so that no semicolon starts a cell, where that is the separator
    writer.writerow(_inert(columns))
    writer.writerows(_inert(_cell(name, record.get(name)) for name in columns) for record in records)
    return text.getvalue()


def _cell(name: str, value: Any) -> str:
    if name == "labels" and isinstance(value, dict):
        value = [key if each is True else f"{key}={_cell('', each)}" for key, each in value.items()]
    if name == "comments" and isinstance(value, list) and all(isinstance(each, dict) for each in value):
        return "\n\n".join(f"{each.get('actor')}, {each.get('timestamp')}:\n{each.get('text')}" for each in value)
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else as_text(value)


def _inert(cells: Iterable[str]) -> list[str]:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return [f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells]
