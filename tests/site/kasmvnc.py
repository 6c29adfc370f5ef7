"""Stands in for KasmVNC's two programs. TigerVNC gives the display, and the WebSocket answers each message reversed."""

import base64
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from aiohttp import web

program, *words = sys.argv[1:]
flags = dict(pairwise(words))


async def websockify(request):
    login = base64.b64encode(Path(flags["-KasmPasswordFile"]).read_bytes()).decode()
    if request.headers.get("Authorization") != f"Basic {login}":
        raise web.HTTPUnauthorized
    if "Origin" not in request.headers or "binary" not in request.headers.get("Sec-WebSocket-Protocol", ""):
        raise web.HTTPNotFound
    await (socket := web.WebSocketResponse(protocols=["binary"])).prepare(request)
    async for message in socket:
        await socket.send_bytes(message.data[::-1])
    return socket


if program == "kasmvncpasswd":
    password, again = sys.stdin.read().split()
    assert password == again
    Path(words[-1]).write_text(f"{flags['-u']}:{password}")
else:
    display = ["Xtigervnc", *words[: words.index("-interface")], "-rfbport", "-1", "-rfbunixpath", "rfb"]
    (app := web.Application()).router.add_get("/websockify", websockify)
    web.run_app(
        app, host=flags["-interface"], port=int(flags["-websocketPort"]), print=lambda _: subprocess.Popen(display)
    )
