"""The event log."""

from pkd.index.filters import EventFilters, events
from pkd.index.vocabulary import has_subject, subjects_containing
from pkd.model.errors import InvalidArgument, NotFound
from pkd.model.ids import is_part_of, split_id
from pkd.model.values import Json, as_list, between_commas, trimmed
from pkd.rules.naming import id_among, only_match
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools import vocabulary
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.filters import Since, period
from pkd.tools.paging import checked_limit

domain = Domain("event-log")


@domain.write(creates=True)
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
    if not trimmed(summary):
        raise InvalidArgument("summary: it is blank.", "Say in a few words what happened.", field="summary")
    fields = {"subject_kind": subject_kind, "timestamp": timestamp, "correlation_id": correlation_id}
    return {"id": tx.record(event_type, summary, subject, details, **fields).id}


@domain.read(common=True, seldom=("until",))
def query_events(
    view: View,
    event_type: Several | None = None,
    subject: str | None = None,
    actor: Several | None = None,
    since: Since | None = None,
    until: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> Json:
    """What happened, newest first. subject gives one entity's history."""
    filters = EventFilters(subjects=_names_of(view, subject.strip()) if subject else None)
    if event_types := between_commas(event_type):
        filters.event_types = vocabulary.event_types(view, event_types)
    if actor:
        filters.actors = vocabulary.people(view, "actor", as_list(actor))
    filters.since, filters.until = period(view, since, until)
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
    """A subject may be free text, or an entity that is gone. Such a one's token counts before another's slug."""
    if row := view.find(subject):
        return view.names([row.id])
    if has_subject(view.index, subject):
        return view.names([subject])
    token = parts.token if (parts := split_id(subject)) else subject
    logged = {view.canonical(name) for name in subjects_containing(view.index, token) if is_part_of(subject, name)}
    if found := only_match(subject, logged, exact=True):
        return view.names([found])
    try:
        return view.names([view.row(subject).id])
    except NotFound:
        if found := id_among(subject, logged, exact=False):
            return view.names([found])
        raise
