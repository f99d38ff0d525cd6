"""Starting work takes turns with every other worktree, and machine, that might start the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field


class TurnNeeded(Exception):
    """The write must be planned again in a turn."""


class RemoteClaimsNeeded(Exception):
    """The write must be planned again once the remote has granted these."""

    def __init__(self, holders: Mapping[str, str]) -> None:
        self.holders = holders


@dataclass
class Turn:
    """While it lasts, no other worktree starts work, and what is known of the other trees is up to date."""

    granted: set[str] = field(default_factory=set)  # the ids whose claims the remote has given to this write
