"""Waits until the page is done, in the way that `--wait` asks."""

import time

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run, fall_back

_SATISFIED_BY = {"auto": "network_quiet_dom_text_stable", "idle": "network_idle_event"}


@stage(needs=["opened_page"], gives="page", on_failure=fall_back)
async def wait_readiness(run: Run, page: Waiter) -> Waiter:
    wait, trace = run.options.wait, run.trace
    trace.wait_mode = wait.mode
    run.awaiting("the page to finish")
    if await page.wait(wait, run.deadline.last_call):
        trace.wait_satisfied_by = _SATISFIED_BY.get(wait.mode, wait.mode)
    trace.navigation_duration_ms = round((time.monotonic() - page.tab.navigation_started) * 1000)
    return page
