"""Deleting the claims on the remote that are over."""

from collections.abc import Iterator

from pkd.branches.remote import Remote
from pkd.branches.trees import LIFETIME
from pkd.model import limits
from pkd.rules.elsewhere import RemoteClaim
from pkd.rules.holds import holds_on
from pkd.rules.view import View
from pkd.store.git_objects import GitObjects


def tidy(remote: Remote, view: View) -> None:
    if over := {claim.id: claim.commit for claim in _claims_over(view)}:
        remote.give_up(over)
    remote.forget_own(but=view.elsewhere.remote_claims.keys() - over.keys())


def _claims_over(view: View) -> Iterator[RemoteClaim]:
    """This clone's that no tree holds any more; and anyone's that the remote's default branch shows, or whose branch
    has had its time."""
    oldest, remote_trunk = (view.now - LIFETIME).isoformat(), view.elsewhere.remote_trunk
    with GitObjects(view.project.root) as objects:
        for claim in view.elsewhere.remote_claims.values():
            is_dropped = (claim.is_own or claim.made < oldest) and not _is_held_in_files(view, claim.id)
            if is_dropped or (remote_trunk and _is_merged(view, claim, objects, remote_trunk)):
                yield claim


def _is_held_in_files(view: View, entity_id: str) -> bool:
    """Started or finished, here or in another tree."""
    row = view.find(entity_id)
    lifecycle = row and view.contract(row).lifecycle
    if row and lifecycle and row.state != lifecycle.initial:
        return True
    return any(hold.tidings for hold in holds_on(view, entity_id))


def _is_merged(view: View, claim: RemoteClaim, objects: GitObjects, trunk: str) -> bool:
    versions = [view.find(claim.id), *(each.entity for each in view.elsewhere.tidings.get(claim.id, ()))]
    for path in {each.path for each in versions if each}:
        entity = view.project.parse_or_none(path, objects.blob(f"{trunk}:./{path}", limits.FILE_BYTES))
        if entity and (lifecycle := entity.contract.lifecycle) and entity.state != lifecycle.initial:
            return (entity.changed or "") >= claim.made
    return False
