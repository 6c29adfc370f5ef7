"""A host's routes, and who may call them."""

import asyncio
import base64
import contextlib
import hmac
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from afhttp import __version__
from afhttp.browser.cdp.connection import Params
from afhttp.browser.cdp.websocket import splice
from afhttp.browser.launch.bridged import BridgedProcess
from afhttp.core import health
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import HANDOFF_TTL_S, HostOptions, Ttl
from afhttp.protocol.options import Options
from afhttp.protocol.urls import BLANK
from afhttp.runtime.artifact_folder import safe_name
from afhttp.server.host.hosted_browser import HostedBrowser
from afhttp.takeover.listener import accept, application, json_response
from afhttp.takeover.panel import Desk
from afhttp.takeover.tickets import Handoff

MAX_MESSAGE_BYTES = 64 << 20
MAX_UPLOAD_BYTES = 1 << 30
MAX_CLIENTS = 256
KEEP_FILES_S = 3600
_HEALTH_PATIENCE_S = 2


class _HandoffRequest(Options):
    ttl_s: Ttl = HANDOFF_TTL_S
    tab_id: str | None = None
    close_tab: bool = False


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _offered(authorization: str) -> str:
    """A bearer token, or the password of a URL."""
    scheme, _, value = authorization.partition(" ")
    with contextlib.suppress(ValueError):
        if scheme.lower() == "basic":
            user, _, password = base64.b64decode(value).decode().partition(":")
            return password or user
    return value.strip() if scheme.lower() == "bearer" else ""


