"""Takes a clean tab and opens the page in it."""

import asyncio
import time

from afhttp.browser.captures import main_response
from afhttp.browser.handed_page import handing_over, needs_relay
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.engine.stage import stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request, Response
from afhttp.runtime.browser_entry import FALL_BACK, BrowserEntry
from afhttp.runtime.retry import with_retries
from afhttp.runtime.run import Run


async def _open(run: Run, tab: Tab, opening: Request | Response) -> None:
    context = run.tabs.identity.context
    if isinstance(opening, Request) or context is None:
        await run.tabs.navigate(tab, opening)
        return
    may_relay = not (context.shared or run.options.allowed_domains or run.outbound.proxies.for_url("http://127.0.0.1/"))
    if needs_relay(opening) and not may_relay and run.outbound.request.repeatable:
        await run.tabs.navigate(tab, Request(opening.url))
        return
    async with handing_over(context, tab, opening, may_relay):
        await run.tabs.navigate(tab, opening)


@stage(needs=["browser_entry"], gives="opened_page", on_failure=FALL_BACK)
async def navigate(run: Run, entry: BrowserEntry) -> Page:
    run.trace.render_decision = "browser"
    run.awaiting("a free tab")
    await run.take_tab_slot()
    try:
        # With an HTTP result in hand, a browser that hangs must leave time to write it.
        async with asyncio.timeout(run.deadline.last_call - time.monotonic() if entry.can_fall_back else None):
            page = await run.open_tab(entry.suspect_wall)
            tab, run.trace.render_used = page.tab, True

            async def attempt() -> Response:
                await _open(run, tab, entry.opening)
                return main_response(tab)

            run.awaiting("the response")
            await with_retries(run, attempt)
    except TimeoutError:
        raise AfhttpError("navigation_timeout", "the page did not open in time") from None
    except AfhttpError as error:
        if entry.http_failure and error.code in ("render_unavailable", "browser_launch_failed"):
            raise entry.http_failure from None  # The browser was only a second try.
        raise
    run.trace.main_request_observed = tab.main_request is not None
    return page
