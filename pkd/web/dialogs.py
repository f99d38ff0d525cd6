"""What opens over a page: a menu, which narrows as one types, or a form. Either one leads to an action."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pkd.index import vocabulary
from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, SUPERSEDED
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import Contract
from pkd.model.errors import InvalidArgument
from pkd.model.ids import short_id
from pkd.model.paths import APPLIES_TO
from pkd.model.values import Json, counted
from pkd.web.cards import label_texts
from pkd.web.pickers import MOST_CHOICES, PICKERS, choices_of, entities_like, label_in_words
from pkd.web.relations import relation_fields
from pkd.web.rendering import url
from pkd.web.visit import Visit
from pkd.web.wording import spoken


class Option(NamedTuple):
    """It submits its `value` under `name`, leads to `href`, or `opens` another dialog."""

    label: str
    value: str = ""
    name: str = "value"
    href: str | None = None
    opens: str | None = None
    action: str | None = None  # where it is not the menu's
    state: str | None = None
    priority: str | None = None
    hint: str = ""
    is_current: bool = False


@dataclass
class Menu:
    prompt: str
    options: list[Option]
    action: str = ""
    fields: Json = field(default_factory=dict)


Dialog = Callable[[Visit, list[Row]], Menu | Json]

DIALOGS: dict[str, Dialog] = {}


def dialog(function: Dialog) -> Dialog:
    """Given the entities that it is about, it makes a menu, or the values for the form of its name."""
    DIALOGS[function.__name__] = function
    return function


def moves_of(contract: Contract, state: str | None) -> list[str]:
    """Where one action can take an entity: a step on, work to any end, and what is closed to its start."""
    if not (lifecycle := contract.lifecycle):
        return []
    if state in lifecycle.terminal:
        return [lifecycle.initial]
    ends = [each for each in lifecycle.steps if each in lifecycle.terminal and contract.kind == WORK_ITEM]
    steps = [each for each in lifecycle.next_states(state) if each not in ends]
    return [each for each in (*steps, *ends) if (contract.kind, each) != (DECISION, SUPERSEDED)]


@dialog
def pick(visit: Visit, rows: list[Row]) -> Menu:
    """A filter's values. The query holds the page's own too."""
    query = dict(visit.query)
    name, path, typed = (query.pop(each, "") for each in ("filter", "path", "typed"))
    if name not in PICKERS or not path.startswith("/"):
        raise InvalidArgument("There is no such filter.")
    picker, current = PICKERS[name], query.get(name)
    query |= {"cursor": "", "id": ""}
    options = [
        Option(picker.worded(visit, value), href=url(path, query | {name: value}), is_current=value == current)
        for value in picker.values(visit, typed)
    ]
    anything = [Option("Any", href=url(path, query | {name: ""}))] if current and not typed else []
    return Menu(picker.label, [*anything, *(options if picker.searches else _narrowed(visit, options))])


@dialog
def move(visit: Visit, rows: list[Row]) -> Menu:
    reachable = [moves_of(visit.view.contract(row), row.state) for row in rows]
    states = dict.fromkeys(state for each in reachable for state in each)
    shared = [
        each for each in states if all(each in (*own, row.state) for row, own in zip(rows, reachable, strict=True))
    ]
    return Menu("Move to", _narrowed(visit, [Option(spoken(each), each, state=each) for each in shared]), "move")


@dialog
def choose(visit: Visit, rows: list[Row]) -> Menu:
    """A field whose values the schema lists."""
    name = visit.query.get("field", "")
    held = {str(visit.view.spec(row).get(name)) for row in rows}
    options = [
        Option(spoken(each), each, priority=each if name == "priority" else None, is_current=held == {each})
        for each in choices_of(_contract(visit, rows), name)
    ]
    return Menu(spoken(name), _narrowed(visit, options), "edit", {"field": name})


@dialog
def assign(visit: Visit, rows: list[Row]) -> Menu:
    name = _contract(visit, rows).owner_field
    options = _people(visit, {row.owner for row in rows}) if name else []
    nobody = _narrowed(visit, [Option("Nobody")] if any(row.owner for row in rows) else [])
    return Menu(
        "Assign to", [*nobody, *options] if "typed" in visit.query else [*options, *nobody], "edit", {"field": name}
    )


@dialog
def label(visit: Visit, rows: list[Row]) -> Menu:
    typed = visit.query.get("typed", "").replace(": ", "=", 1)
    held = Counter(each for row in rows for each in set(label_texts(visit.view.index.spec_and_labels(row)[1])))
    shared = sorted(each for each, count in held.items() if count == len(rows))
    others = [each for each in PICKERS["label"].values(visit, typed) if each not in shared]
    options = [
        *(Option(label_in_words(each), each, "remove", hint="Remove", is_current=True) for each in shared),
        *(Option(label_in_words(each), each, "add") for each in others),
    ]
    is_new = typed and typed.lower() not in map(str.lower, (*shared, *others))
    new = [Option(label_in_words(typed), typed, "add", hint="New label")] if is_new else []
    return Menu("Label, as name or name: value", [*_narrowed(visit, options), *new], "label")


@dialog
def link(visit: Visit, rows: list[Row]) -> Menu:
    """First the relation, and then its other end."""
    contract = _contract(visit, rows)
    relations = relation_fields(contract)
    if (relation := visit.query.get("relation")) not in relations:
        options = [Option(words, opens=url("link", relation=name)) for name, words in relations.items()]
        return Menu("Link", _narrowed(visit, options))
    reference = contract.references.get(relation)
    if reference and reference.person:
        options = _people(visit, set())
    else:
        options = _entities(visit, rows, reference.to if reference else ())
    return Menu(relations[relation], options, "link", {"relation": relation})


@dialog
def duplicate(visit: Visit, rows: list[Row]) -> Menu:
    return Menu("Close as a duplicate of", _entities(visit, rows, [WORK_ITEM]), "close")


@dialog
def supersede(visit: Visit, rows: list[Row]) -> Menu:
    new = _narrowed(visit, [Option("Write a new decision…", opens="decide?supersedes=1")])
    return Menu("Supersede with", [*new, *_entities(visit, rows, [DECISION])], "supersede")


@dialog
def more(visit: Visit, rows: list[Row]) -> Menu:
    """All that can be done to these."""
    contract = _contract(visit, rows)
    is_work, are_open = all(row.kind == WORK_ITEM for row in rows), all(row.open for row in rows)
    offers = [
        (contract.lifecycle, Option("Move to…", opens="move", hint="m")),
        (choices_of(contract, "priority"), Option("Set priority…", opens="choose?field=priority", hint="p")),
        (choices_of(contract, "type"), Option("Set type…", opens="choose?field=type", hint="t")),
        (contract.owner_field, Option("Assign to…", opens="assign", hint="a")),
        (True, Option("Label…", opens="label", hint="l")),
        (is_work, Option("Set parent…", opens="link?relation=parent")),
        (True, Option("Link…", opens="link")),
        (is_work and len(rows) == 1, Option("Add a child…", opens="create?child=1")),
        (is_work and are_open, Option("Take it on, from whoever holds it", action="take")),
        (is_work and are_open, Option("Close…", opens="close")),
        (contract.lifecycle and not any(row.open for row in rows), Option("Reopen", action="reopen")),
        (contract.kind == DECISION and are_open and len(rows) == 1, Option("Supersede…", opens="supersede")),
        (all(row.location for row in rows), Option("Restore from its pack", action="restore")),
        (True, Option("Delete…", opens="delete")),
    ]
    return Menu("Do what?", _narrowed(visit, [option for applies, option in offers if applies]))


@dialog
def create(visit: Visit, rows: list[Row]) -> Json:
    """On a filtered board, the new item starts with the filters' values, so that it shows there."""
    contract, parent = visit.view.catalog.named(WORK_ITEM), visit.query.get("epic")
    return {
        "parent": rows[0] if rows and "child" in visit.query else parent and visit.view.find(parent),
        "choices": {name: choices_of(contract, name) for name in ("type", "priority")},
        "people": _people(visit, set()),
    }


