"""The drift inbox."""

from collections import Counter

from pkd.drift.resolution import revision_of
from pkd.model.values import Json
from pkd.tools.paging import offset
from pkd.web.visit import Visit

_ROWS = 10  # few, because a diff may have to be fetched from git


def drift(visit: Visit) -> Json:
    view = visit.view
    drifts = list(view.drift.open.values())
    # Resolving the last page's edits leaves its cursor past the end.
    start = min(offset(visit.query.get("cursor")), max(len(drifts) - 1, 0) // _ROWS * _ROWS)
    visit.query["cursor"] = str(start or "")
    alerts = [each for each in drifts if each.is_alert]
    view.preload(each.id for each in alerts if each.id)
    seen = {each.key: {"id": each.key, "revision": revision_of(view, each)} for each in alerts}
    listed = {each.path for each in drifts}
    return {
        "found": visit.read("list_drift", limit=_ROWS, cursor=str(start)),
        "start": start,
        "changes": Counter(each.change for each in drifts).most_common(),
        # A duplicate may be the copy to keep, so it is removed only when it is chosen.
        "revertible": [seen[each.key] for each in alerts if each.change != "duplicate"],
        "acceptable": [seen[each.key] for each in alerts if each.change in ("edited", "added", "deleted")],
        "unreadable": [finding for finding in view.unreadable_files() if finding.path not in listed],
    }
