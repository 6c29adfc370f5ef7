"""The tabs of one fetch or one session, and the settings that they share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from afhttp.browser import scripting
from afhttp.browser.interception import Rules
from afhttp.browser.launch import LaunchOptions
from afhttp.browser.refs import Refs
from afhttp.browser.tab import Tab
from afhttp.browser.waiting import Expectations, Waiter
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.traffic import Request, Response
from afhttp.protocol.values import Viewport
from afhttp.runtime.identity import Identity
from afhttp.runtime.outbound import Outbound
from afhttp.runtime.policy import Policy

MAX_TABS = 50


class TabSet:
    def __init__(self, identity: Identity, lasting: bool) -> None:
        self.identity = identity
        self.lasting = lasting
        """A session's tabs outlive each call: they may open popups, and their dialogs wait for an answer."""
        self.refs = Refs()
        self.viewport: Viewport | None = None
        self.settings: dict[str, dict[str, Any]] = {}
        self.routes: dict[str, Response | None] = {}
        self.headers: dict[urls.Origin | None, Mapping[str, str]] = {}
        """By origin. Those under None wait for the next URL that is opened."""
        self._pages: dict[str, Waiter] = {}
        """By tab id. The active one comes last."""
        self._opened = 0

    @property
    def pages(self) -> dict[str, Waiter]:
        """Without those that have closed themselves. One that has crashed stays, and says so."""
        for name, page in list(self._pages.items()):
            if page.tab.closed:
                del self._pages[name]
        return self._pages

    @property
    def active(self) -> Waiter | None:
        return next(reversed(self.pages.values()), None)

    def name_of(self, tab: Tab) -> str | None:
        return next((name for name, page in self.pages.items() if page.tab is tab), None)

    def named(self, name: str) -> Waiter:
        for known, page in self.pages.items():
            if name in (known, known[1:], page.tab.id):
                return page
        raise AfhttpError(
            "tab_not_found", f"there is no such tab; the open ones are: {', '.join(sorted(self.pages)) or 'none'}"
        )

    def activate(self, page: Waiter) -> None:
        if name := self.name_of(page.tab):
            self._pages[name] = self._pages.pop(name)
            page.tab.session.post("Page.bringToFront")

    async def open(
        self, launch: LaunchOptions, options: FetchOptions, outbound: Outbound, expectations: Expectations
    ) -> Waiter:
        if len(self.pages) >= MAX_TABS:
            raise AfhttpError("invalid_argument", f"a session holds at most {MAX_TABS} tabs", "Close one first.")
        tab = await (await self.identity.context_for(launch)).new_tab()
        if outbound.user_agent is not None:
            self.settings.setdefault("Network.setUserAgentOverride", {"userAgent": outbound.user_agent})
        if outbound.trust.insecure:
            self.settings["Security.setIgnoreCertificateErrors"] = {"ignore": True}
        self.viewport = self.viewport or options.viewport
        tab.max_bytes = options.max_response_bytes
        tab.network.keep_messages = {*["WebSocket"] * options.capture_ws, *["EventSource"] * options.capture_sse}
        rules = Rules(
            outbound.policy,
            bool(outbound.proxies.passwords),
            options.allowed_domains,
            outbound.proxies.login,
            self.routes,
        )
        return self._adopt(tab, rules, expectations)

    def _adopt(self, tab: Tab, rules: Rules, expectations: Expectations) -> Waiter:
        page = Waiter(tab, expectations, lasting=self.lasting)
        self._opened += 1
        self._pages[f"t{self._opened}"] = page
        tab.refs, tab.dialogs.left_open, tab.interceptor.rules = self.refs, self.lasting, rules
        self.identity.follow(tab, session=self.lasting)
        if self.lasting:
            tab.on_popup = lambda popup: self._adopt_popup(page, popup)
        self.dress(tab)
        return page

    def _adopt_popup(self, opener: Waiter, popup: Tab) -> bool:
        if len(self.pages) >= MAX_TABS or opener.tab.interceptor.rules is None:
            return False
        active, popup.max_bytes = self.active, opener.tab.max_bytes
        self._adopt(popup, opener.tab.interceptor.rules, opener.expectations)
        if active and (name := self.name_of(active.tab)):  # It takes over only if an action opened it.
            self._pages[name] = self._pages.pop(name)
        return True

    def dress(self, tab: Tab, policy: Policy | None = None) -> None:
        """Bring a tab up to date with the settings, and give it a new policy if it is to open another site."""
        rules = tab.interceptor.rules
        assert rules and isinstance(rules.policy, Policy)
        policy = policy or rules.policy
        policy.headers = policy.headers | {origin: headers for origin, headers in self.headers.items() if origin}
        tab.govern(replace(rules, policy=policy, every_request=rules.every_request or policy.judges_every_request))
        if self.viewport and self.viewport != tab.viewport:
            tab.resize(self.viewport)
        for method, params in self.settings.items():
            tab.apply(method, **params)

    async def navigate(self, tab: Tab, opening: Request | Response) -> None:
        origin = urls.origin_text(opening.url)
        items = self.identity.state.storage.get((origin, "sessionStorage"))
        if not items:
            await tab.navigate(opening)
            return
        source = scripting.call("web_storage", "sessionStorage", "seed", origin, items)
        seeding = await tab.session.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        try:
            await tab.navigate(opening)
        finally:
            tab.session.post("Page.removeScriptToEvaluateOnNewDocument", **seeding)

    def close(self, page: Waiter) -> None:
        if name := self.name_of(page.tab):
            del self._pages[name]
            if self.identity.context and self.identity.lasting:  # Otherwise the whole context is about to go.
                self.identity.context.close_tab(page.tab)

    def pass_on(self, page: Waiter) -> None:
        """Leave a tab that has only been read from for the identity's next fetch, which saves a process's start."""
        if (name := self.name_of(page.tab)) and self.identity.context and not page.timed_out:
            self.identity.context.recycle(self._pages.pop(name).tab)

    def close_all(self) -> None:
        for page in list(self.pages.values()):
            self.close(page)
