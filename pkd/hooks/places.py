"""Which project an edited file is in, and what it is called there."""

import os
from collections import defaultdict

from pkd.client.locations import STATE_FOLDER


def by_project(files: list[str], home: str | None) -> dict[str, list[str]]:
    """Paths from each project's root. `home` is the agent's own project. A file that is reached through a link
    counts under both its names, and a file in no project is left out."""
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    for file in files:
        real, spelled = os.path.realpath(file), os.path.normpath(file)
        # After a link, `..` leads elsewhere than it seems to.
        for location in (real, spelled) if os.path.realpath(spelled) == real else (real,):
            if root := _root_above(location, home):
                paths[os.path.realpath(root)][os.path.relpath(location, root)] = None
    return {root: list(inside) for root, inside in paths.items()}


def _root_above(location: str, home: str | None) -> str | None:
    """Another project counts only if pkd is in use there: many repositories have a folder named `context`."""
    while location != (folder := os.path.dirname(location)):
        if folder == home or any(os.path.exists(f"{folder}/{mark}") for mark in ("pkd.toml", STATE_FOLDER)):
            return folder
        location = folder
    return None
