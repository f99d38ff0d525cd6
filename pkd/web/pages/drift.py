"""The drift inbox."""

from pkd.model import limits
from pkd.model.values import Json
from pkd.web.pages import Visit

_ROWS = 10  # few, because a diff may have to be fetched from git


async def drift(visit: Visit) -> Json:
    found = await visit.call("list_drift", limit=_ROWS, **visit.given("cursor"))
    listed = {row["path"] for row in found["result"]}
    unreadable = (await visit.call("list_errors", limit=limits.PAGE_ROWS))["result"]
    return {"found": found, "unreadable": [finding for finding in unreadable if finding["path"] not in listed]}
