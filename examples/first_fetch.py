"""`make run`: fetches $URL, or else `tides.html` from a loopback server, and shows what an agent would read."""

import os
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import afhttp


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def serve_example() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(Path(__file__).parent)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/tides.html"


if __name__ == "__main__":
    try:
        result = afhttp.fetch(os.environ.get("URL") or serve_example())
    except afhttp.AfhttpError as error:
        sys.exit(f"{error}\n{error.hint}")
    print(f"\n{result.content[:4000] if result.content_file else result.download_file}")
    print(f"Status {result.status} by {result.trace.render_decision} in {result.trace.duration_ms} ms.")
    print(*(f"Warning: {warning.detail}\n" for warning in result.warnings), end="", sep="")
    print(f"The artifacts are in {result.network_file and result.network_file.parent}")
