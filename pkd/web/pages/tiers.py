"""How much is live, finished and packed, and what will be packed."""

from collections import Counter
from itertools import islice

from pkd.archive import policy
from pkd.model.values import Json
from pkd.tools.paging import offset
from pkd.web.visit import Visit

_ROWS = 20


def tiers(visit: Visit) -> Json:
    view, start = visit.view, offset(visit.query.get("cursor"))
    described = visit.read("describe_tiers")
    totals = sum((Counter(tier["kinds"]) for tier in described["tiers"].values()), Counter[str]())
    due = list(islice(policy.candidates(view, policy.Selection()), start, start + _ROWS + 1))
    return described | {
        "totals": totals.most_common(),
        "policy": visit.read("describe_archive_policy"),
        "found": {
            "result": [(view.row(each.id), each) for each in due[:_ROWS]],
            "next_cursor": start + _ROWS if len(due) > _ROWS else None,
        },
    }
