"""From a command's target to the one element that it means."""

import asyncio
import time
from functools import partial

from afhttp.browser.input import elements
from afhttp.browser.input.elements import Handle
from afhttp.browser.input.mouse import Aim
from afhttp.browser.tab import Tab
from afhttp.page.observation import Element, page_elements, page_outline, review_refs
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.targets import Locator, parse_target
from afhttp.runtime.run import Run

APPEAR_PATIENCE_S = 1.0
OBSTACLE_PATIENCE_S = 3.0
_LISTED = 3


def patience(run: Run, seconds: float) -> float:
    """When to give up on a target: soon, since the page has settled, unless the caller set a timeout."""
    insists = "timeout_ms" in run.options.model_fields_set
    return run.deadline.last_call if insists else min(run.deadline.last_call, time.monotonic() + seconds)


def best_named(candidates: list[Element], name: str | None) -> list[Element]:
    if name is None:
        return candidates
    wanted, names = " ".join(name.split()), [" ".join(element.label.split()) for element in candidates]
    for fits in (wanted.__eq__, lambda it: it.lower() == wanted.lower(), lambda it: wanted.lower() in it.lower()):
        if found := [element for element, known in zip(candidates, names, strict=True) if fits(known)]:
            return found
    return []


async def _by_ref(run: Run, tab: Tab, ref: str) -> Handle:
    """The page is looked at afresh only if the words in and around the element have changed."""
    handle = await elements.by_ref(tab, ref)
    meaning = handle.frame.meanings.get(tab.refs.look_up(ref).backend_id)
    if meaning and not await handle.call("stillReads", *meaning.watched):
        review_refs(tab, await page_outline(run, tab))
        tab.refs.look_up(ref)
    return handle


async def matches(run: Run, tab: Tab, locator: Locator, limit: int = _LISTED) -> tuple[list[Handle], int]:
    """The first of the best matches, and how many there are."""
    if locator.by == "ref":
        return [await _by_ref(run, tab, locator.value)], 1
    if locator.by not in ("role", "label"):
        return await elements.by_locator(tab, locator, limit)
    known = list((await page_elements(run, tab))[1].values())
    if locator.by == "role":
        role = {"img": "image"}.get(locator.value, locator.value)
        found = best_named([element for element in known if element.role == role], locator.name)
    else:
        fields = [
            element
            for element in known
            if element.node.tag in ("input", "select", "textarea") or {"fill", "check"} & {*element.actions}
        ]
        found = best_named(fields, locator.value) or best_named(
            [element for element in known if element.actions], locator.value
        )
    return [await elements.by_ref(tab, element.ref) for element in found[:limit]], len(found)


async def find(run: Run, tab: Tab, target: str, give_up_at: float | None = None) -> Handle:
    locator, give_up_at = parse_target(target), give_up_at or patience(run, APPEAR_PATIENCE_S)
    run.awaiting(f"a match for {target}")
    while not (found := await matches(run, tab, locator))[1]:
        if time.monotonic() > give_up_at:
            raise AfhttpError("selector_unmatched", f"nothing matches {target}")
        await asyncio.sleep(0.05)
    handles, count = found
    if count > 1:
        named = [f"@{tab.refs.of(h.frame, await h.backend_id())} {await h.call('describe')}" for h in handles]
        raise AfhttpError("selector_ambiguous", f"{count} elements match {target}, such as {', '.join(named)}")
    if locator.by == "ref":
        run.durable_targets[target] = tab.refs.locators.get(locator.value) or await handles[0].call("path")
    run.awaiting("the page to take the input")
    return handles[0]


async def aim_at(run: Run, tab: Tab, target: str, enabled: bool = True) -> Aim:
    handle = await find(run, tab, target)
    if enabled and handle.frame.meanings:
        handle.frame.acted_on.add(await handle.backend_id())
    find_again = None if parse_target(target).by == "ref" else partial(find, run, tab, target)
    return Aim(handle, patience(run, OBSTACLE_PATIENCE_S), enabled, find_again)
