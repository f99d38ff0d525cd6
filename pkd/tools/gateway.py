"""Tools about the tools: health, discovery, and several writes as one."""

import re
from typing import Annotated, Any

from pkd import __version__
from pkd.model import limits
from pkd.model.errors import InvalidArgument, LimitExceeded, PkdError
from pkd.model.values import Json, did_you_mean
from pkd.rules.transaction import Transaction
from pkd.tools.arguments import Parameter
from pkd.tools.call import Call, run_write
from pkd.tools.definition import TOOLS, Domain, Tool, tool_named

domain = Domain("gateway")

_ARGUMENTS = Parameter("arguments", {"type": "object"})


@domain.task(writes=False, always=True, indexed=False)
async def gateway_health(call: Call) -> Json:
    """Check that the daemon and each of its actors is well."""
    return {"server": "pkd", "version": __version__, "tool_count": len(TOOLS)} | call.runtime.health()


@domain.task(writes=False, common=True, always=True, indexed=False)
async def list_gateway_tools(call: Call, domain: str | None = None) -> Json:
    """Find the unlisted tools (gates, scopes, roles, risks, archives, migrations...). A domain adds their
    arguments."""
    tools = [tool for tool in (tools_of(domain) if domain else TOOLS.values()) if not (call.read_only and tool.writes)]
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


@domain.task(writes=False, common=True, always=True, indexed=False)
async def call_gateway_tool(call: Call, name: str, arguments: Json | None = None) -> Json:
    """Call any tool by name, listed or not."""
    return await call(name, arguments or {})


@domain.write(common=True, creates=True, slow=True)
def apply_batch(tx: Transaction, operations: Annotated[list[Json], "[{tool, arguments}]"]) -> Json:
    """Make several writes, all or none. "$0" in an argument is the id that the first operation returned."""
    if len(operations) > limits.BATCH_OPERATIONS:
        raise LimitExceeded(f"A batch holds at most {limits.BATCH_OPERATIONS} operations.")
    results: list[Json] = []
    actor = tx.actor
    for position, operation in enumerate(operations):
        try:
            tool = _batched_tool(operation)
            given = _ARGUMENTS.accept(operation.get("arguments") or {})
            arguments, shared = tool.bind(_with_ids(given, results))
            if "idempotency_key" in shared:
                raise InvalidArgument("An idempotency_key belongs to the whole batch.", field="idempotency_key")
            tx.actor, tx.subject = shared.get("actor") or actor, None
            result = run_write(tx, tool, arguments, shared)
        except PkdError as error:
            error.details |= {"operation": position, "operation_error": error.message}
            error.message = f"Operation {position} failed, so nothing was changed. {error.message}"
            raise
        results.append({"id": tx.subject} | result)
    for result in results:
        if row := tx.find(result["id"] or ""):
            result |= {"path": row.path, "state": row.state, "revision": row.revision}
    tx.subject = results[0]["id"] if results else None
    return {"results": results}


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


def _batched_tool(operation: Json) -> Tool:
    if "tool" not in operation or operation.keys() - {"tool", "arguments"}:
        raise InvalidArgument('An operation is {"tool": ..., "arguments": {...}}.', field="operations")
    tool = tool_named(str(operation["tool"]))
    if tool.mode != "write" or tool.function is apply_batch:
        raise InvalidArgument(f"{tool.name} cannot be part of a batch.", "Call it by itself.", field="operations")
    return tool


def _with_ids(value: Any, results: list[Json]) -> Any:
    """Only a whole value is replaced, and only one that names an earlier operation: `$5` may be a price."""
    if isinstance(value, dict):
        return {key: _with_ids(item, results) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_ids(item, results) for item in value]
    if isinstance(value, str) and re.fullmatch(r"\$\d{1,4}", value, re.ASCII) and int(value[1:]) < len(results):
        if (made := results[int(value[1:])]["id"]) is None:  # which would read as an argument that was left out
            raise InvalidArgument(f"Operation {value[1:]} returned no id for {value} to stand for.")
        return made
    return value
