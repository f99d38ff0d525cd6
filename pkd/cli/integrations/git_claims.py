"""Making a remote arbitrate claims."""

from pkd.branches import remote
from pkd.cli.integrations.edits import Change
from pkd.cli.integrations.git_config import configure
from pkd.model.errors import InvalidArgument
from pkd.model.values import did_you_mean
from pkd.store.git import Git


def install(git: Git, name: str) -> list[Change]:
    if name not in (known := git.run("remote").split("\n")) or not name or name.startswith("-"):
        problem = f"This clone has no remote {name!r:.80}.{did_you_mean(name, known)}"
        raise InvalidArgument(problem, "Give a name that `git remote` lists.")
    return configure(git, remote.SETTING, name)


def remove(git: Git) -> list[Change]:
    remote.forget_everything(git)
    return configure(git, remote.SETTING, "")
