"""The SDK's server for one session. Call `load_sdk` before importing this."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

import anyio
import orjson
from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from pkd import __version__
from pkd.daemon.precedent import Precedent
from pkd.daemon.session import QUEUED_NOTICES, Session
from pkd.model import limits
from pkd.model.errors import PkdError, UnknownTool
from pkd.model.values import Json
from pkd.registry import listed_tools
from pkd.tools.call import Caller, no_progress
from pkd.tools.definition import tool_named
from pkd.work.instructions import INSTRUCTIONS
from pkd.work.prompts import PROMPTS

DRIFT_URI = "pkd://drift"
ENTITY_URI = "pkd://entity/"

Context = ServerRequestContext[Any, Any]


class McpServer:
    """`run` serves a pair of streams. To use `server` in another way, run `serve_subscriptions` beside it."""

    def __init__(self, session: Session, on_accepted: Callable[[Precedent], None] | None = None) -> None:
        """`on_accepted` hears of each tool call that the SDK has let through and answered."""
        self._session, self._on_accepted = session, on_accepted
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._subscribed: dict[str, Context] = {}
        self._other_uris: dict[str, set[str]] = defaultdict(set)  # by id: how clients have named an entity
        self._wants_notices = anyio.Event()
        self.server: Server[Any] = Server(
            "pkd",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_resource_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
            on_subscriptions_listen=self._open_listener,
        )
        self.server.middleware[:] = [self._attach_structure]  # in place of tracing, which nothing here collects

    async def run(self, incoming: Any, outgoing: Any) -> None:
        """Until the client's messages end."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.serve_subscriptions)
            await self.server.run(incoming, outgoing, self.server.create_initialization_options())
            tasks.cancel_scope.cancel()

    async def serve_subscriptions(self) -> None:
        await self._wants_notices.wait()
        with self._session.backend.notices.queued(QUEUED_NOTICES) as queued:
            async for notice in queued:
                uris = [DRIFT_URI] if notice["type"] == "drift" else []
                for entity_id in notice.get("ids", []):
                    uris += {ENTITY_URI + quote(entity_id), *self._other_uris.get(entity_id, ())}
                for uri in uris:
                    await self._bus.publish(ResourceUpdated(uri=uri))
                    if subscriber := self._subscribed.get(uri):
                        await subscriber.session.send_resource_updated(uri)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Any:
        try:
            tool_named(params.name)
        except UnknownTool as error:
            raise _invalid_params(error) from None
        meta, client = context.meta or {}, _client_name(context)
        progress = context.session.report_progress if "progress_token" in meta else no_progress
        body, failed = await self._session.call(params.name, params.arguments or {}, client, meta, progress)
        return {"content": [{"type": "text", "text": body.decode()}], "isError": failed, "resultType": "complete"}

    async def _attach_structure(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The structured result is the text again. Added here, it is spared two copies through the SDK's models."""
        result = await call_next(ctx)
        if ctx.method == "tools/call" and isinstance(result, dict):
            if self._on_accepted:
                self._on_accepted(Precedent.set_by(ctx.params or {}, _client_name(ctx), result))
            result["structuredContent"] = orjson.loads(result["content"][0]["text"])
        return result

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        tools = listed_tools(self._session.options.tools, read_only=self._session.options.read_only)
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool.listing) for tool in tools])

    async def _list_prompts(self, context: Context, params: object) -> types.ListPromptsResult:
        prompts = [
            types.Prompt(
                name=name,
                description=prompt.description,
                arguments=[types.PromptArgument(name=prompt.argument, description=prompt.about_argument)],
            )
            for name, prompt in PROMPTS.items()
        ]
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if not (prompt := PROMPTS.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt {params.name!r:.80}. Use: {', '.join(PROMPTS)}.")
        given = params.arguments or {}
        if given.keys() - {prompt.argument}:
            raise MCPError(types.INVALID_PARAMS, f"The only argument of {params.name} is {prompt.argument}.")
        text = types.TextContent(text=prompt.text(given.get(prompt.argument)))
        return types.GetPromptResult(
            description=prompt.description, messages=[types.PromptMessage(role="user", content=text)]
        )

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
        try:
            text = orjson.dumps(await self._resource(uri)).decode()
        except PkdError as error:
            raise _invalid_params(error) from None
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=uri, mime_type="application/json", text=text)]
        )

    async def _subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        self._subscribed[params.uri] = context
        await self._prepare_for([params.uri])
        return types.EmptyResult()

    async def _unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> types.EmptyResult:
        self._subscribed.pop(params.uri, None)
        return types.EmptyResult()

    async def _open_listener(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        await self._prepare_for(params.notifications.resource_subscriptions or [])
        return await self._listen(context, params)

    async def _prepare_for(self, uris: list[str]) -> None:
        """A notice gives an entity's whole id, and a subscriber may have given its token. One that is not found may
        yet arrive under that id."""
        self._wants_notices.set()
        for uri in uris:
            if uri.startswith(ENTITY_URI):
                with suppress(PkdError):
                    self._other_uris[(await self._resource(uri))["id"]].add(uri)

    async def _resource(self, uri: str) -> Json:
        read, reader = self._session.backend.call, Caller("", read_only=True)
        if uri == DRIFT_URI:
            return await read("list_drift", {"limit": limits.PAGE_ROWS}, reader)
        return await read("get_entity", {"id": unquote(uri.removeprefix(ENTITY_URI))}, reader)


def _invalid_params(error: PkdError) -> MCPError:
    return MCPError(types.INVALID_PARAMS, error.message, error.as_json())


def _client_name(context: Context) -> str:
    client = context.session.client_params
    return client.client_info.name if client else "unknown"
