"""The browsers that serve CDP on a socket of their own: Lightpanda, and Camoufox through foxbridge."""

import socket
import ssl
from pathlib import Path
from typing import Any

from afhttp.browser.cdp.connection import Connection
from afhttp.browser.cdp.websocket import EndpointClient
from afhttp.browser.launch.child_process import Child
from afhttp.browser.launch.discovery import find_browser
from afhttp.browser.launch.source import LaunchOptions, Source
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError


class BridgedProcess(Source):
    """The socket is in a private folder, so no port is open to other users."""

    def __init__(self, options: LaunchOptions) -> None:
        super().__init__(options)
        self._socket = self.folder / "cdp"
        self._line = EndpointClient(Endpoint("http://localhost", str(self._socket)))
        path = "devtools/browser/foxbridge" if options.family == "camoufox" else ""
        self._url = f"http://localhost/{path}"
        self._child: Child | None = None

    def _lightpanda(self) -> list[str]:
        command = ["serve", "--unix-socket", str(self._socket), "--disable-metrics"]
        command += ["--cdp-max-connections", "256", "--cdp-max-message-size", str(64 << 20)]
        command += ["--load-resources", "iframe", "--load-resources", "worker", "--load-resources", "stylesheet"]
        if self.options.authorities:  # Its flag replaces the system's store.
            system = ssl.get_default_verify_paths().cafile
            (bundle := self.folder / "ca.pem").write_text(
                f"{Path(system).read_text() if system else ''}\n{self.options.authorities}"
            )
            command += ["--ca-cert", str(bundle)]
        return command

    def _foxbridge(self) -> list[str]:
        (profile := self.options.user_data_dir or self.folder / "profile").mkdir(parents=True, exist_ok=True)
        camoufox = find_browser(self.child_env(), family="camoufox")
        command = ["--binary", camoufox, "--socket", str(self._socket), "--profile", str(profile)]
        if not self.options.headed:
            command.append("--headless")
        return command

    async def start(self) -> None:
        own = self._lightpanda() if self.options.family == "lightpanda" else self._foxbridge()
        env = self.child_env() | {"LIGHTPANDA_DISABLE_TELEMETRY": "true", "LIGHTPANDA_DISABLE_CORE_DUMP": "true"}
        self._child = await Child.start([self.options.binary, *own, *self.options.args], env, self.folder)
        self.pid = self._child.pid
        await self._child.until(self._listens)
        await self._line.dial(self.connection, self._url)

    def _listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._socket)) == 0

    async def another_connection(self) -> Connection:
        await self._line.dial(connection := Connection(), self._url)
        return connection

    async def open_socket(self) -> Any:
        return await self._line.open_socket(self._url)

    def launch_error(self) -> AfhttpError:
        assert self._child
        return self._child.failure()

    async def stop(self) -> None:
        await self._line.aclose()
        if self._child:
            await self._child.stop()
        await super().stop()
