"""Tools about the tools: health and discovery."""

import re
from dataclasses import replace

from pkd import __version__
from pkd.model.errors import InvalidArgument, ReadOnly
from pkd.model.values import Json, did_you_mean
from pkd.tools.call import Call
from pkd.tools.definition import TOOLS, Domain, Tool

domain = Domain("gateway")


@domain.task(writes=False, always=True, indexed=False)
async def gateway_health(call: Call) -> Json:
    """Check that the daemon and each of its actors is well."""
    return {"server": "pkd", "version": __version__, "tool_count": len(TOOLS)} | call.runtime.health()


@domain.task(writes=False, common=True, always=True, indexed=False)
async def list_gateway_tools(call: Call, domain: str | None = None) -> Json:
    """Find the unlisted tools (gates, scopes, risks...). A domain adds their arguments."""
    tools = [
        tool for tool in (tools_of(domain) if domain else TOOLS.values()) if not (call.caller.read_only and tool.writes)
    ]
    rows = [
        {"name": tool.name, "domain": tool.domain, "description": tool.description}
        | ({"input_schema": tool.input_schema} if domain else {})
        for tool in tools
    ]
    domains = sorted({tool.domain for tool in tools})
    return {
        "count": len(rows),
        "source_server_count": len(domains),
        "runtime": "pkd",
        "domains": domains,
        "tools": rows,
    }


@domain.task(writes=False, common=True, always=True, indexed=False, may_write=True)
async def call_gateway_tool(call: Call, name: str, arguments: Json | None = None) -> Json:
    """Call an unlisted tool that writes."""
    return await call(name, arguments or {})


@domain.task(writes=False, common=True, always=True, indexed=False)
async def read_gateway_tool(call: Call, name: str, arguments: Json | None = None) -> Json:
    """Call an unlisted tool that only reads, e.g. run_pk_doctor."""
    try:
        return await Call(call.runtime, replace(call.caller, read_only=True))(name, arguments or {})
    except ReadOnly:
        if call.caller.read_only:
            raise
        raise ReadOnly(f"{name} would write, and read_gateway_tool only reads.", "Use call_gateway_tool.") from None


def tools_of(name: str) -> list[Tool]:
    """The tools of a domain, named in full, in the plural, or by its beginning."""
    domains, wanted = sorted({tool.domain for tool in TOOLS.values()}), name.strip().lower()
    singulars = (wanted, wanted.removesuffix("s"), re.sub("ies$", "y", wanted))
    chosen = [each for each in domains if each in singulars] or [
        each for each in domains if singulars[1] and any(part.startswith(singulars[1]) for part in each.split("-"))
    ]
    if not chosen:
        raise InvalidArgument(
            f"There is no domain {name!r}.{did_you_mean(name, domains)}", f"Use one of: {', '.join(domains)}."
        )
    return [tool for tool in TOOLS.values() if tool.domain in chosen]
