"""The clone's own git configuration, which all its worktrees share."""

from pkd.cli.integrations.edits import Change
from pkd.model.errors import StorageFailed
from pkd.store.git import Git


def configure(git: Git, key: str, value: str) -> list[Change]:
    """An empty value removes the key's whole section."""
    if git.run("config", "--local", key) == value:
        return []
    git.run("config", "--local", *(["--replace-all", key, value] if value else ["--remove-section", _section(key)]))
    config = git.common_folder / "config"
    if git.run("config", "--local", key) != value:
        raise StorageFailed(
            f"Git could not change {config}.", "Check its permissions, and that no config.lock is left."
        )
    return [Change("updated", str(config))]


def _section(key: str) -> str:
    return key.rpartition(".")[0]
