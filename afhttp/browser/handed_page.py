"""Opening a page from the response that the HTTP path got, so that its server is not asked again.

Chromium takes a document that it did not fetch itself for a public one, and lets it reach nothing on a local network:
not even its own server's sockets. A page that came from such a network gets that reach back in one of two ways.
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from afhttp.browser.context import Context
from afhttp.browser.interception import replayed_headers
from afhttp.browser.tab import Tab
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response

# Chromium split the first into the other two.
_PERMISSIONS = ("local-network-access", "local-network", "loopback-network")


def _came_from_nearby(response: Response) -> bool:
    address = urls.literal_address((response.peer or "").partition("%")[0])
    return address is not None and not address.is_global


def needs_relay(response: Response) -> bool:
    """Whether the page must be served from loopback: a plain-HTTP page cannot get the local-network permission."""
    return _came_from_nearby(response) and not urls.is_secure(response.url)


@contextlib.asynccontextmanager
async def handing_over(context: Context, tab: Tab, response: Response, may_relay: bool) -> AsyncIterator[None]:
    """may_relay: the browser can reach this machine's loopback, with no proxy or fence in the way."""
    if not (tab.backend.is_chromium and _came_from_nearby(response)):
        yield
    elif not needs_relay(response):
        origin = urls.origin_text(response.url)
        for granted in [context.grant(name, origin) for name in _PERMISSIONS]:
            with contextlib.suppress(AfhttpError):  # A browser that has no such permission has no such check.
                await granted
        yield
    elif may_relay:
        async with _relay(response) as tab.interceptor.relay_url:
            yield
    else:
        yield


@contextlib.asynccontextmanager
async def _relay(response: Response) -> AsyncIterator[str]:
    """A loopback URL that nobody can guess, and that serves the response."""
    path = f"/{os.urandom(16).hex()}"

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError), contextlib.closing(writer):
            if (await reader.readuntil(b"\r\n\r\n")).startswith(f"GET {path} ".encode()):
                body = response.read()
                headers = [*replayed_headers(response), ("content-length", len(body)), ("connection", "close")]
                lines = [f"HTTP/1.1 {response.status} ", *(f"{name}: {value}" for name, value in headers), "", ""]
                writer.writelines(["\r\n".join(lines).encode(), body])
                await writer.drain()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    with contextlib.closing(server):
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}{path}"
