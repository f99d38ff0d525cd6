"""File system events, on demand: what the watcher needs of either system's way to give them."""

from collections.abc import Collection
from typing import Protocol


class EventsLost(Exception):
    pass


class FileEvents(Protocol):
    is_exact: bool  # whether `take` gives every change that was made before it, or else raises

    def watch(self, singles: Collection[str], tree: Collection[str]) -> None:
        """From now on, hear of the files in these folders and no others. `tree` is a folder and all those below it.
        Raises OSError at the system's limit on watches."""

    def take(self) -> set[str]:
        """The paths that changed since the last call. Raises EventsLost where that cannot be told."""

    def close(self) -> None: ...
