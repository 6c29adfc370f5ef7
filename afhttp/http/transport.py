"""Connection pools whose sockets can be shut down from another thread.

A timeout in requests is per read, so a server that drips bytes never trips it. Only closing the socket ends the read.
"""

import contextlib
import http.client
import os
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from email.errors import MissingHeaderBodySeparatorDefect
from functools import cache, lru_cache
from typing import Any

from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection

from afhttp.protocol.forks import keep_from_children
from afhttp.protocol.traffic import Trust

POOL_SIZE = 64
_thread = threading.local()


class Wire:
    """The socket that one transfer is using."""

    def __init__(self) -> None:
        self.cut = False
        self.reused = False
        self.connected = False
        """Whether any request of the transfer has had a connection, and so may have reached its server."""
        self.peer: str | None = None
        self.check_peer: Callable[[str], None] | None = None
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        _thread.wire = self

    def __exit__(self, *_: object) -> None:
        self.hold(None)  # The socket is back in the pool, and may already serve someone else.

    def hold(self, sock: socket.socket | None) -> None:
        with self._lock:
            self._socket = sock
        if sock and self.cut:
            raise ConnectionAbortedError("the transfer was cancelled")
        if sock and self.check_peer:
            self.check_peer(peer := sock.getpeername()[0])
            self.peer = peer
        self.connected |= sock is not None

    def tolerate(self, silence_s: float) -> None:
        if self._socket:
            self._socket.settimeout(silence_s)

    def hang_up(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self.cut = True
            if self._socket:
                # The base method, because SSLSocket's own would drop the TLS state under the reading thread.
                socket.socket.shutdown(getattr(self._socket, "socket", self._socket), socket.SHUT_RDWR)


class _Reply(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """http.client reads on after a 100 alone. After a 103 it would leave the answer for the next request."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status < 200 else status, reason

    def begin(self) -> None:
        super().begin()
        if any(isinstance(defect, MissingHeaderBodySeparatorDefect) for defect in self.headers.defects):
            raise MalformedHeader


class MalformedHeader(http.client.HTTPException):
    """A header line that cannot be parsed. http.client would drop all later ones, such as `Content-Encoding`."""


@cache
def _watched(base: type[HTTPConnection]) -> type[HTTPConnection]:
    class Watched(base):  # type: ignore[valid-type,misc]
        response_class = _Reply
        watched = True
        served = False

        def connect(self) -> None:
            super().connect()
            keep_from_children(self.sock)
            self.served = False
            _thread.wire.hold(self.sock)

        def request(self, *args: Any, **kwargs: Any) -> None:
            _thread.wire.reused = self.served and self.sock is not None
            _thread.wire.hold(self.sock)
            super().request(*args, **kwargs)
            self.served = True

    return Watched


class Adapter(HTTPAdapter):
    def __init__(self, trust: Trust) -> None:
        super().__init__(pool_connections=POOL_SIZE, pool_maxsize=POOL_SIZE)
        self._trust = trust

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, not self._trust.insecure, cert)
        if host["scheme"] == "https":
            pool["ssl_context"] = _tls_context(self._trust)
        return host, pool

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        if not hasattr(pool.ConnectionCls, "watched"):
            pool.ConnectionCls = _watched(pool.ConnectionCls)
        return pool

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The TLS context decides, so certifi's bundle is not loaded over it."""


def adapter_for(trust: Trust) -> Adapter:
    return _adapter(trust, os.getpid())


def request_threads() -> ThreadPoolExecutor:
    return _threads(os.getpid())


# These two go by the process, since a forked child has neither its parent's threads nor its connections.
@lru_cache(maxsize=8)
def _adapter(trust: Trust, _pid: int) -> Adapter:
    return Adapter(trust)


@cache
def _threads(_pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4 * POOL_SIZE, thread_name_prefix="afhttp-http")


@lru_cache(maxsize=8)
def _tls_context(trust: Trust) -> ssl.SSLContext:
    if sys.platform == "linux":  # OpenSSL's store is the system's here, and truststore would reload it per connection.
        context = ssl.create_default_context()
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if trust.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if trust.authorities:
        context.load_verify_locations(cadata=trust.authorities)
    if trust.bundle and os.path.isfile(trust.bundle):
        context.load_verify_locations(trust.bundle)
    return context
