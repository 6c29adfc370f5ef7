"""The tabs of one fetch or one session, and the settings that they share."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from afhttp.browser import page_scripts
from afhttp.browser.context import Context
from afhttp.browser.input.refs import Refs
from afhttp.browser.interception import Rules
from afhttp.browser.page import Page
from afhttp.browser.readiness.waiter import Expectations
from afhttp.browser.tab import Tab
from afhttp.identity.identity import Identity
from afhttp.identity.tab_loan import borrow
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Viewport
from afhttp.protocol.options import PageOptions
from afhttp.protocol.traffic import Request, Response
from afhttp.request.policy import Policy
from afhttp.request.prepare import Outbound

MAX_TABS = 50
_TAKE_UP_S = 2.0


class TabSet:
    def __init__(self, identity: Identity, outlives_call: bool) -> None:
        self.identity = identity
        self.outlives_call = outlives_call
        """A session's tabs outlive each call: they may open popups, and their dialogs wait for an answer."""
        self.refs = Refs()
        self.viewport: Viewport | None = None
        self.settings: dict[str, dict[str, Any]] = {}
        self.routes: dict[str, Response | None] = {}
        self.headers: dict[urls.Origin | None, Mapping[str, str]] = {}
        """By origin. Those under None wait for the next URL that is opened."""
        self._pages: dict[str, Page] = {}
        """By tab id. The active one comes last."""
        self._opened = 0
        self._loan: tuple[Tab, contextlib.ExitStack] | None = None
        """The tab that `--tab` named, and what puts it back as it was."""

    @property
    def pages(self) -> dict[str, Page]:
        """The open pages by tab name. One that has crashed stays, so that it can say so."""
        for name, page in list(self._pages.items()):
            if page.tab.closed:
                del self._pages[name]
        return self._pages

    @property
    def is_unused(self) -> bool:
        return not self._opened

    @property
    def active(self) -> Page | None:
        return next(reversed(self.pages.values()), None)

    def name_of(self, tab: Tab) -> str | None:
        return next((name for name, page in self.pages.items() if page.tab is tab), None)

    def named(self, name: str) -> Page:
        for known, page in self.pages.items():
            if name in (known, known[1:], page.tab.id):
                return page
        raise AfhttpError(
            "tab_not_found", f"there is no such tab; the open ones are: {', '.join(sorted(self.pages)) or 'none'}"
        )

    def _put_first(self, page: Page) -> None:
        if name := self.name_of(page.tab):
            self._pages[name] = self._pages.pop(name)

    def activate(self, page: Page) -> None:
        self._put_first(page)
        page.tab.session.post("Page.bringToFront")

    async def open(
        self,
        context: Context,
        options: PageOptions,
        outbound: Outbound,
        expectations: Expectations,
        named_tab: str | None,
    ) -> Page:
        """A new tab, or the open one that is named."""
        if len(self.pages) >= MAX_TABS:
            raise AfhttpError("invalid_argument", f"a session holds at most {MAX_TABS} tabs", "Close one first.")
        for flag, given in (("--allowed-domains", options.allowed_domains), ("--user-agent", outbound.user_agent)):
            if given:
                context.source.backend.require(flag)
        if named_tab:
            tab, _ = self._loan = await borrow(context, named_tab, keep_logs=self.outlives_call)
            self.refs = tab.refs
        else:
            tab = await context.new_tab()
        if not named_tab or "viewport" in options.model_fields_set:
            self.viewport = self.viewport or options.viewport
        return self._equip(tab, context, options, outbound, expectations)

    async def take_up(self, options: PageOptions, outbound: Outbound, named_tab: str | None) -> None:
        """Add the tabs that a running browser has. One that is asleep, or held by a dialog, is left out."""
        context, active = self.identity.context or await self.identity.connect(), self.active
        expectations = Expectations()
        if named_tab:
            await self.open(context, options, outbound, expectations, named_tab)
            return

        async def one(target_id: str) -> None:
            with contextlib.suppress(AfhttpError, TimeoutError):
                tab = await asyncio.wait_for(context.tab_with(target_id), _TAKE_UP_S)
                self._equip(tab, context, options, outbound, expectations)

        known = {tab.id for tab in context.tabs.values() if not tab.session.ended}
        wanted = [it["targetId"] for it in await context.pages() if it["targetId"] not in known]
        await asyncio.gather(*map(one, wanted[: MAX_TABS - len(self.pages)]))
        shown = (page for page in self.pages.values() if page.url != urls.BLANK)
        if first := active or next(shown, None):
            self._put_first(first)

    def _equip(
        self, tab: Tab, context: Context, options: PageOptions, outbound: Outbound, expectations: Expectations
    ) -> Page:
        if outbound.user_agent is not None:
            self.settings.setdefault("Network.setUserAgentOverride", {"userAgent": outbound.user_agent})
        if outbound.trust.insecure:
            self.settings["Security.setIgnoreCertificateErrors"] = {"ignore": True}
        logged = {"WebSocket": options.capture_ws, "EventSource": options.capture_sse}
        tab.set_limits(options.max_response_bytes, {kind for kind, is_wanted in logged.items() if is_wanted})
        rules = Rules(
            outbound.policy,
            bool(outbound.proxies.passwords),
            options.allowed_domains,
            outbound.proxies.login,
            self.routes,
            context.source.proxied,
            goes_direct=not (context.shared or outbound.proxies.variables()),
        )
        return self._adopt(tab, rules, expectations)

    def _adopt(self, tab: Tab, rules: Rules, expectations: Expectations) -> Page:
        page = Page(tab, self, expectations)
        self._opened += 1
        self._pages[f"t{self._opened}"] = page
        tab.join(self.refs, rules, partial(self._adopt_popup, page) if self.outlives_call else None)
        self.identity.follow(tab, session=self.outlives_call)
        self.apply_settings(tab)
        return page

    def _adopt_popup(self, opener: Page, popup: Tab) -> bool:
        if len(self.pages) >= MAX_TABS or opener.tab.interceptor.rules is None:
            return False
        active = self.active
        self._adopt(popup, opener.tab.interceptor.rules, opener.waiter.expectations)
        popup.inherit_from(opener.tab)
        if active:  # It takes over only if an action opened it.
            self._put_first(active)
        return True

    def apply_settings(self, tab: Tab, policy: Policy | None = None) -> None:
        """Bring a tab up to date with the settings, and give it a new policy if it is to open another site."""
        rules = tab.interceptor.rules
        assert rules and isinstance(rules.policy, Policy)
        policy = policy or rules.policy
        policy.headers = policy.headers | {origin: headers for origin, headers in self.headers.items() if origin}
        tab.set_rules(replace(rules, policy=policy, every_request=rules.every_request or policy.judges_every_request))
        if self.viewport and self.viewport != tab.viewport:
            tab.resize(self.viewport)
        for method, params in self.settings.items():
            tab.apply(method, **params)

    async def navigate(self, tab: Tab, opening: Request | Response) -> None:
        origin = urls.origin_text(opening.url)
        items = self.identity.state.storage.get((origin, "sessionStorage"))
        if not items or self._loan:
            await tab.navigate(opening, afresh=self._loan is not None)
            return
        source = page_scripts.call("web_storage", "sessionStorage", "seed", origin, items)
        seeding = await tab.session.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        try:
            await tab.navigate(opening)
        finally:
            tab.session.post("Page.removeScriptToEvaluateOnNewDocument", **seeding)

    def close(self, page: Page) -> None:
        if name := self.name_of(page.tab):
            del self._pages[name]
            if self.identity.context and self.identity.keeps_cookies:  # Otherwise the whole context is about to go.
                self.identity.context.close_tab(page.tab)

    def set_aside(self, page: Page) -> "TabSet":
        """Move a fetch's tab to a set that outlives the fetch, for a person to use."""
        kept, rules = TabSet(self.identity, outlives_call=True), page.tab.interceptor.rules
        assert rules
        del self._pages[self.name_of(page.tab) or ""]
        kept.refs, kept.settings = self.refs, self.settings
        page.tab.hand_to_person()
        kept._adopt(page.tab, rules, page.waiter.expectations)
        return kept

    def close_all(self, leave_open: bool = False) -> None:
        """Close the tabs. Those that someone else opened are only detached from."""
        borrowed, undo = self._loan or (None, contextlib.ExitStack())
        self._loan = None
        with undo:
            for page in [page for page in self.pages.values() if page.tab is not borrowed]:
                if (page.tab.is_foreign or leave_open) and self.identity.context:
                    self.identity.context.leave(page.tab)
                else:
                    self.close(page)
        self._pages.clear()
