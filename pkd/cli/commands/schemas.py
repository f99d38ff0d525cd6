"""The kinds of entity, and generating a project's own."""

from pathlib import Path

import click

from pkd.cli.commands.doctor import say_finding
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.kinds import kind_meant
from pkd.cli.options import completing, examples
from pkd.cli.output.layout import Cells, say_table, say_wrapped
from pkd.cli.output.terminal import DONE, Styled, bold, hint, say, say_fields
from pkd.client.client import Json
from pkd.model.errors import InvalidArgument
from pkd.model.values import counted

_SCHEMAS = "context/schemas"


@click.group(
    invoke_without_command=True,
    epilog=examples("pkd schemas show Risk", "pkd schemas new Incident && pkd schemas generate"),
)
@with_project(starts_daemon=False)
def schemas(pkd: Invocation) -> None:
    """List the kinds of entity; define your own.

    None of these commands starts a daemon.
    """
    _list_kinds(pkd)


@schemas.command("list", epilog=examples("pkd schemas list"))
@with_project(starts_daemon=False)
def list_(pkd: Invocation) -> None:
    """List the kinds of entity."""
    _list_kinds(pkd)


@schemas.command(epilog=examples("pkd schemas show WorkItem"))
@click.argument("kind", shell_complete=completing("kinds"))
@with_project(starts_daemon=False)
def show(pkd: Invocation, kind: str) -> None:
    """Show a kind's fields and lifecycle."""
    summary = pkd.call("list_kinds", kind=kind_meant(pkd, kind))
    pkd.answer(summary, lambda: _say_kind(summary))


@schemas.command(epilog=examples("pkd schemas generate", "pkd schemas generate --check    # in CI"))
@click.argument("kinds", metavar="[KIND]...", nargs=-1, shell_complete=completing("kinds"))
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a generated file is stale.")
@with_project(starts_daemon=False)
def generate(pkd: Invocation, kinds: tuple[str, ...], check: bool) -> None:
    """Generate context/schemas/_generated/ from context/schemas/src/.

    For every kind, or for those named and the kinds that they extend. With any error, nothing is written.
    """
    chosen = list(kinds) or None
    result = _checked(pkd, chosen) if check else pkd.call_slow("Generating", "regenerate_schemas", kinds=chosen)

    def for_people() -> None:
        for error in result["errors"]:
            say_finding(pkd, error, err=True)
        for path in result.get("stale", ()):
            say_finding(pkd, {"path": path, "line": 1, "message": "Stale; run `pkd schemas generate`."}, err=True)
        if result["errors"] or result.get("stale"):
            return
        if result["rebuilt"] or result.get("event_id"):
            say(DONE, f"Generated {', '.join(result['rebuilt']) or 'the schemas'}.")
        elif result["unchanged"]:
            say(DONE, f"{counted(len(result['unchanged']), 'schema is', 'schemas are')} up to date.")
        else:
            say("This project defines no kinds of its own. `pkd schemas new NAME` starts one.")

    pkd.answer(result, for_people)
    raise click.exceptions.Exit(1 if result["errors"] or result.get("stale") else 0)


@schemas.command(epilog=examples("pkd schemas new Incident", "pkd schemas new WorkItem    # to change a built-in kind"))
@click.argument("name")
@with_project(starts_daemon=False)
def new(pkd: Invocation, name: str) -> None:
    """Write a first source for a new kind, or for a change to a built-in one."""
    from pkd.schema.generate import scaffold
    from pkd.store.disk import Disk

    file, text = scaffold(name)
    path = f"{_SCHEMAS}/src/{file}"
    location = Path(Disk(pkd.root).locate(path))
    location.parent.mkdir(parents=True, exist_ok=True)
    try:
        with location.open("xb") as source:
            source.write(text.encode())
    except FileExistsError:
        raise InvalidArgument(f"{path} exists already.", "Edit it, then run `pkd schemas generate`.") from None

    def for_people() -> None:
        say(DONE, f"Wrote {pkd.path(path)}")
        hint("Edit it, then run `pkd schemas generate`.")

    pkd.answer({"path": path}, for_people)


def _checked(pkd: Invocation, kinds: list[str] | None) -> Json:
    """The generator itself writes nothing, so this needs no lock and no index."""
    from pkd.schema.generate import generate
    from pkd.store.disk import Disk

    Disk(pkd.root).locate_folder(f"{_SCHEMAS}/src")  # refuses a link
    plan = generate(Path(pkd.root, _SCHEMAS), kinds)
    stale = [f"{_SCHEMAS}/_generated/{name}" for name in (*plan.files, *plan.removed)]
    return {"rebuilt": [], "unchanged": plan.unchanged, "errors": plan.errors, "stale": stale}


def _list_kinds(pkd: Invocation) -> None:
    listing = pkd.call("list_kinds")
    rows: list[Cells] = [
        {"KIND": Styled(row["kind"], "cyan"), "DESCRIPTION": " ".join(row["description"].split())}
        for row in listing["result"]
    ]
    pkd.answer(listing, lambda: say_table(rows, stretch="DESCRIPTION"))


def _say_kind(summary: Json) -> None:
    say(bold(summary["kind"]))
    say_wrapped(" ".join(summary["description"].split()))
    say()
    facts = {"ids": f"{summary['prefix']}-…", "folder": summary["directory"], "validation": summary["validation_mode"]}
    say_fields(facts | {"interfaces": ", ".join(summary["interfaces"])})
    if lifecycle := summary.get("lifecycle"):
        say()
        say(bold("lifecycle"), f" (starts in {summary['initial_state']})")
        say_fields({state: f"→ {', '.join(steps)}" if steps else "final" for state, steps in lifecycle.items()})
    say()
    say(bold("fields"))
    for name, description in summary["fields"].items():
        say(Styled(f"  {name}", "cyan"))
        say_wrapped(" ".join(description.split()), indent=6)
