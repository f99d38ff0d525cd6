"""The tools and resources as one MCP client sees them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import quote, unquote

import anyio
import orjson
from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from pkd import __version__
from pkd.daemon.actor import log
from pkd.daemon.notices import Notices
from pkd.model import limits
from pkd.model.advice import Advice
from pkd.model.errors import InternalError, PkdError, StorageFailed
from pkd.model.values import Json
from pkd.registry import listed_tools
from pkd.tools.call import Progress, no_progress
from pkd.tools.definition import Tool
from pkd.tools.holders import Holder
from pkd.work.instructions import INSTRUCTIONS

DRIFT_URI = "pkd://drift"
ENTITY_URI = "pkd://entity/"

Context = ServerRequestContext[Any, Any]

_QUEUED_NOTICES = 256


class Backend(Protocol):
    notices: Notices

    async def call(
        self,
        name: str,
        arguments: Json,
        actor: str,
        read_only: bool = False,
        progress: Progress = no_progress,
        holder: Holder | None = None,
    ) -> Json: ...


@dataclass
class Options:
    tools: str | None = None
    read_only: bool = False
    actor: str | None = None
    for_people: bool = False  # advice names commands, not tools
    is_command: bool = False  # it ends with its call, whether or not its user stays

    def encoded(self, value: Json) -> bytes:
        if not self.for_people:
            return orjson.dumps(value)
        return orjson.dumps(value, default=_plain_for_people, option=orjson.OPT_PASSTHROUGH_SUBCLASS)


@dataclass
class Session:
    """One connection. `server` answers it; `deliver` must run beside that for subscriptions to be served."""

    backend: Backend
    options: Options = field(default_factory=Options)
    on_notice: Callable[[Json], Awaitable[None]] | None = None

    def __post_init__(self) -> None:
        self.holder = None if self.options.is_command else Holder()
        self._told = self.backend.notices.announced
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._subscribed: dict[str, Context] = {}
        self._wants_notices = anyio.Event()
        self.server: Server[Any] = Server(
            "pkd",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=self._open_listener,
        )
        self.server.middleware[:] = [self._attach_structure]  # in place of tracing, which nothing here collects

    async def deliver(self) -> None:
        """Send notices to subscribers."""
        if not self.on_notice:
            await self._wants_notices.wait()
        with self.backend.notices.queued(_QUEUED_NOTICES) as queued:
            async for notice in queued:
                if self.on_notice:
                    await self.on_notice(orjson.loads(self.options.encoded(notice)))
                uris = [DRIFT_URI] if notice["type"] == "drift" else []
                for uri in uris + [ENTITY_URI + quote(each) for each in notice.get("ids", [])]:
                    await self._bus.publish(ResourceUpdated(uri=uri))
                    if subscriber := self._subscribed.get(uri):
                        await subscriber.session.send_resource_updated(uri)

    async def call(
        self, name: str, arguments: Json, client: str, progress: Progress = no_progress
    ) -> tuple[Json, bool]:
        """A tool's result or refusal with the notices that are new to this connection, and whether it failed."""
        failed = True
        try:
            result = await self.backend.call(
                name, arguments, self.options.actor or client, self.options.read_only, progress, self.holder
            )
            failed = False
        except PkdError as error:
            result = error.as_json()
        except OSError as error:
            result = StorageFailed.because(error, f"{name} could not use a file").as_json()
        except Exception as error:
            log.exception("%s failed", name)
            result = InternalError(f"{name} failed: {type(error).__name__}: {error}").as_json()
        if notices := self.backend.notices.since(self._told):
            self._told = self.backend.notices.announced
            result = {"notices": notices} | result  # first, where a client that shortens a result still shows them
        return result, failed

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Any:
        client = context.session.client_params
        progress = context.session.report_progress if context.meta and "progress_token" in context.meta else no_progress
        result, failed = await self.call(
            params.name, params.arguments or {}, client.client_info.name if client else "unknown", progress
        )
        content = [{"type": "text", "text": self.options.encoded(result).decode()}]
        return {"content": content, "isError": failed, "resultType": "complete"}

    async def _attach_structure(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The structured result is the text again. Added here, it is spared two copies through the SDK's models."""
        result = await call_next(ctx)
        if ctx.method == "tools/call" and isinstance(result, dict):
            result["structuredContent"] = orjson.loads(result["content"][0]["text"])
        return result

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        tools = listed_tools(self.options.tools, read_only=self.options.read_only)
        return types.ListToolsResult(tools=list(map(_described, tools)))

    async def _list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[])

    async def _list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        description = "Hand edits that are not accepted or reverted yet."
        drift = types.Resource(uri=DRIFT_URI, name="drift", description=description, mime_type="application/json")
        return types.ListResourcesResult(resources=[drift])

    async def _list_resource_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        entity = types.ResourceTemplate(uri_template=ENTITY_URI + "{id}", name="entity", mime_type="application/json")
        return types.ListResourceTemplatesResult(resource_templates=[entity])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = params.uri
        if uri != DRIFT_URI and not uri.startswith(ENTITY_URI):
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {uri}.")
        call: tuple[str, Json] = ("list_drift", {"limit": limits.PAGE_ROWS})
        if uri != DRIFT_URI:
            call = ("get_entity", {"id": unquote(uri.removeprefix(ENTITY_URI))})
        try:
            text = orjson.dumps(await self.backend.call(*call, "")).decode()
        except PkdError as error:
            raise MCPError(types.INVALID_PARAMS, error.message, error.as_json()) from None
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=uri, mime_type="application/json", text=text)]
        )

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._subscribed[params.uri] = context
        self._wants_notices.set()
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._subscribed.pop(params.uri, None)
        return types.EmptyResult()

    async def _open_listener(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        self._wants_notices.set()
        return await self._listen(context, params)


def is_repeatable(tool: Tool) -> bool:
    """Whether a call that was cut off may simply be sent again. A task may write, as doctor's `fix` does."""
    return tool.mode == "read" or tool.name in ("gateway_health", "list_gateway_tools", "reindex")


def _plain_for_people(value: Any) -> Any:
    """An instance of a subclass, as its built-in type."""
    if isinstance(value, Advice):
        return value.for_people
    return dict(value) if isinstance(value, dict) else str(value)


def _described(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(read_only_hint=True) if is_repeatable(tool) else None
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema, annotations=annotations
    )
