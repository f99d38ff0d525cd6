"""Values, times and sizes in people's words."""

import json
from datetime import UTC, datetime
from typing import Any

from pkd.client.client import Json
from pkd.model.times import parse_time
from pkd.model.values import as_text, counted

_UNITS = {"year": 365 * 86400, "month": 30 * 86400, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_SEEN_FROM_THE_TARGET = {
    "blocks": "blocked by",
    "parent": "child",
    "supersedes": "superseded by",
    "mentions": "mentioned by",
    "discovered_from": "led to",
    "duplicates": "duplicated by",
    "related": "related",
    "related_workitems": "decision",
}


def value_text(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(as_text, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)


def relation_label(relation: str, direction: str) -> str:
    """What the other end of a link is to this one."""
    return relation if direction == "out" else _SEEN_FROM_THE_TARGET.get(relation, f"{relation} of")


def relative_time(time: str | None) -> str:
    """Such as `3 days ago` or `in 5 hours`."""
    if not (moment := parse_time(time)):
        return ""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) < _UNITS["minute"]:
        return "just now"
    unit = next(unit for unit, length in _UNITS.items() if abs(seconds) >= length)
    span = counted(round(abs(seconds) / _UNITS[unit]), unit)
    return f"{span} ago" if seconds > 0 else f"in {span}"


def interval_text(seconds: float) -> str:
    """Such as `every day` or `every 12 hours`."""
    unit = next((unit for unit in ("day", "hour", "minute") if seconds % _UNITS[unit] == 0), "second")
    return f"every {counted(round(seconds / _UNITS[unit]), unit).removeprefix('1 ')}"


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def counts_text(counts: dict[str, int]) -> str:
    """Such as `19 WorkItem, 3 Note`."""
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items(), key=lambda item: -item[1]) if count)


def tree_name(place: Json) -> str:
    """Of anything that has a `branch` and a `worktree`."""
    return str(place["branch"] or place["worktree"] or "")


def elsewhere_text(row: Json) -> str:
    """Such as `review on parser`; empty for a row that is the same in every tree."""
    if row.get("only_elsewhere"):
        return f"only on {tree_name(row['elsewhere'][0])}"
    states = ((each["state"] if each["state"] != row["state"] else None, each) for each in row.get("elsewhere", ()))
    return ", ".join(f"{state or 'changed'} on {tree_name(place)}" for state, place in states)
