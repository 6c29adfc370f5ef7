"""Browser contexts that one page of a batch leaves to the next, emptied of all but connections and cached assets.

A new context costs a renderer process and a cold cache. A context is kept only when everything that its page could
have left behind can be removed; on any doubt it is closed.
"""

import asyncio
import re
from dataclasses import dataclass, replace

from afhttp.browser.browser import Browser
from afhttp.browser.context import Context
from afhttp.browser.launch.source import LaunchOptions
from afhttp.browser.network import Traffic
from afhttp.browser.tab import Tab
from afhttp.identity.browser_pool import MAX_TABS, BrowserPool
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import is_static

_WIPE_S = 2.0
_ASSETS = ("Script", "Stylesheet", "Image", "Font", "Media")
_ALWAYS_ASKED_AGAIN = re.compile(r"no-cache|max-age=0\b")
_OWN_HEADERS = ("cookie", "authorization", "x-")


@dataclass
class OpenContext:
    browser: Browser
    context: Context
    launch: LaunchOptions


def _taints_cache(traffic: Traffic) -> bool:
    """Whether the cache may now hold an answer that the next page would not have been given."""
    headers, control = traffic.response_headers, traffic.response_headers.get("cache-control", "").lower()
    has_validator = "etag" in headers or "last-modified" in headers
    is_kept = traffic.status in (301, 308) or "max-age" in control or "expires" in headers or has_validator
    if not is_kept or "no-store" in control:
        return False
    if _ALWAYS_ASKED_AGAIN.search(control):
        if not has_validator:
            return False
    elif "set-cookie" in headers or "private" in control:
        return True
    is_personal = any(name.lower().startswith(_OWN_HEADERS) for name in traffic.request_headers)
    return is_personal and not (traffic.resource_type in _ASSETS and is_static(headers))


def _may_yet_be_answered(traffic: Traffic) -> bool:
    """A beacon, or a `fetch` with `keepalive`, outlives its page, and its answer may set a cookie."""
    return traffic.state == "pending" and traffic.resource_type in ("Ping", "Fetch")


async def _wipe(context: Context, tab: Tab) -> bool:
    """Returns whether the context is as good as new."""
    origins = tab.frames.origins
    async with asyncio.timeout(_WIPE_S):
        await tab.silence()
        if tab.had_service_worker or any(map(_may_yet_be_answered, tab.network.open.values())):
            return False
        if tab.network.dropped or any(map(_taints_cache, tab.network.exchanges)):
            await tab.session.send("Network.clearBrowserCache")
        successor = await context.pass_on(tab, keep_tab=len(origins) == 1)
        # An origin that is none stands for all of them, partitions included.
        await successor.session.send("Storage.clearDataForOrigin", origin="*", storageTypes="all")
        await context.clear_cookies()
    return True


class WarmContexts:
    def __init__(self, pool: BrowserPool) -> None:
        self._pool = pool
        self._kept: list[tuple[OpenContext, asyncio.Task[bool]]] = []

    def keep(self, opened: OpenContext, tab: Tab) -> bool:
        """Wipe a context in the background and keep it for the next page. Returns False if enough are kept already."""
        if len(self._kept) >= MAX_TABS:
            return False
        self._kept.append((opened, asyncio.create_task(self._wiped(opened.context, tab))))
        return True

    async def _wiped(self, context: Context, tab: Tab) -> bool:
        try:
            return await _wipe(context, tab)
        except (AfhttpError, TimeoutError):
            return False

    async def take(self, launch: LaunchOptions) -> OpenContext | None:
        while self._kept:
            opened, wiping = entry = self._kept.pop(0)
            try:
                is_clean = await asyncio.shield(wiping)
            except asyncio.CancelledError:
                self._kept.append(entry)
                raise
            if is_clean and opened.browser.alive and replace(opened.launch, tenant=launch.tenant) == launch:
                return opened
            await self._pool.dispose(opened.browser, opened.context)
        return None

    async def close(self) -> None:
        while self._kept:
            opened, wiping = self._kept.pop()
            wiping.cancel()
            await self._pool.dispose(opened.browser, opened.context)
