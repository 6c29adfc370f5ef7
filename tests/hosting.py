"""A real `afhttp host`, and the outside programs that tests use beside it."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests
import websocket

from afhttp.browser.launch.discovery import find_browser
from tests.harness import Cli, checked, eventually

TOKEN = "host-token-4f9a1c77"
needs_display = pytest.mark.skipif(
    not (shutil.which("Xtigervnc") and shutil.which("chromium") and Path("/usr/share/novnc").exists()),
    reason="run `make test-tools`",
)


def browser_binary():
    return os.environ.get("AFHTTP_BROWSER_BIN") or find_browser(os.environ)


class Host(contextlib.AbstractContextManager):
    """By default it has folders of its own, which its clients know nothing of."""

    def __init__(self, *flags, cli=None, token=TOKEN, listen="tcp:127.0.0.1:0", env=None):
        self._stack = contextlib.ExitStack()
        self.cli = cli or Cli(Path(self._stack.enter_context(tempfile.TemporaryDirectory())))
        flags = [*flags, *(["--token-secret", "env:TEST_TOKEN"] if token else [])]
        self.process = self.cli.start(
            "host", "--listen", listen, *flags, env={"TEST_TOKEN": token or "", **(env or {})}
        )
        first = checked(json.loads(self.process.stdout.readline()))
        assert first["kind"] == "progress", first
        self.ready, self.token = first["progress"], token
        address = self.ready["listen_address"]
        self.url = f"http://{address[4:]}"
        self.endpoint = address if address.startswith("unix:") else f"ws://{address[4:]}"
        self.options = {"endpoint_url": self.endpoint, "token_secret": token}
        self.flags = ["--endpoint-url", self.endpoint, *(["--token-secret", token] if token else [])]
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method, route, headers=None, **options):
        return requests.request(method, self.url + route, headers=self.headers | (headers or {}), timeout=20, **options)

    def get(self, route):
        return self.call("GET", route).json()

    def connect(self, route="/cdp", **options):
        options = {"header": self.headers, "suppress_origin": "origin" not in options, "timeout": 20} | options
        return contextlib.closing(Cdp(websocket.create_connection(self.endpoint + route, **options)))

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.cli.finish(self.process)

    def __exit__(self, *_):
        with self._stack:
            if self.process.poll() is None:
                reply = self.stop()
                assert (reply.result["code"], reply.stderr) == ("host_stopped", "")


class Cdp:
    def __init__(self, socket):
        self.socket, self.close = socket, socket.shutdown

    def send(self, method, session=None, **params):
        self.socket.send(
            json.dumps({"id": 7, "method": method, "params": params} | ({"sessionId": session} if session else {}))
        )
        while "id" not in (reply := json.loads(self.socket.recv())):
            pass
        return reply.get("result", reply.get("error"))

    def open(self, url):
        target = self.send("Target.createTarget", url=url)["targetId"]
        return target, self.send("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]


@contextlib.contextmanager
def debuggable_browser(url="about:blank"):
    """A browser that is somebody else's. Gives its process, its port and its WebSocket."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--disable-component-update"]
        command = [browser_binary(), *flags, "--remote-debugging-port=0", f"--user-data-dir={folder}", url]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                file = Path(folder, "DevToolsActivePort")
                port, path = eventually(
                    lambda: file.exists() and len(words := file.read_text().split()) == 2 and words, 30
                )
                yield process, port, f"ws://127.0.0.1:{port}{path}"
            finally:
                os.killpg(process.pid, signal.SIGKILL)
