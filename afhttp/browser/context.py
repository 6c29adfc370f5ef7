"""A browser context: one set of cookies and storage, and the tabs that share it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from afhttp.browser.cdp.connection import CLOSED, CdpSession, Params
from afhttp.browser.launch.source import Source
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request
from afhttp.protocol.urls import BLANK

SPARE_URL = f"{BLANK}#afhttp-spare"
"""What a host's spare tab shows."""


def is_tab(target: Params) -> bool:
    return target["type"] == "page" and target["url"] != SPARE_URL and not target["url"].startswith("devtools:")


def disguised(user_agent: str) -> str:
    """The user agent without "Headless", which many sites answer with a page that no person gets."""
    return user_agent.replace("HeadlessChrome", "Chrome")


def let_go(root: CdpSession, session: CdpSession) -> None:
    session.post("Runtime.runIfWaitingForDebugger")
    root.post("Target.detachFromTarget", sessionId=session.id)


class Context:
    def __init__(
        self,
        root: CdpSession,
        context_id: str | None,
        make_tab: Callable[[CdpSession, str], Tab],
        source: Source,
        own_agent: str,
    ) -> None:
        self.root = root
        self.id = context_id
        """None for the browser's default context, which is the one that a profile keeps."""
        self.tabs: dict[str, Tab] = {}
        self.spare: Tab | None = None
        self.source = source
        self.has_window = "Headless" not in own_agent
        self.user_agent = disguised(own_agent)
        self.shared = bool(source.options.hosted or source.options.endpoint or source.options.provider)
        """Others open tabs in it too, and theirs are left alone."""
        self.turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """By target: held by the fetch that has borrowed it."""
        self._scope = {"browserContextId": context_id} if context_id else {}
        self._make_tab = make_tab
        self._download_behaviour = source.download_behaviour(self.has_window) | self._scope
        self._opening = 0
        self._attaching: set[str] = set()
        self._direct_downloads()

    def _direct_downloads(self) -> None:
        self.root.post("Browser.setDownloadBehavior", eventsEnabled=True, **self._download_behaviour)

    async def new_tab(self) -> Tab:
        spare, self.spare = self.spare, None
        if spare and not spare.session.ended:
            return spare
        if self.source.backend.one_tab:
            await self._until_free()
        self._opening += 1
        creating = self.root.send("Target.createTarget", url=BLANK, **self._scope)
        try:
            target_id = (await asyncio.shield(creating))["targetId"]
            if not (tab := self.tabs.get(target_id)):  # A Chromium of afhttp's own attaches before it answers.
                (tab := await self._attach(target_id)).attach()
            await tab.session.send("Runtime.evaluate", expression="0")  # A navigation would overtake the set-up.
        except BaseException as error:
            creating.add_done_callback(self._discard)
            if self.shared and "Not supported" in str(error):  # An Electron app.
                hint = "Use its own window: `afhttp snapshot`, or --tab with an id from `afhttp tabs list`."
                raise AfhttpError("backend_unsupported", "this browser opens no new tabs", hint) from None
            raise
        finally:
            self._opening -= 1
        return tab

    def _discard(self, created: asyncio.Future[Params]) -> None:
        if not created.exception():
            self.root.post("Target.closeTarget", targetId=created.result()["targetId"])

    async def _until_free(self) -> None:
        while (busy := [tab for tab in self.tabs.values() if not tab.session.ended]) or self._opening:
            if any(tab.on_popup for tab in busy):
                raise AfhttpError("backend_unsupported", f"a session in {self.source.backend.family} has one tab")
            await asyncio.sleep(0.01)

    async def _attach(self, target_id: str) -> Tab:
        if self.shared:
            self._direct_downloads()  # Another client may have changed that, or undone it by leaving.
        self._attaching.add(target_id)
        try:
            session_id = (await self.root.send("Target.attachToTarget", targetId=target_id, flatten=True))["sessionId"]
        finally:
            self._attaching.discard(target_id)
        self.tabs = {key: tab for key, tab in self.tabs.items() if not tab.session.ended}
        tab = self.tabs[target_id] = self._make_tab(self.root.connection.session(session_id), target_id)
        return tab

    async def pages(self) -> list[Params]:
        """The targets that a person would call tabs."""
        own = {tab.id for tab in self.tabs.values() if tab.interceptor.rules}  # A spare or a scratch tab has none.
        targets = (await self.root.send("Target.getTargets"))["targetInfos"]
        return [it for it in targets if is_tab(it) and (self.shared or it["targetId"] in own)]

    async def tab_with(self, target_id: str) -> Tab:
        """The tab with that id. In a shared context it may be someone else's, and is then attached to."""
        if (tab := self.tabs.get(target_id)) and not tab.session.ended:
            return tab
        if not self.shared or all(page["targetId"] != target_id for page in await self.pages()):
            raise AfhttpError("tab_not_found", "the browser has no such tab", "Run `afhttp tabs list`.")
        tab = await self._attach(target_id)
        try:
            await tab.take_up()
        except BaseException:
            self.leave(tab)
            raise
        return tab

    def leave(self, tab: Tab) -> None:
        """Detach from a tab that stays open."""
        self.root.post("Target.detachFromTarget", sessionId=tab.session.id)
        self._forget(tab)

    async def pass_on(self, used: Tab, keep_tab: bool) -> Tab:
        """Make a silenced tab the spare one, with none of its page's past.

        keep_tab: it has shown one origin only. Session storage is the tab's, and only a live document can clear it.
        """
        if not keep_tab:
            self.close_tab(used)
            self.spare = await self.new_tab()
            return self.spare
        used.discard_downloads()
        await used.evaluate_apart("sessionStorage.clear(); name = ''")
        await used.navigate(Request(BLANK))
        await used.until(lambda: used.frames.main.loaded)
        used.session.post("Emulation.setScriptExecutionDisabled", value=False)
        used.session.post("Page.resetNavigationHistory")
        self.spare = self.tabs[used.id] = self._make_tab(used.session, used.id)
        self.spare.reuse(used)
        return self.spare

    def close_tab(self, tab: Tab) -> None:
        self.root.post("Target.closeTarget", targetId=tab.id)
        self._forget(tab)

    def _forget(self, tab: Tab) -> None:
        tab.session.end(AfhttpError("tab_crashed", CLOSED))
        tab.discard_downloads()

    def page_appeared(self, session: CdpSession, target: Params) -> None:
        """Take on or close a new tab. It is paused until then, and so is the page that opened it."""
        self.tabs = {key: tab for key, tab in self.tabs.items() if not tab.session.ended}
        if target["targetId"] in self._attaching or not self.source.backend.is_chromium:
            return
        if self.shared and target.get("openerId") not in self.tabs:
            let_go(self.root, session)
            return
        ours = self._opening and "openerId" not in target
        # A link that is opened in the background does not say where from.
        opener = self.tabs.get(target.get("openerId", "")) or next(
            (t for t in reversed(self.tabs.values()) if t.on_popup), None
        )
        tab = self._make_tab(session, target["targetId"])
        if not ours and not (opener and opener.on_popup and opener.on_popup(tab)):
            session.post("Fetch.enable")  # It must resume in order to close, but may send nothing meanwhile.
            session.post("Runtime.runIfWaitingForDebugger")
            self.root.post("Target.closeTarget", targetId=target["targetId"])
            return
        self.tabs[tab.id] = tab
        if not ours and opener:
            opener.popup_opened(tab)
        tab.attach()

    def download_began(self, params: Params) -> tuple[Tab, Download] | None:
        tab = next((tab for tab in self.tabs.values() if params["frameId"] in tab.frames.by_id), None)
        if tab is None:
            return None
        tab.download_began(params["frameId"])
        if not tab.frames.commits and (opener := next((t for t in self.tabs.values() if tab in t.popups), None)):
            self.close_tab(tab)  # It was opened for nothing but this file.
            tab = opener
        tab.downloads.append(
            Download(
                params["guid"],
                params["url"],
                params["suggestedFilename"],
                self.source.downloads / Path(params["guid"]).name,
            )
        )
        tab.activity.set()
        return tab, tab.downloads[-1]

    def cancel_download(self, download: Download) -> None:
        self.root.post("Browser.cancelDownload", guid=download.guid, **self._scope)

    def grant(self, permission: str, origin: str) -> asyncio.Future[Params]:
        return self.root.send(
            "Browser.setPermission", permission={"name": permission}, setting="granted", origin=origin, **self._scope
        )

    async def cookies(self) -> list[Params]:
        return list((await self.root.send("Storage.getCookies", **self._scope))["cookies"])

    async def set_cookies(self, cookies: list[Params]) -> None:
        """Set cookies one by one, since a bad one would void a whole list. An expired one deletes its namesake."""
        replies = [self.root.send("Storage.setCookies", cookies=[cookie], **self._scope) for cookie in cookies]
        await asyncio.gather(*replies, return_exceptions=True)
        if self.root.ended:
            raise AfhttpError(self.root.ended.code, self.root.ended.message)

    async def clear_cookies(self) -> None:
        await self.root.send("Storage.clearCookies", **self._scope)