class Routes:
    def __init__(self, hosted: HostedBrowser, desk: Desk | None, options: HostOptions, token: str | None) -> None:
        self._hosted = hosted
        self._desk = desk
        self._options = options
        self._token = token
        self._started = time.monotonic()
        self._clients = 0
        self._ticket = secrets.token_urlsafe(24)
        """Opens `/cdp`. Discovery puts it in the URLs that it lists, for clients that then send no header."""
        self._expiries: dict[str, asyncio.TimerHandle] = {}

    def application(self) -> web.Application:
        app = application(loopback_only=self._token is None and not self._options.listen.path)
        routes: list[tuple[str, str, Handler]] = [
            ("GET", "/cdp", self._cdp),
            ("GET", "/cdp/page/{id}", self._cdp),
            ("GET", "/json/version{slash:/?}", self._version),
            ("GET", "/json{list:(/list)?/?}", self._list),
            ("PUT", "/json/new", self._new),
            ("*", "/json/{action:activate|close}/{id}", self._act),
            ("GET", "/profile", self._profile),
            ("GET", "/recent-requests", self._recent),
            ("POST", "/files", self._upload),
            ("GET", "/files/{id}", self._download),
            ("DELETE", "/files/{id}", self._download),
            ("POST", "/takeover/handoff", self._handoff),
        ]
        if not self._options.no_health:
            routes.append(("GET", "/capabilities", self._capabilities))
            app.router.add_get("/health", self._health)
        for method, path, handler in routes:
            app.router.add_route(method, path, self._guarded(handler))
        if self._desk:
            self._desk.add_routes(app)
        return app

    def _admits(self, request: web.Request) -> bool:
        if self._token is None or _same(_offered(request.headers.get("Authorization", "")), self._token):
            return True
        return request.path.startswith("/cdp") and _same(request.query.get("ticket", ""), self._ticket)

    def _guarded(self, handler: Handler) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if not self._admits(request):
                raise AfhttpError("unauthorized", "the host's token is missing or wrong")
            return await handler(request)

        return guarded

    async def _forget_closed_tabs(self) -> None:
        still_open = {page["targetId"] for page in await (await self._hosted.context()).pages()}
        for target_id in self._expiries.keys() - still_open:
            self._expiries.pop(target_id).cancel()

    def _has_other_users(self) -> bool:
        """Whether a bridged browser's client, a panel's viewer or a tab that awaits a person is using the browser."""
        bridged = isinstance(self._hosted.browser.source, BridgedProcess)
        return bool((bridged and self._clients) or self._expiries or (self._desk and self._desk.viewers))

    async def _cdp(self, request: web.Request) -> Any:
        hosted, target_id = self._hosted, request.match_info.get("id")
        if self._clients >= MAX_CLIENTS:
            raise AfhttpError("cdp_unavailable", f"the host has {MAX_CLIENTS} clients already")
        if not web.WebSocketResponse().can_prepare(request).ok:
            raise AfhttpError("invalid_argument", "/cdp is a WebSocket")
        if profile := request.query.get("profile"):
            await self._forget_closed_tabs()
            before = hosted.identity
            await hosted.switch(profile, self._has_other_users)
            if self._desk and hosted.identity is not before:  # They were for the other profile's logins.
                self._desk.handoffs.end_all()
        source = (await hosted.context()).source
        if target_id:
            await self._target(target_id)
        socket = await accept(request, MAX_MESSAGE_BYTES)
        self._clients += 1
        try:
            if isinstance(source, BridgedProcess):
                async with await source.open_socket() as own:
                    await splice(socket, own)
            else:
                with contextlib.suppress(AfhttpError):  # The browser has gone, and so does the socket.
                    await hosted.board.serve(
                        socket, request.headers.get("User-Agent", "").startswith("afhttp/"), target_id
                    )
        finally:
            self._clients -= 1
            hosted.client_left()
        await socket.close(drain=False)
        return socket

    def _origin(self, request: web.Request) -> str:
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else "http"
        return f"{scheme}://{request.host}"

    def _socket_url(self, request: web.Request, path: str) -> str:
        url = f"ws{self._origin(request)[4:]}{path}"
        return f"{url}?ticket={self._ticket}" if self._token else url

    async def _version(self, request: web.Request) -> web.Response:
        context = await self._hosted.context()
        version, proxies = self._hosted.browser.version, self._hosted.proxies
        own = {"version": __version__, "family": context.source.backend.family, "download_dir": self._hosted.downloads}
        return json_response(
            {
                "Browser": version.get("product"),
                "Protocol-Version": version.get("protocolVersion"),
                "User-Agent": version["userAgent"],
                "V8-Version": version.get("jsVersion"),
                "webSocketDebuggerUrl": self._socket_url(request, "/cdp"),
                "Afhttp": own | {"proxied": bool(proxies.http or proxies.https)},
            }
        )

    def _listed(self, request: web.Request, target: Params) -> dict[str, str]:
        socket_url = self._socket_url(request, f"/cdp/page/{target['targetId']}")
        return {"id": target["targetId"], "webSocketDebuggerUrl": socket_url} | {
            key: target[key] for key in ("type", "title", "url")
        }

    async def _target(self, target_id: str) -> Params:
        pages = await (await self._hosted.context()).pages()
        if target := next((it for it in pages if it["targetId"] == target_id), None):
            return target
        raise AfhttpError("tab_not_found", "the browser has no such tab", "Run `afhttp tabs list`.")

    async def _list(self, request: web.Request) -> web.Response:
        return json_response([self._listed(request, it) for it in await (await self._hosted.context()).pages()])

    async def _new(self, request: web.Request) -> web.Response:
        url = unquote(request.raw_path.partition("?")[2]) or BLANK
        created = await (await self._hosted.context()).root.send("Target.createTarget", url=url)
        return json_response(self._listed(request, created | {"type": "page", "title": "", "url": url}))

    async def _act(self, request: web.Request) -> web.Response:
        action, target = request.match_info["action"], await self._target(request.match_info["id"])
        await self._hosted.browser.root.send(f"Target.{action}Target", targetId=target["targetId"])
        return web.Response(text="Target is closing" if action == "close" else "Target activated")

    async def _health(self, request: web.Request) -> web.Response:
        hosted, admitted = self._hosted, self._admits(request)
        if not admitted and (self._options.health_public == "off" or "Authorization" in request.headers):
            raise AfhttpError("unauthorized", "the host's token is missing or wrong")
        tabs, failure = 0, hosted.failure
        try:
            async with asyncio.timeout(_HEALTH_PATIENCE_S):
                tabs = 0 if failure else len(await (await hosted.context()).pages())
        except TimeoutError:
            failure = AfhttpError("cdp_timeout", "the browser does not answer")
        except AfhttpError as error:
            failure = error
        report = health.health(hosted.browser, hosted.identity, time.monotonic() - self._started, tabs, failure)
        report["backend"] |= {"restarts": hosted.restarts, "pid": hosted.browser.source.pid}
        return json_response(report if admitted else {"status": report["status"]})

    async def _capabilities(self, _: web.Request) -> web.Response:
        provider = self._desk.provider if self._desk else None
        return json_response(health.capabilities(self._hosted.browser, provider, bool(self._hosted.recent.maxlen)))

    async def _profile(self, _: web.Request) -> web.Response:
        return json_response({"code": "profile", **health.profile_summary(self._hosted.identity)})

    async def _recent(self, _: web.Request) -> web.Response:
        recent = self._hosted.recent
        if not recent.maxlen:
            raise AfhttpError(
                "backend_unsupported", "this host keeps no requests", "Start it with --recent-requests-cap."
            )
        return json_response({"code": "recent_requests", "cap": recent.maxlen, "requests": list(recent)})

    async def _upload(self, request: web.Request) -> web.Response:
        too_large = AfhttpError(
            "response_too_large", f"an upload is at most {MAX_UPLOAD_BYTES} bytes", "Send a smaller file."
        )
        if (request.content_length or 0) > MAX_UPLOAD_BYTES:
            raise too_large
        folder = Path(tempfile.mkdtemp(prefix="upload-", dir=self._hosted.folder))
        path = folder / safe_name(request.query.get("name", "upload"))
        try:
            with path.open("wb") as file:
                async for chunk in request.content.iter_any():
                    if file.tell() + file.write(chunk) > MAX_UPLOAD_BYTES:
                        raise too_large
        except BaseException:
            shutil.rmtree(folder)
            raise
        asyncio.get_running_loop().call_later(KEEP_FILES_S, shutil.rmtree, folder, True)
        return json_response({"code": "file", "path": path, "size_bytes": path.stat().st_size})

    async def _download(self, request: web.Request) -> web.StreamResponse:
        file = self._hosted.downloads / request.match_info["id"]
        if not (re.fullmatch(r"[0-9a-f-]{36}", request.match_info["id"]) and file.is_file()):
            raise web.HTTPNotFound
        if request.method == "GET":
            return web.FileResponse(file, headers={"Content-Type": "application/octet-stream"})
        file.unlink()
        return json_response({"code": "file", "deleted": True})

    async def _handoff(self, request: web.Request) -> web.Response:
        if not (desk := self._desk):
            raise AfhttpError(
                "backend_unsupported", "this host offers no takeover", "Start it with a --takeover-provider."
            )
        try:
            given = orjson.loads(await request.read() or b"{}")
        except orjson.JSONDecodeError:
            raise AfhttpError("invalid_argument", "the body is not JSON") from None
        asked = _HandoffRequest.parse(dict(request.query) | given if isinstance(given, dict) else given)
        context = await self._hosted.context()
        if asked.tab_id:
            await self._target(asked.tab_id)
            if asked.close_tab or asked.tab_id in self._expiries:
                self._close_after(asked.tab_id, asked.ttl_s)
        elif not await context.pages():
            await context.root.send("Target.createTarget", url=BLANK)
        handoff = desk.handoffs.add(Handoff(self._hosted.context, asked.tab_id, asked.ttl_s))
        origin = await desk.on_loopback() if self._options.listen.path else self._origin(request)
        return json_response({"code": "takeover_handoff", "provider": desk.provider, **handoff.fields(origin)})

    def _close_after(self, target_id: str, seconds: float) -> None:
        """A tab that a fetch has handed over is the host's to close, since the fetch's process may be gone by then."""

        def close() -> None:
            del self._expiries[target_id]
            self._hosted.browser.root.post("Target.closeTarget", targetId=target_id)

        loop, earlier = asyncio.get_running_loop(), self._expiries.get(target_id)
        if earlier or self._hosted.board.disown(target_id):
            self._expiries[target_id] = loop.call_at(
                max(loop.time() + seconds, earlier.when() if earlier else 0), close
            )
        if earlier:
            earlier.cancel()
