"""A forward proxy that reaches loopback only, and may ask for a password."""

import base64
import contextlib
import select
import socket
from urllib.parse import urlsplit

from tests.site.server import Server


class Proxy(Server):
    def __init__(self):
        super().__init__()
        self.login = None
        self.fallback = self.forward
        self.routes = {}

    def forward(self, visit):
        expected = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if expected and visit.headers["Proxy-Authorization"] != expected:
            visit.send("", 407, headers={"Proxy-Authenticate": "Basic realm=proxy"})
            return
        target = urlsplit(f"//{visit.path}" if visit.command == "CONNECT" else visit.path)
        visit.close_connection = True
        with socket.create_connection(("127.0.0.1", target.port)) as upstream:
            if visit.command == "CONNECT":
                visit.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = [
                    f"{k}: {v}\r\n" for k, v in visit.headers.items() if not k.lower().startswith(("proxy-", "conn"))
                ]
                path = target.path + f"?{target.query}" * bool(target.query)
                head = f"{visit.command} {path} HTTP/1.1\r\nVia: test-proxy\r\nConnection: close\r\n{''.join(kept)}\r\n"
                upstream.sendall(head.encode() + visit.body)
            _splice(visit.connection, upstream)


def _splice(one, other):
    with contextlib.suppress(OSError):
        while ready := select.select([one, other], [], [], 30)[0]:
            if not (data := ready[0].recv(1 << 16)):
                return
            (other if ready[0] is one else one).sendall(data)
