"""The checks that every request passes, for the page and for MCP alike."""

from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pkd.web.address import KEY_PATH, LOOPBACK, MCP_PATH, PAGE_HOST, Address

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_ON_EVERY_REPLY = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """The token counts only in the Authorization header. A cookie would be sent to every port of this host,
    another user's server included."""

    def __init__(self, address: Address, app: ASGIApp, for_strangers: ASGIApp) -> None:
        self._app, self._for_strangers = app, for_strangers
        self._port = str(address.port)
        self._token, self._page_token = address.token.encode(), address.page_token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_ON_EVERY_REPLY]
            await send(message)

        await self._app_for(scope["path"], Headers(scope=scope))(scope, receive, send_hardened)

    def _app_for(self, path: str, headers: Headers) -> ASGIApp:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if port != self._port or not (name in (LOOPBACK, "localhost") or PAGE_HOST.fullmatch(name)):
            return PlainTextResponse("pkd answers only to its own host and port.", 421)
        if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
            return PlainTextResponse("pkd answers only to its own page.", 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        valid = [self._token] if path in (MCP_PATH, KEY_PATH) else [self._token, self._page_token]
        is_known = any(compare_digest(token.strip().encode(), each) for each in valid) and scheme.lower() == "bearer"
        return self._app if is_known else self._for_strangers
