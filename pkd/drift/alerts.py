"""Turning drift into alerts: once each, and a flood as one."""

from collections import Counter
from collections.abc import Collection

from pkd.drift.memos import alert_memo as alert_memo
from pkd.drift.memos import remember_digest
from pkd.drift.resolution import describe
from pkd.model.advice import Advice
from pkd.model.drift import Drift
from pkd.model.values import Json, counted
from pkd.rules.view import View

_FLOOD = 5


def alerts_about(view: View, keys: Collection[str]) -> tuple[list[Json], dict[str, str]]:
    """The notices to give about what was just judged, and the memos that keep them from being given again."""
    index = view.index
    drifts = [view.drift.open[key] for key in sorted(keys) if key in view.drift.open]
    memos = {alert_memo(drift.key): drift.signature for drift in drifts}
    new = [each for each in drifts if each.is_alert and index.memo(alert_memo(each.key)) != each.signature]
    for key in keys:
        if (drift := view.drift.open.get(key)) is None or drift.change == "merged":
            memos |= remember_digest(index, key)
    if len(new) > _FLOOD:
        return [_summary(new)], memos
    return [{"type": "drift"} | describe(view, drift, brief=True) for drift in new], memos


def _summary(drifts: list[Drift]) -> Json:
    changes = Counter(drift.change for drift in drifts)
    listed = ", ".join(f"{count} {change}" for change, count in changes.most_common())
    what = f"{counted(len(drifts), 'file')} changed outside the tools ({listed})."
    message = Advice(f"{what} See list_drift.", f"{what} See `pkd drift`.")
    return {"type": "drift", "message": message, "count": len(drifts), "changes": dict(changes)}
