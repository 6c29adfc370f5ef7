"""A browser context: one set of cookies and storage, and the tabs that share it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from afhttp.browser.connection import CLOSED, Params, Session
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.traffic import Request
from afhttp.protocol.urls import BLANK

_RECYCLE_S = 2


class Context:
    def __init__(
        self, root: Session, context_id: str | None, make_tab: Callable[[Session, str], Tab], downloads: Path
    ) -> None:
        self.root = root
        self.id = context_id
        """None for the browser's default context, which is the one that a profile keeps."""
        self.tabs: dict[str, Tab] = {}
        self.spare: Tab | None = None
        self._scope = {"browserContextId": context_id} if context_id else {}
        self._make_tab = make_tab
        self._downloads = downloads
        self._opening = 0
        self._recycled: list[asyncio.Task[Tab | None]] = []
        root.post(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=str(downloads),
            eventsEnabled=True,
            **self._scope,
        )

    async def new_tab(self) -> Tab:
        spare, self.spare = self.spare, None
        if spare and not spare.session.ended:
            return spare
        while self._recycled:
            if tab := await self._recycled.pop(0):
                return tab
        self._opening += 1
        try:
            target = await self.root.send("Target.createTarget", url="about:blank", **self._scope)
        finally:
            self._opening -= 1
        tab = self.tabs[target["targetId"]]  # Chromium attaches to it before it answers.
        await tab.session.send("Runtime.evaluate", expression="0")
        return tab

    def recycle(self, used: Tab) -> None:
        async def blank() -> Tab | None:
            try:
                async with asyncio.timeout(_RECYCLE_S):
                    await used.navigate(Request(BLANK))
                    await used.until(lambda: used.frames.main.loaded)
            except (AfhttpError, TimeoutError):
                self.close_tab(used)
                return None
            tab = self.tabs[used.id] = self._make_tab(used.session, used.id)
            tab.succeed(used)
            return tab

        for download in used.downloads:
            download.path.unlink(missing_ok=True)
        self._recycled.append(asyncio.create_task(blank()))

    def close_tab(self, tab: Tab) -> None:
        self.root.post("Target.closeTarget", targetId=tab.id)
        tab.session.end(AfhttpError("tab_crashed", CLOSED))
        for download in tab.downloads:
            download.path.unlink(missing_ok=True)

    def page_appeared(self, session: Session, target: Params) -> None:
        """It is paused, and so is the page that opened it."""
        self.tabs = {key: tab for key, tab in self.tabs.items() if not tab.session.ended}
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
            tab.expects_page = opener.popup_url not in ("", BLANK)
            opener.popups.append(tab)
            opener.activity.set()
        tab.attach()

    def download_began(self, params: Params) -> tuple[Tab, Download] | None:
        tab = next((tab for tab in self.tabs.values() if params["frameId"] in tab.frames.by_id), None)
        if tab is None:
            return None
        tab.frames.stay(params["frameId"])
        if not tab.frames.commits and (opener := next((t for t in self.tabs.values() if tab in t.popups), None)):
            self.close_tab(tab)  # It was opened for nothing but this file.
            tab = opener
        tab.downloads.append(
            Download(params["guid"], params["url"], params["suggestedFilename"], self._downloads / params["guid"])
        )
        tab.activity.set()
        return tab, tab.downloads[-1]

    def cancel_download(self, download: Download) -> None:
        self.root.post("Browser.cancelDownload", guid=download.guid, **self._scope)

    async def cookies(self) -> list[Params]:
        return list((await self.root.send("Storage.getCookies", **self._scope))["cookies"])

    async def set_cookies(self, cookies: list[Params]) -> None:
        """One that has expired deletes its namesake. They go one by one, as one bad cookie would void a whole list."""
        replies = [self.root.send("Storage.setCookies", cookies=[cookie], **self._scope) for cookie in cookies]
        await asyncio.gather(*replies, return_exceptions=True)
        if self.root.ended:
            raise AfhttpError(self.root.ended.code, self.root.ended.message)

    async def clear_cookies(self) -> None:
        await self.root.send("Storage.clearCookies", **self._scope)
