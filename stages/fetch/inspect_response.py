"""The response that the browser ended on, and any file that it downloaded."""

import contextlib

from afhttp.browser import captures
from afhttp.browser.page import Page
from afhttp.engine.stage import stage
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response
from afhttp.runtime.browser_entry import FALL_BACK
from afhttp.runtime.downloads import keep_download
from afhttp.runtime.run import Run


@stage(needs=["whole_page"], gives="page_response", page="shared", on_failure=FALL_BACK)
async def inspect_response(run: Run, page: Page) -> Response:
    tab = page.tab
    if tab.downloads and not page.outlives_call:
        download = await keep_download(run, captures.downloaded(tab, tab.downloads[-1]))
        if not tab.has_document:
            run.trace.capture_reason = "download"
            return download
    response = captures.main_response(tab)
    if not tab.shows_html:
        response.body = await captures.main_body(tab)
        if response.body is None:
            raise AfhttpError("navigation_timeout", "time ran out before the response was complete")
    elif "body" in run.wanted or response.may_be_cut(by_browser=True):
        with contextlib.suppress(AfhttpError):  # `capture_body` says that it is missing; the page can still be read.
            response.body = await captures.main_body(tab)
    return response
