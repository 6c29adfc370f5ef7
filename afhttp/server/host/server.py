"""`afhttp host`: the engine in the foreground, with one browser and an HTTP listener."""

import asyncio
import contextlib
import os
import secrets
import socket
import time
from collections.abc import Callable
from typing import Any

from afhttp import __version__
from afhttp.browser.launch.backends import backend_of
from afhttp.core.core import Core
from afhttp.identity.browser_pool import BrowserPool
from afhttp.profiles.state import write_privately
from afhttp.protocol.caller import Caller
from afhttp.protocol.endpoints import read_token, token_file
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import HostOptions
from afhttp.protocol.results import CommandResult
from afhttp.server.host.hosted_browser import HostedBrowser
from afhttp.server.host.routes import Routes
from afhttp.server.service import Service
from afhttp.takeover import listener
from afhttp.takeover.display import DISPLAYS
from afhttp.takeover.panel import Desk


class Host(Service):
    def __init__(self, options: HostOptions, caller: Caller, announce: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(Core(BrowserPool(keep_spares=False)))
        self._options, self._announce = options, announce
        # A shell that is set up to call a host must be able to start one.
        own = {
            name: value for name, value in caller.env.items() if name not in ("AFHTTP_ENDPOINT_URL", "AFHTTP_PROVIDER")
        }
        self._caller = Caller(caller.cwd, own)

    @property
    def summary(self) -> CommandResult:
        return CommandResult(code="host_stopped", uptime_s=int(time.monotonic() - self.core.started))

    async def serve(self, stack: contextlib.AsyncExitStack) -> None:
        options, caller = self._options, self._caller
        ready: dict[str, Any] = {"code": "host_ready"}
        sock, ready["listen_address"] = self._bind(stack)
        reference = None if options.no_auth else options.token_secret or caller.env.get("AFHTTP_TOKEN_SECRET")
        token = await read_token(reference, caller) if reference else None
        if not (token or options.no_auth or options.listen.path):
            file, token = token_file(caller.env, *sock.getsockname()[:2]), secrets.token_urlsafe(32)
            write_privately(file, token.encode())
            stack.callback(file.unlink, missing_ok=True)
            ready["token_file"] = str(file)
        provider, display = options.takeover_provider, None
        if provider not in (None, "off"):
            backend_of(options.browser).require("screencast" if provider == "screencast" else "takeover")
        if options.has_own_display:
            display = DISPLAYS[provider or ""](caller.env, options.takeover_quality_percent)
            stack.push_async_callback(display.stop)
        hosted = HostedBrowser(self.core, options, display, caller)
        stack.push_async_callback(hosted.stop)
        await hosted.start()
        offers = display or (provider != "off" and hosted.browser.source.backend.is_chromium)
        desk = Desk(options.takeover_quality_percent, display) if offers else None
        runner = await listener.serve(Routes(hosted, desk, options, token).application(), sock)
        stack.push_async_callback(runner.cleanup)
        if desk:
            stack.push_async_callback(desk.close)
        stack.callback(asyncio.create_task(hosted.watch()).cancel)
        self._announce(ready | {"version": __version__, "pid": os.getpid()})
        await self.stopping.wait()

    def _bind(self, stack: contextlib.AsyncExitStack) -> tuple[socket.socket, str]:
        host, port, named = self._options.listen
        try:
            if not named:
                sock = stack.enter_context(
                    socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
                )
                host, port = sock.getsockname()[:2]
                return sock, f"tcp:{f'[{host}]' if ':' in host else host}:{port}"
            path, sock = self._caller.path(named), stack.enter_context(socket.socket(socket.AF_UNIX))
            with socket.socket(socket.AF_UNIX) as probe:
                if path.is_socket() and probe.connect_ex(str(path)):  # A killed host left it.
                    path.unlink()
            sock.bind(str(path))
            stack.callback(path.unlink, missing_ok=True)
            path.chmod(0o600)  # Before it listens, so nobody else has had a chance.
            return sock, f"unix:{path}"
        except OSError as error:
            raise AfhttpError(
                "io_error", f"the host cannot listen there: {error}", "Choose another --listen."
            ) from None
