"""The filters that pages share, and the values that each one offers. A filter's value is kept in the URL."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from pkd.index import overview, vocabulary
from pkd.index.filters import Filters, held_values
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.ids import short_id
from pkd.tools.vocabulary import choices_for
from pkd.web.events import is_somebody
from pkd.web.visit import Visit
from pkd.web.wording import TIERS, spoken

MOST_CHOICES = 40

_AGES = {"1d": "In the last day", "7d": "In the last week", "30d": "In the last month", "365d": "In the last year"}


class Picker(NamedTuple):
    label: str
    values: Callable[[Visit, str], Iterable[str]]  # given what was typed, by which it may narrow them
    worded: Callable[[Visit, str], str] = lambda visit, value: spoken(value)
    searches: bool = False  # its values are what was found for the typed text, whatever their words


def choices_of(contract: Contract, field: str) -> list[str]:
    choices = choices_for([contract], field)
    return sorted(choices, key=contract.rank_of) if field == "priority" else choices


def label_in_words(label: str) -> str:
    return label.replace("=", ": ", 1)


def _types(visit: Visit, typed: str) -> list[str]:
    held = held_values(visit.view.index, "type")
    listed = choices_of(visit.view.catalog.named(WORK_ITEM), "type")
    return [each for each in listed if each in held] if listed else held


def _priorities(visit: Visit, typed: str) -> list[str]:
    return choices_of(visit.view.catalog.named(WORK_ITEM), "priority") or held_values(visit.view.index, "urgency")


def _states(visit: Visit, typed: str) -> list[str]:
    kinds = [visit.query["kind"]] if "kind" in visit.query else None
    counts = overview.count_by_state(visit.view.index, Filters(kinds=kinds))
    return ["open", "closed", *sorted(counts, key=counts.__getitem__, reverse=True)]


def _epics(visit: Visit, typed: str) -> list[str]:
    return [row.id for row in overview.parents_titled(visit.view.index, typed, MOST_CHOICES)]


def _each_once(visit: Visit, people: list[str]) -> Iterable[str]:
    """A filter takes in every spelling of a person."""
    return {visit.view.person(each): each for each in people if is_somebody(each)}.values()


def _person(visit: Visit, name: str) -> str:
    return visit.say.person(name)


def _title(visit: Visit, name: str) -> str:
    row = visit.say.find(name)
    return visit.say.title(row) if row else short_id(name)


PICKERS = {
    "owner": Picker("Owner", lambda visit, typed: _each_once(visit, vocabulary.owners(visit.view.index)), _person),
    "label": Picker(
        "Label",
        lambda visit, typed: overview.labels_holding(visit.view.index, typed.replace(": ", "="), MOST_CHOICES),
        lambda visit, value: label_in_words(value),
    ),
    "type": Picker("Type", _types),
    "priority": Picker("Priority", _priorities),
    "epic": Picker("Epic", _epics, _title, searches=True),
    "kind": Picker("Kind", lambda visit, typed: overview.kinds_held(visit.view.index)),
    "state": Picker("State", _states),
    "tier": Picker("Tier", lambda visit, typed: TIERS, lambda visit, value: TIERS.get(value, value)),
    "since": Picker("Changed", lambda visit, typed: _AGES, lambda visit, value: _AGES.get(value, f"Since {value}")),
    "event_type": Picker("Event", lambda visit, typed: vocabulary.event_types(visit.view.index)),
    "actor": Picker("Actor", lambda visit, typed: _each_once(visit, vocabulary.actors(visit.view.index)), _person),
    "subject": Picker("About", lambda visit, typed: entities_like(visit, typed), _title, searches=True),
}


def entities_like(visit: Visit, typed: str, kind: str | None = None) -> list[str]:
    """The ids of what holds all the typed words; before anything is typed, the newest open ones."""
    if typed:
        found = visit.listing("search_entities", text=typed, kind=kind, limit=MOST_CHOICES // 2)
    else:
        found = visit.listing("query_entities", kind=kind or WORK_ITEM, state="open", limit=MOST_CHOICES // 2)
    return [row["id"] for row in found["result"] if row["kind"] != LOG_ENTRY and "lacks" not in row]
