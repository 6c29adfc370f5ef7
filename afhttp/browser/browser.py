"""A running browser, which hands out clean contexts."""

import asyncio
import contextlib
import os
from collections import deque

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.context import Context, disguised, let_go
from afhttp.browser.launch.backends import backend_of
from afhttp.browser.launch.source import LaunchOptions, Source
from afhttp.browser.tab import Download, Tab
from afhttp.protocol.errors import AfhttpError

LAUNCH_TIMEOUT_S = 60
SPARE_CONTEXTS = 2
_TIDY_DELAY_S = 0.005  # So that a caller has its answer before the browser takes the cores.
_REFILL_DELAY_S = 0.25  # Opening a tab takes a core for 35 ms, which the page that is loading needs more.


def _source_of(options: LaunchOptions) -> Source:
    if options.endpoint or options.provider:
        from afhttp.browser.launch.remote import Attachment, Rental

        return Rental(options) if options.provider else Attachment(options)
    if os.name == "nt":
        hint = "Start one with --remote-debugging-port and use --cdp, or use `afhttp container install`."
        raise AfhttpError("render_unavailable", "afhttp cannot launch a browser on Windows", hint)
    if not backend_of(options.family).is_chromium:
        from afhttp.browser.launch.bridged import BridgedProcess

        return BridgedProcess(options)
    from afhttp.browser.launch.chromium import BrowserProcess

    return BrowserProcess(options)


class Browser:
    def __init__(self, options: LaunchOptions, probe: str, keep_spares: bool) -> None:
        self.source = _source_of(options)
        self.root = self.source.connection.root
        self.version: Params = {}
        self.users = 0
        self.user_agent = ""
        self._probe = probe
        self._keep_spares = keep_spares and not options.has_one_identity and not options.headed
        self._contexts: list[Context] = []
        self._collecting: set[asyncio.Task[None]] = set()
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
        source = self.source
        await source.start()
        self.root.on_event = self._on_event
        if source.backend.is_chromium and not source.options.hosted:
            pages = [{"type": "page"}]
            self.root.post(
                "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=pages
            )
        try:
            self.version = await asyncio.wait_for(self.root.send("Browser.getVersion"), LAUNCH_TIMEOUT_S)
        except (AfhttpError, TimeoutError):
            await asyncio.sleep(0.02)  # Its last words may trail the end of the pipe.
            raise source.launch_error() from None
        self.user_agent = disguised(self.version["userAgent"])

    async def _open_context(self) -> Context:
        await asyncio.shield(self._started)
        source, root, context_id = self.source, self.root, None
        if source.backend.one_tab and not source.options.has_one_identity:
            root = (await source.another_connection()).root
        if source.backend.one_tab or not source.options.has_one_identity:
            context_id = (await root.send("Target.createBrowserContext"))["browserContextId"]
        context = Context(root, context_id, self._make_tab, source, self.version["userAgent"])
        self._contexts.append(context)
        if not context.shared:
            try:
                context.spare = await context.new_tab()
            except AfhttpError as error:
                if error.code != "tab_crashed":  # Then whoever takes the context opens another.
                    raise
        return context

    def _make_tab(self, session: CdpSession, target_id: str) -> Tab:
        return Tab(session, target_id, self._probe, self.user_agent, self.source.backend)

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
        """An unused context, or a profile's own. The browser stays until it is given back to `dispose`."""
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
        self._contexts = [other for other in self._contexts if other is not context]
        self._downloads = {guid: entry for guid, entry in self._downloads.items() if entry[0] is not context}
        for tab in context.tabs.values():
            tab.discard_downloads()
        if context.root is not self.root:
            context.root.connection.close()
            self._refill_in(_TIDY_DELAY_S)
        elif context.id:
            loop = asyncio.get_running_loop()
            loop.call_later(
                _TIDY_DELAY_S, lambda: self.root.post("Target.disposeBrowserContext", browserContextId=context.id)
            )
            self._refill_in(_TIDY_DELAY_S)

    async def close(self) -> None:
        self._closed = True
        for task in (self._started, *self._spares, *self._collecting):
            task.cancel()
        with contextlib.suppress(AfhttpError, OSError, asyncio.CancelledError):
            await self._started
        await self.source.stop()

    def _on_event(self, _: CdpSession, method: str, params: Params) -> None:
        if method == "Target.attachedToTarget" and params["targetInfo"]["type"] == "page":
            self._page_attached(self.source.connection.session(params["sessionId"]), params)
        elif method == "Browser.downloadWillBegin":
            for context in self._contexts:
                if began := context.download_began(params):
                    self._downloads[params["guid"]] = (context, *began)
        elif method == "Browser.downloadProgress" and params["guid"] in self._downloads:
            context, tab, download = self._downloads[params["guid"]]
            if params["state"] != "inProgress":
                del self._downloads[download.guid]
            if max(params["receivedBytes"], params["totalBytes"]) > tab.max_bytes:
                context.cancel_download(download)
                tab.refuse_size()
            self._collecting.add(task := asyncio.create_task(self._note(tab, download, params)))
            task.add_done_callback(self._collecting.discard)

    def _page_attached(self, session: CdpSession, params: Params) -> None:
        target = params["targetInfo"]
        known = (it for it in self._contexts if it.id in (target.get("browserContextId"), None))
        if context := next(known, None):
            context.page_appeared(session, target)
        elif self.source.backend.is_chromium:
            let_go(self.root, session)

    async def _note(self, tab: Tab, download: Download, progress: Params) -> None:
        try:
            if progress["state"] == "completed" and not tab.failure:
                await self.source.collect(progress, download.path)
        except (AfhttpError, OSError) as error:
            tab.fail(AfhttpError.from_exception(error))
        download.state = progress["state"]
        tab.activity.set()
