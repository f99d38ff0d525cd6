"""Times are UTC. Their one written form sorts as text."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from pkd.model.values import counted

_ISO = re.compile(
    r"(\d{4})-?(\d\d?)-?(\d\d?)(?:(?:[Tt]| +)(\d\d?)((?::?\d\d){0,2}(?:[.,]\d+)?) *(?:[Zz]|UTC|GMT)?([-+][\d:]+)?)?",
    re.ASCII,
)
# What pkd writes itself, on a day that every month has: no need to parse it.
_NORMAL = re.compile(r"[12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3])(:[0-5]\d){2}\+00:00", re.ASCII)
_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) *([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPANS = {
    "year": timedelta(days=365),
    "month": timedelta(days=30),
    "day": timedelta(days=1),
    "hour": timedelta(hours=1),
}


def parse_time(value: object) -> datetime | None:
    """An ISO date or time in any usual spelling; one without an offset is UTC."""
    if not (match := _ISO.fullmatch(str(value).strip())):
        return None
    year, month, day, hour, rest, offset = match.groups("")
    if not hour and "-" not in match[0] and len(match[0]) != 8:
        return None
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{offset or 'Z'}")
        return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def normal_time(value: object) -> str | None:
    if isinstance(value, str) and _NORMAL.fullmatch(value):
        return value
    moment = parse_time(value)
    return moment.isoformat() if moment else None


def stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")


def parse_duration(text: str) -> timedelta | None:
    """A length of time such as `90m`, `24h` or `7d`."""
    match = _DURATION.fullmatch(text.strip().lower())
    return timedelta(**{_UNITS[match[2]]: float(match[1])}) if match else None


def span(length: timedelta) -> str:
    """Rounded down, such as `7 months`."""
    unit = next((unit for unit, size in _SPANS.items() if length >= 2 * size), None)
    return counted(length // _SPANS[unit], unit) if unit else counted(max(length // timedelta(minutes=1), 0), "minute")


def next_month(moment: datetime) -> datetime:
    years, month = divmod(moment.month, 12)
    return datetime(min(moment.year + years, 9999), month + 1, 1, tzinfo=UTC)


class Clock:
    """Never gives one time twice in a row, so the events of one second keep their order."""

    def __init__(self, source: Callable[[], datetime] = partial(datetime.now, UTC)) -> None:  # noqa: B008
        self._source = source
        self._last = datetime.min.replace(tzinfo=UTC)

    def now(self) -> datetime:
        moment = self._source()
        if timedelta() <= self._last - moment < timedelta(seconds=1):
            moment = self._last + timedelta(microseconds=1)
        self._last = moment
        return moment
