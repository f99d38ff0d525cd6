"""Making a folder a project."""

import os
from contextlib import closing
from pathlib import Path

import click

from pkd.cli.commands.archive import say_policy
from pkd.cli.integrations import search_model
from pkd.cli.integrations.edits import Change
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples
from pkd.cli.output.layout import say_wrapped
from pkd.cli.output.terminal import DONE, bold, can_ask, dim, say
from pkd.cli.output.wording import interval_text
from pkd.client.client import Json
from pkd.model.values import counted
from pkd.search.model_folder import card_in, model_folder

_FIRST_SETTINGS = """\
# pkd's settings for this project. Commit this file.
version = 1

[archive]
# Let the daemon pack finished entities under context/archives/ on a schedule. Under git it only says what is due.
apply = false
"""
_NEXT_IN_EVERY_PROJECT = {"pkd setup claude": "connect an agent; also codex, cursor, vscode and gemini"}
_NEXT_UNDER_GIT = {"pkd setup git --hook": "let `git commit -a` take whole changes"}
_NEXT_WITHOUT_A_MODEL = {"pkd setup search": "search by meaning too, with a small local model"}
_NEXT_IF_EMPTY = {'pkd add "A first task"': "add work", "pkd ui": "see the board"}
_NEXT_IF_ADOPTED = {
    "pkd doctor": "check the files",
    "pkd drift seal": "notice hand edits even once they are committed",
    "pkd list": "see the open work",
}


@click.command(epilog=examples("pkd init", "pkd init --root ~/src/shop --no-archive"))
@click.option(
    "--archive/--no-archive",
    "schedule",
    default=None,
    help="Outside git, pack finished entities on a schedule. Default: yes in an empty project; else ask.",
)
@with_project(starts_daemon=False)
def init(pkd: Invocation, schedule: bool | None) -> None:
    """Make this folder, or --root, a project.

    It creates pkd.toml and context/ where they are missing, makes git take pkd's files whatever else it ignores, and
    makes git merge entities by field. No entity changes, and it can be repeated.
    """
    from pkd.store.disk import Disk
    from pkd.store.git import Git
    from pkd.store.settings import FILE

    pkd.root, pkd.shows_drift = os.path.realpath(pkd.given_root or "."), True
    disk, context = Disk(pkd.root), Path(pkd.root, "context")
    disk.locate_folder("context")  # refuses a link
    missing = [name for name in (FILE, "context/") if not os.path.lexists(Path(pkd.root, name))]
    context.mkdir(parents=True, exist_ok=True)
    Git.discover(Path(pkd.root))  # raises where git refuses

    policy, counts = pkd.call_slow("Reading", "describe_archive_policy"), pkd.call("stats")
    is_adopted = bool(counts["entities"] or counts["errors"])
    if schedule is None and FILE in missing and not policy["under_git"]:
        schedule = _ask_to_schedule(pkd) if is_adopted else True
    if FILE in missing or schedule not in (None, policy["apply"]):
        settings = _with_schedule((disk.read(FILE) or _FIRST_SETTINGS.encode()).decode(), bool(schedule))
        disk.stage(staged := f".{FILE}.tmp", settings.encode(), like=FILE)
        disk.rename(staged, FILE)
        policy["apply"] = bool(schedule)

    result = {"root": pkd.root, "created": missing, "entities": counts["entities"], "archive_apply": policy["apply"]}
    result["changes"] = [{"action": action, "path": path} for action, path in _fit_into_git(pkd)]
    result["importable"] = _importable(pkd.root)

    def for_people() -> None:
        _say_outcome(result, policy)
        if missing:
            search_model.offer()
        _say_next(result, policy, _NEXT_IF_ADOPTED if is_adopted else _NEXT_IF_EMPTY)

    pkd.answer(result, for_people)


def _fit_into_git(pkd: Invocation) -> list[Change]:
    from pkd.cli.integrations import git_ignore, git_merge
    from pkd.store.project import Project

    with closing(Project(Path(pkd.root))) as project:
        git = project.answering_git()
        changes = git_ignore.install(project, lambda: pkd.listing("query_entities", 0)["result"])
        return changes + (git_merge.install(git) if git else [])


def _importable(root: str) -> list[Json]:
    """Other trackers' data in their usual places."""
    from pkd.exchange.formats.catalog import noticed

    return [offer._asdict() for offer in noticed(root)]


def _ask_to_schedule(pkd: Invocation) -> bool:
    if pkd.as_json or not can_ask():
        return False
    due = counted(sum(pkd.call("describe_tiers")["due"].values()), "is", "are")
    say("The archiver can pack old, finished entities into tar.gz files, where they stay searchable.", err=True)
    return click.confirm(f"{due} due now. Let it do so on a schedule?", default=False, err=True)


def _with_schedule(settings: str, schedule: bool) -> str:
    """Comments and the other settings stay as they are."""
    import tomlkit

    document = tomlkit.parse(settings.removeprefix("\ufeff"))
    document.setdefault("archive", {})["apply"] = schedule
    return document.as_string()


def _say_outcome(result: Json, policy: Json) -> None:
    if result["created"]:
        say(DONE, f"Created {' and '.join(result['created'])} in {result['root']}")
    else:
        say(DONE, f"{result['root']} is a project already.")
    if result["entities"]:
        say(f"  It holds {counted(result['entities'], 'entity', 'entities')}, which were left as they are.")
    for change in result["changes"]:
        say(f"  For git, {change['action']} {os.path.relpath(change['path'], result['root'])}")
    if result["entities"] or not policy["under_git"]:  # else nothing is due, and nothing happens unasked
        _say_archiver(policy)


def _say_next(result: Json, policy: Json, next_steps: dict[str, str]) -> None:
    say()
    say(bold("Next:"))
    imports = {each["command"]: f"bring in the {each['holds']} of {each['source']}" for each in result["importable"]}
    steps = imports | _NEXT_IN_EVERY_PROJECT | (_NEXT_UNDER_GIT if policy["under_git"] else {}) | next_steps
    steps |= {} if card_in(model_folder()) else _NEXT_WITHOUT_A_MODEL
    width = max(len(command) for command in steps if "|" not in command)
    for command, purpose in steps.items():
        say(f"  {command:<{width}}  ", dim(purpose))


def _say_archiver(policy: Json) -> None:
    say()
    if policy["under_git"]:
        how = "`pkd archive run` packs that into context/archives/, where it stays searchable, for you to commit."
        say_wrapped(bold("Under git, the archiver only says what is due. "), how)
    elif policy["apply"]:
        every = interval_text(policy["every_seconds"])
        does = f"{every.capitalize()}, the daemon packs what is due into context/archives/, where it stays searchable."
        say_wrapped(bold("The archiver is on. "), does)
    else:
        how = "It only says what is due. `pkd archive run` packs that once, and `pkd init --archive` on a schedule."
        say_wrapped(bold("The archiver is off. "), how)
    say_policy(policy)
