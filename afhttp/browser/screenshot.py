"""Screenshots of the viewport, an area or the whole page, with each part once and at its true size."""

import base64
import math
from dataclasses import dataclass

from afhttp.browser import page_scripts
from afhttp.browser.tab import Tab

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


async def take_screenshot(tab: Tab, full: bool = True, area: tuple[float, ...] | None = None) -> Screenshot:
    """The whole page, the window, or an area of the page given as left, top, width and height."""
    tab.backend.require("screenshot")
    viewport = tab.viewport
    clipped = None
    options = {}
    await tab.evaluate_apart(page_scripts.call("pose"))
    try:
        if full and (hidden := await tab.ask_probe("tallPanel")):
            clipped = await _unroll_panel(tab, hidden)
        if full and (size := await _page_size(tab)) != tab.viewport[:2]:
            area = (0, 0, *size)
        if area:
            width = min(area[2], MAX_WIDTH_PX)
            height = min(area[3], MAX_HEIGHT_PX // viewport.scale, MAX_PIXELS // (width * viewport.scale**2))
            if (width, height) != area[2:]:
                clipped = f"it is {area[2]}x{area[3]} pixels; this is its top left {width}x{height:.0f}"
            clip = {"x": area[0], "y": area[1], "width": width, "height": height, "scale": 1}
            options = {"clip": clip, "captureBeyondViewport": True}
        reply = await tab.session.send("Page.captureScreenshot", format="png", optimizeForSpeed=True, **options)
    finally:
        if tab.viewport != viewport:
            tab.resize(viewport)
    png = base64.b64decode(reply["data"])
    return Screenshot(png, int.from_bytes(png[16:20]), int.from_bytes(png[20:24]), clipped)


async def _unroll_panel(tab: Tab, hidden: int) -> str | None:
    """When a panel does the page's scrolling, a taller window shows more of it. Returns what is still cut off."""
    viewport = tab.viewport
    extra = min(hidden, _MAX_PANEL_PX - viewport.height)
    tab.resize(viewport._replace(height=viewport.height + extra))
    left = await tab.ask_probe("tallPanel", True)
    _, height = await _page_size(tab)
    if left > hidden - extra + 2 or height > tab.viewport.height + viewport.height:
        tab.resize(viewport)  # Its height is fixed, or something grew with the window and is no longer its true size.
        left = hidden
    return f"a scrolling panel has {left} more pixels than it shows" if left else None
