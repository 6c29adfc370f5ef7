"""A real display: an external `Xvnc` and a window manager. TigerVNC and KasmVNC differ in how a viewer reaches it."""

import asyncio
import base64
import contextlib
import os
import re
import secrets
import shutil
import socket
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import aiohttp

from afhttp.browser.cdp.websocket import EndpointClient, splice
from afhttp.browser.launch.child_process import Child
from afhttp.browser.launch.source import private_folder
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError

WIDTH, HEIGHT = 1280, 860
_WINDOW_MANAGERS = (("matchbox-window-manager", "-use_titlebar", "no"), ("openbox", "--sm-disable"))
_DISPLAY_NUMBER = re.compile(r"^(\d+)$", re.M)


def _authority() -> bytes:
    """An Xauthority entry for any display. Without one, every local user could watch and type."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
    return b"\xff\xff" + b"".join(struct.pack(">H", len(field)) + field for field in fields)


class Display(ABC):
    provider: str
    _servers: tuple[str, ...]
    _usual_web_root: str
    _remedy: str

    def __init__(self, env: Mapping[str, str], quality_percent: int) -> None:
        self._own_env = {name: env[name] for name in ("PATH", "LANG") if name in env}
        self._quality = round(quality_percent * 9 / 100)
        prefix = f"AFHTTP_{self.provider.upper()}"
        named = env.get(f"{prefix}_BIN")
        self._server = self._find(*([named] if named else self._servers))
        self.web_root = Path(env.get(f"{prefix}_WEB_ROOT") or self._usual_web_root).absolute()
        if not (self.web_root / "vnc.html").is_file():
            raise AfhttpError("backend_unsupported", f"{self.web_root} holds no web client", self._remedy)
        self._children: list[Child] = []
        self._folder = private_folder()
        self.env: dict[str, str] = {}
        """What a program needs in order to open a window on it."""

    def _find(self, *names: str) -> str:
        if found := next(filter(None, (shutil.which(name, path=self._own_env.get("PATH")) for name in names)), None):
            return os.path.abspath(found)
        raise AfhttpError(
            "backend_unsupported", f"{self.provider} needs {names[0]}, which is not installed", self._remedy
        )

    @abstractmethod
    async def _viewer_arguments(self) -> list[str]: ...

    @abstractmethod
    async def show(self, viewer: Any) -> None:
        """Join a viewer's WebSocket to the display, until either closes."""

    async def ensure_running(self) -> None:
        if self._children and self._children[0].alive:
            return
        await self._stop_children()
        (authority := self._folder / "Xauthority").write_bytes(_authority())
        command = [self._server, "-displayfd", "1", "-auth", str(authority), "-nolisten", "tcp", "-AlwaysShared"]
        command += ["-geometry", f"{WIDTH}x{HEIGHT}", "-depth", "24", "-SecurityTypes", "None"]
        env = self._own_env | {"HOME": str(self._folder)}
        self._children.append(server := await Child.start(command + await self._viewer_arguments(), env, self._folder))
        await server.until(lambda: _DISPLAY_NUMBER.search(server.output))
        self.env = {"DISPLAY": f":{_DISPLAY_NUMBER.findall(server.output)[0]}", "XAUTHORITY": str(authority)}
        if manager := next((it for it in _WINDOW_MANAGERS if shutil.which(it[0], path=env.get("PATH"))), None):
            # The usual configuration has a desktop menu, from which a viewer could start a terminal.
            more = ["--config-file", str(Path(__file__).parent / "openbox.xml")] if manager[0] == "openbox" else []
            self._children.append(await Child.start([*manager, *more], env | self.env, self._folder))

    async def _stop_children(self) -> None:
        while self._children:
            await self._children.pop().stop()

    async def stop(self) -> None:
        await self._stop_children()
        shutil.rmtree(self._folder, ignore_errors=True)


class TigerVnc(Display):
    provider = "tigervnc"
    _servers = ("Xtigervnc", "Xvnc")
    _usual_web_root = "/usr/share/novnc"
    _remedy = "On Debian: apt install tigervnc-standalone-server novnc openbox chromium"

    async def _viewer_arguments(self) -> list[str]:
        return ["-rfbport", "-1", "-rfbunixpath", str(self._folder / "rfb"), "-rfbunixmode", "0600"]

    async def show(self, viewer: Any) -> None:
        reader, writer = await asyncio.open_unix_connection(self._folder / "rfb")

        async def pictures() -> None:
            with contextlib.suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    await viewer.send_bytes(data)
            await viewer.close()

        sender = asyncio.create_task(pictures())
        try:
            async for message in viewer:
                if message.type == aiohttp.WSMsgType.BINARY:
                    writer.write(message.data)
                    await writer.drain()
        finally:
            sender.cancel()
            writer.close()


class KasmVnc(Display):
    """It can only listen on a port, which a password closes to other local users."""

    provider = "kasmvnc"
    _servers = ("Xkasmvnc", "Xvnc")
    _usual_web_root = "/usr/share/kasmvnc/www"
    _remedy = "Install KasmVNC, or set AFHTTP_KASMVNC_BIN and AFHTTP_KASMVNC_WEB_ROOT."

    async def _viewer_arguments(self) -> list[str]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port, self._password = free.getsockname()[1], secrets.token_hex(24)
        passwords = self._folder / "kasmpasswd"
        setter = await asyncio.create_subprocess_exec(
            self._find("kasmvncpasswd", os.path.join(os.path.dirname(self._server), "kasmvncpasswd")),
            *("-u", "afhttp", "-w", str(passwords)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        await setter.communicate(f"{self._password}\n{self._password}\n".encode())
        if setter.returncode:
            raise AfhttpError("browser_launch_failed", "kasmvncpasswd could not set the display's password")
        settings = {"interface": "127.0.0.1", "websocketPort": self._port, "httpd": self.web_root}
        settings |= {"KasmPasswordFile": passwords, "publicIP": "127.0.0.1"}  # Or it asks a STUN server for one.
        settings |= {"DynamicQualityMin": max(0, self._quality - 2), "DynamicQualityMax": self._quality}
        return [word for name, value in settings.items() for word in (f"-{name}", str(value))]

    async def show(self, viewer: Any) -> None:
        line = EndpointClient(Endpoint(origin := f"http://127.0.0.1:{self._port}"))
        try:
            login = {"Authorization": f"Basic {base64.b64encode(f'afhttp:{self._password}'.encode()).decode()}"}
            # It answers 404 to a WebSocket that has no Origin, or no subprotocol.
            async with await line.open_socket(
                f"{origin}/websockify", headers=login, origin=origin, protocols=("binary",)
            ) as own:
                await splice(viewer, own)
        finally:
            await line.aclose()


DISPLAYS: dict[str, type[Display]] = {"tigervnc": TigerVnc, "kasmvnc": KasmVnc}
