"""An action's outcome or refusal, as the page's toasts show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pkd.model.advice import for_people
from pkd.model.errors import AlreadyClaimed, PkdError, RevisionConflict
from pkd.model.values import Json
from pkd.web.markdown import entity_url
from pkd.web.wording import Wording

_DETAILS_SHOWN = 4
_HELD = "Leave it to them, or choose “Take it on” in its menu."
_CHANGED = "Nothing was done. Look at it as it is now, and try again."


@dataclass
class Outcome:
    """In its sentences, an id is shown as its title."""

    message: str
    details: list[str] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)  # ids, under what they are
    undo: str | None = "Undo"  # the button's word; None where the write cannot be taken back
    gone: list[str] = field(default_factory=list)
    is_whole: bool = True


def outcome_json(say: Wording, outcome: Outcome, reply: Json, titles: Mapping[str, str]) -> Json:
    """`titles` are those that the entities had before, since some may be gone."""
    details = [*outcome.details, *map(for_people, reply.get("warnings", ()))]
    if len(details) > _DETAILS_SHOWN:
        details[_DETAILS_SHOWN:] = [f"And {len(details) - _DETAILS_SHOWN:,} more."]
    gone = {each: titles[each] for each in outcome.gone if each in titles}
    event = reply.get("event_id")
    return {
        "message": say.plain(outcome.message, gone),
        "details": [say.plain(each, gone) for each in details],
        "links": [
            {"text": name if name == "Open" else say.plain(f"{name}: {each}", {}), "href": entity_url(each)}
            for name, ids in outcome.links.items()
            for each in ids
        ],
        "undo": {"event": event, "word": outcome.undo} if event and outcome.undo else None,
        "gone": outcome.gone,
        "tone": "done" if outcome.is_whole else "alert",
    }


def refusal_json(say: Wording, error: PkdError) -> Json:
    message = str(error.details.get("operation_error", error.message))
    remedy = for_people(error.remedy)
    if isinstance(error, RevisionConflict) and "revision" in error.details:
        message, remedy = message.replace("since that revision", "since you saw it"), _CHANGED
    elif isinstance(error, AlreadyClaimed) and error.details.get("holder"):
        remedy = _HELD
    return {"code": error.code, "message": say.plain(message, {}), "details": [say.plain(remedy, {})]}
