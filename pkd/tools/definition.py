"""What a tool is, and how a domain module declares one."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

from pkd.model.errors import UnknownTool
from pkd.model.values import Json, did_you_mean
from pkd.tools.arguments import Parameter, bind, parameters_of
from pkd.tools.fitting import fitting

Function = TypeVar("Function", bound=Callable[..., Any])

_TEXT = {"type": "string"}
_OF_EVERY_WRITE = {name: Parameter(name, _TEXT) for name in ("actor", "expected_revision", "idempotency_key")}

_OVERWRITING = ("update_", "edit_")  # every write takes expected_revision, and these list it

TOOLS: dict[str, "Tool"] = {}


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    domain: str
    mode: Literal["read", "write", "task"]
    writes: bool
    may_write: bool = False  # a task that read-only callers have too, and that changes things only for others
    destructive: bool = False  # it can remove an entity, discard a hand edit, or change files past the reach of undo
    common: bool = False  # listed by default
    in_loop: bool = False  # needed in every conversation, so a client that defers tools loads it at once
    creates: bool = False  # lists idempotency_key, which every write takes
    seldom: tuple[str, ...] = ()  # arguments that the tool list leaves out, since every conversation pays for it
    slow: bool = False  # runs in a thread, so that other calls are answered meanwhile
    always: bool = False  # answers while the settings are unreadable
    indexed: bool = True  # waits until the index equals the files

    @cached_property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())

    @property
    def is_read_only(self) -> bool:
        """Whether it changes nothing but what pkd derives from the files. Such a call may simply be sent again."""
        return not (self.writes or self.may_write)

    @cached_property
    def listing(self) -> Json:
        """Its entry in MCP's tool list. Without hints, a client must take a tool as destructive and open-world."""
        effect = {"readOnlyHint": True} if self.is_read_only else {"destructiveHint": self.destructive}
        usual = {name: each for name, each in self.input_schema["properties"].items() if name not in self.seldom}
        schema = self.input_schema | {"properties": usual}
        entry = {"name": self.name, "description": self.description, "inputSchema": schema}
        loading = {"_meta": {"anthropic/alwaysLoad": True}} if self.in_loop else {}
        return entry | {"annotations": effect | {"openWorldHint": False}} | loading

    @cached_property
    def own_parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in parameters_of(self.function)}

    @cached_property
    def input_schema(self) -> Json:
        shared = ["actor"] if self.writes and not self.common else []  # taken all the same, and the list is short
        if self.mode == "write" and self.creates:
            shared.append("idempotency_key")
        elif self.mode == "write" and self.name.startswith(_OVERWRITING):
            shared.append("expected_revision")
        listed = [self._accepted[name] for name in dict.fromkeys([*self.own_parameters, *shared])]
        schema: Json = {"type": "object", "properties": {each.name: each.schema for each in listed}}
        required = [each.name for each in listed if each.required]
        return schema | ({"required": required} if required else {})

    def bind(self, given: Json) -> tuple[Json, Json]:
        """The function's own arguments, and those that every write takes."""
        bound = bind(self.name, self._accepted, given)
        own = {name: value for name, value in bound.items() if name in self.own_parameters}
        return own, {name: bound[name] for name in _OF_EVERY_WRITE if name in bound and self.writes}

    @cached_property
    def _accepted(self) -> dict[str, Parameter]:
        shared = _OF_EVERY_WRITE if self.mode == "write" else {"actor": _OF_EVERY_WRITE["actor"]} if self.writes else {}
        return self.own_parameters | {name: each for name, each in shared.items() if name not in self.own_parameters}


class Domain:
    """Declares tools. A tool's name, description and arguments are its function's."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, **traits: Any) -> Callable[[Function], Function]:
        """A function of a `View`."""
        return self._declare("read", False, traits)

    def write(self, **traits: Any) -> Callable[[Function], Function]:
        """A function of a `Transaction`. It may be run more than once, so it must have no other effect. What it
        replaces is kept for undo, so it is `destructive` only if it says so."""
        return self._declare("write", True, traits)

    def task(self, *, writes: bool, **traits: Any) -> Callable[[Function], Function]:
        """A coroutine of a `Call`, for work in several steps. Nothing bounds what it writes, so if it does, it is
        `destructive` unless it says otherwise."""
        return self._declare("task", writes, {"destructive": writes or traits.get("may_write", False)} | traits)

    def _declare(self, mode: Any, writes: bool, traits: dict[str, Any]) -> Callable[[Function], Function]:
        def declare(function: Function) -> Function:
            is_listing = mode == "read" and {"limit", "cursor"} <= inspect.signature(function).parameters.keys()
            TOOLS[function.__name__] = Tool(
                fitting(function) if is_listing else function, self.name, mode, writes, **traits
            )
            return function

        return declare


def tool_named(name: str) -> Tool:
    if name not in TOOLS:
        raise UnknownTool(f"There is no tool {name!r:.80}.{did_you_mean(name, TOOLS)}", tool=name)
    return TOOLS[name]
