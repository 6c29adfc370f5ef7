"""Where the exceptions of requests and urllib3 become afhttp's codes."""

import http.client
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import requests.exceptions
import urllib3.exceptions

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
    if caused_by(http.client.IncompleteRead) or "ended prematurely" in detail:
        return AfhttpError("target_unreachable", f"{where} closed the connection before the body was complete")
    if isinstance(root, OSError) and not isinstance(root, requests.exceptions.RequestException):
        kind = Rebuffed if was_dropped(error) or caused_by(ssl.SSLEOFError) else AfhttpError
        return kind("target_unreachable", f"the connection to {where} failed: {detail}")
    return Rebuffed("invalid_response", f"{where} sent a response that cannot be read ({type(root).__name__})")
