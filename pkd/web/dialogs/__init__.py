"""What opens over a page: a menu or a form. Either one leads to an action."""

from pkd.web.dialogs import menus, sheets
from pkd.web.dialogs.registry import DIALOGS, Dialog, Menu

__all__ = ["DIALOGS", "Dialog", "Menu", "menus", "sheets"]
