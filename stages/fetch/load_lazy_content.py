"""Scrolls for the parts that load late, and reports how sure the wait was.

Every reading of the page starts here, so this is also where a document that replaced the last one is waited for.
"""

from afhttp.browser.page import Page
from afhttp.browser.readiness.lazy_load import load_lazy_parts
from afhttp.engine.stage import stage
from afhttp.page.warnings import report_readiness
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.browser_entry import FALL_BACK
from afhttp.runtime.run import Run


@stage(needs=["page"], gives="whole_page", page="exclusive", on_failure=FALL_BACK)
async def load_lazy_content(run: Run, page: Page) -> Page:
    tab, auto, partial = page.tab, run.options.wait.mode == "auto", None
    while True:
        if page.waiter.settled_version != tab.frames.version:
            await page.settle(run.deadline)
        commits = tab.frames.commits
        if auto and tab.has_document and not page.waiter.timed_out:
            partial = await load_lazy_parts(page.waiter, run.deadline.last_call)
        if (commits, page.waiter.settled_version) == (tab.frames.commits, tab.frames.version):  # A scroll can navigate.
            break
    if (
        page.waiter.timed_out
        and tab.main_request
        and tab.main_request.open
        and not (page.waiter.verdict and page.waiter.verdict.text)
    ):
        raise AfhttpError("navigation_timeout", "time ran out before the document had anything to show")
    tab.check()
    if partial:
        run.warn("content_partial", partial)
    report_readiness(run, page, feed_cut=partial is not None)
    return page
