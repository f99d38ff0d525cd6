"""Search; with no words, a listing by the filters alone."""

from pkd.model.values import Json
from pkd.web.pages import Visit

_ROWS = 30


async def search(visit: Visit) -> Json:
    filters = visit.given("kind", "state", "tier", "owner", "label", "since", "cursor")
    if words := visit.query.get("q"):
        found = await visit.listing("search_entities", text=words, limit=_ROWS, **filters)
    else:
        found = await visit.listing("query_entities", limit=_ROWS, **filters)
    return {"found": found, "kinds": sorted((await visit.call("stats"))["kinds"])}
