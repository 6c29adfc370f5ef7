"""Fails the fetch when a selector that the caller gave matches nothing. The artifacts are still written."""

from afhttp.browser.page import Page
from afhttp.engine.stage import optional, stage
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.run import DOCUMENT, Document, Run


@stage(
    needs=[DOCUMENT, optional("whole_page")],
    when=lambda run, *_: run.options.expect or run.options.selector or run.options.wait.selector,
)
async def check_expectation(run: Run, document: Document, page: Page | None) -> None:
    options = run.options
    if options.wait.selector and not (page and page.waiter.selector_matched):
        raise AfhttpError("wait_selector_unmatched", f"{options.wait.selector!r} did not appear before the deadline")
    if not document.reading.expectation_met:
        raise AfhttpError("expectation_unmet", f"the final page has no match for {options.expect!r}")
    if not document.reading.selector_matched:
        raise AfhttpError("selector_unmatched", f"nothing visible on the page matches {options.selector!r}")
