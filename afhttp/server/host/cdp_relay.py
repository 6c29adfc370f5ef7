"""Many CDP clients on a browser's one pipe.

Each client gets a session of its own on the browser's target, or on one page, and takes it for the whole connection.
Its ids are replaced by the connection's. What the browser sends is routed by its first and last bytes, and not decoded.
"""

import asyncio
import contextlib
from typing import Any

import orjson

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.cdp.websocket import Outbox
from afhttp.browser.context import SPARE_URL
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.snapshots import decode_message
from afhttp.protocol.urls import BLANK

MAX_BACKLOG_BYTES = 64 << 20
"""A client that falls this far behind with its reading is cut off."""
MAX_CALLS = 100_000
_PAUSE_PATIENCE_S = 2.0
"""A new page waits for every client that asked for that, so one that has hung would stop everyone's."""
_REFILL_S = 0.02
_SESSION_KEY = b',"sessionId":"'
_ENDS_THE_BROWSER = ("Browser.close", "Browser.crash", "Browser.crashGpuProcess")


class Switchboard:
    def __init__(self, root: CdpSession, keeps_spare: bool) -> None:
        self.root = root
        self.clients: set[Client] = set()
        self.sessions: dict[bytes, Client] = {}
        self.calls: dict[int, tuple[Client, int]] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self._keeps_spare = keeps_spare
        self._spare: asyncio.Task[str] | None = None
        self._refill: asyncio.TimerHandle | None = None
        root.connection.divert = self._route

    def _route(self, message: bytes) -> bool:
        if message.startswith(b'{"id":'):
            number, _, _ = message[6:24].partition(b",")
            if (call := self.calls.pop(int(number), None)) is None:
                return False
            del call[0].calls[int(number)]
            call[0].deliver(b'{"id":%d%s' % (call[1], message[6 + len(number) :]))
            return True
        _, tagged, session_id = message[-80:-2].rpartition(_SESSION_KEY)
        if not (tagged and message.endswith(b'"}') and (client := self.sessions.get(session_id))):
            return False
        if message.startswith((b'{"method":"Target.attachedToTarget"', b'{"method":"Target.detachedFromTarget"')):
            client.note_attachment(decode_message(message))
        client.deliver(message)
        return True

    async def serve(self, socket: Any, is_afhttp: bool, target_id: str | None) -> None:
        self.clients.add(client := Client(self, socket, is_afhttp))
        try:
            if not is_afhttp:  # It would take the spare for one of its own.
                await self._close_spare()
            await client.run(target_id)
        finally:
            self.clients.discard(client)
            self.refill_soon()

    def take_spare(self) -> asyncio.Task[str] | None:
        spare, self._spare = self._spare, None
        return spare

    def refill_soon(self) -> None:
        if self._refill:
            self._refill.cancel()
        self._refill = asyncio.get_running_loop().call_later(_REFILL_S, self._open_spare)

    def _open_spare(self) -> None:
        async def opening() -> str:
            return str((await self.root.send("Target.createTarget", url=SPARE_URL, background=True))["targetId"])

        if self._keeps_spare and not (self._spare or self.root.ended) and all(it.is_afhttp for it in self.clients):
            self._spare = asyncio.create_task(opening())
            self._spare.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def _close_spare(self) -> None:
        if spare := self.take_spare():
            with contextlib.suppress(AfhttpError, TimeoutError):
                async with asyncio.timeout(1):
                    await self.root.send("Target.closeTarget", targetId=(target_id := await spare))
                    while any(
                        it["targetId"] == target_id for it in (await self.root.send("Target.getTargets"))["targetInfos"]
                    ):
                        await asyncio.sleep(0.005)

    def disown(self, target_id: str) -> bool:
        """Let a tab outlive the afhttp that opened it. False if none did."""
        owners = [client for client in self.clients if target_id in client.opened]
        for client in owners:
            client.opened.remove(target_id)
        return bool(owners)


