"""Runs the caller's scripts in the finished page."""

from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.runtime.run import Run


@stage(needs=["page"], page="exclusive", changes_page=True, when=lambda run, _: run.options.evaluate_after_wait)
async def evaluate_after_wait(run: Run, page: Page) -> None:
    for script in run.options.evaluate_after_wait:
        run.awaiting("the script to finish")
        version = page.tab.frames.version
        await page.evaluate(run.with_inputs(script))
        if run.options.wait.mode == "auto" or page.tab.frames.version != version:
            await page.settle(run.deadline)