@dialog
def decide(visit: Visit, rows: list[Row]) -> Json:
    return {"old": rows[0] if rows and "supersedes" in visit.query else None}


@dialog
def close(visit: Visit, rows: list[Row]) -> Json:
    lifecycle = _contract(visit, rows).lifecycle
    ends = sorted(lifecycle.terminal, key=lambda state: (state == lifecycle.done, state)) if lifecycle else []
    return {"ends": ends}


@dialog
def value(visit: Visit, rows: list[Row]) -> Json:
    """A date, or the paths that an entity governs."""
    name = visit.query.get("field", "")
    held = visit.view.spec(rows[0]).get(name) if rows else None
    return {"field": name, "held": held, "is_list": name == APPLIES_TO}


@dialog
def delete(visit: Visit, rows: list[Row]) -> Json:
    return {}


@dialog
def resolve(visit: Visit, rows: list[Row]) -> Json:
    return {}


@dialog
def pack(visit: Visit, rows: list[Row]) -> Json:
    return visit.read("describe_tiers")


def _contract(visit: Visit, rows: list[Row]) -> Contract:
    if not rows:
        raise InvalidArgument("Nothing is chosen.", "Focus or select something first.")
    if len({row.kind for row in rows}) > 1:
        raise InvalidArgument(f"These {counted(len(rows), 'item')} are of several kinds.", "Select one kind.")
    return visit.view.contract(rows[0])


def _narrowed(visit: Visit, options: Iterable[Option]) -> list[Option]:
    """Those that hold what was typed, and first those that begin with it."""
    typed = visit.query.get("typed", "").replace("=", ": ", 1).lower()
    holding = [option for option in options if typed in option.label.lower()]
    return sorted(holding, key=lambda option: not option.label.lower().startswith(typed))[:MOST_CHOICES]


def _people(visit: Visit, current: set[str | None]) -> list[Option]:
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
    return [*_narrowed(visit, known), *([Option(typed, typed, hint="Someone new")] if is_new else [])]


def _entities(visit: Visit, own: list[Row], kinds: Iterable[str]) -> list[Option]:
    view, kinds = visit.view, list(kinds)
    kind = kinds[0] if len(kinds) == 1 and view.catalog.find(kinds[0]) else None
    found = filter(None, map(view.find, entities_like(visit, visit.query.get("typed", ""), kind)))
    return [
        Option(visit.say.title(row), row.id, state=row.state, hint=short_id(row.id))
        for row in found
        if row not in own and view.is_a(row, kinds)
    ]
