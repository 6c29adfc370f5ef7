"""A running browser, which hands out clean tabs."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator
from functools import partial

from afhttp.browser.connection import Params, Session
from afhttp.browser.launch import BrowserProcess, LaunchOptions
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError

LAUNCH_TIMEOUT_S = 60
SPARE_TABS = 2
_TIDY_DELAY_S = 0.005
_REFILL_DELAY_S = 0.25  # Opening a tab takes a core for 35 ms, which the page that is loading needs more.


class Browser:
    def __init__(self, options: LaunchOptions, probe: str, keep_spares: bool) -> None:
        self.process = BrowserProcess(options)
        self.root = self.process.connection.root
        self.users = 0
        self.user_agent = ""
        self._probe = probe
        self._keep_spares = keep_spares
        self._tabs: dict[str, Tab] = {}
        """By browser context."""
        self._attached: dict[str, Session] = {}
        self._downloads: dict[str, tuple[Tab, Download]] = {}
        self._spares: deque[asyncio.Task[Tab]] = deque()
        self._refill_timer: asyncio.TimerHandle | None = None
        self._closed = False
        self._started = asyncio.create_task(self._start())
        self._add_spare()

    @property
    def alive(self) -> bool:
        failed = self._started.done() and (self._started.cancelled() or self._started.exception())
        return not (failed or self.root.ended or self._closed)

    async def _start(self) -> None:
        await self.process.start()
        self.root.on_event = self._on_event
        pages = [{"type": "page"}]
        self.root.post("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=pages)
        try:
            version = await asyncio.wait_for(self.root.send("Browser.getVersion"), LAUNCH_TIMEOUT_S)
        except (AfhttpError, TimeoutError):
            await asyncio.sleep(0.02)  # Its last words may trail the end of the pipe.
            raise self.process.launch_error() from None
        # Many sites serve "HeadlessChrome" a page that no person gets.
        self.user_agent = version["userAgent"].replace("HeadlessChrome", "Chrome")

    async def _open_tab(self) -> Tab:
        await asyncio.shield(self._started)
        context = (await self.root.send("Target.createBrowserContext"))["browserContextId"]
        self.root.post(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            browserContextId=context,
            downloadPath=str(self.process.folder / "downloads"),
            eventsEnabled=True,
        )
        target = (await self.root.send("Target.createTarget", url="about:blank", browserContextId=context))["targetId"]
        tab = self._tabs[context] = Tab(self._attached.pop(target), target, context, self._probe, self.user_agent)
        await tab.prepare()
        return tab

    def _add_spare(self) -> None:
        task = asyncio.create_task(self._open_tab())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Whoever takes it hears of it.
        self._spares.append(task)

    def _refill(self) -> None:
        if self._keep_spares and self.alive and len(self._spares) < SPARE_TABS:
            self._add_spare()
            self._refill_in(_REFILL_DELAY_S)

    def _refill_in(self, delay: float) -> None:
        if self._refill_timer:
            self._refill_timer.cancel()
        self._refill_timer = asyncio.get_running_loop().call_later(delay, self._refill)

    @contextlib.asynccontextmanager
    async def clean_tab(self) -> AsyncIterator[Tab]:
        """A tab in a browser context that nobody has used, and that nobody will use again."""
        self.users += 1
        try:
            tab = await self._take_spare()
            try:
                yield tab
            finally:
                self._dispose(tab)
        finally:
            self.users -= 1

    async def _take_spare(self) -> Tab:
        while True:
            if not self._spares:
                self._add_spare()
            spare = self._spares.popleft()
            self._refill_in(_REFILL_DELAY_S)
            try:
                tab = await asyncio.shield(spare)
            except asyncio.CancelledError:
                self._spares.appendleft(spare)
                raise
            if not tab.session.ended or self.root.ended:
                return tab
            self._dispose(tab)  # Its process died while it waited.

    def _dispose(self, tab: Tab) -> None:
        self._tabs.pop(tab.context_id, None)
        for download in tab.downloads:
            self._downloads.pop(download.guid, None)
            download.path.unlink(missing_ok=True)
        # A moment later, so that the caller has its answer before the browser takes the cores.
        discard = partial(self.root.post, "Target.disposeBrowserContext", browserContextId=tab.context_id)
        asyncio.get_running_loop().call_later(_TIDY_DELAY_S, discard)
        self._refill_in(_TIDY_DELAY_S)

    async def close(self) -> None:
        self._closed = True
        for task in (self._started, *self._spares):
            task.cancel()
        with contextlib.suppress(AfhttpError, OSError, asyncio.CancelledError):
            await self._started
        await self.process.stop()

    def _on_event(self, _: Session, method: str, params: Params) -> None:
        if method == "Target.attachedToTarget":
            self._page_appeared(self.process.connection.session(params["sessionId"]), params["targetInfo"])
        elif method == "Browser.downloadWillBegin":
            self._download_began(params)
        elif method == "Browser.downloadProgress" and params["guid"] in self._downloads:
            tab, download = self._downloads[params["guid"]]
            download.state = params["state"]
            if max(params["receivedBytes"], params["totalBytes"]) > tab.max_bytes:
                self.root.post("Browser.cancelDownload", guid=download.guid, browserContextId=tab.context_id)
                tab.refuse_size()
            tab.activity.set()

    def _page_appeared(self, session: Session, target: Params) -> None:
        if target.get("browserContextId") not in self._tabs:
            self._attached[target["targetId"]] = session
            return
        # A popup. It is paused, and so is its opener; it must resume to close, but may send nothing meanwhile.
        session.post("Fetch.enable")
        session.post("Runtime.runIfWaitingForDebugger")
        self.root.post("Target.closeTarget", targetId=target["targetId"])

    def _download_began(self, params: Params) -> None:
        for tab in self._tabs.values():
            if params["frameId"] in tab.frames.by_id:
                path = self.process.folder / "downloads" / params["guid"]
                download = Download(params["guid"], params["url"], params["suggestedFilename"], path)
                tab.downloads.append(download)
                self._downloads[download.guid] = (tab, download)
                tab.frames.stay(params["frameId"])
