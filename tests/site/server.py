"""A real HTTP/1.1 server whose routes are added as they are needed."""

import base64
import contextlib
import hashlib
import json
import socket
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HTML = "text/html; charset=utf-8"
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


@dataclass
class Hit:
    method: str
    path: str
    headers: Message
    body: bytes


class Visit(BaseHTTPRequestHandler):
    """One request, with the ways to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def serve(self):
        parts = urlsplit(self.path)
        self.query = dict(parse_qsl(parts.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.hits.append(Hit(self.command, self.path, self.headers, self.body))
        self.server.routes.get(parts.path, self.server.fallback)(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_CONNECT = do_OPTIONS = serve

    def _head(self, status, content_type, headers):
        lines = [f"HTTP/1.1 {status} {self.responses.get(status, ('Status',))[0]}"]
        pairs = list(headers.items()) if isinstance(headers, dict) else list(headers)
        lines += [f"{name}: {value}" for name, value in [("Content-Type", content_type)] * bool(content_type) + pairs]
        return "\r\n".join(lines).encode() + b"\r\n"

    def send(self, body="", status=200, content_type=HTML, headers=(), delay_ms=0):
        if isinstance(body, dict | list):
            body, content_type = json.dumps(body), "application/json"
        data = body.encode() if isinstance(body, str) else body
        self.sleep(delay_ms)
        head = self._head(status, content_type, headers) + b"Content-Length: %d\r\n\r\n" % len(data)
        self.wfile.write(head + (b"" if self.command == "HEAD" else data))

    def redirect(self, location, status=302, headers=()):
        self.send(status=status, headers={"Location": location, **dict(headers)})

    def start_stream(self, content_type=HTML, status=200, headers=()):
        self.wfile.write(self._head(status, content_type, headers) + b"Transfer-Encoding: chunked\r\n\r\n")

    def chunk(self, data):
        """An empty chunk ends the stream."""
        data = data.encode() if isinstance(data, str) else data
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def sleep(self, ms):
        if ms and self.server.stopping.wait(ms / 1000):
            raise ConnectionAbortedError

    def hang(self):
        """Say nothing more until the client leaves."""
        self.close_connection = True
        while self.connection.recv(4096):
            pass

    def drop(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def accept_websocket(self):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode()).digest()
        headers = {"Upgrade": "websocket", "Connection": "Upgrade"}
        self.wfile.write(self._head(101, None, headers | {"Sec-WebSocket-Accept": base64.b64encode(digest).decode()}))
        self.wfile.write(b"\r\n")

    def send_frame(self, text):
        data = text.encode()
        self.wfile.write(b"\x81" + (bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2)) + data)

    def receive_frame(self):
        size = self.rfile.read(2)[1] & 0x7F
        size = int.from_bytes(self.rfile.read(2)) if size == 126 else size
        mask = self.rfile.read(4)
        return bytes(byte ^ mask[index % 4] for index, byte in enumerate(self.rfile.read(size))).decode()


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None, port=0):
        super().__init__(("127.0.0.1", port), Visit)
        self.tls = tls
        self.routes = {}
        self.hits = []
        self.stopping = threading.Event()
        self.fallback = lambda visit: visit.send("<h1>Not found</h1><p>There is no page at this address.</p>", 404)
        scheme = "https" if tls else "http"
        self.origin = f"{scheme}://127.0.0.1:{self.server_port}"
        self.cross_site = f"{scheme}://localhost:{self.server_port}"
        """The same server under a name that a browser takes for another site."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):
            super().finish_request(
                self.tls.wrap_socket(request, server_side=True) if self.tls else request, client_address
            )

    def add(self, path, answer="", **options):
        """Serve a handler, or a fixed body with the options of `Visit.send`. Returns the URL."""
        self.routes[path] = answer if callable(answer) else lambda visit: visit.send(answer, **options)
        return self.origin + path

    def hits_on(self, path):
        return [hit for hit in self.hits if urlsplit(hit.path).path == path]

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()
