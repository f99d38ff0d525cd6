"""Log entries as short sentences, for the timeline and an entity's history."""

import re
from typing import NamedTuple

from pkd.index.reader import Row
from pkd.model.comments import COMMENTED, HANDED_OVER
from pkd.model.ids import PERSON_PREFIXES, looks_like_id
from pkd.model.moves import state_told
from pkd.model.values import Json, as_list
from pkd.rules.hand_edits import ACCEPTED
from pkd.web.visit import Visit
from pkd.web.wording import spoken

_WORD = re.compile(r"[\w-]{1,200}")
_VERBS = {COMMENTED: "Commented on", HANDED_OVER: "Handed over", "entity.deleted": "Deleted"}


class Told(NamedTuple):
    """`verb`, the subject, and then `rest`. Without a verb, the entry's own summary says it all."""

    event: Json
    actor: str | None
    subject: Row | None
    verb: str | None = None
    rest: str = ""
    forced_because: str | None = None


def tell(visit: Visit, events: list[Json]) -> list[Told]:
    visit.view.preload(name for event in events for name in (event["id"], event["subject"]) if name)
    return [_told(visit, event) for event in events]


def is_somebody(actor: str | None) -> bool:
    """processkit often names an event's subject as its actor."""
    return bool(actor and (actor.startswith(PERSON_PREFIXES) or not looks_like_id(actor)))


def _told(visit: Visit, event: Json) -> Told:
    spec = visit.view.spec(visit.view.row(event["id"]))
    details = spec["details"] if isinstance(spec.get("details"), dict) else {}
    subject = visit.say.find(event["subject"]) if event["subject"] else None
    event_type = event["event_type"] or ""
    told = Told(event, event["actor"] if is_somebody(event["actor"]) else None, subject)
    if event_type == ACCEPTED and details.get("forced"):
        told = told._replace(forced_because=str(details.get("reason", "")))
    if changed := _undone(visit, details):
        more = f"and {len(changed) - 1:,} more" if len(changed) > 1 else ""
        return told._replace(verb="Undid a change to", subject=changed[0], rest=more)
    if not subject:
        return told
    if event_type == ACCEPTED and "change" in details:
        return told._replace(verb="Accepted a hand edit to", rest=_fields(details.get("fields")))
    if (state := state_told(spec)) and event_type.endswith((".transitioned", f".{state}", ".completed")):
        return told._replace(verb="Moved", rest=f"to {spoken(state).lower()}")
    if event_type.endswith(".created"):
        return told._replace(verb="Created")
    if event_type.endswith(".archive-moved"):
        return told._replace(verb="Filed", rest="as finished")
    if event_type.endswith(".updated") and (event["summary"] or "").startswith("Updated"):
        return told._replace(verb="Edited", rest=_new_value(visit, details) or _fields(details.get("updated")))
    opening = (event["summary"] or "").removesuffix(f" {subject.title}")
    ends_in_title = opening != event["summary"] and opening.endswith(":")
    return told._replace(verb=_VERBS.get(event_type, visit.say.plain(opening, {}) if ends_in_title else None))


def _undone(visit: Visit, details: Json) -> list[Row]:
    """The entities that an undo changed. Its own summary names none."""
    seals = as_list(details.get("seals")) if "undoes" in details else []
    found = (visit.say.find(str(seal.get("id"))) for seal in seals if isinstance(seal, dict))
    return [row for row in found if row]


def _new_value(visit: Visit, details: Json) -> str:
    """Such as `(priority: high)`, where an edit set one field to a single word."""
    match details:
        case {"updated": [str(name)], "seals": [{"changes": {"set": dict(changes)}}]}:
            change = changes.get(name)
            value = change.get("to") if isinstance(change, dict) else None
            if isinstance(value, str) and _WORD.fullmatch(value):
                return f"({spoken(name).lower()}: {visit.say.plain(value, {})})"
    return ""


def _fields(names: object) -> str:
    return f"({', '.join(spoken(name).lower() for name in as_list(names))})" if names else ""
