"""Takes a clean tab and opens the page in it."""

import asyncio
import time

from afhttp.browser.captures import main_response
from afhttp.browser.interception import Rules
from afhttp.browser.tab import Tab
from afhttp.browser.waiting import Expectations, Waiter
from afhttp.engine.stage import stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.runtime.retrying import with_retries
from afhttp.runtime.run import Route, Run, fall_back

_NEED_ASSETS = {"screenshot", "observation", "network"}


async def _open_tab(run: Run) -> Tab:
    options, outbound = run.options, run.outbound
    run.awaiting("a free tab")
    await run.cleanup.enter_async_context(run.pool.tab_slots)
    run.awaiting("the browser to start")
    tab = run.tab = await run.cleanup.enter_async_context(run.browser().clean_tab())
    run.trace.render_used = True
    every_request = outbound.policy.judges_every_request or bool(outbound.proxies.passwords)
    rules = Rules(outbound.policy, every_request, options.allowed_domains, outbound.proxies.login)
    tab.configure(rules, outbound.user_agent, options.viewport, outbound.trust.insecure)
    tab.max_bytes = options.max_response_bytes
    tab.network.keep_messages = {*["WebSocket"] * options.capture_ws, *["EventSource"] * options.capture_sse}
    if cookies := [cookie.to_cdp() for cookie in outbound.jar]:
        await tab.set_cookies(cookies)
    return tab


@stage(needs=["route"], gives="opened_page", on_failure=fall_back)
async def navigate(run: Run, route: Route) -> Waiter:
    options = run.options
    run.trace.render_decision = "browser"
    try:
        # With an HTTP result in hand, a browser that hangs must leave time to write it.
        async with asyncio.timeout(run.deadline.last_call - time.monotonic() if route.can_fall_back else None):
            tab = await _open_tab(run)
            expectations = Expectations(
                options.readiness_min_text_bytes,
                options.readiness_idle_ms / 1000,
                options.readiness_stable_ms / 1000,
                with_assets=not _NEED_ASSETS.isdisjoint(run.wanted),
                selectors=tuple(filter(None, (options.expect, options.selector))),
                suspect_wall=route.suspect_wall,
            )
            waiter = Waiter(tab, expectations)

            async def attempt() -> Response:
                await tab.navigate(route.opening)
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
    return waiter
