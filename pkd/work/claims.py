"""The stand-up: who holds what, in every tree."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pkd.client.conversations import is_connected
from pkd.entities.progress import criteria_of
from pkd.index import activity
from pkd.index.filters import Filters
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.criteria import Criterion, criteria_in
from pkd.model.times import span
from pkd.model.values import Json, counted, present
from pkd.rules.elsewhere import Tidings
from pkd.rules.holds import Hold, holds_on, taken_from_here
from pkd.rules.view import View
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.fitting import fitting
from pkd.tools.paging import slice_of
from pkd.tools.prose import age, person
from pkd.work.holders import holder_of
from pkd.work.standing import started_states

domain = Domain("workitem")

_TREES_NAMED = 5


class Claim(NamedTuple):
    id: str
    title: str | None
    hold: Hold
    is_here: bool = False


@domain.task(writes=False, common=True, may_write=True, destructive=False, seldom=("limit",))
async def list_claims(call: Call, limit: int | None = None, cursor: str | None = None) -> Json:
    """Who holds what on every branch, longest silent first."""
    unreachable = await call.runtime.consult_remote(tidy=not call.caller.read_only)
    page = await call.runtime.read(partial(_page, **present(limit=limit, cursor=cursor)), slow=True)
    if unreachable:
        lacking = f"Other machines' claims may be out of date. {unreachable.message}"
        page["incomplete"] = " ".join(filter(None, [page.get("incomplete"), lacking]))
    return page


@fitting
def _page(view: View, limit: int = 100, cursor: str | None = None) -> Json:
    claims = sorted([*_claims_here(view), *claims_elsewhere(view)], key=lambda claim: (claim.hold.changed, claim.id))
    return slice_of(claims, limit, cursor, partial(_as_json, view)) | present(incomplete=_gaps(view))


def claims_elsewhere(view: View, *, finished: bool = False) -> Iterator[Claim]:
    """Of work that is open here, or not here at all. With `finished`, instead that which waits to be merged."""
    elsewhere = view.elsewhere
    moved = [entity_id for entity_id, told in elsewhere.tidings.items() if any(each.is_moved for each in told)]
    view.preload(ids := dict.fromkeys([*moved, *elsewhere.remote_claims]))
    for entity_id in ids:
        row, holds = view.find(entity_id), holds_on(view, entity_id)
        if row and (row.kind != WORK_ITEM or not row.open):
            continue
        for hold in (each for each in holds if each.is_finished == finished):
            version = hold.tidings and hold.tidings.entity
            if (row or not version or version.kind == WORK_ITEM) and not (row and _is_own_claim(view, row, hold)):
                yield Claim(entity_id, version.title if version else row and row.title, hold)


def how_it_stands(view: View, claim: Claim) -> str:
    """Such as `review on parser, ann, 2 hours silent, 3 of 4 criteria`."""
    hold, criteria = claim.hold, _criteria(view, claim)
    facts = [
        f"{hold.state or 'claimed'} {hold.tree}",
        hold.actor and person(hold.actor),
        f"{span(age(view, hold.changed))} {'ago' if hold.is_finished else 'silent'}",
        "disconnected" if not hold.is_finished and _is_connected(view, claim) is False else None,
        f"{sum(each.done for each in criteria)} of {len(criteria)} criteria" if criteria else None,
    ]
    return ", ".join(filter(None, facts))


def _is_connected(view: View, claim: Claim) -> bool | None:
    is_logged = claim.is_here or claim.hold.tidings  # of a claim on the remote, only the ref is known
    return is_connected(holder_of(view, claim.id, claim.hold.tidings)) if is_logged else None


def _gaps(view: View) -> str | None:
    if view.elsewhere.problem:
        return f"Other branches cannot be read. {view.elsewhere.problem}"
    skipped = [f"{counted(count, 'file')} {tree}" for tree, count in view.elsewhere.skipped.items()]
    more = " and more" if len(skipped) > _TREES_NAMED else ""
    return f"Skipped as unreadable: {', '.join(skipped[:_TREES_NAMED])}{more}." if skipped else None


def _claims_here(view: View) -> Iterator[Claim]:
    """Less those that go on elsewhere: a claim that was committed before its branch began is in every tree."""
    started = Filters(kinds=[WORK_ITEM], states=started_states(view))
    for item_id, owner, state, since in activity.silences(view.index, started):
        goes_on = any(hold.tidings and hold.actor == owner for hold in holds_on(view, item_id))
        if not (goes_on or taken_from_here(view, item_id)):
            heard = (told.changed for told in view.elsewhere.tidings.get(item_id, ()) if _is_by(view, told, owner))
            yield Claim(item_id, None, Hold(view.elsewhere.here, owner, state, max([since, *heard])), is_here=True)


def _is_by(view: View, told: Tidings, owner: str | None) -> bool:
    return view.person(told.entries[-1].text_of("actor") or "") == owner


def _is_own_claim(view: View, row: Row, hold: Hold) -> bool:
    """Whether the remote's ref only repeats what the file here says."""
    return hold.tidings is None and hold.actor == row.owner and row.state in started_states(view)


def _criteria(view: View, claim: Claim) -> list[Criterion]:
    if version := claim.hold.tidings and claim.hold.tidings.entity:
        return criteria_in([version.text_of("description") or "", version.body])
    row = view.find(claim.id) if claim.is_here else None
    return criteria_of(view, row) if row else []


def _as_json(view: View, claim: Claim) -> Json:
    hold, criteria = claim.hold, _criteria(view, claim)
    return {
        "id": claim.id,
        "title": view.row(claim.id).title if claim.is_here else claim.title,
        "actor": hold.actor,
        **hold.tree._asdict(),
        "state": hold.state,
        "changed": hold.changed,
        "silent_seconds": max(0, int(age(view, hold.changed).total_seconds())),
        "connected": _is_connected(view, claim),
        "progress": {"done": sum(each.done for each in criteria), "total": len(criteria)} if criteria else None,
    }
