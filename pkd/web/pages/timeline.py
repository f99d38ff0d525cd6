"""The event log, newest first."""

from pkd.model.values import Json
from pkd.web.pages import Visit

_ROWS = 50


async def timeline(visit: Visit) -> Json:
    filters = visit.given("event_type", "actor", "subject", "since", "until", "cursor")
    return {"found": await visit.listing("query_events", limit=_ROWS, **filters)}
