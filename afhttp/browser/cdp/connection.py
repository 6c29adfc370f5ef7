"""The Chrome DevTools Protocol over a pipe of NUL-terminated messages or over a WebSocket."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from afhttp.protocol.declared import ErrorCode
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.snapshots import decode_message

log = logging.getLogger(__name__)
Params = dict[str, Any]
CLOSED = "the tab was closed"
MAX_COMMAND_BYTES = 96 << 20
"""At 100 MiB Chromium closes the pipe, and with it every caller's tabs."""
_METHOD_NOT_FOUND = -32601


def raise_if_thrown(reply: Params) -> None:
    if details := reply.get("exceptionDetails"):
        thrown = details.get("exception", {})
        said = str(thrown.get("description") or thrown.get("value") or details["text"])
        raise AfhttpError("script_failed", said.partition("\n")[0][:500])


class _Call(NamedTuple):
    method: str
    session: "CdpSession"
    reply: asyncio.Future[Any]
    raw: bool


class CdpSession:
    """One target's end of the connection. A command is sent when it is called, so several can be in flight."""

    def __init__(self, connection: "Connection", session_id: str | None) -> None:
        self.connection = connection
        self.id = session_id
        self.on_event: Callable[[CdpSession, str, Params], None] = lambda *_: None
        self.ended: AfhttpError | None = None
        self.on_end: Callable[[], None] = lambda: None

    def send(self, method: str, /, **params: Any) -> asyncio.Future[Params]:
        return self.connection.call(self, method, params, raw=False)

    def send_raw(self, method: str, /, **params: Any) -> asyncio.Future[bytes]:
        """Like `send`, for a reply that may be too large to decode on the event loop."""
        return self.connection.call(self, method, params, raw=True)

    def post(self, method: str, /, **params: Any) -> None:
        """Send a command whose outcome does not matter."""
        if not self.ended:
            self.connection.write(self.id, method, params)

    async def document(self) -> str:
        """A handle on the target's own document."""
        reply = await self.send("Runtime.evaluate", expression="document", objectGroup="afhttp")
        return str(reply["result"]["objectId"])

    async def call(self, object_id: str, function: str, *arguments: object) -> Any:
        """The value of a function that is called on a page's object."""
        listed = [{"value": argument} for argument in arguments]
        options = {"returnByValue": True, "awaitPromise": True, "userGesture": True}
        reply = await self.send(
            "Runtime.callFunctionOn", objectId=object_id, functionDeclaration=function, arguments=listed, **options
        )
        raise_if_thrown(reply)
        return reply["result"].get("value")

    def end(self, error: AfhttpError) -> None:
        if not self.ended:
            self.ended = error
            self.connection.forget(self)
            self.on_end()


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.root = CdpSession(self, None)
        self._sessions: dict[str | None, CdpSession] = {None: self.root}
        self._calls: dict[int, _Call] = {}
        self._last_id = 0
        self._partial: list[bytes] = []
        self.divert: Callable[[bytes], bool] | None = None
        """Sees each message first, and says whether it has taken it."""
        self._send: Callable[[bytes], object] = lambda _: None
        self.close: Callable[[], object] = lambda: None

    def open(self, send: Callable[[bytes], object], close: Callable[[], object]) -> None:
        self._send, self.close = send, close

    def session(self, session_id: str) -> CdpSession:
        return self._sessions.setdefault(session_id, CdpSession(self, session_id))

    def write(self, session_id: str | None, method: str, params: Params) -> int:
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": params}
        if session_id:
            message["sessionId"] = session_id
        if len(encoded := orjson.dumps(message)) > MAX_COMMAND_BYTES:
            raise AfhttpError(
                "invalid_argument", f"{method}: a command to the browser is at most {MAX_COMMAND_BYTES} bytes"
            )
        self._send(encoded)
        return self._last_id

    def call(self, session: CdpSession, method: str, params: Params, raw: bool) -> asyncio.Future[Any]:
        reply = asyncio.get_running_loop().create_future()
        if session.ended:
            _fail(reply, session.ended)
        else:
            self._calls[self.write(session.id, method, params)] = _Call(method, session, reply, raw)
        return reply

    def forget(self, session: CdpSession) -> None:
        assert session.ended
        self._sessions.pop(session.id, None)
        for call_id in [call_id for call_id, call in self._calls.items() if call.session is session]:
            _fail(self._calls.pop(call_id).reply, session.ended)

    def connection_made(self, transport: Any) -> None:
        self.open(lambda message: transport.write(message + b"\0"), transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        for session in list(self._sessions.values()):
            session.end(AfhttpError("cdp_unavailable", "the browser exited, or the connection to it was lost"))

    def data_received(self, data: bytes) -> None:
        *complete, rest = data.split(b"\0")
        if complete:
            complete[0] = b"".join([*self._partial, complete[0]])
            self._partial.clear()
        self._partial.append(rest)
        for message in complete:
            self.receive(message)

    def receive(self, message: bytes) -> None:
        try:
            if not (self.divert and self.divert(message)):
                self._receive(message)
        except Exception:  # One odd event must not take down every tab of the browser.
            log.exception("a CDP message could not be handled")

    def _receive(self, message: bytes) -> None:
        if message.startswith(b'{"id":'):
            call_id, _, rest = message[6:40].partition(b",")
            call = self._calls.get(int(call_id.rstrip(b"}")))
            if call is None:
                return
            if call.raw and rest.startswith(b'"result"'):
                del self._calls[int(call_id)]
                if not call.reply.done():
                    call.reply.set_result(message)
                return
        decoded = decode_message(message)
        if "id" in decoded:
            self._answer(decoded, message)
            return
        method, params = decoded["method"], decoded.get("params", {})
        if method == "Target.detachedFromTarget" and (detached := self._sessions.get(params["sessionId"])):
            detached.end(AfhttpError("tab_crashed", CLOSED))
        if session := self._sessions.get(decoded.get("sessionId")):
            session.on_event(session, method, params)

    def _answer(self, decoded: Params, message: bytes) -> None:
        call = self._calls.pop(decoded["id"], None)
        if call is None or call.reply.done():
            return
        if error := decoded.get("error"):
            code: ErrorCode = "backend_unsupported" if error.get("code") == _METHOD_NOT_FOUND else "cdp_error"
            _fail(call.reply, AfhttpError(code, f"{call.method}: {error['message']}"))
        else:
            call.reply.set_result(message if call.raw else decoded.get("result") or {})


def _fail(reply: asyncio.Future[Any], error: AfhttpError) -> None:
    if not reply.done():
        reply.set_exception(AfhttpError(error.code, error.message, error.hint))
        reply.exception()  # Of several commands in flight, only the first failure is awaited.
