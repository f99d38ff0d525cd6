"""Every domain module. Importing one declares its tools and guards."""

from pkd.tools import (  # noqa: F401
    archive,
    artifacts,
    bindings,
    briefing,
    capabilities,
    decisions,
    discussions,
    doctor,
    drift,
    entities,
    events,
    gates,
    gateway,
    identifiers,
    links,
    migrations,
    notes,
    okf,
    ontology,
    people,
    propositions,
    queries,
    schemas,
    scopes,
    skills,
    team,
    upgrades,
    workitems,
)
from pkd.tools.definition import TOOLS, Tool


def listed_tools(selection: str | None, *, read_only: bool) -> list[Tool]:
    """The common tools, with those of the domains in `selection`; or `all`."""
    names = [name for name in (selection or "").split(",") if name.strip()]
    chosen = TOOLS.values() if "all" in names else [tool for name in names for tool in gateway.tools_of(name)]
    wanted = {tool.name for tool in chosen}
    return [tool for tool in TOOLS.values() if (tool.common or tool.name in wanted) and not (read_only and tool.writes)]
