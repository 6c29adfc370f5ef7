"""`--takeover`: tells when a page needs a person, keeps its tab, and gets the URL that shows it."""

import asyncio
import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from afhttp.browser.context import Context
from afhttp.browser.tab import Tab
from afhttp.identity.identity import Identity
from afhttp.identity.registry import Identities
from afhttp.identity.tab_set import TabSet
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.host_options import HANDOFF_TTL_S
from afhttp.protocol.options import FetchOptions
from afhttp.protocol.results import FetchResult, NextAction
from afhttp.runtime.run import Run
from afhttp.takeover.resume_command import recommended_command

if TYPE_CHECKING:
    from afhttp.browser.cdp.websocket import EndpointClient
    from afhttp.takeover.panel import Desk

_LAST_WORD_S = 1.0


def with_a_place_for_the_login(options: FetchOptions, env: Mapping[str, str]) -> FetchOptions:
    """A bare `--takeover` keeps what the person does under the site's name."""
    if not options.takeover or options.named_tab or options.names_identity(env):
        return options
    host = urls.host_of(urls.normalise(options.url))
    name = (urls.site_of(host) or host or "local").replace(":", "-").strip(".")[-64:].lstrip(".")
    return FetchOptions.parse(options.given() | {"session_name" if options.source(env) else "profile": name})


async def _shows_password_form(tab: Tab) -> bool:
    query = {"selector": "input[type=password]", "visible": True}
    asked = (asyncio.wait_for(tab.ask_probe("find", query, frame), _LAST_WORD_S) for frame in tab.frames.by_id.values())
    return True in await asyncio.gather(*asked, return_exceptions=True)


def host_line(context: Context) -> "EndpointClient | None":
    source: Any = context.source
    return source.line if getattr(source, "host", None) else None


@dataclass
class _Kept:
    tabs: TabSet
    expiry: asyncio.Task[None]


class Handover:
    def __init__(self, identities: Identities) -> None:
        self._identities = identities
        self._kept: dict[str, _Kept] = {}
        """By the tab that was handed over."""
        self._desk: Desk | None = None

    @property
    def under_way(self) -> bool:
        return bool(self._desk and self._desk.handoffs)

    @property
    def tab_sets(self) -> list[TabSet]:
        return [kept.tabs for kept in self._kept.values()]

    async def mint(
        self, context: Context, tab_id: str | None, ttl_s: int = HANDOFF_TTL_S, close_tab: bool = False
    ) -> dict[str, Any]:
        """The `takeover_url_*` fields, and the provider. close_tab: a host is to close it when the URL expires."""
        if line := host_line(context):
            return (
                await line.ask(
                    "POST", "/takeover/handoff", json={"ttl_s": ttl_s, "tab_id": tab_id, "close_tab": close_tab}
                )
                or {}
            )
        for feature in ("takeover", "screencast"):
            context.source.backend.require(feature)
        from afhttp.takeover.panel import Desk
        from afhttp.takeover.tickets import Handoff

        async def same_context() -> Context:
            return context

        desk = self._desk = self._desk or Desk()
        origin = await desk.on_loopback()
        return desk.handoffs.add(Handoff(same_context, tab_id, ttl_s)).fields(origin) | {"provider": desk.provider}

    async def offer(self, run: Run, result: FetchResult, asked: FetchOptions) -> None:
        """Add `next_action` to the result if only a person can get further."""
        page, identity = run.page, run.tabs.identity
        if page is None or not (context := identity.context):
            return
        tab = page.tab
        if not (result.page_kind or result.status in (401, 403) or await _shows_password_form(tab)):
            return
        try:
            async with asyncio.timeout(max(run.deadline.remaining, _LAST_WORD_S)):
                fields = await self.mint(context, tab.id, close_tab=not run.named_tab)
        except TimeoutError:
            raise AfhttpError("host_unreachable", "the page needs a person, and no takeover URL came in time") from None
        command = recommended_command(asked, tab.id, identity.endpoint, run.caller, run.redactor)
        result.tab_id, result.next_action = tab.id, NextAction(**fields, recommended_command=command)
        if not run.named_tab:
            self._keep(tab.id, run.tabs.set_aside(page))
            self._identities.share(identity)
            if context.has_window:
                tab.session.post("Emulation.clearDeviceMetricsOverride")
        elif kept := self._kept.get(tab.id):
            kept.expiry.cancel()
            self._keep(tab.id, kept.tabs)

    def keep_connected(self, identity: Identity) -> None:
        """Hold the connection to someone else's browser open for as long as a panel's URL works."""
        self._keep(os.urandom(8).hex(), TabSet(self._identities.share(identity), outlives_call=True))

    def _keep(self, tab_id: str, tabs: TabSet) -> None:
        async def expire() -> None:
            await asyncio.sleep(HANDOFF_TTL_S)
            await self._give_up(tab_id)

        self._kept[tab_id] = _Kept(tabs, asyncio.create_task(expire()))

    async def _give_up(self, tab_id: str) -> None:
        tabs = self._kept.pop(tab_id).tabs
        with contextlib.suppress(AfhttpError, OSError):
            context = tabs.identity.context
            tabs.close_all(leave_open=bool(context and host_line(context)))  # A host keeps its own time.
            await self._identities.release(tabs.identity, linger=False)

    def identity_with(self, tab_id: str) -> Identity | None:
        return next(
            (it.identity for it in self.tab_sets if any(page.tab.id == tab_id for page in it.pages.values())), None
        )

    async def close(self) -> None:
        if self._desk:
            await self._desk.close()
        for tab_id, kept in list(self._kept.items()):
            kept.expiry.cancel()
            await self._give_up(tab_id)
