"""Several writes for one command, all or none."""

from collections.abc import Callable, Sequence
from typing import Any

from pkd.cli.invocation import Invocation
from pkd.client.client import Json
from pkd.client.connection import Refusal
from pkd.model.values import between_commas, present


def operation(tool: str, /, **arguments: Any) -> Json:
    return {"tool": tool, "arguments": present(arguments)}


def in_one_write(pkd: Invocation, *operations: Json) -> Json:
    try:
        return pkd.write("apply_batch", operations=operations)
    except Refusal as error:
        # The user asked for one thing, and knows of no numbered operations.
        error.message = str(error.details.get("operation_error", error.message))
        raise


def write_to_each(pkd: Invocation, tool: str, names: Sequence[str], /, **arguments: Any) -> Json:
    """For a tool that takes one id. A refusal says which of several it is about."""
    ids = list(dict.fromkeys(between_commas(list(names))))
    if len(ids) == 1:
        return pkd.write(tool, id=ids[0], **arguments)
    try:
        return in_one_write(pkd, *(operation(tool, id=each, **arguments) for each in ids))
    except Refusal as error:
        if isinstance(position := error.details.get("operation"), int):
            error.message = f"{ids[position]}: {error.message} Nothing was changed."
        raise


def answer_each(pkd: Invocation, result: Json, say_one: Callable[[Json], None]) -> None:
    def for_people() -> None:
        for each in result.get("results", [result]):
            say_one(each)

    pkd.answer(result, for_people)
