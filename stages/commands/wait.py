"""`wait`: for something that no action started."""

import asyncio
import time
from typing import Annotated, Literal, TypedDict

from afhttp.browser.page import Page
from afhttp.engine.command import command
from afhttp.page.targets import matches
from afhttp.protocol.arguments import flag, positional
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Wait
from afhttp.protocol.options import MAX_MS, Options
from afhttp.protocol.targets import Locator, glob_matches, parse_target
from afhttp.runtime.run import Run

_POLL_S = 0.04
_LOAD_STATES = {"auto": Wait(), "load": Wait("load"), "networkidle": Wait("idle"), "domcontentloaded": Wait("ms")}


class WaitFor(Options):
    target: Annotated[str | None, positional("TARGET|MS", "An element to see, or a time to pass.")] = None
    text: Annotated[str | None, flag("Until the page shows this.", "TEXT")] = None
    url: Annotated[str | None, flag("Until the address matches; * stands for anything.", "GLOB")] = None
    load: Annotated[
        Literal["auto", "domcontentloaded", "load", "networkidle"] | None,
        flag("Until that state.", "auto|domcontentloaded|load|networkidle"),
    ] = None
    fn: Annotated[str | None, flag("Until this expression is true.", "JS")] = None

    def _contradiction(self) -> str | None:
        if len(self.given()) != 1 or None in self.given().values():
            return "give exactly one thing to wait for"
        return (
            "that time is too long" if self.target and self.target.isdecimal() and float(self.target) > MAX_MS else None
        )


class Waited(TypedDict):
    waited_ms: int


async def _holds(run: Run, page: Page, options: WaitFor) -> bool:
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


@command(changes_page=True, options=WaitFor, example="--text Done", harmless=True)
async def wait(run: Run, page: Page, options: WaitFor) -> Waited:
    """Wait for something that no action of yours started.

    That is an element, a text, an address, a load state, an expression or a time.
    """
    started, [(kind, what)] = time.monotonic(), options.given().items()
    give_up_at = run.deadline.at - 0.1 if page.outlives_call else run.deadline.last_call
    run.awaiting(f"{kind} {what}")
    try:
        async with asyncio.timeout(give_up_at - started):
            if options.load:
                await page.waiter.wait(_LOAD_STATES[options.load], run.deadline.at)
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
