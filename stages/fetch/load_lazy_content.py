"""Scrolls for the parts that load late, and reports how sure the wait was.

Every reading of the page starts here, so this is also where a document that replaced the last one is waited for.
"""

from afhttp.browser.readiness.lazy_load import load_lazy_parts
from afhttp.browser.readiness.waiter import Waiter
from afhttp.engine.stage import stage
from afhttp.page.warnings import report_readiness
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.run import Run, fall_back


@stage(needs=["page"], gives="whole_page", page="exclusive", on_failure=fall_back)
async def load_lazy_content(run: Run, page: Waiter) -> Waiter:
    tab, auto, partial = page.tab, run.options.wait.mode == "auto", None
    while True:
        if page.settled_version != tab.frames.version:
            await page.settle(run.deadline.last_call)
        commits = tab.frames.commits
        if auto and tab.has_document and not page.timed_out:
            partial = await load_lazy_parts(page, run.deadline.last_call)
        if (commits, page.settled_version) == (tab.frames.commits, tab.frames.version):  # A scroll can navigate.
            break
    if page.timed_out and tab.main_request and tab.main_request.open and not (page.verdict and page.verdict.text):
        raise AfhttpError("navigation_timeout", "time ran out before the document had anything to show")
    tab.check()
    if partial:
        run.warn("content_partial", partial)
    report_readiness(run, page, feed_cut=partial is not None)
    return page
