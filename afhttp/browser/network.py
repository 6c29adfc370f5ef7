"""A tab's network log, built from CDP events."""

import base64
import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.protocol.traffic import Exchange

MAX_EXCHANGES = 5000
MAX_MESSAGES = 10_000
MAX_MESSAGE_BYTES = 32 << 20


@dataclass(slots=True, eq=False)
class Traffic(Exchange):
    """An exchange, with what only a browser knows about it."""

    session: CdpSession | None = None
    cdp_id: str = ""
    first_message: float | None = None
    last_message: float | None = None
    asked: float | None = None
    """When the page last wrote to this socket, if nothing has come back since."""
    messages: list[dict[str, Any]] = field(default_factory=list)
    searched: bool = False
    """Whether its body has been searched for credentials."""


@dataclass(slots=True)
class _Chain:
    """The hops that share one CDP request id. Raw headers arrive apart from them, before or after, but in order."""

    hops: list[Traffic] = field(default_factory=list)
    sent: list[dict[str, str]] = field(default_factory=list)
    received: list[dict[str, str]] = field(default_factory=list)

    def merge(self) -> None:
        for hop, sent in zip(self.hops, self.sent, strict=False):
            hop.request_headers = sent
        for hop, received in zip(self.hops, self.received, strict=False):
            hop.response_headers = {**hop.response_headers, **received}


