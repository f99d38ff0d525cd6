"""Every module that declares tools and guards. Importing one declares them."""

import importlib

from pkd.tools.definition import TOOLS, Tool
from pkd.tools.discovery import tools_of

_MODULES = {
    "tools": ["batches"],
    "work": ["briefing", "claiming", "claims", "closing", "items", "ready", "report", "resuming"],
    "entities": [
        "changing",
        "comments",
        "events",
        "expecting",
        "identifiers",
        "lifespan",
        "links",
        "ontology",
        "queries",
        "reading",
        "schemas",
    ],
    "search": ["tools"],
    "kinds": [
        "artifacts",
        "bindings",
        "capabilities",
        "decisions",
        "discussions",
        "gates",
        "notes",
        "people",
        "propositions",
        "scopes",
        "skills",
    ],
    "archive": ["tools"],
    "code": ["context", "review", "rules"],
    "doctor": ["tools"],
    "drift": ["tools"],
    "exchange": ["imports.tools", "listing", "okf.tools"],
    "hooks": ["tools"],
    "undo": ["tools"],
    "migration": ["tools", "upgrade_tools"],
}

for feature, modules in _MODULES.items():
    for module in modules:
        importlib.import_module(f"pkd.{feature}.{module}")


def listed_tools(selection: str | None, *, read_only: bool) -> list[Tool]:
    """The common tools, with those of the domains in `selection`; or `all`."""
    names = [name for name in (selection or "").split(",") if name.strip()]
    chosen = TOOLS.values() if "all" in names else [tool for name in names for tool in tools_of(name)]
    wanted = {tool.name for tool in chosen}
    return [tool for tool in TOOLS.values() if (tool.common or tool.name in wanted) and not (read_only and tool.writes)]
