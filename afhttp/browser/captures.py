"""Reading a tab: its response, its DOM and its storage."""

import asyncio
import contextlib

from afhttp.browser.frames import Frame
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.snapshots import STYLE_NAMES, Snapshot
from afhttp.protocol.traffic import Response

REMOTE_FRAME_TIMEOUT_S = 3.0


def main_response(tab: Tab) -> Response:
    """The response behind what the tab shows, without its body."""
    request, frame = tab.main_request, tab.frames.main
    if request is None:
        return Response(frame.url, None, {"content-type": "text/html"})
    url = frame.url if tab.has_document else request.url
    return Response(url, request.status, request.response_headers, method=request.method)


async def main_body(tab: Tab) -> bytes | None:
    request = tab.main_request
    if request is None or (tab.has_document and request.state != "finished"):
        return None
    return await tab.network.body(request) if tab.has_document and request.received_bytes else b""


def downloaded(tab: Tab, download: Download) -> Response:
    if download.state == "inProgress":
        raise AfhttpError("navigation_timeout", "time ran out during the download")
    if download.state != "completed":
        raise AfhttpError("target_unreachable", "the download broke off before it was complete")
    request = next((traffic for traffic in reversed(tab.network.exchanges) if traffic.url == download.url), None)
    status, headers = (request.status, request.response_headers) if request else (None, {})
    return Response(download.url, status, headers, download.path, download_name=download.name)


async def snapshot(tab: Tab, frame: Frame | None = None) -> Snapshot:
    """A DOM snapshot of a frame's renderer process, with those of its out-of-process frames nested in it."""
    if not tab.backend.is_chromium:
        return Snapshot((await rendered_html(tab)).encode(), is_markup=True)
    session = (frame or tab.frames.main).session
    reply = session.send_raw("DOMSnapshot.captureSnapshot", computedStyles=STYLE_NAMES)
    remote = [
        child
        for child in tab.frames.by_id.values()
        if child.parent and child.parent.session is session and child.session is not session
    ]

    async def attach(child: Frame) -> tuple[int, Snapshot] | None:
        with contextlib.suppress(AfhttpError, TimeoutError):  # The converter then links to the frame.
            async with asyncio.timeout(REMOTE_FRAME_TIMEOUT_S):
                owner = await session.send("DOM.getFrameOwner", frameId=child.id)
                return owner["backendNodeId"], await snapshot(tab, child)
        return None

    frames = await asyncio.gather(*(attach(child) for child in remote if not child.is_tracker))
    return Snapshot(await reply, dict(filter(None, frames)))


async def rendered_html(tab: Tab) -> str:
    reply = await tab.session.send("DOM.getOuterHTML", objectId=await tab.session.document(), includeShadowDOM=True)
    return str(reply["outerHTML"])


async def passwords(tab: Tab) -> list[str]:
    """What the password fields hold, so that it can be masked wherever the page has logged it."""
    found: list[str] = []

    async def ask(frame: Frame) -> None:
        with contextlib.suppress(AfhttpError, TimeoutError):
            held = await asyncio.wait_for(tab.ask_probe("passwords", frame=frame), 1)
            found.extend(value for value in (held if isinstance(held, list) else ()) if isinstance(value, str))

    await asyncio.gather(*map(ask, list(tab.frames.by_id.values())))
    return found
