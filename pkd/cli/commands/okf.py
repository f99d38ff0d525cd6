"""`pkd okf`: exporting, checking and importing Open Knowledge Format bundles."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.output.terminal import warn
from pkd.cli.outside import is_inside, location_meant, within_reach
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
    """Write a bundle to a new FOLDER."""
    arguments: Json = {"kinds": list(kinds), "include_log_summary": not no_log}
    location = None if folder is None else location_meant(pkd, folder)
    if location is None or is_inside(pkd, location):
        result = pkd.call_slow("Exporting", "export_okf_bundle", output_dir=location, **arguments)
    else:
        result = _export_outside(pkd, location, arguments)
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
    with _bundle(pkd, folder) as reachable:
        result = pkd.call("validate_okf_bundle", bundle_dir=reachable)
    verdict = "Valid" if result["valid"] else "Not valid"
    line = f"{verdict} as {result['profile']}: {counted(result['document_count'], 'concept')}."
    _finish(pkd, result, result["errors"], [line])


@okf.command("import")
@click.argument("folder")
@click.option("--dry-run", is_flag=True, help="Only say what would be added.")
@with_project()
def import_(pkd: Invocation, folder: str, dry_run: bool) -> None:
    """Add the bundle in FOLDER to the project. Exits with 1 if a file of it had to be left out."""
    with _bundle(pkd, folder) as reachable:
        result = pkd.call_slow("Importing", "import_okf_bundle", bundle_dir=reachable, dry_run=dry_run)
    lines = [f"kept: {entity_id} is here already, and differs from the bundle's." for entity_id in result["differing"]]
    verb, unchanged = "Would import" if dry_run else "Imported", result["unchanged_count"]
    lines.append(
        f"{verb} {_entities(result['planned_count'])}" + (f"; {unchanged:,} here already." if unchanged else ".")
    )
    _finish(pkd, result, result["errors"], lines)


def _export_outside(pkd: Invocation, location: str, arguments: Json) -> Json:
    from pkd.exchange.transit import move_folder, refuse_if_taken

    refuse_if_taken(location, location)
    with within_reach(pkd) as top:
        result = pkd.call_slow("Exporting", "export_okf_bundle", output_dir=f"{top}{location}", **arguments)
        move_folder(f"{top}{location}", location)
    return result


@contextmanager
def _bundle(pkd: Invocation, folder: str) -> Iterator[str]:
    """The path to give a tool, which reads only inside the project."""
    if is_inside(pkd, location := location_meant(pkd, folder)):
        yield location
        return
    with within_reach(pkd) as top:
        if os.path.isdir(location):
            from pkd.exchange.okf.bundle import copy_bundle

            copy_bundle(location, f"{top}{location}")
        yield f"{top}{location}"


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
