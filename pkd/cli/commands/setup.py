"""Setting a project up for an MCP client, or for git."""

import shutil
from pathlib import Path

import click

from pkd.cli.integrations import clients, git_merge
from pkd.cli.integrations.edits import Change
from pkd.cli.integrations.git_hook import Hook
from pkd.cli.integrations.report import report
from pkd.cli.invocation import Invocation, with_project
from pkd.model.errors import InvalidArgument
from pkd.store.git import Git

_GIT_NEXT_STEP = "Commit .gitattributes. Each clone runs `pkd setup git` once."
_NOT_ON_PATH = "The command `pkd` is not on your PATH, so nothing can start it yet. `uv tool install` puts it there."


@click.command()
@click.argument("target", type=click.Choice([*clients.CLIENTS, "git"], case_sensitive=False))
@click.option("--hook", is_flag=True, help="For git: also complete and check each commit.")
@click.option("--remove", is_flag=True, help="Undo it.")
@with_project(starts_daemon=False)
def setup(pkd: Invocation, target: str, hook: bool, remove: bool) -> None:
    """Add pkd to an agent's project configuration, or make git merge entities by field.

    What is in the files already stays, and running it again changes nothing.
    """
    if target == "git":
        changes, next_step = _set_up_git(pkd.root, hook, remove), _GIT_NEXT_STEP
    elif hook:
        raise InvalidArgument("--hook is for git alone.", "Run `pkd setup git --hook`.")
    else:
        client = clients.CLIENTS[target]
        changes, next_step = (clients.remove if remove else clients.install)(pkd.root, client), client.next_step
    report(pkd, changes, [] if remove else [next_step if shutil.which("pkd") else _NOT_ON_PATH])


def _set_up_git(root: str, with_hook: bool, remove: bool) -> list[Change]:
    if not (git := Git.discover(Path(root))):
        raise InvalidArgument(f"{root} is not in a git repository.", "Run `git init` first.")
    hook = Hook(git)
    if remove:
        return git_merge.remove(git) + hook.remove()
    if not with_hook:
        return git_merge.install(git)
    hook.refuse_unless_installable()
    return git_merge.install(git) + hook.install()
