"""The routes of the web page."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import orjson
from anyio import to_thread
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from pkd.daemon.core import Core
from pkd.daemon.session import Session
from pkd.model.errors import AmbiguousId, InvalidArgument, NotFound, PkdError
from pkd.model.values import Json
from pkd.tools.call import Caller
from pkd.web.address import MCP_PATH
from pkd.web.pages import Visit, board, drift, entity, search, tiers, timeline
from pkd.web.rendering import Templates

Page = Callable[[Visit], Awaitable[Json]]

NOTICES_PATH = "/notices"

_PAGES: dict[str, Page] = {
    "/": board.board,
    "/search": search.search,
    "/timeline": timeline.timeline,
    "/drift": drift.drift,
    "/tiers": tiers.tiers,
    "/entity/{id:path}": entity.entity,
}
_ACTIONS = ("transition_entity", "resolve_drift")
_UNKEPT = {"cache-control": "no-store"}
_CHALLENGE = _UNKEPT | {"www-authenticate": "Bearer"}


class Site:
    def __init__(self, core: Core, actor: Callable[[], str]) -> None:
        self._core, self._actor = core, actor
        self._templates = Templates()
        static = Mount("/static", _RevalidatedFiles(directory=Path(__file__).with_name("static")))
        routes = [
            *(Route(path, partial(self._show, page)) for path, page in _PAGES.items()),
            *(Route(f"/tools/{tool}", partial(self._act, tool), methods=["POST"]) for tool in _ACTIONS),
            Route(NOTICES_PATH, _NoticeStream(core), methods=["GET"]),
            static,
        ]
        self.app = Starlette(routes=routes, exception_handlers={404: self._no_such_page})
        self.for_strangers = Starlette(routes=[static], exception_handlers={404: self._ask_for_token})

    async def _show(self, page: Page, request: Request) -> Response:
        visit = Visit(self._core, _query_of(request) | request.path_params)
        context: Json = {"query": visit.query}
        try:
            context["alerts"] = (await visit.call("list_drift", limit=1))["alerts"]
            context |= await page(visit)
        except PkdError as error:
            return await self._rendered(
                "problem", _status_of(error), context | {"problem": error.as_json(to_a_person=True)}
            )
        return await self._rendered(page.__name__, 200, context)

    async def _act(self, tool: str, request: Request) -> Response:
        """A form's fields are the tool's arguments."""
        try:
            result = await self._core.call(tool, _json_object(await request.body()), Caller(self._actor()))
        except PkdError as error:
            return JSONResponse(error.as_json(to_a_person=True), _status_of(error))
        return JSONResponse(result)

    async def _no_such_page(self, request: Request, error: Exception) -> Response:
        problem = NotFound("There is no such page.", "Search for what you were after.")
        return await self._rendered("problem", 404, {"problem": problem.as_json()})

    async def _ask_for_token(self, request: Request, error: Exception) -> Response:
        """A browser gets an empty frame, whose script asks again with the token if it has one."""
        if request.method == "GET" and request.url.path != MCP_PATH:
            return HTMLResponse(self._templates.render("locked", {}), 401, _CHALLENGE)
        body = {"error": "The token is missing or wrong.", "remedy": "`pkd ui --no-open` prints it."}
        return JSONResponse(body, 401, _CHALLENGE)

    async def _rendered(self, name: str, status: int, context: Json) -> Response:
        project = self._core.project
        context |= {"page": name, "project": project.root.name, "prefixes": project.catalog.prefixes}
        # A long Markdown text must not hold up the agents' calls.
        return HTMLResponse(await to_thread.run_sync(self._templates.render, name, context), status, _UNKEPT)


class _NoticeStream:
    """One JSON notice a line, for as long as the page is open."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def forward(notice: Json) -> None:
            line = orjson.dumps(notice, option=orjson.OPT_APPEND_NEWLINE)
            await send({"type": "http.response.body", "body": line, "more_body": True})

        headers = [(b"content-type", b"application/x-ndjson"), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(Session(self._core, on_notice=forward).deliver)
            tasks.start_soon(forward, {"type": "connected"})
            while (await receive())["type"] != "http.disconnect":
                pass
            tasks.cancel_scope.cancel()


class _RevalidatedFiles(StaticFiles):
    """After an upgrade, a browser must not pair new pages with an old script."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "no-cache"
        return response


def _query_of(request: Request) -> dict[str, str]:
    """A repeated parameter is one with commas, which a filter applies or refuses."""
    query = request.query_params
    return {name: ",".join(dict.fromkeys(filter(None, query.getlist(name)))) for name in query}


def _json_object(body: bytes) -> Json:
    try:
        if isinstance(arguments := orjson.loads(body), dict):
            return arguments
    except orjson.JSONDecodeError:
        pass
    raise InvalidArgument("The request must be a JSON object.")


def _status_of(error: PkdError) -> int:
    return 404 if isinstance(error, NotFound | AmbiguousId) else 400 if isinstance(error, InvalidArgument) else 409
