"""Finding the elements of a live page by ref or locator, and calling scripts on them."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Any

import orjson

from afhttp.browser import page_scripts
from afhttp.browser.cdp.connection import Params, raise_if_thrown
from afhttp.browser.frames import Frame
from afhttp.browser.input import refs
from afhttp.browser.tab import Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.targets import Locator

GROUP = "afhttp"


@dataclass
class Handle:
    frame: Frame
    object_id: str

    async def call(self, method: str, *arguments: object) -> Any:
        """Run a method of `element.js` on the element."""
        return await self.frame.session.call(self.object_id, page_scripts.script("element"), method, *arguments)

    async def related(self, method: str) -> "Handle | None":
        """Like `call`, for a method that gives another element."""
        reply = await self.frame.session.send(
            "Runtime.callFunctionOn",
            objectId=self.object_id,
            functionDeclaration=page_scripts.script("element"),
            arguments=[{"value": method}],
            objectGroup=GROUP,
        )
        raise_if_thrown(reply)
        return Handle(self.frame, reply["result"]["objectId"]) if "objectId" in reply["result"] else None

    async def backend_id(self) -> int:
        return int(
            (await self.frame.session.send("DOM.describeNode", objectId=self.object_id))["node"]["backendNodeId"]
        )

    async def box(self) -> dict[str, float]:
        """The element's bounding box, relative to the main frame's viewport."""
        box, inner = await self.call("box"), self
        while owner := await inner.owner():
            box, inner = box | await owner.call("origin", box["x"], box["y"]), owner
        return dict(box)

    async def owner(self) -> "Handle | None":
        """The `iframe` that this element's document is in."""
        parent = self.frame.parent
        if parent is None:
            return None
        return await by_backend_id(
            parent, (await parent.session.send("DOM.getFrameOwner", frameId=self.frame.id))["backendNodeId"]
        )


async def by_backend_id(frame: Frame, backend_id: int) -> Handle:
    reply = await frame.session.send(
        "DOM.resolveNode", backendNodeId=backend_id, objectGroup=GROUP, executionContextId=await frame.own_world()
    )
    return Handle(frame, reply["object"]["objectId"])


async def by_ref(tab: Tab, ref: str) -> Handle:
    referent = tab.refs.look_up(ref)
    frame = tab.frames.by_id.get(referent.frame_id)
    if frame is None or frame.loader_id != referent.loader_id:
        raise refs.stale(ref, "its page is gone, or is in another tab")
    with contextlib.suppress(AfhttpError):
        handle = await by_backend_id(frame, referent.backend_id)
        if await frame.session.call(handle.object_id, "function () { return this.isConnected }"):
            return handle
    tab.check()
    raise refs.stale(ref, "the page has removed or replaced that element")


async def by_expression(frame: Frame, expression: str, apart: bool = False) -> Params:
    context: Params = {}
    if apart:
        context["contextId"] = await frame.own_world()
    elif frame.parent:
        context["contextId"] = frame.context_id
    reply = await frame.session.send("Runtime.evaluate", expression=expression, objectGroup=GROUP, **context)
    raise_if_thrown(reply)
    return dict(reply["result"])


async def _located(frame: Frame, expression: str, apart: bool) -> tuple[int, int, Frame, str]:
    """The matches' rank, their number, and a handle on their array."""
    matches = (await by_expression(frame, expression, apart))["objectId"]
    rank, count = await frame.session.call(matches, "function () { return [this.rank, this.length] }")
    return int(rank), int(count), frame, matches


async def _has_closed_roots(tab: Tab, frame: Frame) -> bool:
    """Whether the frame has closed shadow roots. Only the probe, in the page's own world, can see into those."""
    return frame.tampered_since is None and await tab.ask_probe("hasClosedRoots", frame=frame) is True


async def by_locator(tab: Tab, locator: Locator, limit: int) -> tuple[list[Handle], int]:
    """Up to `limit` of the best matches in all frames and shadow roots, and how many there are.

    Those that can be seen are better than those that cannot, and an exact text better than a partial one.
    """
    expression = f"{page_scripts.script('locate')}({orjson.dumps([locator.by, locator.value]).decode()})"

    async def search(frame: Frame) -> tuple[int, int, Frame, str]:
        try:
            return await _located(frame, expression, apart=not await _has_closed_roots(tab, frame))
        except AfhttpError as error:
            if "SyntaxError" in error.message:
                raise AfhttpError("selector_invalid", f"{locator.value!r} is not a valid CSS selector") from None
            if frame.parent is None:
                raise
            return 0, 0, frame, ""

    frames = [it for it in tab.frames.by_id.values() if not it.parent or (it.context_id and not it.is_tracker)]
    ranked = await asyncio.gather(*map(search, frames))
    best = max((rank for rank, count, *_ in ranked if count), default=0)
    handles: list[Handle] = []
    for _, count, frame, matches in (entry for entry in ranked if entry[0] == best):
        for index in range(min(count, limit - len(handles))):
            pick = f"function () {{ return this[{index}] }}"
            reply = await frame.session.send(
                "Runtime.callFunctionOn", objectId=matches, functionDeclaration=pick, objectGroup=GROUP
            )
            handles.append(Handle(frame, reply["result"]["objectId"]))
    return handles, sum(count for rank, count, *_ in ranked if rank == best)
