"""The mouse. Its events are the browser's own, aimed at a point where the element really is on top."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.input.elements import Handle
from afhttp.browser.tab import Tab
from afhttp.protocol.declared import ErrorCode
from afhttp.protocol.errors import AfhttpError

Point = tuple[float, float]
_RETRY_S = 0.04
_DRAG_STEPS = 8
_OBSTACLES: dict[str, tuple[ErrorCode, str]] = {
    "detached": ("ref_stale", "the page removed the element just now"),
    "hidden": ("element_not_visible", "{} is not visible"),
    "disabled": ("element_disabled", "{} is disabled"),
    "covered": ("element_covered", "{} is covered by {}"),
    "outside": ("element_not_visible", "{} lies outside the window, and no scroll brings it in"),
    "moving": ("element_unstable", "{} keeps moving"),
}


def obstacle(report: Params) -> AfhttpError:
    code, message = _OBSTACLES[report["obstacle"]]
    return AfhttpError(code, message.format(report.get("self"), report.get("by")))


@dataclass
class Aim:
    handle: Handle
    give_up_at: float
    """An obstacle often passes: a fade ends, a form turns valid. It is reported when this time has come."""
    enabled: bool = True
    find_again: Callable[[], Awaitable[Handle]] | None = None
    """A selector means whatever matches it, so it outlives a redraw."""

    async def point(self, guard: bool = False) -> Point:
        """Scroll to the element and find a point on it, in the main frame's window."""
        while True:
            report = await self.handle.call("aim", self.enabled, guard)
            owner = None if "obstacle" in report else await self.handle.owner()
            while owner and "obstacle" not in report:
                report |= await owner.call("through", report["x"], report["y"])
                owner = await owner.owner()
            if "obstacle" not in report:
                return report["x"], report["y"]
            await self.retry_or_raise(report)

    async def retry_or_raise(self, report: Params) -> None:
        if time.monotonic() >= self.give_up_at:
            raise obstacle(report)
        if report["obstacle"] == "detached":
            if self.find_again is None:
                raise obstacle(report)
            self.handle = await self.find_again()
        await asyncio.sleep(_RETRY_S)


def _mouse(tab: Tab, kind: str, point: Point, **fields: object) -> asyncio.Future[Params]:
    tab.pointer = point
    return tab.session.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=point[0], y=point[1], **fields)


async def hover(tab: Tab, aim: Aim) -> None:
    await _mouse(tab, "Moved", await aim.point())


async def _press_and_release(tab: Tab, aim: Aim, point: Point, number: int) -> Point:
    """A press may move its own target, as when it ends the editing of a field above. The release follows it there."""
    try:
        await _mouse(tab, "Pressed", point, button="left", buttons=1, clickCount=number)
        if number == 1 and tab.frames.main.leaving_since is None:
            across, down = await aim.handle.call("drift")
            point = (point[0] + across, point[1] + down)
    finally:
        released = _mouse(tab, "Released", point, button="left", clickCount=number)
    await released
    return point


async def click(tab: Tab, aim: Aim, count: int = 1) -> None:
    """If the page changes under the pointer, a guard in the page swallows the click, and it is redone."""
    while True:
        point, report = await aim.point(guard=True), None
        with contextlib.suppress(AfhttpError):  # A click that takes its page or its tab away has landed.
            _mouse(tab, "Moved", point)
            for number in range(1, count + 1):
                point = await _press_and_release(tab, aim, point, number)
            if tab.frames.main.leaving_since is None:
                report = await aim.handle.call("verdict")
        if not report:
            return
        await aim.retry_or_raise(report)


async def drag(tab: Tab, source: Aim, destination: Aim) -> None:
    """Serves both kinds of drag: the browser's own drag and drop, and a script that follows the mouse."""
    carried: list[Params] = []

    def picked_up(_: CdpSession, params: Params) -> None:
        carried.append(params["data"])

    await destination.point()
    start = await source.point()
    with tab.listening("Input.dragIntercepted", picked_up):
        await tab.session.send("Input.setInterceptDrags", enabled=True)
        try:
            await _mouse(tab, "Moved", start)
            await _mouse(tab, "Pressed", start, button="left", buttons=1, clickCount=1)
            await _mouse(tab, "Moved", (start[0] + 6, start[1] + 6), button="left", buttons=1)
            end = (
                await destination.handle.call("centre")
                if destination.handle.frame.parent is None
                else await destination.point()
            )
            for step in range(1, _DRAG_STEPS + 1):
                if not carried:
                    x, y = (a + (b - a) * step / _DRAG_STEPS for a, b in zip(start, end, strict=True))
                    await _mouse(tab, "Moved", (x, y), button="left", buttons=1)
            for kind in ("dragEnter", "dragOver", "drop") if carried else ():
                await tab.session.send("Input.dispatchDragEvent", type=kind, x=end[0], y=end[1], data=carried[0])
            tab.pointer = (end[0], end[1])
        finally:
            tab.session.post("Input.setInterceptDrags", enabled=False)
            released = _mouse(tab, "Released", tab.pointer, button="left", clickCount=1)
    await released
