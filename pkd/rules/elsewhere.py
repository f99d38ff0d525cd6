"""What other worktrees, branches and machines hold that this tree lacks, as of one look at them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pkd.index.miniature import Miniature
from pkd.model.entity import Entity
from pkd.model.errors import NotFound
from pkd.model.values import Json

DELETED = "deleted"  # stands for the state of an entity that is gone there
TAKEN_OVER = "claim.taken-over"  # the event that ends every earlier claim on its subject
RESUMED = "claim.resumed"  # the event by which a new conversation goes on with work that is held in its name


class OnlyElsewhere(NotFound):
    """The entity exists only on another branch or in another worktree, so it can be read but not changed or linked."""

    remedy = "Change it where it is, or merge that branch first."


class Tree(NamedTuple):
    branch: str | None  # None where HEAD is detached; for a stash, its name, such as `stash@{0}`
    worktree: str | None = None

    @property
    def name(self) -> str:
        return self.branch or self.worktree or ""

    @property
    def is_stash(self) -> bool:
        return (self.branch or "").startswith("stash@{")  # no branch can have such a name

    def __str__(self) -> str:
        return f"on {self.branch}" if self.branch else f"in {self.worktree or 'this tree'}"


class Tidings(NamedTuple):
    """What one other tree has to tell about one entity."""

    id: str
    tree: Tree
    entries: tuple[Entity, ...]  # the log entries about it that this tree lacks, oldest first
    entity: Entity | None  # its version there, if those entries changed it
    state: str | None
    assignee: str | None
    changed: str  # the time of the last of those entries
    is_changed: bool  # not only commented on
    moves: tuple[tuple[str, str], ...]  # each state that they moved it to, and when
    taken_over: str | None  # when, last

    @property
    def is_moved(self) -> bool:
        """To another state or holder."""
        return bool(self.moves or self.taken_over) or self.state == DELETED

    @property
    def has_left_first_state(self) -> bool:
        lifecycle = self.entity and self.entity.contract.lifecycle
        return bool(self.moves and lifecycle and self.state != lifecycle.initial)

    def as_json(self) -> Json:
        return {**self.tree._asdict(), "state": self.state, "assignee": self.assignee, "changed": self.changed}


class RemoteClaim(NamedTuple):
    """A claim as the remote that arbitrates last showed it."""

    id: str
    commit: str
    actor: str | None
    branch: str | None
    made: str
    is_own: bool  # this clone made it
    was_own: bool  # this clone made it, or the one that it replaced


_UNKNOWN = Tree(None)


@dataclass(frozen=True)
class Elsewhere:
    tidings: Mapping[str, Sequence[Tidings]] = field(default_factory=dict)  # by id, the latest first
    only_there: frozenset[str] = frozenset()
    index: Miniature | None = None  # the latest of those versions, and the comments among those entries
    said_in: Mapping[str, Tree] = field(default_factory=dict)  # by the id of each of those comments
    skipped: Mapping[Tree, int] = field(default_factory=dict)  # how many files cannot be read
    here: Tree = _UNKNOWN
    head: str = ""
    tips: Mapping[str, str] = field(default_factory=dict)  # the commit of each branch that HEAD does not reach
    trunks: frozenset[str] = frozenset()  # those of them that are the default branch, here or on a remote
    remote: str | None = None  # the one that arbitrates claims
    remote_claims: Mapping[str, RemoteClaim] = field(default_factory=dict)
    remote_trunk: str | None = None  # the commit of its default branch, as pkd last fetched it
    problem: str | None = None  # why nothing is known

    @cached_property
    def plainly_held(self) -> frozenset[str]:
        """Work that some tree has started or finished, and no other tree has taken over: a short cut for lists."""
        return frozenset(
            entity_id
            for entity_id, told in self.tidings.items()
            if any(each.has_left_first_state for each in told) and not any(each.taken_over for each in told)
        )

    def marks(self, entity_id: str) -> Json:
        """For the entity's row in any answer."""
        changed = [each.as_json() for each in self.tidings.get(entity_id, ()) if each.is_changed]
        if not changed:
            return {}
        return {"elsewhere": changed} | ({"only_elsewhere": True} if entity_id in self.only_there else {})

    def tree_of(self, entity_id: str) -> Tree:
        """Where the latest version of an entity is."""
        return next(each.tree for each in self.tidings[entity_id] if each.entity)


NOWHERE = Elsewhere()
