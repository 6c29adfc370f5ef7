"""A running browser, which hands out clean contexts."""

import asyncio
import contextlib
from collections import deque

from afhttp.browser.connection import Params, Session
from afhttp.browser.context import Context
from afhttp.browser.launch import BrowserProcess, LaunchOptions
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError

LAUNCH_TIMEOUT_S = 60
SPARE_CONTEXTS = 2
_TIDY_DELAY_S = 0.005  # So that a caller has its answer before the browser takes the cores.
_REFILL_DELAY_S = 0.25  # Opening a tab takes a core for 35 ms, which the page that is loading needs more.


class Browser:
    def __init__(self, options: LaunchOptions, probe: str, keep_spares: bool) -> None:
        self.process = BrowserProcess(options)
        self.root = self.process.connection.root
        self.users = 0
        self.user_agent = ""
        self._probe = probe
        self._keep_spares = keep_spares and not options.user_data_dir and not options.headed
        self._contexts: dict[str | None, Context] = {}
        self._downloads: dict[str, tuple[Context, Tab, Download]] = {}
        self._spares: deque[asyncio.Task[Context]] = deque()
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

    async def _open_context(self) -> Context:
        await asyncio.shield(self._started)
        persistent = self.process.options.user_data_dir
        context_id = None if persistent else (await self.root.send("Target.createBrowserContext"))["browserContextId"]
        context = Context(self.root, context_id, self._make_tab, self.process.folder / "downloads")
        self._contexts[context_id] = context
        context.spare = await context.new_tab()
        return context

    def _make_tab(self, session: Session, target_id: str) -> Tab:
        return Tab(session, target_id, self._probe, self.user_agent)

    def _add_spare(self) -> None:
        task = asyncio.create_task(self._open_context())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Whoever takes it hears of it.
        self._spares.append(task)

    def _refill(self) -> None:
        if self._keep_spares and self.alive and len(self._spares) < SPARE_CONTEXTS:
            self._add_spare()
            self._refill_in(_REFILL_DELAY_S)

    def _refill_in(self, delay: float) -> None:
        if self._refill_timer:
            self._refill_timer.cancel()
        self._refill_timer = asyncio.get_running_loop().call_later(delay, self._refill)

    async def take_context(self) -> Context:
        """One that nobody has used, or a profile's own. The browser stays until it is given back to `dispose`."""
        if not self._spares:
            self._add_spare()
        spare = self._spares.popleft()
        self._refill_in(_REFILL_DELAY_S)
        self.users += 1
        try:
            return await asyncio.shield(spare)
        except BaseException:
            self.users -= 1
            if not spare.done():
                self._spares.appendleft(spare)
            raise

    def dispose(self, context: Context) -> None:
        self.users -= 1
        self._contexts.pop(context.id, None)
        self._downloads = {guid: entry for guid, entry in self._downloads.items() if entry[0] is not context}
        for tab in context.tabs.values():
            for download in tab.downloads:
                download.path.unlink(missing_ok=True)
        if context.id:
            loop = asyncio.get_running_loop()
            loop.call_later(
                _TIDY_DELAY_S, lambda: self.root.post("Target.disposeBrowserContext", browserContextId=context.id)
            )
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
            target, session = params["targetInfo"], self.process.connection.session(params["sessionId"])
            if context := self._contexts.get(target.get("browserContextId")) or self._contexts.get(None):
                context.page_appeared(session, target)
            else:
                session.post("Runtime.runIfWaitingForDebugger")
        elif method == "Browser.downloadWillBegin":
            for context in self._contexts.values():
                if began := context.download_began(params):
                    self._downloads[params["guid"]] = (context, *began)
        elif method == "Browser.downloadProgress" and params["guid"] in self._downloads:
            context, tab, download = self._downloads[params["guid"]]
            download.state = params["state"]
            if max(params["receivedBytes"], params["totalBytes"]) > tab.max_bytes:
                context.cancel_download(download)
                tab.refuse_size()
            if download.state != "inProgress":
                del self._downloads[download.guid]
            tab.activity.set()
