"""Bringing in the parts of a page that load on scroll."""

import contextlib
import time

from afhttp.browser.frames import Frame
from afhttp.browser.readiness.waiter import Waiter
from afhttp.protocol.errors import AfhttpError

MAX_FEED_PAGES = 10
MAX_SCROLLING_S = 6.0


async def load_lazy_parts(waiter: Waiter, give_up_at: float) -> str | None:
    """Scroll wherever that may load something, and back. Returns why the page is still partial, if it is."""
    stop_at, partial = time.monotonic() + MAX_SCROLLING_S, None
    for frame in list(waiter.scrollable):
        with contextlib.suppress(_FrameGone):
            partial = await _explore(waiter, frame, stop_at, give_up_at) or partial
            if await _ask(waiter, frame, "scrollBack"):
                verdict = waiter.verdict
                await waiter.settle(give_up_at)
                waiter.verdict = verdict  # A placeholder that the scroll did not fill is out of sight again.
    return partial


class _FrameGone(Exception):
    pass


async def _ask(waiter: Waiter, frame: Frame, method: str) -> dict[str, bool]:
    waiter.mark_activity()
    try:
        return await waiter.tab.ask_probe(method, waiter.expectations.with_assets, frame) or {}
    except AfhttpError:
        waiter.tab.check()
        raise _FrameGone from None


async def _explore(waiter: Waiter, frame: Frame, stop_at: float, give_up_at: float) -> str | None:
    pages = 0
    while step := await _ask(waiter, frame, "scrollOn"):
        if step["moved"] and not await waiter.settle(give_up_at):
            return "time ran out while scrolling for more content"
        if step.get("done") and not step["moved"]:
            return "a list keeps only its visible rows; these are the first" if step["recycles"] else None
        if (pages := pages + step.get("feed", False)) >= MAX_FEED_PAGES:
            return f"the page was still adding content after {MAX_FEED_PAGES} scrolls to its end"
        if time.monotonic() > min(stop_at, give_up_at):
            return "scrolling was stopped before it reached every part of the page"
    return None
