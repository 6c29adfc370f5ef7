"""The HTTP listener of a host and of a daemon's panel. It refuses cross-site requests, and sends errors as JSON."""

import socket
from collections.abc import Mapping
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from afhttp import __version__
from afhttp.browser.cdp.websocket import HEARTBEAT_S
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event

MAX_BODY_BYTES = 1 << 16
_STATUSES = {"invalid_argument": 400, "profile_invalid_name": 400, "unauthorized": 401, "forbidden": 403}
_STATUSES |= {"tab_not_found": 404, "backend_unsupported": 404, "profile_locked": 409, "response_too_large": 413}
_HEADERS = {
    "X-Afhttp-Version": __version__,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def refuse_web_pages(headers: Mapping[str, str], loopback_only: bool, is_panel: bool) -> None:
    """loopback_only: there is no token, so a name that was re-pointed at this machine must not get in."""
    host = headers.get("Host", "").lower()
    if "Origin" in headers and headers["Origin"].lower() not in (f"http://{host}", f"https://{host}"):
        raise AfhttpError("forbidden", "the request comes from another origin")
    if headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_panel:  # An image sends no Origin.
        raise AfhttpError("forbidden", "the request comes from another site")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if loopback_only and not urls.is_loopback(name):
        raise AfhttpError("forbidden", "the Host header is not a loopback address")


def json_response(payload: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(payload, default=str), status=status, content_type="application/json")


def _refusal(error: AfhttpError, status: int | None = None) -> web.Response:
    response = json_response(error_event(error), status or _STATUSES.get(error.code, 503))
    # A refused WebSocket's client is shown the headers only.
    response.headers.update({"X-Afhttp-Error": error.code, "X-Afhttp-Message": ascii(error.message)[1:-1][:500]})
    return response


def application(loopback_only: bool) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            refuse_web_pages(
                request.headers, loopback_only, request.path.startswith("/takeover/") and request.method == "GET"
            )
            return await handler(request)
        except web.HTTPClientError as error:
            return _refusal(AfhttpError("invalid_argument", error.reason), error.status)
        except (AfhttpError, OSError) as error:
            return _refusal(AfhttpError.from_exception(error))

    async def stamp(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[guard], client_max_size=MAX_BODY_BYTES)
    app.on_response_prepare.append(stamp)
    return app


async def serve(app: web.Application, listener: socket.socket) -> web.AppRunner:
    # No access log: a panel's URL is its secret.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2, handler_cancellation=True)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    return runner


async def accept(request: web.Request, max_bytes: int, **options: Any) -> Any:
    accepted: Any = web.WebSocketResponse(
        max_msg_size=max_bytes, heartbeat=HEARTBEAT_S, compress=False, decode_text=False, timeout=1, **options
    )
    await accepted.prepare(request)
    return accepted
