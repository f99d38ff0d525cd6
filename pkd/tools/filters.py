"""The filters that the reading tools share. Each is applied, or refused: none is dropped or left to match nothing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from typing import Annotated, Literal, TypedDict, Unpack

from pkd.index import census
from pkd.index.filters import Filters, Order, Sort, newest_first
from pkd.model.contract import Contract
from pkd.model.errors import InvalidArgument, UnknownKind
from pkd.model.times import normal_time, parse_duration
from pkd.model.values import Json, as_list, between_commas
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools import vocabulary
from pkd.tools.arguments import Several

Since = Annotated[str, "ISO time, or age: 2d"]

_DAYS_AGO = {"today": 0, "yesterday": 1}


class TriageFilters(TypedDict, total=False):
    type: Several | None
    priority: Several | None
    stale: Annotated[str | None, "idle for: 14d"]
    sort: Sort | None


class SharedFilters(TriageFilters, total=False):
    kind: str | None
    state: Several | None
    owner: Several | None
    container: str | None
    label: Annotated[Several | None, "key or key=value"]
    tier: Literal["hot", "warm", "cold"] | None
    since: Since | None
    until: str | None


def filters_for(view: View, fields: Json | None = None, **given: Unpack[SharedFilters]) -> Filters:
    """`fields` are spec fields that must equal, or hold, a value. Of several labels all must be there, and
    of several of anything else any will do. An empty text is a filter that was left out."""
    filters = _of_kind(view, given.get("kind"))
    contracts = _contracts_in(view, filters)
    filters.fields = {
        name: _field_value(view, filters, contracts, name, value) for name, value in (fields or {}).items() if value
    }
    if states := between_commas(given.get("state")):
        filters.states, filters.open_too = vocabulary.states(view, states, contracts, filters.kinds)
    if types := between_commas(given.get("type")):
        filters.types = vocabulary.field_values(view, "type", types, contracts)
    if priorities := between_commas(given.get("priority")):
        filters.priorities = vocabulary.field_values(view, "priority", priorities, contracts)
    if sort := given.get("sort"):
        filters.order = _order(sort, contracts)
    filters.untouched_since = moment(view, "stale", given.get("stale"))
    if owners := as_list(given.get("owner") or None):
        filters.owners = vocabulary.people(view, "owner", owners)
    if container := given.get("container"):
        filters.members = graph.contents_of(view, container)
        filters.ids = list(filters.members) if view.is_writing else None  # what is staged has no number
    filters.labels = vocabulary.labels(view, as_list(given.get("label")))
    filters.tier = given.get("tier")
    filters.since, filters.until = period(view, given.get("since"), given.get("until"))
    return filters


def period(view: View, since: str | None, until: str | None) -> tuple[str | None, str | None]:
    start, end = moment(view, "since", since), moment(view, "until", until)
    if start and end and start > end:
        raise InvalidArgument(f"since ({since}) is later than until ({until}).", "Swap them.", field="since")
    return start, end


def moment(view: View, name: str, text: str | None) -> str | None:
    """A bare date as `until` takes in its whole day."""
    if not text:
        return None
    if (days := _DAYS_AGO.get(text.strip().lower())) is not None:
        midnight = view.now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        return (midnight - timedelta(days=days - (name == "until"))).astimezone(UTC).isoformat()
    if (age := parse_duration(text)) is not None:
        return (view.now - min(age, timedelta(days=365 * 1000))).isoformat()
    if not (time := normal_time(text)):
        raise InvalidArgument(f"{name}: {text!r:.80} is neither an ISO time nor an age such as 2d.", field=name)
    return f"{time[:10]}T23:59:59.999999+00:00" if name == "until" and len(text.strip()) <= 10 else time


def _order(sort: Sort, contracts: Sequence[Contract]) -> Order:
    ranked = (each for each in contracts if vocabulary.choices_for([each], "priority"))
    ranking = max(ranked, key=lambda contract: contract.lifecycle is not None, default=None)
    if sort != "priority" or ranking is None:
        return Order(sort)
    levels = vocabulary.choices_for([ranking], "priority")
    return Order(sort, sorted(levels, key=ranking.rank_of), ranking.rank_of(None))


def _of_kind(view: View, kind: str | None) -> Filters:
    """A variant goes by its own name, or as tables print it: Proposition/risk."""
    if not kind:
        return Filters(view.now_text)
    if not view.catalog.find(kind) and census.holds_kind(view.index, kind):
        return Filters(view.now_text, kinds=[kind])  # a kind with no schema is still readable
    name, _, variant = kind.partition("/")
    contract = view.catalog.named(name, variant or None)
    if variant and contract.discriminator != variant.lower():
        raise UnknownKind(f"{contract.name} has no variant {variant!r}.", kind=kind)
    return Filters(view.now_text, kinds=[contract.kind], discriminator=contract.discriminator)


def _contracts_in(view: View, filters: Filters) -> list[Contract]:
    of_kinds = [each for each in view.catalog if filters.kinds is None or each.kind in filters.kinds]
    return [each for each in of_kinds if filters.discriminator in (None, each.discriminator)]


def _field_value(view: View, of_kind: Filters, contracts: Sequence[Contract], name: str, value: object) -> object:
    choices = vocabulary.choices_for(contracts, name)
    if not (choices and isinstance(value, str)) or value in choices:
        return value
    is_held = any(newest_first(view.index, replace(of_kind, fields={name: value}), limit=1))
    return value if is_held else vocabulary.spelled(name, value, choices)[0]
