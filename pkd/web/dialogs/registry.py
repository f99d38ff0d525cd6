"""What a dialog is, and the list of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pkd.index.reader import Row
from pkd.model.contract import Contract
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, counted
from pkd.web.visit import Visit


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


def contract_of(visit: Visit, rows: list[Row]) -> Contract:
    if not rows:
        raise InvalidArgument("Nothing is chosen.", "Focus or select something first.")
    if len({row.kind for row in rows}) > 1:
        raise InvalidArgument(f"These {counted(len(rows), 'item')} are of several kinds.", "Select one kind.")
    return visit.view.contract(rows[0])
