"""Where the exceptions of requests and urllib3 become afhttp's codes."""

import http.client
import socket
import ssl
import zlib
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import requests.exceptions
import urllib3.exceptions
from urllib3.response import GzipDecoderState

from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Rebuffed

TRANSPORT_ERRORS = (requests.exceptions.RequestException, urllib3.exceptions.HTTPError, http.client.HTTPException)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        wrapped = next((arg for arg in reversed(error.args) if isinstance(arg, BaseException)), None)
        error = wrapped or error.__cause__ or error.__context__


def was_dropped(error: BaseException) -> bool:
    return any(isinstance(cause, ConnectionResetError | BrokenPipeError) for cause in _causes(error))


def is_decoded_whole(raw: urllib3.HTTPResponse) -> bool:
    """Whether a compressed body reached its own end. urllib3 asks that of Zstandard alone."""
    if raw._decoder is None:
        return True
    for decoder in getattr(raw._decoder, "_decoders", [raw._decoder]):
        stream = decoder._obj
        if not (stream.is_finished() if hasattr(stream, "is_finished") else stream.eof or _ends_in_padding(decoder)):
            return False
    return True


def _ends_in_padding(decoder: Any) -> bool:
    """After a whole gzip member urllib3 starts on another, in whatever follows. One stray byte is too few to judge."""
    state = getattr(decoder, "_state", GzipDecoderState.FIRST_MEMBER)
    if state == GzipDecoderState.OTHER_MEMBERS:
        try:
            decoder._obj.decompress(b"\x8b")
        except zlib.error as error:
            return "header check" in str(error)
    return bool(state == GzipDecoderState.SWALLOW_DATA)


def cut_short(url: str) -> AfhttpError:
    return AfhttpError("target_unreachable", f"{urlsplit(url).netloc} ended its answer before the body was complete")


def translate(error: BaseException, url: str) -> AfhttpError:
    causes = list(_causes(error))
    root, where = causes[-1], urlsplit(url).netloc
    detail = getattr(root, "verify_message", None) or getattr(root, "strerror", None) or str(root)

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(requests.exceptions.ProxyError) or any(type(cause).__module__ == "socks" for cause in causes):
        return AfhttpError("proxy_failed", f"the proxy did not connect to {where}: {detail}")
    if caused_by(socket.gaierror):
        return AfhttpError("dns_resolution_failed", f"{where} could not be resolved: {detail}")
    if caused_by(TimeoutError):
        stalled = isinstance(error, urllib3.exceptions.ReadTimeoutError)  # In the body: requests wraps the rest.
        return (Rebuffed if stalled else AfhttpError)(
            "navigation_timeout", f"{where} did not finish its answer in time"
        )
    if caused_by(ssl.SSLError) and not caused_by(ssl.SSLEOFError):
        kind = AfhttpError if caused_by(ssl.SSLCertVerificationError) or "VERSION_NUMBER" in detail else Rebuffed
        return kind("tls_error", f"TLS with {where} failed: {detail}")
    if caused_by(http.client.IncompleteRead) or "ended prematurely" in detail or "is incomplete" in detail:
        return cut_short(url)
    if isinstance(root, OSError) and not isinstance(root, requests.exceptions.RequestException):
        kind = Rebuffed if was_dropped(error) or caused_by(ssl.SSLEOFError) else AfhttpError
        return kind("target_unreachable", f"the connection to {where} failed: {detail}")
    return Rebuffed("invalid_response", f"{where} sent a response that cannot be read ({type(root).__name__})")
