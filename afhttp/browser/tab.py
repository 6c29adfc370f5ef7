"""One tab: its sessions, its logs, and moving it to a URL."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import orjson

from afhttp.browser import page_scripts
from afhttp.browser.cdp import errors
from afhttp.browser.cdp.connection import CLOSED, CdpSession, Params, raise_if_thrown
from afhttp.browser.console import ConsoleLog
from afhttp.browser.dialogs import Dialogs
from afhttp.browser.frames import Frame, Frames
from afhttp.browser.input.refs import Refs
from afhttp.browser.interception import Interceptor, Rules
from afhttp.browser.launch.backends import Backend
from afhttp.browser.network import NetworkLog, Traffic
from afhttp.browser.page_scripts import NUDGE_BINDING, PROBE
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Viewport
from afhttp.protocol.traffic import Request, Response
from afhttp.protocol.urls import BLANK

Handlers = dict[str, Callable[[CdpSession, Params], None]]
# Only durable bodies come back as the bytes that were sent; the renderer's own copy is decoded text.
_BODY_BUFFERS = {"maxTotalBufferSize": 256 << 20, "maxResourceBufferSize": 128 << 20, "enableDurableMessages": True}
_STORAGE_CHANGES = ("ItemAdded", "ItemUpdated", "ItemRemoved", "ItemsCleared")
_AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


@dataclass
class Download:
    guid: str
    url: str
    name: str
    path: Path
    state: str = "inProgress"
    outlasted: bool = False
    """It has outlasted one command, and holds up no other."""


class Tab:
    def __init__(self, session: CdpSession, target_id: str, probe: str, user_agent: str, backend: Backend) -> None:
        self.session = session
        self.backend = backend
        self.had_service_worker = False
        self.is_foreign = False
        """Someone else opened it, so it is never closed unless the caller says so."""
        self.id = target_id
        self.activity = asyncio.Event()
        """Set whenever anything happens that a waiter may care about."""
        self.frames = Frames(Frame(target_id, session), self.activity.set, self._document_gone)
        self.network = NetworkLog(self.activity.set)
        self.console = ConsoleLog()
        self.interceptor = Interceptor(target_id)
        self.refs = Refs()
        self.downloads: list[Download] = []
        self.downloads_expected = 0
        self.form_problem: str | None = None
        """Why the browser refused to send a form."""
        self.dialogs = Dialogs(self.console, self.activity.set)
        self.popups: list[Tab] = []
        self.popups_expected = 0
        self.popup_url: str | None = None
        self.expects_page = True
        """False for a popup that its opener writes into."""
        self.on_popup: Callable[[Tab], bool] | None = None
        """Takes on a tab that this one opens. A popup that nobody takes is closed."""
        self.on_storage: Callable[[str, Params], None] | None = None
        self.pointer = (0.0, 0.0)
        self.viewport = Viewport()
        self.max_bytes = 1 << 62
        self.failure: AfhttpError | None = None
        self.navigation_started = time.monotonic()
        self._probe = probe
        self._sessions: set[CdpSession] = set()
        self._settings: dict[str, Params] = {"Network.setUserAgentOverride": {"userAgent": user_agent}}
        self._navigation_id = ""
        self._superseded_commits = 0
        self._handlers: dict[str, list[Callable[[CdpSession, Params], None]]] = defaultdict(list)
        own: Handlers = {
            "Target.attachedToTarget": self._child_attached,
            "Inspector.targetCrashed": self._crashed,
            "Network.responseReceived": self._check_peer,
            "Page.windowOpen": self._window_opened,
            **{f"DOMStorage.domStorage{change}": partial(self._stored, change) for change in _STORAGE_CHANGES},
            "Runtime.bindingCalled": self._nudged,
        }
        parts = (self.frames, self.network, self.console, self.interceptor, self.dialogs)
        for part in (own, *(part.handlers for part in parts)):
            for method, handler in cast(Handlers, part).items():
                self._handlers[method].append(handler)
        self.network.on_data = self._check_size
        self.network.on_end.append(self._request_ended)
        session.on_end = self.activity.set

    def attach(self) -> None:
        """Start listening, and let the tab run. None of this depends on the call, so it can be done ahead of time."""
        self.resize(self.viewport)
        self.session.post("Emulation.setFocusEmulationEnabled", enabled=True)
        self._instrument(self.session, is_document=True)

    async def take_up(self) -> None:
        """Like `attach`, for a tab that has a page already, and keeps its size."""
        self.is_foreign = True
        tree, metrics = await asyncio.gather(
            self.session.send("Page.getFrameTree"), self.session.send("Page.getLayoutMetrics")
        )
        self.frames.take_up(self.session, tree["frameTree"])
        window = metrics["cssLayoutViewport"]
        self.viewport = Viewport(window["clientWidth"] or 1, window["clientHeight"] or 1)
        self.session.post("Emulation.setFocusEmulationEnabled", enabled=True)
        self._instrument(self.session, is_document=True)
        await self.session.send("Runtime.evaluate", expression="0")

    def reuse(self, used: "Tab") -> None:
        """Take over a tab that is attached already, with none of its logs."""
        self.session.on_event = self._dispatch
        self._sessions, self._settings, self.viewport = {self.session}, used._settings, used.viewport

    async def silence(self) -> None:
        """Stop the page's scripts, so that it stores and sends nothing more, even as it is left."""
        for session in self._sessions - {self.session}:
            session.post("Emulation.setScriptExecutionDisabled", value=True)
        await self.session.send("Emulation.setScriptExecutionDisabled", value=True)

    def set_rules(self, rules: Rules) -> None:
        self.interceptor.rules = rules
        if rules.every_request or rules.routes:
            for session in self._sessions:
                self.interceptor.enable(session)

    def apply(self, method: str, **params: Any) -> None:
        """A setting for the tab and for each of its frames and workers, present and future."""
        changed, self._settings[method] = self._settings.get(method) != params, params
        for session in self._sessions if changed else ():
            session.post(method, **params)

    @property
    def settings(self) -> dict[str, Params]:
        return {"Security.setIgnoreCertificateErrors": {"ignore": False}} | self._settings

    def set_limits(self, max_bytes: int, keep_messages: set[str]) -> None:
        """keep_messages: the resource types whose messages are logged."""
        self.max_bytes, self.network.keep_messages = max_bytes, keep_messages

    def join(self, refs: Refs, rules: Rules, on_popup: "Callable[[Tab], bool] | None") -> None:
        """Become one of a call's or a session's tabs. Only a session takes popups, and answers its own dialogs."""
        self.refs, self.interceptor.rules = refs, rules
        self.dialogs.left_open = on_popup is not None
        if on_popup:
            self.on_popup = on_popup

    def inherit_from(self, opener: "Tab") -> None:
        self.max_bytes = opener.max_bytes
        self.interceptor.attended = opener.interceptor.attended

    def hand_to_person(self) -> None:
        self.interceptor.attended = True

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        """While another call uses the tab. Its owner's rules, settings and listeners are then put back."""
        rules, settings = self.interceptor.rules, self.settings
        on_popup, on_end = self.on_popup, list(self.network.on_end)
        left_open, attended = self.dialogs.left_open, self.interceptor.attended
        self.interceptor.attended = False
        try:
            yield
        finally:
            if rules:
                self.on_popup, self.network.on_end = on_popup, on_end
                self.dialogs.left_open, self.interceptor.attended = left_open, attended
                for method, params in settings.items():
                    self.apply(method, **params)
                self.set_rules(rules)

    def watch_storage(self, handler: Callable[[str, Params], None]) -> None:
        self.on_storage = handler
        self.apply("DOMStorage.enable")

    def begin_action(self) -> None:
        """Forget what the last action opened or started."""
        self.popups = []
        self.popups_expected = self.downloads_expected = 0
        self.form_problem = None

    def popup_opened(self, popup: "Tab") -> None:
        popup.expects_page = self.popup_url not in ("", BLANK)
        self.popups.append(popup)
        self.activity.set()

    def download_began(self, frame_id: str) -> None:
        self.frames.stay(frame_id)
        self.downloads_expected = max(0, self.downloads_expected - 1)

    def stop_waiting_for_downloads(self) -> None:
        for download in self.downloads:
            download.outlasted = True

    def forget_download(self, download: Download) -> None:
        self.downloads.remove(download)
        download.path.unlink(missing_ok=True)

    def fail(self, error: AfhttpError) -> None:
        self.failure = error

    def clear_logs(self) -> None:
        self.network.clear(keep=())
        self.console.clear(only_errors=False)
        self.interceptor.refused.clear()
        self.dialogs.dismissed.clear()
        self.downloads.clear()

    @property
    def is_downloading(self) -> bool:
        return any(download.state == "inProgress" and not download.outlasted for download in self.downloads)

    def discard_downloads(self) -> None:
        for download in self.downloads:
            download.path.unlink(missing_ok=True)

    def resize(self, viewport: Viewport) -> None:
        self.viewport = viewport
        size = {"width": viewport.width, "height": viewport.height}
        self.session.post(
            "Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=viewport.scale, mobile=viewport.mobile
        )

    def _instrument(self, session: CdpSession, is_document: bool) -> None:
        session.on_event = self._dispatch
        self._sessions.add(session)
        session.post("Network.enable", **_BODY_BUFFERS, maxPostDataSize=1 << 16)
        for method, params in self._settings.items():
            session.post(method, **params)
        if is_document:
            session.post("Page.enable")
            session.post("Log.enable")
            session.post("Runtime.addBinding", name=NUDGE_BINDING)
            session.post("Page.addScriptToEvaluateOnNewDocument", source=self._probe, runImmediately=True)
        session.post("Runtime.enable")
        self.interceptor.enable(session)
        if not self.backend.one_tab:
            session.post("Target.setAutoAttach", **_AUTO_ATTACH)
        session.post("Runtime.runIfWaitingForDebugger")

    def _nudged(self, _: CdpSession, params: Params) -> None:
        news = params["payload"] if params["name"] == NUDGE_BINDING else ""
        if news == "download":
            self.downloads_expected += 1
        elif news == "no download":
            self.downloads_expected = max(0, self.downloads_expected - 1)
        elif news.startswith("invalid "):
            self.form_problem = news.removeprefix("invalid ")[:300]
        self.activity.set()

    def _window_opened(self, _: CdpSession, params: Params) -> None:
        if self.on_popup:
            self.popups_expected += 1
        self.popup_url = params["url"]

    def _stored(self, change: str, _: CdpSession, params: Params) -> None:
        if self.on_storage:
            self.on_storage(change, params)

    @contextlib.contextmanager
    def listening(self, method: str, handler: Callable[[CdpSession, Params], None]) -> Iterator[None]:
        self._handlers[method].append(handler)
        try:
            yield
        finally:
            self._handlers[method].remove(handler)

    def _dispatch(self, session: CdpSession, method: str, params: Params) -> None:
        for handler in self._handlers.get(method, ()):
            handler(session, params)

    def _child_attached(self, _: CdpSession, params: Params) -> None:
        child, target = self.session.connection.session(params["sessionId"]), params["targetInfo"]
        self.had_service_worker |= target["type"] == "service_worker"
        if target["type"] == "iframe":
            self.frames.adopt(target["targetId"], child, target.get("parentFrameId"))

        def ended() -> None:
            self._sessions.discard(child)
            self.network.abandon(lambda traffic: traffic.session is child)

        child.on_end = ended
        self._instrument(child, is_document=target["type"] == "iframe")

    def _crashed(self, session: CdpSession, _: Params) -> None:
        session.end(AfhttpError("tab_crashed", "the page's process crashed"))

    def _document_gone(self, frame: Frame) -> None:
        removed = frame.id not in self.frames.by_id
        if frame is self.frames.main:  # A download link that leads to another site is followed like any link.
            self.downloads_expected = 0
        self.network.abandon(
            lambda traffic: (
                (traffic.frame_id == frame.id or (traffic.frame_id is None and frame is self.frames.main))
                and (removed or traffic.loader_id != frame.loader_id)
            )
        )

    def _request_ended(self, traffic: Traffic) -> None:
        if traffic.resource_type == "Document" and traffic.canceled and traffic.frame_id:
            if not any(
                t.resource_type == "Document" and t.frame_id == traffic.frame_id for t in self.network.open.values()
            ):
                self.frames.stay(traffic.frame_id)

    def _check_peer(self, _: CdpSession, params: Params) -> None:
        try:
            self.interceptor.admit_response(params)
        except AfhttpError as error:
            self.failure = error
            self.session.post("Page.navigate", url=BLANK)
            self.activity.set()

    def _check_size(self, traffic: Traffic) -> None:
        if traffic.received_bytes > self.max_bytes and traffic.cdp_id == self.frames.main.loader_id:
            self.refuse_size()

    def refuse_size(self) -> None:
        self.failure = AfhttpError("response_too_large", f"the response is larger than {self.max_bytes} bytes")
        self.session.post("Page.stopLoading")
        self.activity.set()

    @property
    def closed(self) -> bool:
        return self.session.ended is not None and self.session.ended.message == CLOSED

    @property
    def main_request(self) -> Traffic | None:
        """The request behind the document on show or, if the navigation showed nothing, behind the navigation."""
        return self.network.latest(self.frames.main.loader_id if self.has_document else self._navigation_id)

    @property
    def has_document(self) -> bool:
        """False for a download, a 204, and an error status with no body."""
        return (
            self.frames.commits > self._superseded_commits or not self.expects_page
        ) and not self.frames.main.error_page

    def prefer_download(self, page_is_empty: bool) -> None:
        """Make the latest download the answer, if the page that led to it is empty or a person would see the file."""
        for traffic in self.network.exchanges if self.downloads else ():
            if (
                traffic.url == self.downloads[-1].url
                and traffic.frame_id == self.id
                and traffic.resource_type == "Document"
            ):
                attached = "attachment" in traffic.response_headers.get("content-disposition", "")
                if page_is_empty or (traffic.mime_type == "application/pdf" and not attached):
                    self._superseded_commits, self._navigation_id = self.frames.commits, traffic.cdp_id

    @property
    def shows_html(self) -> bool:
        request = self.main_request
        return self.has_document and (
            request is None or request.mime_type in ("text/html", "application/xhtml+xml", "")
        )

    def check(self) -> None:
        """Raise if the tab, or the document in it, has failed."""
        if error := self.session.ended or self.failure:
            raise error
        main = self.frames.main
        request = self.network.latest(main.loader_id)
        if main.error_page and main.leaving_since is None:
            self._navigation_id = main.loader_id
            self._raise_unless_answered(request, (request and request.error_text) or "net::ERR_FAILED", main.url)
        elif request and (request.status == 407 or (request.state == "failed" and not request.canceled)):
            self._raise_unless_answered(request, request.error_text or "", main.url)

    def _raise_unless_answered(self, request: Traffic | None, error_text: str, url: str) -> None:
        if request and request.cdp_id in self.interceptor.refused:
            raise self.interceptor.refused[request.cdp_id]
        if request and request.status == 407:
            raise AfhttpError("proxy_failed", "the proxy asks for a password, or refused the one given")
        bodiless = error_text.endswith(("HTTP_RESPONSE_CODE_FAILURE", "INVALID_AUTH_CREDENTIALS", "ERR_ABORTED"))
        if not (bodiless and request and request.status and not 300 <= request.status < 304):
            raise errors.translate(error_text, request.url if request else url)

    async def navigate(self, opening: Request | Response, afresh: bool = False) -> None:
        """Return once the response has arrived: as a document, as the start of a download, or as a bare status."""
        self.interceptor.opening, self.navigation_started, self.failure = opening, time.monotonic(), None
        commits, downloads = self.frames.commits, len(self.downloads)
        if afresh:  # The page that it has is no part of the answer.
            self._superseded_commits = commits
        reply = await self.session.send("Page.navigate", url=opening.url)
        if afresh and "loaderId" not in reply:  # It only moved to a fragment of the page that it had.
            await self.session.send("Page.reload")
            await self.until(lambda: self.frames.commits > commits)
        self._navigation_id, self.interceptor.opening = reply.get("loaderId", ""), None
        if reply.get("isDownload"):
            await self.until(lambda: len(self.downloads) > downloads)
        elif error_text := reply.get("errorText"):
            self._raise_unless_answered(self.network.latest(self._navigation_id), error_text, opening.url)
        elif self._navigation_id:
            await self.until(lambda: self.frames.commits > commits)

    async def move(self, method: str, **params: Any) -> None:
        """Reload, or go through the history, and return once that has come to something."""
        main, moves, self.failure = self.frames.main, self.frames.moves, None
        await self.session.send(method, **params)
        await self.until(lambda: self.frames.moves > moves and main.leaving_since is None)

    async def arrival(self) -> None:
        """Return once a popup has its first document."""
        if self.expects_page:
            await self.until(lambda: self.frames.commits)
        else:
            self.frames.main.parsed = self.frames.main.loaded = True

    async def title(self) -> str:
        history = await self.session.send("Page.getNavigationHistory")
        return str(history["entries"][history["currentIndex"]]["title"]) if history["entries"] else ""

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.activity.clear()
            if error := self.session.ended or self.failure:
                raise error
            await self.activity.wait()

    async def pause(self, until: float) -> None:
        """Sleep until that time, or until something happens."""
        timer = asyncio.get_running_loop().call_later(until - time.monotonic(), self.activity.set)
        try:
            await self.activity.wait()
        finally:
            timer.cancel()

    async def evaluate(self, expression: str, frame: Frame | None = None, **options: Any) -> Any:
        """The value of a script in a frame's main world. A script that throws raises `script_failed`."""
        frame = frame or self.frames.main
        context: Mapping[str, Any] = {} if frame is self.frames.main else {"contextId": frame.context_id or -1}
        options = {"returnByValue": True, "awaitPromise": True, **context, **options}
        reply = await frame.session.send("Runtime.evaluate", expression=expression, **options)
        raise_if_thrown(reply)
        return reply["result"].get("value")

    async def run_script(self, script: str) -> Any:
        """The value of a caller's script, run as the console would run it, with `await` at the top level."""
        options = {"replMode": True, "awaitPromise": True, "userGesture": True, "objectGroup": "afhttp"}
        version = self.frames.version
        try:
            reply = await self.session.send("Runtime.evaluate", expression=script, **options)
            raise_if_thrown(reply)
            result = reply["result"]
            if "objectId" in result and result["type"] == "object":
                return await self.session.call(result["objectId"], page_scripts.script("plain"))
        except AfhttpError as error:
            if error.code == "script_failed" or (self.frames.version == version and not self.closed):
                raise
            return None  # It navigated, and took its own context away.
        return result.get("value", result.get("description"))

    async def responds(self) -> bool:
        """False if a script or a dialog holds the page's main thread."""
        try:
            await asyncio.wait_for(self.session.send("Runtime.evaluate", expression="0"), 0.15)
        except TimeoutError:
            return False
        return True

    async def evaluate_apart(self, expression: str, frame: Frame | None = None) -> Any:
        """Like `evaluate`, out of the page's reach."""
        frame = frame or self.frames.main
        world = {"contextId": await frame.own_world()} if self.backend.is_chromium else {}
        return await self.evaluate(expression, frame, **world)

    async def ask_probe(self, method: str, argument: object = None, frame: Frame | None = None) -> Any:
        """None if the frame has no probe, as on an error page.

        Where the page has broken the probe, a second one answers. It sees the DOM, and none of the page's timers.
        """
        frame, asking = frame or self.frames.main, f"{PROBE}?.{method}({orjson.dumps(argument).decode()})"
        if frame.tampered_since is None:
            try:
                return await self.evaluate(asking, frame)
            except AfhttpError as error:
                if error.code != "script_failed" or "SyntaxError" in error.message:
                    raise
                frame.tampered_since = time.monotonic()
        return await self.evaluate_apart(f"{self._probe};\n{asking}", frame)
