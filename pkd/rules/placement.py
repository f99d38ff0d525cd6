"""Where an entity belongs once its state changes."""

import os

from pkd.model.contract import Contract
from pkd.rules.changeset import ChangeSet
from pkd.store import layout
from pkd.store.project import Project


def home_of(project: Project, contract: Contract, path: str, state: str | None, created: str | None) -> str | None:
    """The path that the state calls for, if that is another one. A file that someone put outside its kind's
    folder stays, and so does a private one that the move would expose."""
    sharding, (folder, _, name) = contract.sharding, path.rpartition("/")
    follows_state = "{state}" in sharding.template
    if not created or not (sharding.states or follows_state) or not path.startswith(f"{contract.directory}/"):
        return None
    home = layout.folder_for(contract, state, created)
    if folder == home or (contract.lifecycle and state not in contract.lifecycle.steps):
        return None
    if not follows_state and {home, folder}.isdisjoint(
        layout.folder_for(contract, each, created) for each in sharding.states
    ):
        return None
    exposes = project.is_private(path) and not project.is_private(f"{home}/{name}")
    return None if exposes else f"{home}/{name}"


def keep_emptied_folders(changes: ChangeSet) -> None:
    """Git takes a folder whose last files moved away for a renamed one, and then reports a conflict for every
    file that another branch adds to it."""
    removed = {path for path, change in changes.files.items() if change.after is None}
    if not removed or not changes.project.git:
        return
    arrived = {os.path.basename(path) for path in changes.files.keys() - removed}
    for folder in {os.path.dirname(path) for path in removed if os.path.basename(path) in arrived}:
        changes.looked_at.add(folder)
        changes.wrote.add(folder)
        with os.scandir(changes.project.disk.locate_folder(folder)) as entries:
            if all(f"{folder}/{entry.name}" in removed for entry in entries):
                changes.replace_file(f"{folder}/.gitkeep", b"")
