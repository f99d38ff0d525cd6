"""Where a format's data was found."""

from collections.abc import Sequence
from typing import NamedTuple


class Found(NamedTuple):
    where: str  # the file or folder
    paths: Sequence[str]  # the files that hold the items
    settings: str | None = None  # the format's own settings file
    warnings: Sequence[str] = ()
