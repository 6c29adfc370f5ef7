"""A picture of the whole page, with each part once and at its true size."""

import base64
import math
from dataclasses import dataclass

from afhttp.browser import scripting
from afhttp.browser.tab import Tab
from afhttp.protocol.values import Viewport

MAX_HEIGHT_PX = 50_000
MAX_WIDTH_PX = 10_000
MAX_PIXELS = 64_000_000
_MAX_PANEL_PX = 16_000


@dataclass
class Screenshot:
    png: bytes
    width: int
    height: int
    clipped: str | None


async def _page_size(tab: Tab) -> tuple[int, int]:
    size = (await tab.session.send("Page.getLayoutMetrics"))["cssContentSize"]
    return max(math.ceil(size["width"]), tab.viewport.width), max(math.ceil(size["height"]), tab.viewport.height)


async def take_screenshot(tab: Tab) -> Screenshot:
    viewport, clipped = tab.viewport, None
    await tab.evaluate(scripting.call("pose"))
    try:
        if hidden := await tab.ask_probe("tallPanel"):
            clipped = await _unroll_panel(tab, hidden)
        full_width, full_height = await _page_size(tab)
        width = min(full_width, MAX_WIDTH_PX)
        height = min(full_height, MAX_HEIGHT_PX, MAX_PIXELS // width)
        if (width, height) != (full_width, full_height):
            clipped = f"the page is {full_width}x{full_height} pixels; this is its top left {width}x{height}"
        area = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        beyond = {} if (full_width, full_height) == tab.viewport else {"clip": area, "captureBeyondViewport": True}
        reply = await tab.session.send("Page.captureScreenshot", format="png", optimizeForSpeed=True, **beyond)
    finally:
        if tab.viewport != viewport:
            tab.resize(viewport)
    return Screenshot(base64.b64decode(reply["data"]), width, height, clipped)


async def _unroll_panel(tab: Tab, hidden: int) -> str | None:
    """When a panel does the page's scrolling, a taller window shows more of it. Returns what is still cut off."""
    viewport = tab.viewport
    extra = min(hidden, _MAX_PANEL_PX - viewport.height)
    tab.resize(Viewport(viewport.width, viewport.height + extra))
    left = await tab.ask_probe("tallPanel", True)
    _, height = await _page_size(tab)
    if left > hidden - extra + 2 or height > tab.viewport.height + viewport.height:
        tab.resize(viewport)  # Its height is fixed, or something grew with the window and is no longer its true size.
        left = hidden
    return f"a scrolling panel has {left} more pixels than it shows" if left else None
