"""Runs the caller's scripts in the finished page."""

from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run


@stage(needs=["page"], page="exclusive", when=lambda run, _: run.options.evaluate_after_wait)
async def evaluate_after_wait(run: Run, page: Waiter) -> None:
    for script in run.options.evaluate_after_wait:
        run.awaiting("the script to finish")
        page.mark_activity(acted=True)
        version = page.tab.frames.version
        await page.tab.run_script(run.with_inputs(script))
        if run.options.wait.mode == "auto" or page.tab.frames.version != version:
            await page.settle(run.deadline.last_call)
