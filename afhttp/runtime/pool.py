"""The browsers that are running, one for each set of launch options."""

import asyncio
import os
import shutil
from collections.abc import Mapping

from afhttp.browser.browser import Browser
from afhttp.browser.discovery import find_browser
from afhttp.browser.launch import LaunchOptions, remove_orphaned_folders
from afhttp.browser.scripting import probe_source
from afhttp.content.loading import PATTERNS
from afhttp.protocol.caller import Caller
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import CallOptions
from afhttp.runtime.outbound import Outbound

MAX_IDLE_BROWSERS = 3
MAX_TABS = 4 * max(2, os.cpu_count() or 2)
_CALLER_VARIABLES = ("TZ", "LANG", "LANGUAGE")
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")


class BrowserPool:
    def __init__(self, keep_spares: bool) -> None:
        self.tab_slots = asyncio.Semaphore(MAX_TABS)
        self._keep_spares = keep_spares
        self._browsers: dict[LaunchOptions, Browser] = {}
        """The most recently used comes last."""
        self._found: dict[tuple[str | None, bool], str] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def pids(self) -> list[int]:
        return [browser.process.pid for browser in self._browsers.values() if browser.alive and browser.process.pid]

    def launch_options(self, options: CallOptions, outbound: Outbound, caller: Caller) -> LaunchOptions:
        env, proxies = caller.env, outbound.proxies
        named = options.browser_bin or env.get("AFHTTP_BROWSER_BIN")
        return LaunchOptions(
            _locate(named, caller) if named else self._find(env, options.headed),
            (*proxies.browser_args(), *options.browser_args),
            sandbox=os.geteuid() != 0 and env.get("AFHTTP_NO_SANDBOX") != "1",
            headed=options.headed,
            authorities=outbound.trust.authorities,
            env=tuple(
                (name, env[name]) for name in (*_CALLER_VARIABLES, *_DISPLAY_VARIABLES * options.headed) if name in env
            ),
            proxy_logins=tuple(proxy.netloc for proxy in (proxies.http, proxies.https) if proxy),
        )

    def _find(self, env: Mapping[str, str], headed: bool) -> str:
        key = env.get("PATH"), headed
        if key not in self._found or not os.path.exists(self._found[key]):
            self._found[key] = find_browser(env, headed)
        return self._found[key]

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

    async def retire(self, browser: Browser) -> None:
        """Close a browser that nobody else has a use for: it holds a profile's folder, or has a window."""
        self._browsers = {options: other for options, other in self._browsers.items() if other is not browser}
        await browser.close()

    def _close(self, browser: Browser) -> None:
        self._closing.add(task := asyncio.create_task(browser.close()))
        task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        while self._browsers:
            self._close(self._browsers.popitem()[1])
        await asyncio.gather(*self._closing)


def _locate(binary: str, caller: Caller) -> str:
    found = str(caller.path(binary)) if os.sep in binary else shutil.which(binary, path=caller.env.get("PATH"))
    if found is None:
        raise AfhttpError("browser_launch_failed", f"{binary} is not on the PATH")
    return found
