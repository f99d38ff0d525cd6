"""Setting a project up for an MCP client, or for git."""

import shutil
from pathlib import Path

import click

from pkd.cli.integrations import client_checks, clients, git_claims, git_merge, search_model
from pkd.cli.integrations.edits import Change
from pkd.cli.integrations.git_hook import Hook
from pkd.cli.integrations.report import report
from pkd.cli.invocation import Invocation, with_project
from pkd.model.errors import InvalidArgument
from pkd.store.git import Git

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_GIT_NEXT_STEP = "Commit .gitattributes. Each clone runs `pkd setup git` once."
_NOT_ON_PATH = "The command `pkd` is not on your PATH, so nothing can start it yet. `uv tool install` puts it there."


@click.command()
@click.argument("target", type=click.Choice([*clients.CLIENTS, "git", "search"], case_sensitive=False))
@click.option("--no-hooks", is_flag=True, help="For a client: leave out its hooks, or take them out.")
@click.option("--hook", is_flag=True, help="For git: also complete and check each commit.")
@click.option("--claims", metavar="REMOTE", help="For git: let this remote arbitrate claims between machines.")
@click.option("--from", "source", type=_FOLDER, help="For search: take the model from this folder.")
@click.option("--remove", is_flag=True, help="Undo it.")
@with_project(starts_daemon=False)
def setup(
    pkd: Invocation, target: str, no_hooks: bool, hook: bool, claims: str | None, source: Path | None, remove: bool
) -> None:
    """Add pkd to an agent's project configuration, make git merge entities by field, or install search's model.

    A client also gets hooks, which brief its agent at the start and give it a file's decisions when it edits that file.

    What is in the files already stays, and running it again changes nothing.
    """
    if no_hooks and (remove or target not in clients.CLIENTS):
        raise InvalidArgument("--no-hooks is for setting up a client.", "Run `pkd setup CLIENT --no-hooks`.")
    if source and (remove or target != "search"):
        raise InvalidArgument("--from is for installing search's model.", "Run `pkd setup search --from FOLDER`.")
    obstacles = []
    if target == "git":
        changes, next_step = _set_up_git(pkd.root, hook, claims, remove), _GIT_NEXT_STEP
        if claims:
            next_step = f"{claims} now arbitrates this clone's claims. Each clone runs this once."
    elif hook or claims is not None:
        option = "--hook" if hook else "--claims"
        raise InvalidArgument(f"{option} is for git alone.", f"Run `pkd setup git {option}`.")
    elif target == "search":
        changes = search_model.remove() if remove else search_model.install(source)
        return report(pkd, changes, [search_model.AFTER_REMOVAL if remove else search_model.NEXT_STEP])
    else:
        client = clients.CLIENTS[target]
        changes = (
            clients.remove(pkd.root, client) if remove else clients.install(pkd.root, client, with_hooks=not no_hooks)
        )
        next_step = client.next_step if no_hooks else f"{client.next_step} {client.next_for_hooks}"
        obstacles = _obstacles(pkd.root, target)
    notes = [next_step, *obstacles] if shutil.which("pkd") else [_NOT_ON_PATH, next_step, *obstacles]
    report(pkd, changes, [] if remove else notes)


def _obstacles(root: str, client: str) -> list[str]:
    """What the user's own settings hold against pkd. Set-up leaves those as they are, so it must say so."""
    found = client_checks.client_findings(root, [client])
    return [
        f"{each.path}:{each.line}: {each.message} {client_checks.remedy_for(each)}"
        for each in found
        if each.code != "client_command_missing" or shutil.which("pkd")
    ]


def _set_up_git(root: str, with_hook: bool, claims: str | None, remove: bool) -> list[Change]:
    if not (git := Git.discover(Path(root))):
        raise InvalidArgument(f"{root} is not in a git repository.", "Run `git init` first.")
    hook = Hook(git)
    if remove and claims is not None:
        return git_claims.remove(git)
    if remove:
        return git_merge.remove(git) + hook.remove() + git_claims.remove(git)
    if with_hook:
        hook.refuse_unless_installable()
    changes = [] if claims is None else git_claims.install(git, claims)
    return list(dict.fromkeys(changes + git_merge.install(git) + (hook.install() if with_hook else [])))
