"""The tools' advice, put for people."""

import re
from collections.abc import Iterator

from pkd.model.errors import PkdError
from pkd.model.values import as_list

# Remedies are written for agents, and name tools. A person gets the command that calls the tool.
_COMMAND_OF_TOOL = {
    "claim_workitem": "pkd claim",
    "create_actor": "pkd add NAME -k Actor",
    "get_entity": "pkd show",
    "get_schema_contract": "pkd schemas show",
    "list_drift": "pkd drift",
    "list_errors": "pkd doctor",
    "list_gateway_tools": "pkd call list_gateway_tools",
    "list_kinds": "pkd schemas",
    "ready_work": "pkd ready",
    "resolve_drift": "pkd drift",
    "search_entities": "pkd search",
    "supersede_decision": "pkd decide --supersedes",
    "unlink_entities": "pkd unlink",
    "update_entity": "pkd set",
}


def with_commands(text: str) -> str:
    text = re.sub(rf"\b({'|'.join(_COMMAND_OF_TOOL)})\b", lambda tool: f"`{_COMMAND_OF_TOOL[tool[0]]}`", text)
    text = text.replace("`pkd drift` or `pkd drift`", "`pkd drift`").replace("call again", "try again")
    return re.sub(r"\b([Cc])all `", lambda call: "Run `" if call[1] == "C" else "run `", text)


def advice(error: PkdError) -> Iterator[str]:
    """The lines that follow an error's message."""
    if nearest := as_list(error.details.get("nearest")):
        yield "Did you mean:"
        yield from (f"  {each}" for each in nearest)
    if error.remedy:
        yield with_commands(error.remedy)
