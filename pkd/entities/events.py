"""The event log."""

from pkd.index.filters import EventFilters, events
from pkd.model.errors import NotFound
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.paging import Since, checked_limit, moment

domain = Domain("event-log")


@domain.write(common=True, creates=True)
def log_event(
    tx: Transaction,
    event_type: str,
    summary: str,
    actor: str | None = None,
    subject: str | None = None,
    subject_kind: str | None = None,
    details: Json | None = None,
    timestamp: str | None = None,
    correlation_id: str | None = None,
) -> Json:
    """Log something that changed no entity, such as workitem.note, milestone or session.handover. Other tools
    log for themselves."""
    fields = {"subject_kind": subject_kind, "timestamp": timestamp, "correlation_id": correlation_id}
    return {"id": tx.record(event_type, summary, subject, details, **fields).id}


@domain.read(common=True)
def query_events(
    view: View,
    event_type: str | None = None,
    subject: str | None = None,
    actor: str | None = None,
    since: Since | None = None,
    until: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> Json:
    """What happened, newest first: one entity's history (subject), or everything since yesterday."""
    filters = EventFilters(
        event_types=[event_type] if event_type else None,
        subjects=_names_of(view, subject) if subject else None,
        actors=view.person_names(actor) if actor else None,
        since=moment(view, "since", since),
        until=moment(view, "until", until),
    )
    limit = checked_limit(limit)
    found = events(view.index, filters, limit + 1, cursor)
    last = found[limit - 1] if len(found) > limit else None
    return {
        "result": [event._asdict() for event in found[:limit]],
        "next_cursor": last and f"{last.timestamp}|{last.id}",
    }


@domain.read()
def recent_events(view: View, limit: int = 20, cursor: str | None = None) -> Json:
    """List the latest events of the whole project, to see what is going on."""
    return query_events(view, limit=limit, cursor=cursor)


def _names_of(view: View, subject: str) -> list[str]:
    """A subject may be free text, or an entity that is gone."""
    if not view.find(subject) and events(view.index, EventFilters(subjects=[subject]), 1):
        return [subject]
    try:
        return view.names([view.row(subject).id])
    except NotFound:
        return [subject]
