"""What is done with the mouse."""

import json

from afhttp.browser.input import elements, mouse
from afhttp.browser.page_scripts import PROBE
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult, act, stayed
from afhttp.page.targets import aim_at, find
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import Drag, OnTarget, Scroll
from afhttp.protocol.targets import parse_target
from afhttp.runtime.run import Run

_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def click(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Click an element."""
    return await act(run, page, mouse.click(page.tab, await aim_at(run, page.tab, options.target)))


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def dblclick(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Double-click an element."""
    return await act(run, page, mouse.click(page.tab, await aim_at(run, page.tab, options.target), count=2))


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def hover(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Move the pointer onto an element."""
    return await act(run, page, mouse.hover(page.tab, await aim_at(run, page.tab, options.target, enabled=False)))


@stage(needs=["page"], page="exclusive", options=Drag)
async def drag(run: Run, page: Waiter, options: Drag) -> ActionResult:
    """Drag one element onto another."""
    source, destination = (
        await aim_at(run, page.tab, options.target),
        await aim_at(run, page.tab, options.to, enabled=False),
    )
    return await act(run, page, mouse.drag(page.tab, source, destination))


async def _as_redrawn(page: Waiter, handle: elements.Handle) -> elements.Handle | None:
    """The element, or the one that has taken its place under the same id."""
    if await handle.call("connected"):
        return handle
    if not (name := await handle.call("attr", "id")):
        return None
    found, count = await elements.by_locator(page.tab, parse_target(f"[id={json.dumps(name)}]"), 1)
    return found[0] if count == 1 else None


async def _tick(run: Run, page: Waiter, target: str, wanted: bool) -> ActionResult:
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
    return {"checked": wanted, "changed": True} | result


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def check(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Tick a box or a switch."""
    return await _tick(run, page, options.target, True)


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def uncheck(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Untick a box or a switch."""
    return await _tick(run, page, options.target, False)


@stage(needs=["page"], page="exclusive", options=Scroll, harmless=True)
async def scroll(run: Run, page: Waiter, options: Scroll) -> ActionResult:
    """Scroll the page or a panel."""
    main = page.tab.frames.main
    if options.selector:
        panel = await find(run, page.tab, options.selector)
    else:
        found = await elements.by_expression(main, f"{PROBE}?.scroller() ?? document.scrollingElement")
        panel = elements.Handle(main, found["objectId"])
    return await act(run, page, panel.call("scrollBy", *_DIRECTIONS[options.direction], options.pixels))


@stage(needs=["page"], page="exclusive", options=OnTarget, harmless=True)
async def scrollintoview(run: Run, page: Waiter, options: OnTarget) -> ActionResult:
    """Scroll to an element."""
    handle = await find(run, page.tab, options.target)
    if not await handle.call("visible"):
        raise mouse.obstacle({"obstacle": "hidden", "self": await handle.call("describe")})
    return await act(run, page, handle.call("scrollTo"))
