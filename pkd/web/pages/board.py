"""The board: a column for each state of the WorkItem lifecycle."""

from contextlib import suppress

from pkd.kinds.names import WORK_ITEM
from pkd.model.errors import AmbiguousId, NotFound
from pkd.model.values import Json
from pkd.web.pages import Visit

_CARDS = 30
_RECENT_EVENTS = 20


async def board(visit: Visit) -> Json:
    kind, owner = await visit.call("list_kinds", kind=WORK_ITEM), visit.query.get("owner")
    touched = [] if owner else await _recently_touched(visit, kind["prefix"])
    columns = []
    for state, next_states in kind["lifecycle"].items():
        newest = await visit.listing("query_workitems", state=state, assignee=owner, limit=_CARDS)
        # A card that was just moved stays in sight, however old it is and however long its new column.
        cards = {card["id"]: card for card in touched if card["state"] == state}
        cards |= {card["id"]: card for card in newest["result"]}
        columns.append(
            {
                "state": state,
                "next_states": next_states,
                "cards": list(cards.values())[:_CARDS],
                "away": await _cards_elsewhere(visit, state, owner),
                "has_more": bool(newest["next_cursor"]),
            }
        )
    return {"columns": columns, "found": newest}  # what is refused or missing is so for every column


async def _cards_elsewhere(visit: Visit, state: str, owner: str | None) -> list[Json]:
    """Work that is in this state only in another tree."""
    found = await visit.listing("query_entities", kind=WORK_ITEM, state=state, owner=owner, branches=True, limit=_CARDS)
    return [row for row in found["result"] if row.get("only_elsewhere") or row["state"] != state]


async def _recently_touched(visit: Visit, prefix: str) -> list[Json]:
    events = await visit.call("recent_events", limit=_RECENT_EVENTS)
    cards = []
    for subject in dict.fromkeys(event["subject"] or "" for event in events["result"]):
        if subject.startswith(f"{prefix}-"):
            with suppress(NotFound, AmbiguousId):
                cards.append(await visit.call("get_workitem", id=subject))
    return cards
