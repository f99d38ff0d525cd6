"""The dialogs that are lists, which narrow as one types."""

from collections import Counter

from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.kinds.names import WORK_ITEM
from pkd.model.errors import InvalidArgument
from pkd.web.cards import label_texts
from pkd.web.dialogs.options import entities, moves_of, narrowed, people
from pkd.web.dialogs.registry import Menu, Option, contract_of, dialog
from pkd.web.pickers import PICKERS, choices_of, label_in_words
from pkd.web.relations import relation_fields
from pkd.web.rendering import url
from pkd.web.visit import Visit
from pkd.web.wording import spoken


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
    return Menu(picker.label, [*anything, *(options if picker.searches else narrowed(visit, options))])


@dialog
def move(visit: Visit, rows: list[Row]) -> Menu:
    reachable = [moves_of(visit.view.contract(row), row.state) for row in rows]
    states = dict.fromkeys(state for each in reachable for state in each)
    shared = [
        each for each in states if all(each in (*own, row.state) for row, own in zip(rows, reachable, strict=True))
    ]
    return Menu("Move to", narrowed(visit, [Option(spoken(each), each, state=each) for each in shared]), "move")


@dialog
def choose(visit: Visit, rows: list[Row]) -> Menu:
    """A field whose values the schema lists."""
    name = visit.query.get("field", "")
    held = {str(visit.view.spec(row).get(name)) for row in rows}
    options = [
        Option(spoken(each), each, priority=each if name == "priority" else None, is_current=held == {each})
        for each in choices_of(contract_of(visit, rows), name)
    ]
    return Menu(spoken(name), narrowed(visit, options), "edit", {"field": name})


@dialog
def assign(visit: Visit, rows: list[Row]) -> Menu:
    name = contract_of(visit, rows).owner_field
    options = people(visit, {row.owner for row in rows}) if name else []
    nobody = narrowed(visit, [Option("Nobody")] if any(row.owner for row in rows) else [])
    return Menu(
        "Assign to", [*nobody, *options] if "typed" in visit.query else [*options, *nobody], "edit", {"field": name}
    )


@dialog
def label(visit: Visit, rows: list[Row]) -> Menu:
    typed = visit.query.get("typed", "").replace(": ", "=", 1)
    labels = [visit.view.index.spec_and_labels(row)[1] for row in rows]
    held = Counter(text for each in labels for text in set(label_texts(each)))
    shared = sorted(each for each, count in held.items() if count == len(rows))
    # The filter also offers each key alone, for any of its values. No entity has that as a label.
    used = [each.removesuffix("=true") for each in PICKERS["label"].values(visit, typed) if "=" in each]
    others = [each for each in used if each not in shared]

    def adding(text: str, hint: str = "") -> Option:
        key, equals, value = text.partition("=")
        replaces = equals and any(isinstance(each.get(key), str) and each[key] != value for each in labels)
        return Option(label_in_words(text), text, "add", hint=f"Replaces the {key}" if replaces else hint)

    removing = [Option(label_in_words(each), each, "remove", hint="Remove", is_current=True) for each in shared]
    options = [*removing, *map(adding, others)]
    is_new = typed and typed.lower() not in map(str.lower, (*shared, *others))
    new = [adding(typed, "New label")] if is_new else []
    return Menu("Label, as name or name: value", [*narrowed(visit, options), *new], "label")


@dialog
def link(visit: Visit, rows: list[Row]) -> Menu:
    """First the relation, and then its other end."""
    contract = contract_of(visit, rows)
    relations = relation_fields(contract)
    if (relation := visit.query.get("relation")) not in relations:
        options = [Option(words, opens=url("link", relation=name)) for name, words in relations.items()]
        return Menu("Link", narrowed(visit, options))
    reference = contract.references.get(relation)
    if reference and reference.person:
        options = people(visit, set())
    else:
        options = entities(visit, rows, reference.to if reference else ())
    return Menu(relations[relation], options, "link", {"relation": relation})


@dialog
def duplicate(visit: Visit, rows: list[Row]) -> Menu:
    return Menu("Close as a duplicate of", entities(visit, rows, [WORK_ITEM]), "close")


@dialog
def supersede(visit: Visit, rows: list[Row]) -> Menu:
    new = narrowed(visit, [Option("Write a new decision…", opens="decide?supersedes=1")])
    return Menu("Supersede with", [*new, *entities(visit, rows, [DECISION])], "supersede")


@dialog
def more(visit: Visit, rows: list[Row]) -> Menu:
    """All that can be done to these."""
    contract = contract_of(visit, rows)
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
    return Menu("Do what?", narrowed(visit, [option for applies, option in offers if applies]))
