"""`click`, `dblclick`, `hover`, `drag`, `check`, `uncheck`, `scroll` and `scrollintoview`."""

import json
from collections.abc import Awaitable
from typing import Annotated, Literal

from pydantic import Field

from afhttp.browser.input import elements, mouse
from afhttp.browser.page import Page
from afhttp.browser.page_scripts import PROBE
from afhttp.engine.command import command
from afhttp.page.actions import act, stayed
from afhttp.page.targets import aim_at, find
from afhttp.protocol.arguments import OnTarget, flag, positional
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import Options
from afhttp.protocol.targets import parse_target
from afhttp.runtime.run import Run

_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


class Scroll(Options):
    direction: Annotated[Literal["up", "down", "left", "right"], positional("up|down|left|right", "Which way.")] = (
        "down"
    )
    pixels: Annotated[int | None, Field(gt=0), positional("PIXELS", "How far (most of a window).")] = None
    selector: Annotated[str | None, flag("The panel to scroll.", "TARGET", short="-s")] = None


class Drag(OnTarget):
    to: Annotated[str, positional("TO", "Where to drop it.")]


class Checked(ActionResult):
    checked: bool
    changed: bool


class Scrolled(ActionResult, total=False):
    moved_px: int
    x: int
    y: int
    height_px: int


@command(changes_page=True, options=OnTarget, example="@e3")
async def click(run: Run, page: Page, options: OnTarget) -> ActionResult:
    """Click an element."""
    return await act(run, page, mouse.click(page.tab, await aim_at(run, page.tab, options.target)))


@command(changes_page=True, options=OnTarget, example="@e3")
async def dblclick(run: Run, page: Page, options: OnTarget) -> ActionResult:
    """Double-click an element."""
    return await act(run, page, mouse.click(page.tab, await aim_at(run, page.tab, options.target), count=2))


@command(changes_page=True, options=OnTarget, example="@e3")
async def hover(run: Run, page: Page, options: OnTarget) -> ActionResult:
    """Move the pointer onto an element."""
    return await act(run, page, mouse.hover(page.tab, await aim_at(run, page.tab, options.target, enabled=False)))


@command(changes_page=True, options=Drag, example="@e3 @e7")
async def drag(run: Run, page: Page, options: Drag) -> ActionResult:
    """Drag one element onto another."""
    source, destination = (
        await aim_at(run, page.tab, options.target),
        await aim_at(run, page.tab, options.to, enabled=False),
    )
    return await act(run, page, mouse.drag(page.tab, source, destination))


async def _as_redrawn(page: Page, handle: elements.Handle) -> elements.Handle | None:
    """The element, or the one that has taken its place under the same id."""
    if await handle.call("connected"):
        return handle
    if not (name := await handle.call("attr", "id")):
        return None
    found, count = await elements.by_locator(page.tab, parse_target(f"[id={json.dumps(name)}]"), 1)
    return found[0] if count == 1 else None


async def _tick(run: Run, page: Page, target: str, wanted: bool) -> Checked:
    aim = await aim_at(run, page.tab, target)
    state = await aim.handle.call("checked")
    if state is None:
        raise AfhttpError(
            "element_unsuitable", f"{await aim.handle.call('describe')} is no checkbox, radio button or switch"
        )
    if state == wanted:
        return {"checked": wanted, "changed": False}
    result = await act(run, page, mouse.click(page.tab, aim))
    if stayed(result) and (box := await _as_redrawn(page, aim.handle)) and await box.call("checked") == (not wanted):
        raise AfhttpError("input_rejected", f"it was clicked, and is still {'unticked' if wanted else 'ticked'}")
    return {"checked": wanted, "changed": True, **result}


@command(changes_page=True, options=OnTarget, example="@e3")
async def check(run: Run, page: Page, options: OnTarget) -> Checked:
    """Tick a box or a switch."""
    return await _tick(run, page, options.target, True)


@command(changes_page=True, options=OnTarget, example="@e3")
async def uncheck(run: Run, page: Page, options: OnTarget) -> Checked:
    """Untick a box or a switch."""
    return await _tick(run, page, options.target, False)


@command(changes_page=True, options=Scroll, example="down 500", harmless=True)
async def scroll(run: Run, page: Page, options: Scroll) -> Scrolled:
    """Scroll the page or a panel."""
    main = page.tab.frames.main
    if options.selector:
        panel = await find(run, page.tab, options.selector)
    else:
        found = await elements.by_expression(main, f"{PROBE}?.scroller() ?? document.scrollingElement")
        panel = elements.Handle(main, found["objectId"])
    scrolling: Awaitable[Scrolled] = panel.call("scrollBy", *_DIRECTIONS[options.direction], options.pixels)
    return await act(run, page, scrolling)


@command(changes_page=True, options=OnTarget, example="@e3", harmless=True, in_mcp=False)
async def scrollintoview(run: Run, page: Page, options: OnTarget) -> ActionResult:
    """Scroll to an element."""
    handle = await find(run, page.tab, options.target)
    if not await handle.call("visible"):
        raise mouse.obstacle({"obstacle": "hidden", "self": await handle.call("describe")})
    scrolling: Awaitable[None] = handle.call("scrollTo")
    return await act(run, page, scrolling)
