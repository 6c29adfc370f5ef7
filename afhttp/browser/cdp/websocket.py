"""The HTTP and WebSocket client for a remote browser or a host. It is imported lazily, as aiohttp loads slowly."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Iterator
from typing import Any

import aiohttp
import orjson

from afhttp import __version__
from afhttp.browser.cdp.connection import Connection
from afhttp.protocol.declared import ErrorCode
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.events import error_of
from afhttp.protocol.forks import keep_from_children

AGENT = f"afhttp/{__version__}"
HEARTBEAT_S = 30
CONNECT_TIMEOUT_S = 10


class Outbox:
    """A socket's messages, sent in order. Nobody waits for a peer that is slow to read."""

    def __init__(self, socket: Any) -> None:
        self.waiting_bytes = 0
        """Not counting the message that is on its way."""
        self._socket = socket
        self._queue: deque[bytes] = deque()
        self._sender: asyncio.Task[None] | None = None

    def put(self, message: bytes) -> None:
        self._queue.append(message)
        self.waiting_bytes += len(message)
        self._sender = self._sender or asyncio.create_task(self._send())

    async def _send(self) -> None:
        with contextlib.suppress(ConnectionError):  # Whoever reads the socket hears of it.
            while self._queue:
                self.waiting_bytes -= len(message := self._queue.popleft())
                await self._socket.send_frame(message, aiohttp.WSMsgType.TEXT)
        self._sender = None

    async def close(self) -> None:
        """What is queued gets a moment to leave."""
        if sender := self._sender:
            await asyncio.wait([sender], timeout=1)
            sender.cancel()


async def splice(one: Any, other: Any) -> None:
    """Pass each socket's messages to the other, until either closes."""

    async def pump(source: Any, sink: Any) -> None:
        with contextlib.suppress(ConnectionError):
            async for message in source:
                if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                    await sink.send_frame(message.data, message.type)

    pumps = [asyncio.create_task(pump(one, other)), asyncio.create_task(pump(other, one))]
    try:
        await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in pumps:
            task.cancel()


class EndpointClient:
    """A client for one endpoint. It uses no proxy and follows no redirect."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._listeners: set[asyncio.Task[None]] = set()
        headers = {"User-Agent": AGENT} | ({"Authorization": f"Bearer {endpoint.token}"} if endpoint.token else {})
        self.http = aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(endpoint.socket_path) if endpoint.socket_path else None,
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        """Turn aiohttp's errors into afhttp's. Its own messages quote the URL, whose query may hold a key."""
        where = self.endpoint.shown
        try:
            yield
        except aiohttp.WSServerHandshakeError as error:
            headers: Any = error.headers or {}
            code: ErrorCode = headers.get("X-Afhttp-Error") or (
                "unauthorized" if error.status in (401, 403) else "cdp_unavailable"
            )
            raise AfhttpError(
                code, f"{where} refused: {headers.get('X-Afhttp-Message', f'status {error.status}')}"
            ) from None
        except aiohttp.ClientSSLError as error:
            hint = "Add its authority to the system's store."
            raise AfhttpError("tls_error", f"TLS with {where} failed: {error.__cause__}", hint) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise AfhttpError("host_unreachable", f"{where} cannot be reached: {cause}") from None

    async def ask(self, method: str, route: str, **options: Any) -> dict[str, Any] | None:
        """The JSON answer of an `afhttp host`, or None if the server is something else."""
        with self.translating():
            async with self.http.request(method, self.endpoint.url + route, allow_redirects=False, **options) as reply:
                if "X-Afhttp-Version" not in reply.headers:
                    return None
                answer: dict[str, Any] = orjson.loads(await reply.read())
        if answer.get("kind") == "error":
            raise error_of(answer)
        return answer

    async def open_socket(self, url: str, **options: Any) -> Any:
        with self.translating():
            return await self.http.ws_connect(url, max_msg_size=0, heartbeat=HEARTBEAT_S, decode_text=False, **options)

    async def dial(self, connection: Connection, url: str, **options: Any) -> None:
        socket = await self.open_socket(url, **options)
        keep_from_children(socket.get_extra_info("socket")._sock)
        outbox = Outbox(socket)

        async def listen() -> None:
            try:
                async for message in socket:
                    if message.type == aiohttp.WSMsgType.TEXT:
                        connection.receive(message.data)
            finally:
                connection.connection_lost(None)
                await outbox.close()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(socket.close(), 0.3)

        self._listeners.add(listener := asyncio.create_task(listen()))
        listener.add_done_callback(self._listeners.discard)
        connection.open(outbox.put, listener.cancel)

    async def aclose(self) -> None:
        for listener in self._listeners:
            listener.cancel()
        await asyncio.gather(*self._listeners, return_exceptions=True)
        await self.http.close()
