"""Going on with work after losing one's context."""

from functools import partial
from itertools import islice

from pkd.code.context import gist_of
from pkd.code.governing import governing, standing_rules
from pkd.commits.links import latest_commits
from pkd.entities.comments import comment_json, comments_on, latest_comments
from pkd.entities.progress import criteria_of, progress_of
from pkd.index import activity, comments
from pkd.index.filters import Filters
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, current_decisions, is_in_force
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.comments import is_comment
from pkd.model.edges import BLOCKS, PARENT
from pkd.model.errors import AlreadyClaimed, PkdError
from pkd.model.times import normal_time
from pkd.model.values import Json, present
from pkd.rules import graph
from pkd.rules.elsewhere import RESUMED
from pkd.rules.holds import Hold, holds_on, loss_message, taken_from_here
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.prose import person
from pkd.work import standing
from pkd.work.claiming import claim_workitem
from pkd.work.claims import Claim, claims_elsewhere
from pkd.work.holders import holder_of, is_anothers, is_own_elsewhere
from pkd.work.holding import MOVE_HERE
from pkd.work.ready import is_free_again, ready_rows
from pkd.work.recent import latest_events, what_happened

domain = Domain("workitem")

_LISTED = 10
_WAITING = (standing.BLOCKED, "review")
_NAMESAKE = "Another agent of your name holds it, and has not gone. Leave it to them."


@domain.task(writes=False, common=True, may_write=True, destructive=False, in_loop=True, seldom=("actor",))
async def resume_work(call: Call, id: str | None = None, actor: str | None = None) -> Json:
    """Lost your context? Your started item (or that id's): text, handover, criteria, decisions, others' changes.
    Claims it if it is free."""
    me = (actor or "").strip() or call.caller.actor
    situation = await call.runtime.read(partial(_situation, wanted=id, me=me, conversation=call.caller.conversation))
    if situation.get("claim", {}).get("inherited") and not call.caller.read_only:
        try:
            await call.named(me).write(partial(_inherit, item_id=situation["id"]), slow=False)
        except AlreadyClaimed:
            return await resume_work(call, id, actor)
    if situation.get("claim", {}).get("status") != "free":
        return situation
    if call.caller.read_only:
        return situation | {"next": "Nobody holds it. This connection is read-only, so it was not claimed."}
    try:
        receipt = await call.named(me).write(partial(_take_if_free, item_id=situation["id"]), slow=False)
    except PkdError as refusal:
        return situation | {"next": f"Nobody holds it here, but it could not be claimed: {refusal.message}"}
    # The first reading stays for what changed, which is counted from before this claim.
    now = await call.runtime.read(partial(_standing, wanted=situation["id"], me=me))
    if receipt["event_id"]:
        now["claim"] |= {"status": "taken", "event_id": receipt["event_id"]}
    return situation | now | present(warnings=receipt["warnings"] or None)


def _situation(view: View, wanted: str | None, me: str, conversation: str | None) -> Json:
    situation = _about(view, view.row(wanted), me) if wanted else _own_work(view, me, conversation)
    status = situation.get("claim", {}).get("status")
    hold = _hold_on(view, view.row(situation["id"])) if status == "held" else None
    if hold and is_own_elsewhere(view, situation["id"], hold, conversation):
        where = hold.described("It")
        return situation | {"next": Advice(f"{where} {MOVE_HERE}", f"{where} {MOVE_HERE.for_people}")}
    if conversation and status == "yours":
        if is_anothers(view, situation["id"], conversation):
            return situation | {"claim": situation["claim"] | {"status": "held"}, "next": _NAMESAKE}
        if holder_of(view, situation["id"]) not in (None, conversation):
            situation["claim"]["inherited"] = True
    return situation


