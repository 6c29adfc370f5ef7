"""Waits until the page is done, in the way that `--wait` asks."""

import time

from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.runtime.browser_entry import FALL_BACK
from afhttp.runtime.run import Run

_SATISFIED_BY = {"auto": "network_quiet_dom_text_stable", "idle": "network_idle_event"}


@stage(needs=["opened_page"], gives="page", on_failure=FALL_BACK)
async def wait_readiness(run: Run, page: Page) -> Page:
    wait, trace = run.options.wait, run.trace
    trace.wait_mode = wait.mode
    run.awaiting("the page to finish")
    if await page.waiter.wait(wait, run.deadline.last_call):
        trace.wait_satisfied_by = _SATISFIED_BY.get(wait.mode, wait.mode)
    trace.navigation_duration_ms = round((time.monotonic() - page.tab.navigation_started) * 1000)
    return page
