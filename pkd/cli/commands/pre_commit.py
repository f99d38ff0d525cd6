"""What git's pre-commit hook runs."""

import os
import subprocess
from pathlib import Path

import click

from pkd.cli.commands.doctor import doctor
from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples
from pkd.cli.output.terminal import say
from pkd.model.errors import StorageFailed
from pkd.model.values import counted
from pkd.store.git import Git


@click.command(epilog=examples("pkd pre-commit    # from a hook manager"))
@with_project(starts_daemon=False)
def pre_commit(pkd: Invocation) -> None:
    """Stage what belongs with the staged changes, then run doctor.

    That is their log entries, a moved file's other path, and packs. `pkd setup git --hook` makes git run it.
    """
    pkd.shows_drift = True
    git, staged = Git.discover(Path(pkd.root)), set[str]()
    while git:
        report = pkd.call("run_pk_doctor", check="git")
        companions = {path for finding in report["findings"] for path in finding.get("companions", ())} - staged
        if companions:
            _stage(git, sorted(companions))
            staged |= companions
        is_abridged = len(report["findings"]) < sum(report["codes"].values())
        if not (companions and is_abridged):
            break
    if staged:
        say(f"pkd staged {counted(len(staged), 'more file')}, so that the commit holds whole changes.", err=True)
    pkd.disconnect()
    click.get_current_context().invoke(doctor)


def _stage(git: Git, paths: list[str]) -> None:
    """This is a step of the user's own commit, so it has that commit's index and applies the repository's filters."""
    being_committed = Path(os.environ.get("GIT_INDEX_FILE") or git.folder / "index").absolute()
    # `git commit PATH` commits a temporary index. The real one, locked meanwhile, would take the files for deleted.
    indexes = [git.folder / "index.lock"] if being_committed.name.startswith("next-index-") else []
    listing = b"".join(os.fsencode((git.root / path).relative_to(git.top)) + b"\0" for path in paths)
    for index in [*indexes, being_committed]:
        command = ["git", "update-index", "--add", "--remove", "-z", "--stdin"]
        environment = os.environ | {"GIT_INDEX_FILE": str(index)}
        done = subprocess.run(command, cwd=git.top, env=environment, input=listing, capture_output=True)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise StorageFailed(f"Git could not stage the files: {said}", "Run `git add context`, then commit again.")
