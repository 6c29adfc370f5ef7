"""A browser that afhttp did not launch: a host's, one with a debugging port, or a provider's. It is left running."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import orjson

from afhttp.browser.cdp.connection import Params
from afhttp.browser.cdp.websocket import EndpointClient
from afhttp.browser.launch.backends import backend_of
from afhttp.browser.launch.source import LaunchOptions, Source
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.forks import keep_from_children

_RELEASE_PATIENCE_S = 2.0


def _helper_env() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy") and name != "DEBUG"
    }


async def _discover(endpoint: Endpoint) -> str:
    url = (
        endpoint.url.replace("://", f"://afhttp:{quote(endpoint.token, safe='')}@", 1)
        if endpoint.token
        else endpoint.url
    )
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = (sys.executable, "-P", "-m", "afhttp.browser.launch.find_websocket")
    finder = await asyncio.create_subprocess_exec(*command, env=_helper_env(), **pipes)
    try:
        found, complaint = await finder.communicate(url.encode())
    finally:
        with contextlib.suppress(ProcessLookupError):
            finder.kill()
    if finder.returncode:
        hint = "Start the browser with --remote-debugging-port and a --user-data-dir, and check the port."
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise AfhttpError("host_unreachable", f"{endpoint.shown}: {cause}", hint)
    return found.decode().strip()


class Attachment(Source):
    def __init__(self, options: LaunchOptions) -> None:
        super().__init__(options)
        self.host: dict[str, Any] | None = None
        """What an `afhttp host` says of itself, if that is what this is."""
        self._line: EndpointClient | None = None

    @property
    def line(self) -> EndpointClient:
        assert self._line
        return self._line

    async def start(self) -> None:
        assert self.options.endpoint
        await self._attach(self.options.endpoint)

    async def _attach(self, endpoint: Endpoint) -> None:
        self._line = EndpointClient(endpoint)
        self.host = await self.line.ask("GET", "/json/version") if endpoint.may_be_host else None
        if self.host:
            self.backend, self.proxied = backend_of(self.host["Afhttp"]["family"]), self.host["Afhttp"]["proxied"]
            query = {"profile": endpoint.profile} if endpoint.profile else {}
            await self.line.dial(self.connection, f"{endpoint.url}/cdp", params=query)
        elif endpoint.profile:
            raise AfhttpError("backend_unsupported", f"{endpoint.shown} is no afhttp host, so it has no profiles")
        else:
            await self.line.dial(self.connection, endpoint.url if endpoint.is_websocket else await _discover(endpoint))

    def launch_error(self) -> AfhttpError:
        return AfhttpError("cdp_unavailable", f"{self.line.endpoint.shown} does not answer as a browser does")

    async def stop(self) -> None:
        if self._line:
            await self._line.aclose()
        await super().stop()

    def download_behaviour(self, has_window: bool) -> Params:
        if self.host:
            return {"behavior": "allowAndName", "downloadPath": self.host["Afhttp"]["download_dir"]}
        # A person may be using that window, and their own downloads must go where they always go.
        return {"behavior": "default"} if has_window or not self._shares_disk else super().download_behaviour(False)

    @property
    def _shares_disk(self) -> bool:
        return self.line.endpoint.is_local and not self.options.provider

    async def collect(self, progress: Params, destination: Path) -> None:
        destination.parent.mkdir(exist_ok=True)
        if self.host:
            await self._bring(f"/files/{progress['guid']}", destination)
        elif self._shares_disk and not destination.exists() and os.path.isfile(saved := progress.get("filePath", "")):
            await asyncio.to_thread(shutil.copyfile, saved, destination)
        if not destination.exists():
            hint = "A plain link downloads with --render none. Or use an `afhttp host`."
            raise AfhttpError("backend_unsupported", "the browser saved the download on its own machine", hint)

    async def _bring(self, route: str, destination: Path) -> None:
        with self.line.translating():
            async with self.line.http.get(self.line.endpoint.url + route, allow_redirects=False) as reply:
                if reply.status != 200:
                    raise AfhttpError("io_error", "another client of the host has sent its downloads elsewhere")
                with destination.open("wb") as file:
                    async for chunk in reply.content.iter_any():
                        file.write(chunk)
        await self.line.ask("DELETE", route)

    async def deliver(self, files: Sequence[Path]) -> list[str] | None:
        if not self.host:
            return await super().deliver(files) if self._shares_disk else None
        paths = []
        for path in files:
            with path.open("rb") as file:
                paths.append(
                    (await self.line.ask("POST", "/files", params={"name": path.name}, data=file) or {})["path"]
                )
        return paths


async def _line_from(pipe: IO[bytes]) -> bytes:
    """Read a line in a daemon thread. A thread of the loop's executor would be waited for at exit."""
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(pipe.readline()), daemon=True).start()
    return await asyncio.wrap_future(line)


class Rental(Attachment):
    """A cloud provider's browser. `launch.cloud` rents and releases it, in a process that outlives this one."""

    _agent: "subprocess.Popen[bytes] | None" = None

    async def start(self) -> None:
        command = (sys.executable, "-P", "-m", "afhttp.browser.launch.cloud")
        agent = self._agent = subprocess.Popen(
            command,
            0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_helper_env(),
            start_new_session=True,
        )
        assert agent.stdin and agent.stdout
        keep_from_children(agent.stdin)
        agent.stdin.write(orjson.dumps([self.options.provider, dict(self.options.env)]) + b"\n")
        answer = orjson.loads(await _line_from(agent.stdout) or b'{"error": "its helper exited"}')
        if "error" in answer:
            raise AfhttpError("provider_failed", f"{self.options.provider} gave no browser: {answer['error']}")
        await self._attach(replace(Endpoint.parse(answer["url"]), may_be_host=False))

    async def stop(self) -> None:
        agent, self._agent = self._agent, None
        if agent and agent.stdin:
            agent.stdin.close()
            (reaper := threading.Thread(target=agent.wait, daemon=True)).start()
            patience_s = _RELEASE_PATIENCE_S if self._line else 0
            await asyncio.gather(super().stop(), asyncio.to_thread(reaper.join, patience_s))
        else:
            await super().stop()
