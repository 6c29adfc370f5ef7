"""One request, followed through its redirects by hand so that the policy is asked at every hop."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import requests
import urllib3
from requests.structures import CaseInsensitiveDict
from urllib3.util.request import ACCEPT_ENCODING

from afhttp.http import failures
from afhttp.http.transport import Wire, adapter_for, request_threads
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import (
    MAX_REDIRECTS,
    REDIRECT_STATUSES,
    CookieStore,
    Exchange,
    HopPolicy,
    Request,
    Response,
    Trust,
)

CHUNK_BYTES = 256 << 10
"""A body that fits in one chunk stays in memory; a longer one streams to disk."""

STALL_S = 4.0

_DEFAULT_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language": "en-US,en;q=0.9",
    "Accept-Encoding": ACCEPT_ENCODING,
}
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)  # Only --tls-insecure causes it.


@dataclass
class Transfer:
    policy: HopPolicy
    jar: CookieStore
    user_agent: str
    trust: Trust
    proxy_for: Callable[[str], str | None]
    max_bytes: int
    spill_path: Callable[[], Path]
    log: list[Exchange]
    """Every hop is appended here as it starts, so the log survives a failure."""
    is_for_page: bool = False
    """Otherwise it is for one of the page's scripts or style sheets."""
    leaves_stalled_pages: bool = False
    """A browser can read a page whose response never ends, if there is one to leave it to."""
    _wire: Wire = field(default_factory=Wire)

    async def send(self, request: Request, deadline: float) -> Response:
        try:
            return await asyncio.get_running_loop().run_in_executor(request_threads(), self._follow, request, deadline)
        except asyncio.CancelledError:
            self._wire.hang_up()
            raise

    def _follow(self, request: Request, deadline: float) -> Response:
        previous = None
        for _ in range(MAX_REDIRECTS + 1):
            self.policy.admit(request.url)
            if self.is_for_page:
                self.policy.admit_page(request.url)
            self.policy.admit_address(request.url)
            prepared = self._prepare(request)
            exchange = Exchange(
                f"http-{len(self.log) + 1}",
                request.url,
                request.method,
                "Document",
                time.monotonic(),
                {name: _text(value) for name, value in prepared.headers.items()},
                redirect_from=previous,
                post_data_size=None if request.body is None else len(request.body),
            )
            self.log.append(exchange)
            response = self._hop(prepared, exchange, deadline)
            if not _redirects(response):
                return response
            request, previous = _redirected(request, response), exchange.request_id
        raise AfhttpError("too_many_redirects", f"gave up after {MAX_REDIRECTS} redirects, at {request.url}")

    def _prepare(self, request: Request) -> requests.PreparedRequest:
        headers: CaseInsensitiveDict[str] = CaseInsensitiveDict({"User-Agent": self.user_agent, **_DEFAULT_HEADERS})
        if request.content_type:
            headers["Content-Type"] = request.content_type
        headers.update(self.policy.headers_for(request.url))
        prepared = requests.PreparedRequest()
        prepared.method = request.method
        prepared.url = request.url.partition("#")[0]
        prepared.headers = headers
        prepared.body = request.body
        prepared.prepare_content_length(request.body)
        if cookies := self.policy.scope_cookies(request.url, self.jar.header_for(request.url)):
            headers["Cookie"] = cookies
        for name, value in list(headers.items()):
            if not value.isascii():  # http.client writes Latin-1; browsers send UTF-8.
                headers[name] = value.encode().decode("latin-1")
        return prepared

    def _hop(self, prepared: requests.PreparedRequest, exchange: Exchange, deadline: float) -> Response:
        try:
            with self._wire, contextlib.closing(self._open(prepared, deadline)) as reply:
                headers = {name.lower(): _text("\n".join(reply.raw.headers.getlist(name))) for name in reply.headers}
                exchange.status = reply.status_code
                exchange.response_headers = headers
                exchange.state = "responded"
                if reply.status_code == 407:
                    raise AfhttpError("proxy_failed", "the proxy asks for a password, or refused the one given")
                for line in filter(None, headers.get("set-cookie", "").split("\n")):
                    self.jar.receive(exchange.url, line)
                response = Response(exchange.url, reply.status_code, headers, method=exchange.method)
                response.peer = self._wire.peer
                if response.mime_type == "text/event-stream" and not _redirects(response):
                    response.body, response.unfinished = self._first_events(reply.raw)
                elif not _redirects(response):
                    if (
                        self.leaves_stalled_pages
                        and response.mime_type == "text/html"
                        and deadline > time.monotonic() + 3 * STALL_S
                    ):
                        self._wire.tolerate(STALL_S)
                    response.body = self._receive(reply.raw, exchange)
                elif reply.raw.length_remaining == 0:
                    reply.raw.drain_conn()  # Keeps the connection. A redirect's body is not worth waiting for.
        except (AfhttpError, *failures.TRANSPORT_ERRORS) as raised:
            error = raised if isinstance(raised, AfhttpError) else failures.translate(raised, exchange.url)
            exchange.state = "failed"
            exchange.error_text = error.message
            exchange.ended = time.monotonic()
            if not self._wire.connected and exchange.method not in ("GET", "HEAD"):
                error.details["request_sent"] = False
            raise error from None
        exchange.state, exchange.ended = "finished", time.monotonic()
        return response

    def _open(self, prepared: requests.PreparedRequest, deadline: float) -> requests.Response:
        proxy = self.proxy_for(str(prepared.url))
        self._wire.peer = None
        self._wire.check_peer = None if proxy else partial(self.policy.admit_peer, str(prepared.url))
        while True:
            self._wire.reused = False
            try:
                return adapter_for(self.trust).send(
                    prepared,
                    stream=True,
                    timeout=max(deadline - time.monotonic(), 0) + 0.1,  # The executor's timeout comes first.
                    proxies={"all": proxy} if proxy else {},
                )
            except requests.ConnectionError as error:
                # A server may close an idle connection just as it is reused. Browsers, too, send such a GET again.
                stale = self._wire.reused and not self._wire.cut and failures.was_dropped(error)
                if not stale or prepared.method not in ("GET", "HEAD"):
                    raise

    def _first_events(self, raw: urllib3.HTTPResponse) -> tuple[bytes, bool]:
        """What an event stream says at once, and whether it goes on."""
        body, stop_at = b"", inf
        with contextlib.suppress(urllib3.exceptions.ReadTimeoutError):
            while time.monotonic() < stop_at and len(body) < min(CHUNK_BYTES, self.max_bytes):
                if not (chunk := raw.read1(CHUNK_BYTES, decode_content=True)):
                    return body, False
                if b"data:" in (body := body + chunk):
                    stop_at = min(stop_at, time.monotonic() + STALL_S)
                    self._wire.tolerate(0.5)
        return body, True

    def _receive(self, raw: urllib3.HTTPResponse, exchange: Exchange) -> bytes | Path:
        def next_chunk() -> bytes:
            chunk = raw.read(min(CHUNK_BYTES, self.max_bytes + 1), decode_content=True)
            exchange.received_bytes += len(chunk)
            if max(exchange.received_bytes, 0 if encoded else raw.length_remaining or 0) > self.max_bytes:
                raise AfhttpError("response_too_large", f"the response is larger than {self.max_bytes} bytes")
            if self._wire.cut:  # A body that ends with its connection would otherwise look complete.
                raise AfhttpError("navigation_timeout", "the transfer was cancelled")
            if not chunk and raw.tell() + exchange.received_bytes and not failures.is_decoded_whole(raw):
                raise failures.cut_short(exchange.url)
            return chunk

        encoded = "content-encoding" in exchange.response_headers
        first = next_chunk()
        if not (chunk := next_chunk()):
            return first
        path = self.spill_path()
        try:
            with path.open("wb") as file:
                file.write(first)
                while chunk:
                    file.write(chunk)
                    chunk = next_chunk()
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return path


def _text(header: str) -> str:
    """Bytes that are not UTF-8 are percent-encoded, as a browser does with a `Location`."""
    if header.isascii():
        return header
    text = header.encode("latin-1").decode("utf-8", "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda stray: quote(stray[0], errors="surrogateescape"), text)


def _redirects(response: Response) -> bool:
    return response.status in REDIRECT_STATUSES and "location" in response.headers


def _redirected(request: Request, response: Response) -> Request:
    try:
        location = response.headers["location"].partition("\n")[0].strip()
        url = urls.without_userinfo(urls.canonical(urljoin(request.url, location)))
    except ValueError:
        raise AfhttpError("invalid_response", f"{request.url} redirects to a malformed URL") from None
    if "#" not in url and (fragment := urlsplit(request.url).fragment):
        url += f"#{fragment}"
    if (response.status == 303 and request.method != "HEAD") or (
        response.status in (301, 302) and request.method == "POST"
    ):
        return Request(url)
    return replace(request, url=url)
