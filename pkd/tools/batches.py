"""Several writes as one."""

import re
from typing import Annotated, Any

from pkd.model import limits
from pkd.model.errors import InvalidArgument, LimitExceeded, PkdError
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.tools.arguments import Parameter
from pkd.tools.call import run_write
from pkd.tools.definition import Domain, Tool, tool_named

domain = Domain("gateway")

_ARGUMENTS = Parameter("arguments", {"type": "object"})
_EARLIER_ID = re.compile(r"\$\d{1,4}", re.ASCII)
_UNREPLACED = re.compile(r"'\$\d{1,4}'")


@domain.write(common=True, creates=True, slow=True, destructive=True)
def apply_batch(tx: Transaction, operations: Annotated[list[Json], "[{tool, arguments}]"]) -> Json:
    """Several writes, all or none. "$0" is the first one's id. Plan an epic: create_workitem with parent "$0",
    blocked_by ["$1"]."""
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
            if _UNREPLACED.search(error.message):
                error.remedy = '"$0" is the first operation, and only an earlier one can be named: put that one first.'
            raise
        results.append({"id": tx.subject} | {key: value for key, value in result.items() if _is_told(key, value)})
    for result in results:
        if row := tx.find(result["id"] or ""):
            result["state"] = row.state
    tx.subject = results[0]["id"] if results else None
    return {"results": results}


def _is_told(key: str, value: object) -> bool:
    return key != "spec" and (key != "similar" or bool(value))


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
    if isinstance(value, str) and _EARLIER_ID.fullmatch(value) and int(value[1:]) < len(results):
        if (made := results[int(value[1:])]["id"]) is None:  # which would read as an argument that was left out
            raise InvalidArgument(f"Operation {value[1:]} returned no id for {value} to stand for.")
        return made
    return value
