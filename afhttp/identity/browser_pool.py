"""The browsers that are running, one for each set of launch options."""

import asyncio

from afhttp.browser.browser import Browser
from afhttp.browser.context import Context
from afhttp.browser.launch.source import LaunchOptions, remove_orphaned_folders
from afhttp.browser.page_scripts import probe_source
from afhttp.content.detect.patterns import PATTERNS
from afhttp.protocol.effort import CORES

MAX_IDLE_BROWSERS = 3
MAX_TABS = 4 * CORES


class BrowserPool:
    def __init__(self, keep_spares: bool) -> None:
        self.tab_slots = asyncio.Semaphore(MAX_TABS)
        self._keep_spares = keep_spares
        self._browsers: dict[LaunchOptions, Browser] = {}
        """The most recently used comes last."""
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def pids(self) -> list[int]:
        return [browser.source.pid for browser in self._browsers.values() if browser.alive and browser.source.pid]

    @property
    def latest(self) -> Browser | None:
        return next((it for it in reversed(self._browsers.values()) if it.alive and it.source.pid), None)

    def browser_for(self, options: LaunchOptions) -> Browser:
        """Returns at once; a new browser starts in the background."""
        browser = self._browsers.pop(options, None)
        if browser is None or not browser.alive:
            if browser is not None:
                self._close(browser)
            remove_orphaned_folders()
            browser = Browser(options, probe_source(PATTERNS), self._keep_spares)
        idle = [key for key, other in self._browsers.items() if not other.users]
        for key in idle[: max(0, len(idle) + 1 - MAX_IDLE_BROWSERS)]:
            self._close(self._browsers.pop(key))
        self._browsers[options] = browser
        return browser

    async def dispose(self, browser: Browser, context: Context) -> None:
        browser.dispose(context)
        launch = browser.source.options
        if launch.has_one_identity or (launch.headed and not browser.users):
            # A provider's release goes on by itself, and must not hold a call past its deadline.
            await asyncio.wait([self.retire(browser)], timeout=0.4 if launch.provider else None)

    def retire(self, browser: Browser) -> asyncio.Task[None]:
        """Close a browser that nobody else has a use for: it is one identity's own, or has a window."""
        self._browsers = {options: other for options, other in self._browsers.items() if other is not browser}
        return self._close(browser)

    def _close(self, browser: Browser) -> asyncio.Task[None]:
        self._closing.add(task := asyncio.create_task(browser.close()))
        task.add_done_callback(self._closing.discard)
        return task

    async def close(self) -> None:
        while self._browsers:
            self._close(self._browsers.popitem()[1])
        await asyncio.gather(*self._closing)