class Client:
    def __init__(self, board: Switchboard, socket: Any, is_afhttp: bool) -> None:
        self.is_afhttp = is_afhttp
        self.opened: set[str] = set()
        """The tabs of an afhttp client, which close if it vanishes."""
        self.calls: dict[int, str] = {}
        """The session of each command that awaits its answer."""
        self.done = asyncio.Event()
        self._board = board
        self._socket = socket
        self._outbox = Outbox(socket)
        self._own = ""
        self._suffix = b""
        self._children: dict[str, str] = {}
        """Each session's parent."""

    @property
    def is_idle(self) -> bool:
        """Whether this is an afhttp client with no session or command open, which only keeps its connection warm."""
        return self.is_afhttp and not (self._children or self.calls)

    async def run(self, target_id: str | None) -> None:
        root = self._board.root
        if target_id:
            self._own = (await root.send("Target.attachToTarget", targetId=target_id, flatten=True))["sessionId"]
        else:
            self._own = (await root.send("Target.attachToBrowserTarget"))["sessionId"]
        self._suffix = b'%s%s"}' % (_SESSION_KEY, self._own.encode())
        self._board.sessions[self._own.encode()] = self
        root.connection.session(self._own).on_end = self.done.set
        listening = asyncio.create_task(self._listen())
        try:
            await self.done.wait()
        finally:
            self.done.set()
            listening.cancel()
            self._leave()
        await asyncio.gather(listening, self._outbox.close(), return_exceptions=True)

    def _leave(self) -> None:
        board = self._board
        for target_id in self.opened:
            board.root.post("Target.closeTarget", targetId=target_id)
        board.root.post("Target.detachFromTarget", sessionId=self._own)
        for session_id in (self._own, *self._children):
            board.sessions.pop(session_id.encode(), None)
        for call in self.calls:
            del board.calls[call]
        self.calls.clear()

    def deliver(self, message: bytes) -> None:
        if self._outbox.waiting_bytes > MAX_BACKLOG_BYTES:
            self.done.set()
        elif message.endswith(self._suffix):
            self._outbox.put(message[: -len(self._suffix)] + b"}")
        else:
            self._outbox.put(message)

    def note_attachment(self, event: Params) -> None:
        session_id = event["params"]["sessionId"]
        if event["method"] == "Target.detachedFromTarget":
            self._forget(session_id)
            return
        self._children[session_id], target = event["sessionId"], event["params"]["targetInfo"]
        if target.get("openerId") in self.opened:
            self.opened.add(target["targetId"])
        self._board.sessions[session_id.encode()] = self
        if event["params"]["waitingForDebugger"]:
            asyncio.get_running_loop().call_later(_PAUSE_PATIENCE_S, self._resume, session_id)

    def _forget(self, session_id: str) -> None:
        """Drop a detached session and its children. The browser announces none of those, and answers no more."""
        self._children.pop(session_id, None)
        self._board.sessions.pop(session_id.encode(), None)
        for call in [call for call, where in self.calls.items() if where == session_id]:
            del self.calls[call], self._board.calls[call]
        for child in [child for child, parent in self._children.items() if parent == session_id]:
            self._forget(child)

    def _resume(self, session_id: str) -> None:
        if session_id.encode() in self._board.sessions and not self._board.root.ended:
            self._board.root.connection.write(session_id, "Runtime.runIfWaitingForDebugger", {})

    async def _listen(self) -> None:
        try:
            async for frame in self._socket:
                self._take(frame.data)
        finally:
            self.done.set()

    def _answer(self, call: Params, **outcome: object) -> None:
        self.deliver(
            orjson.dumps({"id": call.get("id"), **outcome} | {key: call[key] for key in call.keys() & {"sessionId"}})
        )

    def _take(self, data: object) -> None:
        call: Any = None
        with contextlib.suppress(ValueError):
            call = decode_message(data) if isinstance(data, bytes) else None
        call = call if isinstance(call, dict) else {}
        method, params = call.get("method"), call.get("params") or {}
        session_id = call.get("sessionId") or self._own
        if not (type(call.get("id")) is int and isinstance(method, str) and isinstance(params, dict)):
            self._answer(call, error={"code": -32600, "message": "A message has an integer id, a method and params"})
        elif session_id != self._own and str(session_id) not in self._children:
            self._answer(call, error={"code": -32001, "message": "Session with given id not found."})
        elif method in _ENDS_THE_BROWSER or len(self.calls) > MAX_CALLS:  # The browser is the other clients' too.
            self._answer(call, result={})
            self.done.set()
        elif self.is_afhttp and method == "Target.createTarget" and params == {"url": BLANK}:
            self._open_tab(call)
        else:
            if method == "Target.closeTarget" and self.is_afhttp:
                self.opened.discard(str(params.get("targetId")))
                self._board.refill_soon()
            number = self._board.root.connection.write(session_id, method, params)
            self.calls[number], self._board.calls[number] = session_id, (self, call["id"])

    def _open_tab(self, call: Params) -> None:
        """Open a tab in the background, since the client's next command may be the one that lets a new page run."""
        spare, root = self._board.take_spare(), self._board.root

        async def opening() -> None:
            try:
                target_id = await spare if spare else (await root.send("Target.createTarget", url=BLANK))["targetId"]
            except AfhttpError as error:
                self._answer(call, error={"code": -32000, "message": error.message})
                return
            if self.done.is_set():
                root.post("Target.closeTarget", targetId=target_id)
            self.opened.add(target_id)
            self._answer(call, result={"targetId": target_id})

        self._board.tasks.add(task := asyncio.create_task(opening()))
        task.add_done_callback(self._board.tasks.discard)
