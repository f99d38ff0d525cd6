"""What there is to choose from: moves, people and entities."""

from collections.abc import Iterable

from pkd.index import vocabulary
from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, SUPERSEDED
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import Contract
from pkd.model.ids import short_id
from pkd.web.dialogs.registry import Option
from pkd.web.pickers import MOST_CHOICES, entities_like
from pkd.web.visit import Visit


def moves_of(contract: Contract, state: str | None) -> list[str]:
    """Where one action can take an entity: a step on, work to any end, and what is closed to its start."""
    if not (lifecycle := contract.lifecycle):
        return []
    if state in lifecycle.terminal:
        return [lifecycle.initial]
    ends = [each for each in lifecycle.steps if each in lifecycle.terminal and contract.kind == WORK_ITEM]
    steps = [each for each in lifecycle.next_states(state) if each not in ends]
    return [each for each in (*steps, *ends) if (contract.kind, each) != (DECISION, SUPERSEDED)]


def narrowed(visit: Visit, options: Iterable[Option]) -> list[Option]:
    """Those that hold what was typed, and first those that begin with it."""
    typed = visit.query.get("typed", "").replace("=", ": ", 1).lower()
    holding = [option for option in options if typed in option.label.lower()]
    return sorted(holding, key=lambda option: not option.label.lower().startswith(typed))[:MOST_CHOICES]


def people(visit: Visit, current: set[str | None]) -> list[Option]:
    view, me = visit.view, visit.view.person(visit.actor)
    kinds = [contract.kind for contract in view.catalog.implementing("Actor")]
    recorded = [row.id for row in newest_first(view.index, Filters(kinds=kinds), limit=MOST_CHOICES)]
    by_name = {visit.say.person(each): each for each in (me, *vocabulary.owners(view.index), *recorded)}
    known = (
        Option(name, each, hint="You" if each == me else "", is_current=current == {each})
        for name, each in by_name.items()
    )
    typed = visit.query.get("typed", "")
    is_new = typed and typed.lower() not in map(str.lower, by_name)
    return [*narrowed(visit, known), *([Option(typed, typed, hint="Someone new")] if is_new else [])]


def entities(visit: Visit, own: list[Row], kinds: Iterable[str]) -> list[Option]:
    view, kinds = visit.view, list(kinds)
    kind = kinds[0] if len(kinds) == 1 and view.catalog.find(kinds[0]) else None
    found = filter(None, map(view.find, entities_like(visit, visit.query.get("typed", ""), kind)))
    return [
        Option(visit.say.title(row), row.id, state=row.state, hint=short_id(row.id))
        for row in found
        if row not in own and view.is_a(row, kinds)
    ]
