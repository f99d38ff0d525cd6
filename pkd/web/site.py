"""The routes of the web page."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pkd.daemon.core import Core
from pkd.model.advice import for_people
from pkd.model.errors import AmbiguousId, InvalidArgument, NotFound, PkdError
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.call import Caller
from pkd.web.actions import ACTIONS, Action, Plan
from pkd.web.address import KEY_PATH, MCP_PATH, Address
from pkd.web.dialogs import DIALOGS, Dialog, Menu, sheets
from pkd.web.forms import Form, read_form
from pkd.web.notice_stream import NOTICES_PATH, NoticeStream
from pkd.web.pages import board, drift, entity, graph, overview, search, tiers, timeline
from pkd.web.rendering import templates
from pkd.web.replies import outcome_json, refusal_json
from pkd.web.visit import Visit

Page = Callable[[Visit], Json]
Result = TypeVar("Result")

_PAGES: dict[str, Page] = {
    "/": board.board,
    "/overview": overview.overview,
    "/search": search.search,
    "/timeline": timeline.timeline,
    "/drift": drift.drift,
    "/tiers": tiers.tiers,
    "/entity/{id:path}": entity.entity,
    "/graph/{id:path}": graph.graph,
}
_UNKEPT = {"cache-control": "no-store"}
_CHALLENGE = _UNKEPT | {"www-authenticate": "Bearer"}


class Site:
    def __init__(self, core: Core, address: Address, actor: Callable[[], str]) -> None:
        self._core, self._address, self._actor = core, address, actor
        self._templates = templates()
        static = Mount("/static", _RevalidatedFiles(directory=Path(__file__).with_name("static")))
        public = [static, Route("/hello", self._greet)]
        routes = [
            *(Route(path, partial(self._show, page)) for path, page in _PAGES.items()),
            *(Route(f"/dialogs/{name}", partial(self._open, each), methods=["POST"]) for name, each in DIALOGS.items()),
            *(Route(f"/actions/{name}", partial(self._act, each), methods=["POST"]) for name, each in ACTIONS.items()),
            Route("/preview", self._preview, methods=["POST"]),
            Route(NOTICES_PATH, NoticeStream(core), methods=["GET"]),
            Route(KEY_PATH, self._give_key),
            *public,
        ]
        self.app = Starlette(routes=routes, exception_handlers={404: self._no_such_page, 500: self._failed})
        self.for_strangers = Starlette(routes=public, exception_handlers={404: self._ask_for_token})

    async def _look(self, request: Request, job: Callable[[Visit], Result]) -> Result:
        """In a thread, so that a long Markdown text holds up no agent's call."""

        def visiting(view: View) -> Result:
            return job(Visit(view, _query_of(request) | request.path_params, _zone_of(request), self._actor()))

        return await self._core.look(visiting)

    async def _show(self, page: Page, request: Request) -> Response:
        def rendered(visit: Visit) -> Response:
            try:
                return self._html(page.__name__, page(visit), visit)
            except PkdError as error:
                return self._problem(error, visit)

        try:
            return await self._look(request, rendered)
        except PkdError as error:
            return self._problem(error, None)

    async def _open(self, dialog: Dialog, request: Request) -> Response:
        """The body names the entities that the dialog is about."""
        body = await request.body()

        def rendered(visit: Visit) -> Response:
            _, seen = read_form(body)
            entities = [] if dialog is sheets.resolve else seen  # drift may be of no entity
            rows = [visit.view.row(each["id"]) for each in entities]
            made = dialog(visit, rows)
            name, values = ("menu", {"menu": made}) if isinstance(made, Menu) else (dialog.__name__, made)
            return self._html(f"dialogs/{name}", values | {"rows": rows, "seen": seen}, visit)

        return await self._or_refusal(request, partial(self._look, request, rendered))

    async def _preview(self, request: Request) -> Response:
        body = await request.body()

        def rendered(visit: Visit) -> Response:
            return self._html("preview", entity.preview(visit, Form(visit.view, *read_form(body))), visit)

        return await self._or_refusal(request, partial(self._look, request, rendered))

    async def _act(self, action: Action, request: Request) -> Response:
        body = await request.body()

        def planned(visit: Visit) -> tuple[Plan, dict[str, str]]:
            form = Form(visit.view, *read_form(body))
            rows = filter(None, (visit.view.find(each["id"]) for each in form.seen))
            return action(form), {row.id: row.title for row in rows if row.title}

        async def carried_out() -> Response:
            plan, titles = await self._look(request, planned)
            reply = await self._core.call(plan.tool, plan.arguments, Caller(self._actor()))
            outcome = plan.outcome(reply)
            return JSONResponse(
                await self._look(request, lambda visit: outcome_json(visit.say, outcome, reply, titles))
            )

        return await self._or_refusal(request, carried_out)

    async def _or_refusal(self, request: Request, respond: Callable[[], Awaitable[Response]]) -> Response:
        try:
            return await respond()
        except PkdError as error:
            refusal = error
        try:
            worded = await self._look(request, lambda visit: refusal_json(visit.say, refusal))
        except PkdError:  # the project cannot be read at all
            worded = {"code": refusal.code, "message": refusal.message, "details": [for_people(refusal.remedy)]}
        return JSONResponse(worded, _status_of(refusal))

    async def _greet(self, request: Request) -> Response:
        return JSONResponse(self._address.greeting(request.query_params.get("challenge", "")), headers=_UNKEPT)

    async def _give_key(self, request: Request) -> Response:
        return JSONResponse(self._address.for_browser(), headers=_UNKEPT)

    async def _no_such_page(self, request: Request, error: Exception) -> Response:
        return self._problem(NotFound("There is no such page.", "Search for what you were after."), None)

    async def _failed(self, request: Request, error: Exception) -> Response:
        """Starlette raises the error again afterwards, which logs it."""
        problem = {"error": "This page could not be made.", "remedy": "The cause is in .pkd/daemon.log.", "details": {}}
        return self._html("problem", {"problem": problem}, None, 500)

    async def _ask_for_token(self, request: Request, error: Exception) -> Response:
        """A browser gets an empty frame, whose script asks again with a token if it has the key."""
        if request.method == "GET" and request.url.path != MCP_PATH:
            return HTMLResponse(self._templates.get_template("frame.html").render(), 401, _CHALLENGE)
        body = {"error": "The token is missing or wrong.", "remedy": "`pkd ui --no-open` prints it."}
        return JSONResponse(body, 401, _CHALLENGE)

    def _problem(self, error: PkdError, visit: Visit | None) -> Response:
        return self._html("problem", {"problem": error.as_json(to_a_person=True)}, visit, _status_of(error))

    def _html(self, name: str, values: Json, visit: Visit | None, status: int = 200) -> Response:
        context = values | {"page": name, "project": self._core.project.root.name}
        if visit:
            alerts = sum(each.is_alert for each in visit.view.drift.open.values())
            context |= {"visit": visit, "query": visit.query, "say": visit.say, "alerts": alerts}
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(context), status, _UNKEPT)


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


def _zone_of(request: Request) -> tzinfo | None:
    """The browser's; None stands for this machine's."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(request.headers.get("time-zone", ""))
    return None


def _status_of(error: PkdError) -> int:
    return 404 if isinstance(error, NotFound | AmbiguousId) else 400 if isinstance(error, InvalidArgument) else 409