def _inherit(tx: Transaction, item_id: str) -> Json:
    """Decided again in the write, because another agent may have resumed it meanwhile."""
    row = tx.row(item_id)
    if is_anothers(tx, row.id, tx.conversation):
        raise AlreadyClaimed(_NAMESAKE)
    tx.log(RESUMED, f"Resumed: {row.title}", row.id)
    return {}


def _own_work(view: View, me: str, conversation: str | None) -> Json:
    own = Filters(kinds=[WORK_ITEM], states=standing.started_states(view), owners=view.person_names(me))
    held = [
        row
        for row in activity.last_changed_first(view.index, own, -1)
        if not (is_anothers(view, row.id, conversation) or taken_from_here(view, row.id))
    ]
    is_working_here = any(holder_of(view, row.id) == conversation for row in held)
    if not is_working_here and (left := _left_behind(view, conversation)):
        if row := view.find(left.id):
            return _about(view, row, me)
        absent = f"{left.id}, which this tree lacks, is yours {left.hold.tree}. Go on there, or merge it here."
        return _with_nothing_held(view, me) | {"next": absent}
    if not held:
        return _with_nothing_held(view, me)
    # This conversation's own comes first, and work that is under way before work that waits for others.
    first, *others = sorted(held, key=lambda row: (holder_of(view, row.id) != conversation, row.state in _WAITING))
    return _about(view, first, me) | _listed("also_held", [_brief(row) for row in others])


def _left_behind(view: View, conversation: str | None) -> Claim | None:
    """What the conversation is working on in another tree. Work that waits there, as for review, is passed over."""
    under_way = (claim for claim in claims_elsewhere(view) if claim.hold.state not in _WAITING)
    own = [claim for claim in under_way if is_own_elsewhere(view, claim.id, claim.hold, conversation)]
    return max(own, key=lambda claim: claim.hold.changed, default=None)


def _with_nothing_held(view: View, me: str) -> Json:
    handover = comments.latest_handover(view.index)
    ready = [_brief(row) for row in islice(ready_rows(view, None, None, _LISTED + 1), _LISTED + 1)]
    holds = f"{person(view.person(me))} holds no started work."
    return {
        "id": None,
        "handover": handover and comment_json(view, handover) | {"subject": handover.subject},
        "ready": [],
        **_listed("ready", ready),
        "next": Advice(
            f"{holds} claim_workitem takes a ready item; resume_work(id) goes on with another's.",
            f"{holds} `pkd claim` takes a ready item; `pkd resume ID` goes on with another's.",
        ),
    }


def _about(view: View, row: Row, me: str) -> Json:
    handover = next(iter(comments_on(view, row.id, 1, handovers=True)), None)
    parents, blockers = graph.ancestors(view, row.id), graph.inherited_blockers(view, [row.id])[row.id]
    decisions = current_decisions(view, standing.related_to(view, [each.id for each in (row, *parents)]))
    decisions += [each.row for each in governing(view, row) if each.row not in decisions]
    decisions += [each for each in standing_rules(view) if each not in decisions]
    since = handover.timestamp if handover else normal_time(view.spec(row).get("started_at"))
    watched = [row, *parents, *decisions, *view.linked(row.id, PARENT, outgoing=False)]
    watched += view.linked(row.id, BLOCKS, outgoing=False)
    return {
        "id": row.id,
        "title": row.title,
        **_standing(view, row.id, me),
        "text": standing.text_of(view, row),
        "handover": handover and comment_json(view, handover),
        "progress": progress_of(view, row),
        "open_criteria": [
            {"number": each.number, "text": each.text} for each in criteria_of(view, row) if not each.done
        ],
        "decisions": [
            {"id": each.id, "title": each.title, "decision": view.spec(each).get("decision") or gist_of(view, each)}
            for each in decisions
            if each.kind != DECISION or is_in_force(view, each)
        ],
        **_listed("parents", list(map(_brief, parents))),
        **_listed("open_blockers", list(map(_brief, blockers))),
        **latest_commits(view, row),
        **latest_comments(view, row, besides=handover.id if handover else None),
        "changes": [],
        **_listed("changes", _changes_by_others(view, row, watched, since, me)),
    }


