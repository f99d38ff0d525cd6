"""Who has started, or finished, an entity in another tree or on another machine."""

from collections.abc import Iterable
from typing import NamedTuple

from pkd.index.activity import logged_moves_of
from pkd.model.ids import person_name
from pkd.model.lifecycle import Lifecycle
from pkd.rules.elsewhere import DELETED, Tidings, Tree
from pkd.rules.view import View

_MOVES_LOOKED_AT = 50


class Hold(NamedTuple):
    tree: Tree
    actor: str | None
    state: str | None  # None where only the remote knows of it
    changed: str
    is_finished: bool = False
    tidings: Tidings | None = None

    def described(self, entity_id: str) -> str:
        held_by = f", held by {person_name(self.actor)}" if self.actor and not self.is_finished else ""
        return f"{entity_id} is {self.state or 'claimed'} {self.tree}{held_by}."


def holds_on(view: View, entity_id: str) -> list[Hold]:
    """The latest first. One that was taken over since is not among them."""
    told, claim = view.elsewhere.tidings.get(entity_id, ()), view.elsewhere.remote_claims.get(entity_id)
    if not (told or claim):
        return []
    lifecycle = _lifecycle_of(view, entity_id)
    holds = []
    if lifecycle and (moved := [each for each in told if each.is_moved and each.state != lifecycle.initial]):
        taken_at = max(view.take_overs.get(entity_id, ""), *(each.taken_over or "" for each in told))
        holds = [_hold(each, lifecycle) for each in moved if _began(each, lifecycle) >= taken_at]
    if claim and not claim.is_own and not any(hold.changed >= claim.made for hold in holds):
        branch = claim.branch and f"{view.elsewhere.remote}/{claim.branch}"
        return [Hold(Tree(branch or view.elsewhere.remote), claim.actor, None, claim.made)]
    return holds


def taken_from_here(view: View, entity_id: str) -> Hold | None:
    """Who has taken over work that is still started in this tree, whatever they have done with it since."""
    claim = view.elsewhere.remote_claims.get(entity_id)
    take_overs = [each for each in view.elsewhere.tidings.get(entity_id, ()) if each.taken_over]
    row = view.index.row(entity_id) if take_overs or (claim and not claim.is_own) else None
    lifecycle = row and view.contract(row).lifecycle
    if not (row and lifecycle and row.open and row.state != lifecycle.initial):
        return None
    moves = logged_moves_of(view.index, [entity_id], _MOVES_LOOKED_AT)
    started = _last_start([(each.state, each.timestamp) for each in moves], lifecycle)
    began = max(started, view.take_overs.get(entity_id, ""))
    if taker := next((each for each in take_overs if (each.taken_over or "") > began), None):
        return _hold(taker, lifecycle)
    if claim and not claim.is_own and (claim.was_own or (claim.actor != row.owner and claim.made > began)):
        return next(iter(holds_on(view, entity_id)), None)
    return None


def loss_message(entity_id: str, taker: Hold) -> str:
    who = person_name(taker.actor or "someone")
    return f"{entity_id} was taken over by {who} {taker.tree}. Whoever held it here should stop."


def warning_about(view: View, entity_id: str) -> str | None:
    """For a change to it here."""
    if taker := taken_from_here(view, entity_id):
        return loss_message(entity_id, taker)
    return next((hold.described(entity_id) for hold in holds_on(view, entity_id)), None)


def _lifecycle_of(view: View, entity_id: str) -> Lifecycle | None:
    for told in view.elsewhere.tidings.get(entity_id, ()):
        if told.entity:
            return told.entity.contract.lifecycle
    row = view.find(entity_id)
    return view.contract(row).lifecycle if row else None


def _hold(told: Tidings, lifecycle: Lifecycle) -> Hold:
    is_finished = told.state == DELETED or told.state in lifecycle.terminal
    return Hold(told.tree, told.assignee, told.state, told.changed, is_finished, told)


def _began(told: Tidings, lifecycle: Lifecycle) -> str:
    """Empty where the claim is older than all that this tree lacks."""
    return max(told.taken_over or "", _last_start(told.moves, lifecycle))


def _last_start(moves: Iterable[tuple[str, str]], lifecycle: Lifecycle) -> str:
    starts = set(lifecycle.next_states(lifecycle.initial))
    return max((time for state, time in moves if state in starts), default="")
