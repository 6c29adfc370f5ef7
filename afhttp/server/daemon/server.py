"""Serves one session until it is closed, signalled or left idle."""

import asyncio
import base64
import contextlib
import logging
import os
import socket
import time
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

import afhttp
from afhttp.core import router
from afhttp.core.batch_context import BatchContext
from afhttp.core.core import Core
from afhttp.core.session_commands import split_options
from afhttp.identity.browser_pool import BrowserPool
from afhttp.ipc import addresses
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_event, result_event
from afhttp.protocol.host_options import CONTROL_COMMANDS
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import CloseResult, SessionResult
from afhttp.runtime import memory
from afhttp.server.daemon.channel import MAX_MESSAGE_BYTES, Channel, RemoteCaller
from afhttp.server.daemon.state_files import StateFiles
from afhttp.server.service import Service

log = logging.getLogger(__name__)
IDLE_TIMEOUT_MS = 600_000
IDLE_WITH_TABS_MS = 3_600_000

ArgvHandler = Callable[["Daemon", list[str], Caller, AfhttpError | None], Awaitable[list[dict[str, Any]]]]
"""Runs a command line, and returns the messages for the launcher. The error is for any that needs the engine."""


class Daemon(Service):
    def __init__(self, files: StateFiles, listener: socket.socket, pool: BrowserPool, handle_argv: ArgvHandler) -> None:
        self.session = files.session
        super().__init__(Core(pool, home=(str(files.folder), files.session)))
        self._listener = listener
        self._files = files
        self._handle_argv = handle_argv
        self._build = addresses.build()
        self._last_used = time.monotonic()
        self._idle_timeout_ms = Caller().milliseconds("AFHTTP_IDLE_TIMEOUT_MS")
        self._working: set[asyncio.Task[Any]] = set()

    async def serve(self, stack: contextlib.AsyncExitStack) -> None:
        server = await asyncio.start_server(
            self._connection, sock=self._listener, limit=MAX_MESSAGE_BYTES, backlog=1024
        )
        stack.callback(server.close)
        stack.callback(self._stop)
        await self._until_stopped()
        await asyncio.sleep(0.01)  # Whoever had already connected is told to start another daemon.
        while self._working:
            await asyncio.wait(self._working)

    @property
    def _tab_count(self) -> int:
        return sum(session.tab_count for session in self.core.sessions.values()) + len(self.core.handover.tab_sets)

    def outdated(self, message: dict[str, Any]) -> AfhttpError | None:
        """Make way for another installation, unless that would cost someone their pages."""
        version = message.get("version", afhttp.__version__)
        if version == afhttp.__version__ and message.get("build", self._build) == self._build:
            return None
        if not self._tab_count:
            if "argv" in message:
                self._stop()
        elif version != afhttp.__version__:
            said = f"this is afhttp {version}, but session {self.session} has tabs open in {afhttp.__version__}"
            return AfhttpError("daemon_version_mismatch", said)
        return None

    async def _until_stopped(self) -> None:
        trimmed_at = 0.0
        while not self.stopping.is_set():
            timeout_ms = self._idle_timeout_ms or (IDLE_WITH_TABS_MS if self._tab_count else IDLE_TIMEOUT_MS)
            left = self._last_used + timeout_ms / 1000 - time.monotonic()
            if left <= 0 and not self._working and not self.core.handover.under_way:
                self._stop()
            if trimmed_at < self._last_used < time.monotonic() - 1 and not self._working:
                memory.trim()
                trimmed_at = time.monotonic()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), min(max(left, 0.05), 1))
            if not self._files.socket_file.exists():  # Its folder was deleted, so nobody can reach it again.
                self.stopping.set()

    def _stop(self) -> None:
        """Take no new work. A successor can start at once, while the work in hand finishes."""
        if not self.stopping.is_set():
            self.stopping.set()
            self._files.release()

    def abort(self) -> None:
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
            uptime_s=int(time.monotonic() - self.core.started),
            browser_pids=self.core.pool.pids,
            tabs=self._tab_count,
            profiles=self.core.identities.profiles or None,
        )

    async def close(self) -> CloseResult:
        """Other callers' fetches are left to finish; with none, the browser is gone before the answer."""
        self._stop()
        await self.core.session(self.session).close()
        if self._working <= {asyncio.current_task()}:
            await self.core.close()
        return CloseResult(session=self.session, closed=True)

    async def _connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(reader, writer)
        try:
            if self._files.secret and not await channel.shake_hands(self._files.secret):
                return
            while message := await channel.receive():
                if "argv" in message or message.get("attended"):
                    await self._attend(
                        channel, self._serve_launcher if "argv" in message else self._serve_command, message
                    )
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

    async def _attend(
        self, channel: Channel, serve: Callable[[Channel, dict[str, Any]], Awaitable[None]], message: dict[str, Any]
    ) -> None:
        """Serve a client that waits for this one answer: it hears a heartbeat, and its work ends if it leaves."""
        channel.start_heartbeat()
        task = self._track(serve(channel, message))
        task.add_done_callback(lambda _: channel.close())
        try:
            while reply := await channel.receive():
                if channel.reply and not channel.reply.done():
                    channel.reply.set_result(reply)
        finally:
            task.cancel()

    async def _serve_launcher(self, channel: Channel, message: dict[str, Any]) -> None:
        argv, mismatch = message["argv"], self.outdated(message)
        try:
            caller = RemoteCaller(*_surroundings(message), channel=channel)
            if not isinstance(argv, list) or not all(isinstance(argument, str) for argument in argv):
                raise AfhttpError("invalid_argument", "argv is a list of strings")
        except AfhttpError as error:
            await channel.send(error_event(error))
        else:
            stopping = self.stopping.is_set()
            await channel.send(
                *([{"local": True}] if stopping else await self._handle_argv(self, argv, caller, mismatch))
            )

    async def _serve_command(self, channel: Channel, message: dict[str, Any]) -> None:
        try:
            event = result_event(await self._command(message))
        except Exception as error:
            event = error_event(AfhttpError.from_exception(error))
        await channel.send(event)

    async def _command(self, message: dict[str, Any]) -> BaseModel:
        command, options = message.get("command"), message.get("options", {})
        if self.stopping.is_set():
            raise AfhttpError("daemon_unavailable", "the daemon is shutting down")
        if not isinstance(command, str) or not isinstance(options, dict):
            raise AfhttpError("invalid_argument", "a message has argv, or a command and an object of its options")
        # A guest is another daemon's session, or with no name a lone fetch, that was sent here for a profile.
        guest, caller = message.get("guest"), Caller(*_surroundings(message))
        if guest and not (isinstance(guest, str) and addresses.is_valid_name(guest)):
            raise AfhttpError("invalid_argument", "guest is a session's name")
        name = f"{guest}@{self.session}" if guest else self.session
        if command == "close" and guest:
            await self.core.session(name).close()
            return CloseResult(session=guest, closed=self.core.sessions.pop(name, None) is not None)
        if command in ("session", "close"):
            return self.describe() if command == "session" else await self.close()
        if mismatch := self.outdated(message):
            raise mismatch
        if command in CONTROL_COMMANDS:
            arguments = CONTROL_COMMANDS[command].arguments.parse(options)
            return await router.control(
                self.core, command, arguments, caller, self.core.session(name) if guest else None
            )
        if command != "fetch":
            return await router.command(
                self.core, self.core.session(name), command, *split_options(self.core, command, options), caller
            )
        if "data_base64" in message:
            try:
                options["data"] = base64.b64decode(message["data_base64"], validate=True)
            except (TypeError, ValueError):
                raise AfhttpError("invalid_argument", "data_base64 is a string in Base64") from None
        return await router.fetch(
            self.core,
            FetchOptions.parse(options),
            caller,
            self.core.session(name) if guest else None,
            BatchContext.from_message(message),
        )


def _surroundings(message: dict[str, Any]) -> tuple[str, dict[str, str]]:
    cwd, env = message.get("cwd", os.path.expanduser("~")), message.get("env", {"PATH": os.environ.get("PATH", "")})
    if not (isinstance(cwd, str) and isinstance(env, dict) and all(isinstance(value, str) for value in env.values())):
        raise AfhttpError("invalid_argument", "cwd is a string, and env an object of strings")
    return cwd, env
