"""The dialogs that are forms. Each gives the values for the template of its name."""

from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.model.paths import APPLIES_TO
from pkd.model.values import Json
from pkd.web.dialogs.options import people
from pkd.web.dialogs.registry import contract_of, dialog
from pkd.web.pickers import choices_of
from pkd.web.visit import Visit


@dialog
def create(visit: Visit, rows: list[Row]) -> Json:
    """On a filtered board, the new item starts with the filters' values, so that it shows there."""
    contract, parent = visit.view.catalog.named(WORK_ITEM), visit.query.get("epic")
    return {
        "parent": rows[0] if rows and "child" in visit.query else parent and visit.view.find(parent),
        "choices": {name: choices_of(contract, name) for name in ("type", "priority")},
        "people": people(visit, set()),
    }


@dialog
def decide(visit: Visit, rows: list[Row]) -> Json:
    return {"old": rows[0] if rows and "supersedes" in visit.query else None}


@dialog
def close(visit: Visit, rows: list[Row]) -> Json:
    lifecycle = contract_of(visit, rows).lifecycle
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
