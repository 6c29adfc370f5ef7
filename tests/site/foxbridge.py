"""Stands in for foxbridge: `foxbridge.py WEBSOCKET --socket PATH ...` serves that browser where foxbridge would."""

import sys
from itertools import pairwise

import aiohttp
from aiohttp import web

from afhttp.browser.cdp.websocket import splice


async def bridge(request):
    await (socket := web.WebSocketResponse(decode_text=False)).prepare(request)
    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(sys.argv[1], decode_text=False, max_msg_size=0) as browser,
    ):
        await splice(socket, browser)
    return socket


(app := web.Application()).router.add_get("/devtools/browser/foxbridge", bridge)
web.run_app(app, path=dict(pairwise(sys.argv))["--socket"])
