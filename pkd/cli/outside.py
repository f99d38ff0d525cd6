"""Paths that a person gives, which may lead out of the project."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from pkd.cli.invocation import Invocation
from pkd.cli.options import folder_meant, not_blank


def location_meant(pkd: Invocation, path: str) -> str:
    """Absolute, and past any links. It starts from the working directory; where that is outside the project, from
    the root, unless only the working directory has it."""
    in_the_project = os.path.join(folder_meant(pkd), not_blank(path))
    return os.path.realpath(path if os.path.lexists(path) and not os.path.lexists(in_the_project) else in_the_project)


def is_inside(pkd: Invocation, location: str) -> bool:
    return os.path.commonpath([location, pkd.root]) == pkd.root


def within_reach(pkd: Invocation, copied: Iterable[str] = ()) -> AbstractContextManager[Path]:
    """A folder that stands for the machine's root, with copies of these files, where tools may read and write."""
    from pkd.exchange.transit import in_transit

    pkd.client  # noqa: B018 - .pkd/ must be the daemon's own making
    return in_transit(pkd.root, copied)
