"""Takes a clean tab and opens the page in it."""

import asyncio
import time

from afhttp.browser.captures import main_response
from afhttp.browser.waiting import Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.runtime.retrying import with_retries
from afhttp.runtime.run import Route, Run, fall_back


@stage(needs=["route"], gives="opened_page", on_failure=fall_back)
async def navigate(run: Run, route: Route) -> Waiter:
    run.trace.render_decision = "browser"
    try:
        # With an HTTP result in hand, a browser that hangs must leave time to write it.
        async with asyncio.timeout(run.deadline.last_call - time.monotonic() if route.can_fall_back else None):
            run.awaiting("a free tab")
            await run.cleanup.enter_async_context(run.pool.tab_slots)
            page = await run.open_tab()
            tab, run.trace.render_used = page.tab, True

            async def attempt() -> Response:
                await run.tabs.navigate(tab, route.opening)
                return main_response(tab)

            run.awaiting("the response")
            await with_retries(run, attempt)
    except TimeoutError:
        raise AfhttpError("navigation_timeout", "the page did not open in time") from None
    except AfhttpError as error:
        if run.http_failure and error.code in ("render_unavailable", "browser_launch_failed"):
            raise run.http_failure from None  # The browser was only a second try.
        raise
    run.trace.main_request_observed = tab.main_request is not None
    return page
