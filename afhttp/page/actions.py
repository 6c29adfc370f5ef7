"""Acting on a page: the action, the wait for what it started, and the result that says what happened."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from afhttp.browser import captures
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.page.warnings import report_readiness, report_refusals
from afhttp.protocol.command_fields import ActionResult
from afhttp.protocol.errors import AfhttpError
from afhttp.runtime.downloads import keep_download
from afhttp.runtime.run import Run

Fields = TypeVar("Fields", bound=ActionResult)
_POPUP_PATIENCE_S = 1.0


def unresponsive() -> AfhttpError:
    return AfhttpError("page_unresponsive", "a script is keeping the page's main thread busy")


@overload
async def act(run: Run, page: Page, action: Awaitable[None], follows_popup: bool = True) -> ActionResult: ...
@overload
async def act(run: Run, page: Page, action: Awaitable[Fields], follows_popup: bool = True) -> Fields: ...
async def act(run: Run, page: Page, action: Awaitable[Any], follows_popup: bool = True) -> ActionResult:
    """Perform an action, and wait for what it starts. Any fields that the action returns join the result."""
    tab, started = page.tab, time.monotonic()
    commits, url, downloads = tab.frames.commits, tab.frames.main.url, len(tab.downloads)
    tab.begin_action()
    page.waiter.mark_activity(acted=True)
    result: ActionResult = {}

    async def perform() -> None:
        if own_fields := await action:
            result.update(own_fields)
        run.awaiting("the page to settle")
        await _settle(run, page)
        if follows_popup and (popup := await _popup(run, tab)):
            result["opened_tab"] = run.tabs.name_of(popup.tab) or ""
            run.tabs.activate(popup)
            await popup.tab.dialogs.unless_opened(_settle(run, popup))
        await tab.until(lambda: tab.closed or not tab.is_downloading)

    await tab.dialogs.unless_opened(perform())
    if tab.closed and (remaining := run.tabs.active):  # A sign-in popup, say, which has told its opener the news.
        result["closed_tab"] = True
        remaining.waiter.mark_activity(acted=True, since=started)
        await remaining.tab.dialogs.unless_opened(_settle(run, remaining))
    shown = run.tabs.active or page
    if shown.tab.dialogs.current:
        result["dialog"] = shown.tab.dialogs.current
    else:
        report_readiness(run, shown, since=started)
    report_refusals(run, tab, started)
    if any(file.state == "inProgress" for file in tab.downloads[downloads:]):
        result["download_state"] = "in_progress"
    finished = [file for file in tab.downloads[0 if page.outlives_call else downloads :] if file.state != "inProgress"]
    try:
        saved = [cast(Path, (await keep_download(run, captures.downloaded(tab, file))).body) for file in finished]
        if len(saved) > 1:
            result["download_files"] = saved
    finally:
        if page.outlives_call:
            for file in finished:
                tab.forget_download(file)
    if shown is not page or (commits, url) != (tab.frames.commits, tab.frames.main.url):
        result["navigated"] = True
        result |= await location_of(shown.tab)
    return result


def stayed(result: ActionResult) -> bool:
    """Whether the page that was acted on can still be asked what came of it."""
    return result.keys().isdisjoint({"dialog", "navigated"})


async def _settle(run: Run, page: Page) -> None:
    try:
        await page.settle(run.deadline)
    except AfhttpError:
        if not page.tab.closed:
            raise
    else:
        if page.waiter.timed_out and page.tab.frames.main.leaving_since is None and not await page.tab.responds():
            raise unresponsive()


async def _popup(run: Run, tab: Tab) -> Page | None:
    """The last tab that the action opened, once it has something to show."""
    with contextlib.suppress(TimeoutError, AfhttpError):
        async with asyncio.timeout(_POPUP_PATIENCE_S):
            await tab.until(lambda: len(tab.popups) >= tab.popups_expected)
    for popup in reversed(tab.popups):
        with contextlib.suppress(TimeoutError, AfhttpError):  # It closes if it turns out to be a download.
            async with asyncio.timeout(run.deadline.last_call - time.monotonic()):
                await popup.arrival()
        if name := run.tabs.name_of(popup):
            return run.tabs.pages[name]
    return None


async def location_of(tab: Tab) -> ActionResult:
    """The tab's URL, title and status. The browser is asked, since a dialog may hold the page."""
    request = tab.main_request
    return {
        "url": tab.frames.main.url[:2000],
        "title": (await tab.title())[:300],
        "status": request.status if request else None,
    }
