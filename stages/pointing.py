"""What is done with the mouse."""

import json

from afhttp.browser import elements, pointer
from afhttp.browser.scripting import PROBE
from afhttp.browser.waiting import Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.commands import Drag, OnTarget, Scroll
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.targets import parse_target
from afhttp.runtime.acting import Account, act, stayed
from afhttp.runtime.run import Run
from afhttp.runtime.targeting import aim_at, find

_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def click(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Click an element."""
    return await act(run, page, pointer.click(page.tab, await aim_at(run, page.tab, options.target)))


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def dblclick(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Double-click an element."""
    return await act(run, page, pointer.click(page.tab, await aim_at(run, page.tab, options.target), count=2))


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def hover(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Move the pointer onto an element."""
    return await act(run, page, pointer.hover(page.tab, await aim_at(run, page.tab, options.target, enabled=False)))


@stage(needs=["page"], page="exclusive", options=Drag)
async def drag(run: Run, page: Waiter, options: Drag) -> Account:
    """Drag one element onto another."""
    source, destination = (
        await aim_at(run, page.tab, options.target),
        await aim_at(run, page.tab, options.to, enabled=False),
    )
    return await act(run, page, pointer.drag(page.tab, source, destination))


async def _as_redrawn(page: Waiter, handle: elements.Handle) -> elements.Handle | None:
    """The element, or the one that has taken its place under the same id."""
    if await handle.call("connected"):
        return handle
    if not (name := await handle.call("attr", "id")):
        return None
    found, count = await elements.by_locator(page.tab, parse_target(f"[id={json.dumps(name)}]"), 1)
    return found[0] if count == 1 else None


async def _tick(run: Run, page: Waiter, target: str, wanted: bool) -> Account:
    aim = await aim_at(run, page.tab, target)
    state = await aim.handle.call("checked")
    if state is None:
        raise AfhttpError(
            "element_unsuitable", f"{await aim.handle.call('describe')} is no checkbox, radio button or switch"
        )
    if state == wanted:
        return {"checked": wanted, "changed": False}
    account = await act(run, page, pointer.click(page.tab, aim))
    if stayed(account) and (box := await _as_redrawn(page, aim.handle)) and await box.call("checked") == (not wanted):
        raise AfhttpError("input_rejected", f"it was clicked, and is still {'unticked' if wanted else 'ticked'}")
    return {"checked": wanted, "changed": True} | account


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def check(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Tick a box or a switch."""
    return await _tick(run, page, options.target, True)


@stage(needs=["page"], page="exclusive", options=OnTarget)
async def uncheck(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Untick a box or a switch."""
    return await _tick(run, page, options.target, False)


@stage(needs=["page"], page="exclusive", options=Scroll, harmless=True)
async def scroll(run: Run, page: Waiter, options: Scroll) -> Account:
    """Scroll the page or a panel."""
    main = page.tab.frames.main
    if options.selector:
        panel = await find(run, page.tab, options.selector)
    else:
        found = await elements.by_expression(main, f"{PROBE}?.scroller() ?? document.scrollingElement")
        panel = elements.Handle(main, found["objectId"])
    return await act(run, page, panel.call("scrollBy", *_DIRECTIONS[options.direction], options.pixels))


@stage(needs=["page"], page="exclusive", options=OnTarget, harmless=True)
async def scrollintoview(run: Run, page: Waiter, options: OnTarget) -> Account:
    """Scroll to an element."""
    handle = await find(run, page.tab, options.target)
    if not await handle.call("visible"):
        raise pointer.obstacle({"obstacle": "hidden", "self": await handle.call("describe")})
    return await act(run, page, handle.call("scrollTo"))
