"""Whose cookies a call uses.

Up to three places hold them: this object, a browser context, and a file. `sync` brings them together by changes and
never by overwriting, so a deletion travels like any other change, and parallel callers do not undo each other.
"""

import asyncio
import contextlib
import itertools
from dataclasses import replace

from afhttp.browser import page_scripts
from afhttp.browser.browser import Browser
from afhttp.browser.cdp.connection import Params
from afhttp.browser.context import Context
from afhttp.browser.launch.source import LaunchOptions
from afhttp.browser.tab import Tab
from afhttp.identity.browser_pool import BrowserPool
from afhttp.identity.warm_contexts import OpenContext, WarmContexts
from afhttp.profiles.cookies import Cookie, CookieJar
from afhttp.profiles.folders import Profile
from afhttp.profiles.state import Area, State, StateFile, changes_between
from afhttp.protocol.endpoints import Endpoint
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Response

_tenants = itertools.count(1)
_SYNC_PATIENCE_S = 5.0
_WATCH_S = 1.0  # A page can set a cookie at any time, and the browser does not say when it has.


class Identity:
    def __init__(
        self,
        pool: BrowserPool,
        file: StateFile | None = None,
        profile: Profile | None = None,
        areas: tuple[Area, ...] = (),
        endpoint: Endpoint | None = None,
        warm: WarmContexts | None = None,
    ) -> None:
        """areas: the kinds of web storage that the file keeps.

        endpoint: a browser that is the identity. Its cookies are its owner's, and this object only mirrors them.
        warm: where it may get a context from, and leave its own.
        """
        self.endpoint = endpoint
        self.profile = profile
        self._keeps_cookies = file is not None or endpoint is not None
        self.on_disk = file is not None
        self.file_path = file.path if file else None
        self.users = 0
        self.state = file.read() if file else State()
        self._pool = pool
        self._warm = warm
        self._tenant = next(_tenants)
        self._file = file
        self._areas = areas
        self._unsaved = State()
        self._open: OpenContext | None = None
        self._syncing = asyncio.Lock()
        self._opening = asyncio.Lock()
        self._watcher: asyncio.Task[None] | None = None

    @property
    def keeps_cookies(self) -> bool:
        """Whether anything will read its cookies later, so that the browser's have to be fetched."""
        return self._keeps_cookies

    def keep_cookies(self) -> None:
        self._keeps_cookies = True

    @property
    def context(self) -> Context | None:
        return self._open.context if self._open and self._open.browser.alive else None

    @property
    def browser(self) -> Browser | None:
        return self._open.browser if self._open and self._open.browser.alive else None

    async def connect(self) -> Context:
        return await self.context_for(LaunchOptions(endpoint=self.endpoint))

    async def cookies(self) -> list[Cookie]:
        if self.endpoint:
            await self.connect()
        if self.keeps_cookies:
            await self.sync()
        return list(CookieJar(self.state.live_cookies))

    async def sync(self, changes: State | None = None) -> None:
        """Take in what the browser and the file have changed, and give them both `changes`."""
        async with self._syncing:
            known, context, changes = self.state.live_cookies, self.context, changes or State()
            if self.endpoint and changes.cookies and not context:
                raise AfhttpError(
                    "cdp_unavailable", "the browser went away, or changed profile, before it had the new cookies"
                )
            browsers, files = State(), State()
            if context and self.keeps_cookies:
                # A browser that has just died, or has hung, takes nothing with it. Someone else's is the only copy.
                try:
                    theirs = await asyncio.wait_for(context.cookies(), None if self.endpoint else _SYNC_PATIENCE_S)
                    browsers = changes_between(known, map(Cookie.from_cdp, theirs))
                except (AfhttpError, TimeoutError):
                    if self.endpoint:
                        raise
            if self._file:
                files = changes_between(known, self._file.read().live_cookies)
                storage, self._unsaved.storage = self._unsaved.storage, {}
                for place, items in changes.storage.items():
                    storage[place] = storage.get(place, {}) | items
                kept = {place: items for place, items in storage.items() if place[1] in self._areas}
                if ours := State(browsers.cookies | changes.cookies, kept, self._unsaved.user_agent):
                    await asyncio.to_thread(self._file.merge, ours)
                    self._unsaved.user_agent = None
            news = {
                key: cookie for key, cookie in files.cookies.items() if key not in browsers.cookies
            } | changes.cookies
            if context and news:
                old = self.state.cookies | browsers.cookies
                gone = [replace(cookie, expires=1) for key in news if not news[key] and (cookie := old.get(key))]
                await context.set_cookies([cookie.to_cdp() for cookie in (*gone, *filter(None, news.values()))])
            self.state.apply(State(browsers.cookies | news, changes.storage))

    async def load(self, state: State) -> None:
        await self.sync(state)
        if self.context:
            await self._seed_local_storage(self.context, state)

    async def context_for(self, launch: LaunchOptions) -> Context:
        launch = replace(launch, user_data_dir=self.profile.path / "browser") if self.profile else launch
        launch = replace(launch, tenant=self._tenant) if launch.provider else launch
        async with self._opening:
            if self._open and (replace(self._open.launch, tenant=launch.tenant) != launch or not self.context):
                if self.context and self.users > 1:
                    raise AfhttpError(
                        "option_conflict", "this identity is in use, in a browser with other launch options"
                    )
                await self._close_context()
            if self._open is None:
                self._open = await self._furnished(launch)
                self._watcher = asyncio.create_task(self._watch()) if self._file or launch.hosted else None
            return self._open.context

    async def _furnished(self, launch: LaunchOptions) -> OpenContext:
        opened = await self._warm.take(launch) if self._warm else None
        browser = opened.browser if opened else self._pool.browser_for(launch)
        try:
            opened = opened or OpenContext(browser, await browser.take_context(), launch)
            await self._furnish(browser, opened.context)
        except BaseException:
            if opened:
                browser.dispose(opened.context)
            if launch.endpoint or launch.provider:
                self._pool.retire(browser)
            raise
        return opened

    async def _furnish(self, browser: Browser, context: Context) -> None:
        if self.endpoint:
            self.state = State(user_agent=browser.user_agent)
            return
        if self.profile:  # The jar is the truth: it also has the session cookies, and the HTTP path's latest.
            await context.clear_cookies()
        else:
            await self._seed_local_storage(context, self.state)
        if cookies := await self.cookies():
            await context.set_cookies([cookie.to_cdp() for cookie in cookies])
        if self.keeps_cookies and self.state.user_agent != browser.user_agent:
            self.state.user_agent = self._unsaved.user_agent = browser.user_agent

    async def _seed_local_storage(self, context: Context, state: State) -> None:
        """Storage is written from a document of its origin, so each gets an empty one that no server hears of."""
        if origins := {
            origin: items for (origin, area), items in state.storage.items() if area == "localStorage" and items
        }:
            tab = await context.new_tab()
            try:
                tab.session.post("Network.setBypassServiceWorker", bypass=True)
                for origin, items in origins.items():
                    with contextlib.suppress(AfhttpError):
                        await tab.navigate(
                            Response(f"{origin}/", 200, {"content-type": "text/html"}, b"<link rel=icon href=data:,>")
                        )
                        await tab.evaluate(page_scripts.call("web_storage", "localStorage", "add", None, items))
            finally:
                context.close_tab(tab)

    def follow(self, tab: Tab, session: bool) -> None:
        """Keep a copy of web storage as the tab changes it. That also catches an origin that it only passes through."""

        def stored(change: str, params: Params) -> None:
            place = params["storageId"]
            area: Area = "localStorage" if place["isLocalStorage"] else "sessionStorage"
            origin = place.get("storageKey", "").removesuffix("/")
            if "^" in origin or not origin.startswith("http"):
                return  # `^` marks a third party's partition, which the format has no place for.
            items = self.state.storage.setdefault((origin, area), {})
            changed: dict[str, str | None] = (
                dict.fromkeys(items) if change == "ItemsCleared" else {params["key"]: params.get("newValue")}
            )
            for name, value in changed.items():
                if value is None:
                    items.pop(name, None)
                else:
                    items[name] = value
            if self._file:  # Item by item, since another process may keep other items of this origin there.
                self._unsaved.storage.setdefault((origin, area), {}).update(changed)

        if self.on_disk or session:
            tab.watch_storage(stored)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_S)
            with contextlib.suppress(AfhttpError, OSError):  # The next command's own sync reports it.
                await asyncio.shield(self.sync())

    async def _close_context(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        opened, self._open = self._open, None
        if opened:
            await self._pool.dispose(opened.browser, opened.context)

    def leave_warm(self, tab: Tab) -> None:
        """Give up the context for another to use, once the one tab that it has is emptied."""
        if self._warm and self._open and tab.backend.is_chromium and self._warm.keep(self._open, tab):
            self._open = None

    async def rest(self) -> None:
        """Give up the browser context, and keep the cookies."""
        await self.sync()
        if self.users == 1:
            await self._close_context()

    async def close(self) -> None:
        try:
            if self._file and self._open:
                await self.sync()
        finally:
            await self._close_context()