def _lower(headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


class NetworkLog:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.open: dict[str, Traffic] = {}
        self.last_activity = time.monotonic()
        self.dropped = 0
        self.keep_messages: set[str] = set()
        """The resource types whose messages are kept: `WebSocket`, `EventSource`."""
        self.on_data: Callable[[Traffic], None] = lambda _: None
        self.on_end: list[Callable[[Traffic], None]] = []
        self._chains: OrderedDict[str, _Chain] = OrderedDict()
        self._message_bytes = 0
        self._changed = changed
        self.handlers = {
            "Network.requestWillBeSent": self._request,
            "Network.requestWillBeSentExtraInfo": self._raw_request,
            "Network.responseReceived": self._response,
            "Network.responseReceivedExtraInfo": self._raw_response,
            "Network.dataReceived": self._data,
            "Network.loadingFinished": self._finished,
            "Network.loadingFailed": self._failed,
            "Network.eventSourceMessageReceived": self._server_event,
            "Network.webSocketCreated": self._socket,
            "Network.webSocketWillSendHandshakeRequest": self._handshake,
            "Network.webSocketHandshakeResponseReceived": self._response,
            "Network.webSocketFrameSent": lambda _, params: self._frame(params, "sent"),
            "Network.webSocketFrameReceived": lambda _, params: self._frame(params, "received"),
            "Network.webSocketFrameError": self._failed,
            "Network.webSocketClosed": self._finished,
        }

    @property
    def exchanges(self) -> list[Traffic]:
        return sorted((hop for chain in self._chains.values() for hop in chain.hops), key=lambda hop: hop.started)

    def latest(self, cdp_id: str) -> Traffic | None:
        chain = self._chains.get(cdp_id)
        return chain.hops[-1] if chain and chain.hops else None

    def clear(self, keep: Collection[str]) -> None:
        self._chains = OrderedDict(
            (key, chain) for key, chain in self._chains.items() if key in self.open or key in keep
        )
        self.dropped = 0

    def abandon(self, gone: Callable[[Traffic], bool]) -> None:
        """End the requests of a document that is gone; Chromium often says nothing more about them."""
        for traffic in [traffic for traffic in self.open.values() if gone(traffic)]:
            traffic.error_text, traffic.canceled = "net::ERR_ABORTED", True
            self._end(traffic, failed=True)

    async def body(self, traffic: Traffic) -> bytes:
        assert traffic.session
        reply = await traffic.session.send("Network.getResponseBody", requestId=traffic.cdp_id)
        return base64.b64decode(reply["body"]) if reply["base64Encoded"] else str(reply["body"]).encode()

    def _chain(self, cdp_id: str) -> _Chain:
        if cdp_id not in self._chains:
            if len(self._chains) >= MAX_EXCHANGES:
                self._drop_oldest()
            self._chains[cdp_id] = _Chain()
        return self._chains[cdp_id]

    def _drop_oldest(self) -> None:
        first = next(iter(self._chains))
        cdp_id = next(
            (key for key, c in self._chains.items() if not c.hops or c.hops[0].resource_type != "Document"), first
        )
        self.dropped += len(self._chains.pop(cdp_id).hops)
        self.open.pop(cdp_id, None)

    def _begin(self, session: CdpSession, cdp_id: str, url: str, method: str, resource_type: str) -> Traffic:
        chain = self._chain(cdp_id)
        hop = f"{cdp_id}:{len(chain.hops)}" if chain.hops else cdp_id
        traffic = Traffic(hop, url, method, resource_type, time.monotonic(), {}, session=session, cdp_id=cdp_id)
        traffic.redirect_from = chain.hops[-1].request_id if chain.hops else None
        chain.hops.append(traffic)
        self.open[cdp_id] = traffic
        self._touch()
        return traffic

    def _end(self, traffic: Traffic, failed: bool = False) -> None:
        traffic.state, traffic.ended = "failed" if failed else "finished", time.monotonic()
        self.open.pop(traffic.cdp_id, None)
        for listener in self.on_end:
            listener(traffic)
        self._touch()

    def _touch(self) -> None:
        self.last_activity = time.monotonic()
        self._changed()

    def _request(self, session: CdpSession, params: Params) -> None:
        cdp_id, request = params["requestId"], params["request"]
        if request["url"].startswith(("data:", "blob:")) and params.get("type") != "Document":
            return
        if previous := self.open.get(cdp_id):
            if redirect := params.get("redirectResponse"):
                previous.status, previous.response_headers = redirect["status"], _lower(redirect["headers"])
            self._end(previous)
        traffic = self._begin(session, cdp_id, request["url"], request["method"], params.get("type", "Other"))
        traffic.request_headers, traffic.initiator = request["headers"], params.get("initiator")
        traffic.frame_id, traffic.loader_id = params.get("frameId"), params.get("loaderId") or None
        if request.get("hasPostData"):
            parts = (base64.b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
            declared = _lower(request["headers"]).get("content-length", "0")
            traffic.post_data, traffic.post_data_size = request.get("postData"), sum(map(len, parts)) or int(declared)
        self._chains[cdp_id].merge()

    def _raw_request(self, _: CdpSession, params: Params) -> None:
        chain = self._chain(params["requestId"])
        chain.sent.append(params["headers"])
        chain.merge()

    def _raw_response(self, _: CdpSession, params: Params) -> None:
        chain = self._chain(params["requestId"])
        chain.received.append(_lower(params["headers"]))
        chain.merge()
        if chain.hops and chain.hops[-1].status is None and len(chain.received) == len(chain.hops):
            chain.hops[-1].status = params["statusCode"]  # A download or a 204 gets no other word of its response.

    def _response(self, session: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            response = params["response"]
            traffic.status, traffic.state = response["status"] or None, "responded"
            traffic.response_headers = {**_lower(response["headers"]), **traffic.response_headers}
            if traffic.resource_type == "Other" and "type" in params:
                traffic.resource_type = params["type"]
            self._touch()

    def _data(self, session: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            traffic.received_bytes += params["dataLength"]
            if traffic.resource_type != "EventSource":  # Its data may be a mere keep-alive comment.
                self._heard(traffic)
            self.on_data(traffic)

    def _heard(self, traffic: Traffic) -> None:
        traffic.last_message, traffic.asked = time.monotonic(), None
        if traffic.first_message is None:
            traffic.first_message = traffic.last_message
            self._changed()

    def _finished(self, session: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            traffic.session = session  # A frame's or worker's first request starts in its parent and ends in itself.
            declared = traffic.response_headers.get("content-length", "")
            if not traffic.received_bytes and declared.isdecimal() and traffic.method != "HEAD":
                traffic.received_bytes = int(declared[:18])  # A body that is read as a blob passes unannounced.
            self._end(traffic)

    def _failed(self, _: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            traffic.error_text = params.get("errorText") or params.get("errorMessage") or params.get("blockedReason")
            traffic.canceled = params.get("canceled", False)
            self._end(traffic, failed=True)

    def _socket(self, session: CdpSession, params: Params) -> None:
        self._begin(session, params["requestId"], params["url"], "GET", "WebSocket").initiator = params.get("initiator")

    def _handshake(self, _: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            traffic.request_headers = params["request"]["headers"]

    def _frame(self, params: Params, direction: str) -> None:
        if traffic := self.open.get(params["requestId"]):
            if direction == "received":
                self._heard(traffic)
            else:
                traffic.asked = traffic.asked or time.monotonic()
            frame = params["response"]
            self._keep(traffic, {"direction": direction, "opcode": frame["opcode"], "data": frame["payloadData"]})

    def _server_event(self, _: CdpSession, params: Params) -> None:
        if traffic := self.open.get(params["requestId"]):
            self._heard(traffic)
            self._keep(traffic, {"event": params["eventName"], "id": params["eventId"], "data": params["data"]})

    def _keep(self, traffic: Traffic, message: dict[str, Any]) -> None:
        if traffic.resource_type not in self.keep_messages:
            return
        self._message_bytes += len(message["data"])
        if len(traffic.messages) < MAX_MESSAGES and self._message_bytes <= MAX_MESSAGE_BYTES:
            traffic.messages.append({"timestamp_epoch_ms": int(time.time() * 1000), **message})
        else:
            self.dropped += 1
