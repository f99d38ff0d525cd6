"""The event log, newest first."""

from pkd.model.values import Json
from pkd.web.events import tell
from pkd.web.visit import Visit

_FILTERS = ("event_type", "actor", "subject")
_ROWS = 50


def timeline(visit: Visit) -> Json:
    found = visit.listing("query_events", limit=_ROWS, **visit.given(*_FILTERS, "cursor"), **visit.period())
    return {"filters": _FILTERS, "found": found, "events": tell(visit, found["result"])}
