"""`wait`: for something that no action started."""

import asyncio
import time

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult
from afhttp.page.targets import matches
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Wait
from afhttp.protocol.session_commands import WaitFor
from afhttp.protocol.targets import Locator, glob_matches, parse_target
from afhttp.runtime.run import Run

_POLL_S = 0.04
_LOAD_STATES = {"auto": Wait(), "load": Wait("load"), "networkidle": Wait("idle"), "domcontentloaded": Wait("ms")}


async def _holds(run: Run, page: Waiter, options: WaitFor) -> bool:
    tab = page.tab
    if options.url is not None:
        return glob_matches(options.url, tab.frames.main.url) and tab.frames.main.parsed
    try:
        if options.fn is not None:
            value = f"await ({options.fn}\n)"
            return bool(
                await tab.evaluate(run.with_inputs(f"(async it => !!((it = {value})?.call ? await it() : it))()"))
            )
        locator = parse_target(options.target) if options.target else Locator("text", options.text or "")
        handles, _ = await matches(run, tab, locator, limit=1)
        return bool(handles and await handles[0].call("visible"))
    except AfhttpError as error:
        passing = error.code == "cdp_error" or (error.code == "script_failed" and "SyntaxError" not in error.message)
        if not passing:
            raise
        return False


@stage(needs=["page"], page="exclusive", options=WaitFor, harmless=True)
async def wait(run: Run, page: Waiter, options: WaitFor) -> ActionResult:
    """Wait for an element, a text, an address, a load state, an expression or a time."""
    started, [(kind, what)] = time.monotonic(), options.given().items()
    give_up_at = run.deadline.at - 0.1 if page.lasting else run.deadline.last_call
    run.awaiting(f"{kind} {what}")
    try:
        async with asyncio.timeout(give_up_at - started):
            if options.load:
                await page.wait(_LOAD_STATES[options.load], run.deadline.at)
            elif options.target and options.target.isdecimal():
                await asyncio.sleep(int(options.target) / 1000)
            else:
                while not await _holds(run, page, options):
                    await asyncio.sleep(_POLL_S)
    except TimeoutError:
        unmatched = options.target and not options.target.isdecimal()
        raise AfhttpError(
            "wait_selector_unmatched" if unmatched else "wait_timeout", f"time ran out waiting for {kind} {what}"
        ) from None
    return {"waited_ms": round((time.monotonic() - started) * 1000)}
