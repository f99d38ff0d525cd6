"""Which connection holds which started work. Agents of one client share a name, and only this tells them apart."""

from dataclasses import dataclass

_REMEMBERED = 10_000


@dataclass(eq=False)
class Holder:
    """An agent's connection."""

    is_connected: bool = True


# For the whole process, since it serves all the worktrees of a repository. By a worktree's top folder and an id.
_HOLDERS: dict[tuple[str | None, str], Holder] = {}


def note_holder(worktree: str | None, entity_id: str, holder: Holder | None) -> None:
    """Without a `holder`, a command has taken the work, and nothing will say whether its user is still there."""
    _HOLDERS.pop((worktree, entity_id), None)
    if holder:
        _HOLDERS[worktree, entity_id] = holder
    if len(_HOLDERS) > _REMEMBERED:
        del _HOLDERS[next(iter(_HOLDERS))]


def holder_of(worktree: str | None, entity_id: str) -> Holder | None:
    return _HOLDERS.get((worktree, entity_id))
