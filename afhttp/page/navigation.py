"""Taking a tab to a page for `open`, `reload`, `back`, `forward` and `tab new`."""

import contextlib
from collections.abc import Awaitable

from afhttp.browser import captures
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.content.detect.walls import MAX_WALL_CHARS
from afhttp.page.actions import act, location_of
from afhttp.protocol import urls
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request, Response
from afhttp.request.prepare import prepare
from afhttp.runtime.retry import with_retries
from afhttp.runtime.run import Run


async def name_site(run: Run, tab: Tab, url: str) -> Request:
    """The request for a URL. In a session the policy starts afresh from it; in a pipeline it must pass the policy."""
    named = await prepare(url, run.options, run.caller, run.redactor)
    if not run.tabs.outlives_call:
        run.outbound.policy.admit(named.request.url)
    else:
        if None in run.tabs.headers and named.request.url.startswith("http"):
            run.tabs.headers[urls.origin_of(named.request.url)] = run.tabs.headers.pop(None)
        run.tabs.apply_settings(tab, named.policy)
    return Request(named.request.url)


async def arrive(run: Run, page: Page, moving: Awaitable[None]) -> ActionResult:
    tab = page.tab
    if tab.frames.commits and tab.frames.main.leaving_since is None and not await tab.responds():
        tab.session.post("Runtime.terminateExecution")
    result = await act(run, page, moving, follows_popup=False)
    result.pop("navigated", None)
    result |= await location_of(tab)
    if (
        "dialog" not in result
        and tab.shows_html
        and (not page.waiter.verdict or page.waiter.verdict.text <= MAX_WALL_CHARS)
    ):
        with contextlib.suppress(AfhttpError):  # It has moved on already.
            document = await run.read(captures.main_response(tab), await captures.snapshot(tab))
            if wall := document.reading.wall:
                result["page_kind"] = wall.kind
                run.warn(wall.kind, wall.detail)
    return result


async def open_url(run: Run, page: Page | None, url: str) -> ActionResult:
    urls.normalise(url)  # Before a tab is opened for it.
    page = page or await run.open_tab()
    tab = page.tab
    request = await name_site(run, tab, url)

    async def attempt() -> Response:
        await run.tabs.navigate(tab, request)
        return captures.main_response(tab)

    async def moving() -> None:
        run.awaiting("the response")
        await with_retries(run, attempt)

    return await arrive(run, page, moving())


async def step_through_history(run: Run, page: Page, step: int) -> ActionResult:
    tab = page.tab
    history = await tab.session.send("Page.getNavigationHistory")
    index = history["currentIndex"] + step
    if not 0 <= index < len(history["entries"]) or (index == 0 and history["entries"][0]["url"] == urls.BLANK):
        raise AfhttpError("no_history", f"this tab has no {'earlier' if step < 0 else 'later'} page")
    entry = history["entries"][index]
    with contextlib.suppress(AfhttpError):  # The old policy then judges it.
        await name_site(run, tab, entry["url"])
    return await arrive(run, page, tab.move("Page.navigateToHistoryEntry", entryId=entry["id"]))
