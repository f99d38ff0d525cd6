"""Search; with no words, a listing by the filters alone."""

from pkd.index.overview import kinds_held
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import PkdError
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.filters import filters_for
from pkd.tools.paging import page
from pkd.web.cards import cards_by_id
from pkd.web.visit import Visit, refused

_FILTERS = ("kind", "state", "owner", "label", "type", "priority", "epic", "tier", "since")
_ROWS = 30


def search(visit: Visit) -> Json:
    given = visit.given(*_FILTERS, "cursor", "sort", "stale") | visit.period()
    given["container"] = given.pop("epic", None)
    given = {name: value for name, value in given.items() if value}
    if words := visit.query.get("q"):
        found = visit.listing("search_entities", text=words, limit=_ROWS, **given)
    else:
        found = _listing(visit.view, given)
    cards = cards_by_id(visit.view, [row["id"] for row in found["result"]])
    return {"filters": _FILTERS, "found": found, "results": list(zip(cards, found["result"], strict=True))}


def _listing(view: View, given: Json) -> Json:
    """As query_entities gives it, but without the log unless that is asked for: the timeline has it."""
    cursor = given.pop("cursor", None)
    try:
        filters = filters_for(view, **given)
        filters.kinds = filters.kinds or [kind for kind in kinds_held(view.index) if kind != LOG_ENTRY]
        return page(view, filters, _ROWS, cursor)
    except PkdError as error:
        return refused(error)
