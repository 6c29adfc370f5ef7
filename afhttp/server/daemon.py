"""Serves one session until it is closed, signalled or left idle."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import time
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

import afhttp
from afhttp import launcher
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, result_event
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import CloseResult, SessionResult
from afhttp.sdk import AsyncClient
from afhttp.server.channel import MAX_MESSAGE_BYTES, Channel, RemoteCaller
from afhttp.server.state_files import StateFiles

log = logging.getLogger(__name__)
IDLE_TIMEOUT_MS = 600_000

ArgvHandler = Callable[["Daemon", list[str], Caller], Awaitable[list[dict[str, Any]]]]
"""Runs a command line, and returns the messages for the launcher."""


class Daemon:
    def __init__(self, files: StateFiles, handle_argv: ArgvHandler) -> None:
        self.session = files.session
        self.client = AsyncClient()
        self._files = files
        self._handle_argv = handle_argv
        self._build = launcher.build()
        self._started = self._last_used = time.monotonic()
        self._idle_timeout_s = (Caller().milliseconds("AFHTTP_IDLE_TIMEOUT_MS") or IDLE_TIMEOUT_MS) / 1000
        self._working: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, self._abort)
        server = await asyncio.start_unix_server(self._connection, sock=listener, limit=MAX_MESSAGE_BYTES, backlog=1024)
        try:
            await self._until_stopped()
            await asyncio.sleep(0.01)  # Whoever had already connected is told to start another daemon.
            while self._working:
                await asyncio.wait(self._working)
        finally:
            self._stop()
            server.close()
            await self.client.close()

    async def _until_stopped(self) -> None:
        while not self._stopping.is_set():
            left = self._last_used + self._idle_timeout_s - time.monotonic()
            if left <= 0 and not self._working:
                self._stop()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), min(max(left, 0.05), 5))
            if not self._files.socket_file.exists():  # Its folder was deleted, so nobody can reach it again.
                self._stopping.set()

    def _stop(self) -> None:
        """Take no new work. A successor can start at once, while the work in hand finishes."""
        if not self._stopping.is_set():
            self._stopping.set()
            self._files.release()

    def _abort(self) -> None:
        self._stop()
        for task in self._working:
            task.cancel()

    def describe(self) -> SessionResult:
        return SessionResult(
            session=self.session,
            running=True,
            pid=os.getpid(),
            version=afhttp.__version__,
            socket_file=self._files.socket_file,
            uptime_s=int(time.monotonic() - self._started),
            browser_pids=self.client.pool.pids,
        )

    async def close(self) -> CloseResult:
        """Other callers' fetches are left to finish; with none, the browser is gone before the answer."""
        self._stop()
        if self._working <= {asyncio.current_task()}:
            await self.client.close()
        return CloseResult(session=self.session, closed=True)

    async def _connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(reader, writer)
        try:
            while message := await channel.receive():
                if "argv" in message:
                    await self._serve_launcher(channel, message)
                    break
                await self._track(self._serve_command(channel, message))
        except AfhttpError as error:
            with contextlib.suppress(ConnectionError):
                await channel.send(error_event(error))
        except (ConnectionError, asyncio.CancelledError):
            pass
        finally:
            channel.close()

    def _track(self, work: Awaitable[None]) -> asyncio.Task[None]:
        def finished(task: asyncio.Task[None]) -> None:
            self._working.discard(task)
            self._last_used = time.monotonic()
            if not task.cancelled() and (error := task.exception()) and not isinstance(error, ConnectionError):
                log.error("a request failed", exc_info=error)

        task: asyncio.Task[None] = asyncio.ensure_future(work)
        self._working.add(task)
        task.add_done_callback(finished)
        return task

    async def _serve_launcher(self, channel: Channel, message: dict[str, Any]) -> None:
        argv, (cwd, env) = message["argv"], _surroundings(message)
        if not isinstance(argv, list) or not all(isinstance(argument, str) for argument in argv):
            raise AfhttpError("invalid_argument", "argv is a list of strings")
        if message.get("build", self._build) != self._build:
            self._stop()  # Another installation is asking, and will start its own.
        if self._stopping.is_set():
            await channel.send({"local": True})
            return

        async def answer() -> None:
            await channel.send(*await self._handle_argv(self, argv, RemoteCaller(cwd, env, channel=channel)))

        channel.start_heartbeat()
        task = self._track(answer())
        task.add_done_callback(lambda _: channel.close())
        try:
            while reply := await channel.receive():  # It ends when the launcher exits, or is interrupted.
                if channel.file_reply and not channel.file_reply.done():
                    channel.file_reply.set_result(reply)
        finally:
            task.cancel()

    async def _serve_command(self, channel: Channel, message: dict[str, Any]) -> None:
        try:
            event = result_event(await self._command(message))
        except Exception as error:
            event = error_event(AfhttpError.from_exception(error))
        await channel.send(event)

    async def _command(self, message: dict[str, Any]) -> BaseModel:
        command, options = message.get("command"), message.get("options", {})
        if self._stopping.is_set():
            raise AfhttpError("daemon_unavailable", "the daemon is shutting down")
        if command == "fetch" and isinstance(options, dict):
            return await self.client.run(FetchOptions.parse(options), Caller(*_surroundings(message)))
        if command in ("session", "close"):
            return self.describe() if command == "session" else await self.close()
        raise AfhttpError(
            "invalid_argument", "a message has argv, or a command (fetch, session or close) and its options"
        )


def _surroundings(message: dict[str, Any]) -> tuple[str, dict[str, str]]:
    cwd, env = message.get("cwd", os.path.expanduser("~")), message.get("env", {"PATH": os.environ.get("PATH", "")})
    if not (isinstance(cwd, str) and isinstance(env, dict) and all(isinstance(value, str) for value in env.values())):
        raise AfhttpError("invalid_argument", "cwd is a string, and env an object of strings")
    return cwd, env
