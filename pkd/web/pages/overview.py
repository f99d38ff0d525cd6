"""The overview: who is on what, what is stalled, what governs which paths, and how work comes and goes."""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import NamedTuple

from pkd.code.inheritance import patterns_of
from pkd.index import activity, paths
from pkd.index import overview as glance
from pkd.index.filters import Filters
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, current_decisions, is_in_force
from pkd.kinds.names import WORK_ITEM
from pkd.model.times import parse_time
from pkd.model.values import Json
from pkd.rules.holds import Hold
from pkd.rules.view import View
from pkd.web.cards import Card, cards_by_id, cards_for
from pkd.web.visit import Visit
from pkd.work import standing
from pkd.work.claims import claims_elsewhere

_HELD = 20
_STALLED = 8
_PATHS = 8
_DECISIONS_READ = 200
_WEEKS = 12
_WORK = Filters(kinds=[WORK_ITEM])


class Week(NamedTuple):
    start: datetime
    opened: int
    finished: int


def overview(visit: Visit) -> Json:
    view, lifecycle = visit.view, visit.view.catalog.named(WORK_ITEM).lifecycle
    assert lifecycle
    counts = glance.count_by_state(view.index, _WORK)
    started = replace(_WORK, states=standing.started_states(view))
    path = visit.query.get("path")
    return {
        "counts": {state: counts.get(state, 0) for state in lifecycle.steps if state not in lifecycle.given_up},
        "started_states": started.states,
        "started_count": sum(counts.get(state, 0) for state in started.states or ()),
        "here": view.elsewhere.here,
        **_holders(view, started),
        **_stalled(view, started),
        **_decisions_by_path(view),
        "why": visit.listing("get_code_context", paths=path) if path else None,
        "weeks": _weeks(visit, sorted(lifecycle.terminal)),
    }


def _holders(view: View, started: Filters) -> Json:
    """The work that changed last, by its holder; each with where it is held, if not here."""
    away = sorted(claims_elsewhere(view), key=lambda claim: claim.hold.changed, reverse=True)
    holds = {claim.id: claim.hold for claim in away[:_HELD] if claim.title}
    here = [row.id for row in activity.last_changed_first(view.index, started, _HELD)]
    by_holder: dict[str | None, list[tuple[Card, Hold | None]]] = defaultdict(list)
    for card in cards_by_id(view, list(dict.fromkeys([*holds, *here]))):
        hold = holds.get(card.row.id)
        holder = hold.actor if hold else card.holder
        by_holder[holder and view.person(holder)].append((card, hold))
    return {"holders": sorted(by_holder.items(), key=lambda pair: pair[0] is None), "shown_here": len(here)}


def _stalled(view: View, started: Filters) -> Json:
    blocked = activity.last_changed_first(view.index, replace(_WORK, states=[standing.BLOCKED]), _STALLED + 1)
    untouched = activity.untouched_since(view.index, started, (view.now - standing.STALLED_AFTER).isoformat())
    stale = list(map(view.row, islice(untouched, _STALLED + 1)))
    rows = list(dict.fromkeys([*blocked[:_STALLED], *stale[:_STALLED]]))
    reasons = standing.why_blocked(view, blocked[:_STALLED])
    return {
        "stalled": [(card, reasons.get(card.row)) for card in cards_for(view, rows)],
        "has_more_blocked": len(blocked) > _STALLED,
        "has_more_stale": len(stale) > _STALLED,
    }


def _decisions_by_path(view: View) -> Json:
    """By the paths that they declare; where none does, by those that their texts name most."""
    by_path: dict[str, list[Row]] = defaultdict(list)
    declaring = sorted(paths.declaring(view.index, [""], below=""), key=lambda row: row.born, reverse=True)
    for row in current_decisions(view, [each for each in declaring if each.kind == DECISION][:_DECISIONS_READ]):
        for pattern in patterns_of(view, row) if is_in_force(view, row) else ():
            by_path[pattern] += [] if pattern.startswith("!") else [row]
    if declared := sorted((path, rows) for path, rows in by_path.items() if rows):
        return {"paths": declared, "are_declared": True}
    decisions = Filters(kinds=[DECISION], open_too=True)
    for path, row in glance.paths_spelled_by(view.index, decisions, _DECISIONS_READ):
        by_path[path] += [row] if is_in_force(view, row) else []
    named = sorted(((path, rows) for path, rows in by_path.items() if rows), key=lambda pair: -len(pair[1]))
    return {"paths": named[:_PATHS], "are_declared": False}


def _weeks(visit: Visit, ends: list[str]) -> list[Week]:
    """The reader's weeks, up to the last in which work was opened or finished."""
    view, say = visit.view, visit.say
    latest = [glance.last_opened(view.index, WORK_ITEM), glance.last_arrival(view.index, ends)]
    last_day = say.local(min(max(filter(None, map(parse_time, latest)), default=view.now), view.now))
    last_monday = last_day.replace(tzinfo=None) - timedelta(days=last_day.weekday())
    starts = [say.midnight(last_monday + timedelta(weeks=week)) for week in range(1 - _WEEKS, 2)]
    bounds = [start.astimezone(UTC).isoformat() for start in starts]
    times = glance.arrival_times(view.index, WORK_ITEM, ends, bounds[0])
    finished = Counter(bisect_right(bounds, time) - 1 for time in times)
    return [
        Week(starts[week], glance.count_opened(view.index, WORK_ITEM, start, end), finished[week])
        for week, (start, end) in enumerate(pairwise(bounds))
    ]
