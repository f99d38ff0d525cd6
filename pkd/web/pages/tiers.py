"""How much is live, finished and packed, and what will be packed."""

from collections import Counter

from pkd.archive import policy
from pkd.archive.tools import tier_sizes
from pkd.index.tiers import count_due
from pkd.model.values import Json
from pkd.tools.paging import offset
from pkd.web.visit import Visit

_ROWS = 12


def tiers(visit: Visit) -> Json:
    """What is held back is told for the rows shown, and for all when the dialog for packing opens: git must be
    asked about every file for that."""
    view, sizes = visit.view, tier_sizes(visit.view)
    due = Counter[str]()
    for contract, retention in policy.policies(view, policy.Selection()):
        due[contract.kind] += count_due(view.index, contract, retention, view.now)
    start = min(offset(visit.query.get("cursor")), max(due.total() - 1, 0) // _ROWS * _ROWS)
    end = min(start + _ROWS, due.total())
    return {
        "tiers": sizes,
        "totals": sum((Counter(tier["kinds"]) for tier in sizes.values()), Counter[str]()).most_common(),
        "due": +due,
        "policy": visit.read("describe_archive_policy"),
        "found": {
            "result": [(view.row(each.id), each) for each in policy.some_candidates(view, start, end)],
            "next_cursor": end if end < due.total() else None,
        },
    }
