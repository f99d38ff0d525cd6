"""`pkd okf`: exporting, checking and importing Open Knowledge Format bundles."""

import os

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.output.terminal import warn
from pkd.client.client import Json
from pkd.model.values import counted


@click.group()
def okf() -> None:
    """Move knowledge in and out as Open Knowledge Format bundles."""


@okf.command()
@click.argument("folder", required=False)
@click.option("--kind", "kinds", metavar="KIND", multiple=True, help="Only this kind; may be repeated.")
@click.option("--no-log", is_flag=True, help="Write no log.md.")
@with_project()
def export(pkd: Invocation, folder: str | None, kinds: tuple[str, ...], no_log: bool) -> None:
    """Write a bundle to a new FOLDER in the project."""
    output_dir = folder and _in_project(pkd, folder)
    result = pkd.call_slow(
        "Exporting", "export_okf_bundle", output_dir=output_dir, kinds=list(kinds), include_log_summary=not no_log
    )
    lines = [f"left out: {each['path']}: {each['message']}" for each in result["left"]]
    if withheld := result["withheld_count"]:
        lines.append(f"Withheld {_entities(withheld)} as private.")
    lines.append(f"Exported {_entities(result['entity_count'])} to {result['bundle']}.")
    _finish(pkd, result, result["validation"]["errors"], lines)


@okf.command()
@click.argument("folder")
@with_project()
def validate(pkd: Invocation, folder: str) -> None:
    """Check the bundle in FOLDER. Exits with 1 if it does not conform."""
    result = pkd.call("validate_okf_bundle", bundle_dir=_in_project(pkd, folder))
    verdict = "Valid" if result["valid"] else "Not valid"
    line = f"{verdict} as {result['profile']}: {counted(result['document_count'], 'concept')}."
    _finish(pkd, result, result["errors"], [line])


@okf.command("import")
@click.argument("folder")
@click.option("--dry-run", is_flag=True, help="Only say what would be added.")
@with_project()
def import_(pkd: Invocation, folder: str, dry_run: bool) -> None:
    """Add the bundle in FOLDER to the project. Exits with 1 if a file of it had to be left out."""
    result = pkd.call_slow("Importing", "import_okf_bundle", bundle_dir=_in_project(pkd, folder), dry_run=dry_run)
    lines = [f"kept: {entity_id} is here already, and differs from the bundle's." for entity_id in result["differing"]]
    verb, unchanged = "Would import" if dry_run else "Imported", result["unchanged_count"]
    lines.append(
        f"{verb} {_entities(result['planned_count'])}" + (f"; {unchanged:,} here already." if unchanged else ".")
    )
    _finish(pkd, result, result["errors"], lines)


def _in_project(pkd: Invocation, folder: str) -> str:
    """From the working directory where that is in the project, as a shell user expects; else from the root."""
    return os.path.abspath(folder) if f"{os.getcwd()}/".startswith(f"{pkd.root}/") else folder


def _entities(count: int) -> str:
    return counted(count, "entity", "entities")


def _finish(pkd: Invocation, result: Json, errors: list[Json], lines: list[str]) -> None:
    for warning in () if pkd.as_json else result["warnings"]:
        warn(warning)
    pkd.answer(
        result, "\n".join([*(f"error: {each['path']}:{each['line']}: {each['error']}" for each in errors), *lines])
    )
    if errors:
        raise click.exceptions.Exit(1)
