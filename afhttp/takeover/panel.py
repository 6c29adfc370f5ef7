"""The takeover panel's routes. The secret is in every path, since a cookie would also go to other local ports."""

import asyncio
import contextlib
import socket
from pathlib import Path
from typing import Any

from aiohttp import web

from afhttp.protocol.errors import AfhttpError
from afhttp.takeover import listener
from afhttp.takeover.display import Display
from afhttp.takeover.screencast import Screencast
from afhttp.takeover.tickets import Handoff, Handoffs

EXPIRED = 4401
"""The WebSocket close code that tells the panel not to connect again."""
MAX_INPUT_BYTES = 1 << 20
_OWN_FILES = Path(__file__).parent / "web"
_POLICY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


class Desk:
    def __init__(self, quality_percent: int = 80, display: Display | None = None) -> None:
        self.handoffs = Handoffs()
        self.provider = display.provider if display else "screencast"
        self.viewers = 0
        self._quality = quality_percent
        self._display = display
        self._loopback: tuple[str, asyncio.Task[web.AppRunner]] | None = None

    def add_routes(self, app: web.Application) -> None:
        app.router.add_get("/takeover/panel", self._panel)
        app.router.add_get("/takeover/{secret}/socket", self._socket)
        app.router.add_get("/takeover/{secret}/status", self._status)
        app.router.add_get("/takeover/{secret}/{file:.+}", self._file)

    async def on_loopback(self) -> str:
        """The origin of a listener that serves the panel alone, for an owner that has no port."""
        if self._loopback is None:
            self.add_routes(app := listener.application(loopback_only=True))
            sock = socket.create_server(("127.0.0.1", 0))
            self._loopback = f"http://127.0.0.1:{sock.getsockname()[1]}", asyncio.create_task(listener.serve(app, sock))
        await asyncio.shield(self._loopback[1])
        return self._loopback[0]

    async def close(self) -> None:
        self.handoffs.end_all()
        if loopback := self._loopback:
            self._loopback = None
            await (await loopback[1]).cleanup()

    async def _panel(self, request: web.Request) -> web.Response:
        try:
            handoff = self.handoffs.find(request.query.get("handoff_secret", ""))
        except AfhttpError:
            if "text/html" not in request.headers.get("Accept", ""):
                raise
            return web.Response(body=(_OWN_FILES / "expired.html").read_bytes(), status=401, content_type="text/html")
        if self.provider == "kasmvnc":  # Its protocol is its own, and so is its client.
            settings = f"autoconnect=true&resize=remote&path=takeover/{handoff.secret}/socket"
            raise web.HTTPFound(f"{handoff.secret}/vnc/vnc.html?{settings}")
        page = (_OWN_FILES / "panel.html").read_text(encoding="utf-8")
        page = page.replace("{secret}", handoff.secret).replace("{provider}", self.provider)
        return web.Response(text=page, content_type="text/html", headers={"Content-Security-Policy": _POLICY})

    async def _status(self, request: web.Request) -> web.Response:
        handoff = self.handoffs.find(request.match_info["secret"])
        return listener.json_response({"seconds_left": handoff.seconds_left, "quality_percent": self._quality})

    async def _file(self, request: web.Request) -> web.FileResponse:
        self.handoffs.find(request.match_info["secret"])
        root, parts = _OWN_FILES, request.match_info["file"].split("/")
        if self._display and parts[0] == "vnc":
            root, parts = self._display.web_root, parts[1:]
        # Judged by name, since a distribution links a client's libraries to elsewhere.
        if any(not part or part.startswith(".") or "\\" in part or "\0" in part for part in parts):
            raise web.HTTPNotFound
        return web.FileResponse(root.joinpath(*parts))

    async def _socket(self, request: web.Request) -> Any:
        handoff = self.handoffs.find(request.match_info["secret"])
        viewer = await listener.accept(request, MAX_INPUT_BYTES, protocols=("binary",))
        showing, ending = asyncio.create_task(self._show(handoff, viewer)), asyncio.create_task(handoff.ended.wait())
        self.viewers += 1
        try:
            await asyncio.wait([showing, ending], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.viewers -= 1
            showing.cancel()
            ending.cancel()
        await asyncio.wait([showing])
        await viewer.close(code=EXPIRED if handoff.ended.is_set() else 1000, drain=False)
        return viewer

    async def _show(self, handoff: Handoff, viewer: Any) -> None:
        with contextlib.suppress(AfhttpError, OSError):  # The panel connects again, or says that it cannot.
            context = await handoff.context()
            if not self._display:
                await Screencast(context, viewer, self._quality).run(handoff.tab_id)
                return
            context.root.post("Target.activateTarget", targetId=handoff.tab_id)
            await self._display.show(viewer)