def _changes_by_others(view: View, own: Row, rows: list[Row], since: str | None, me: str) -> list[Json]:
    """Newest first. The item's own comments are given as comments."""
    mine = {name.lower() for name in view.person_names(me)}
    found = (
        event
        for event in latest_events(view, view.names({row.id for row in rows}), since)
        if (event.actor or "").lower() not in mine
        and event.timestamp != since
        and not (is_comment(event.event_type) and event.subject == own.id)
    )
    return [
        {"timestamp": event.timestamp, "actor": event.actor, "summary": what_happened(view, event)}
        for event in islice(found, _LISTED + 1)
    ]


def _standing(view: View, wanted: str, me: str) -> Json:
    """The item's state, whose it is, and what the caller can do about that."""
    row = view.row(wanted)
    status = _claim_status(view, row, me)
    hold = _hold_on(view, row) if status == "held" else None
    holder = hold.actor if hold else row.owner if status in ("yours", "held") else None
    held = f"{person(holder)} holds it."
    if hold:
        held = loss_message("It", hold) if row.state in standing.started_states(view) else hold.described("It")
    advice = {
        "yours": _go_on(view, row),
        "free": "Nobody holds it.",
        "held": Advice(
            f"{held} If they are gone, claim_workitem(id, take_over=true) takes it.",
            f"{held} If they are gone, `pkd claim ID --take-over` takes it.",
        ),
        "closed": Advice(
            f"It is {row.state}; reopen_entity reopens it.", f"It is {row.state}; `pkd reopen` reopens it."
        ),
        "none": "Only a work item can be claimed.",
    }
    claim = {"status": status, "holder": holder} | (hold.tree._asdict() if hold else {})
    return {"state": row.state, "claim": claim, "next": advice[status]} | view.elsewhere.marks(row.id)


def _go_on(view: View, row: Row) -> str:
    if holds := holds_on(view, row.id):
        return f"It is yours in this tree. {holds[0].described('But it')} Settle that before you go on."
    if is_free_again(view, row):
        free = "It is yours, and its blockers are finished:"
        return Advice(f"{free} claim_workitem(id) starts it again.", f"{free} `pkd claim ID` starts it again.")
    if row.state == standing.BLOCKED:
        return "It is yours, and blocked. Move it to in-progress once it can go on."
    return "It is yours: go on."


def _hold_on(view: View, row: Row) -> Hold | None:
    """The hold in another tree that keeps this one from going on with it."""
    if row.state in standing.started_states(view):
        return taken_from_here(view, row.id)
    return next(iter(holds_on(view, row.id)), None)


def _claim_status(view: View, row: Row, me: str) -> str:
    """A holder is gone when the item names none, or was started and then moved back to its first state."""
    if row.kind != WORK_ITEM:
        return "none"
    if not row.open:
        return "closed"
    if _hold_on(view, row):
        return "held"
    is_mine = row.owner is not None and view.person(row.owner).lower() == view.person(me).lower()
    if row.owner and row.state in standing.started_states(view):
        return "yours" if is_mine else "held"
    return "free" if not row.owner or is_mine or standing.is_released(view, row) else "held"


def _take_if_free(tx: Transaction, item_id: str) -> Json:
    """Decided again in the write, because another agent may have resumed it meanwhile."""
    row = tx.row(item_id)
    if _claim_status(tx, row, tx.actor) == "free":
        claim_workitem(tx, row.id, take_over=row.state in standing.started_states(tx))
    return {"id": row.id}


def _brief(row: Row) -> Json:
    return {"id": row.id, "title": row.title, "state": row.state}


def _listed(name: str, rows: list[Json]) -> Json:
    """The first few, with a mark if there are more; nothing for none."""
    return present({name: rows[:_LISTED] or None, f"more_{name}": len(rows) > _LISTED or None})
