"""One person's view of a context's tabs, over CDP. The panel can send input, and no other command."""

import asyncio
import contextlib
from typing import Any

import orjson

from afhttp.browser.connection import Params, Session
from afhttp.browser.context import Context, is_tab
from afhttp.browser.websocket import Outbox
from afhttp.protocol.errors import AfhttpError

_COMMANDS = {
    "mouse": "Input.dispatchMouseEvent",
    "key": "Input.dispatchKeyEvent",
    "text": "Input.insertText",
    "compose": "Input.imeSetComposition",
    "dialog": "Page.handleJavaScriptDialog",
}
_MAX_WAITING_BYTES = 4 << 20
# A native list opens in a window of its own, which no screencast shows.
_LISTS_IN_PAGE = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("select:not([multiple], [size]), ::picker(select) { appearance: base-select !important }");
  document.adoptedStyleSheets.push(sheet);
}"""


class Screencast:
    def __init__(self, context: Context, viewer: Any, quality_percent: int) -> None:
        self._context = context
        self._viewer = viewer
        self._outbox = Outbox(viewer)
        self._quality = quality_percent
        self._targets: dict[str, Params] = {}
        self._wanted: str | None = None
        self._changed = asyncio.Event()
        self._page: Session | None = None
        self._unseen: list[int] = []
        """Frames that the panel has yet to draw. The browser sends no more meanwhile."""
        self._challenge: str | None = None

    async def run(self, tab_id: str | None) -> None:
        root = self._context.root
        browser = root.connection.session((await root.send("Target.attachToBrowserTarget"))["sessionId"])
        browser.on_event, browser.on_end = self._on_target, self._changed.set
        tasks = [asyncio.create_task(self._follow(browser, tab_id)), asyncio.create_task(self._listen())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            root.post("Target.detachFromTarget", sessionId=browser.id)
            if self._page:
                self._page.end(AfhttpError("cdp_unavailable", "the panel has closed"))
            await asyncio.gather(*tasks, return_exceptions=True)

    def _tell(self, kind: str, **fields: Any) -> None:
        if self._outbox.waiting_bytes < _MAX_WAITING_BYTES:
            self._outbox.put(orjson.dumps({"kind": kind, **fields}))

    def _on_target(self, _: Session, method: str, params: Params) -> None:
        if method == "Target.targetDestroyed":
            gone = self._targets.pop(params["targetId"], None)
            if gone and self._wanted == gone["targetId"]:
                self._wanted = gone.get("openerId")
        elif method in ("Target.targetCreated", "Target.targetInfoChanged"):
            target = params["targetInfo"]
            if not is_tab(target) or self._context.id not in (None, target.get("browserContextId")):
                return
            if target["targetId"] not in self._targets and self._page and target.get("openerId") == self._wanted:
                self._wanted = target["targetId"]
            self._targets[target["targetId"]] = target
        self._changed.set()

    async def _follow(self, browser: Session, tab_id: str | None) -> None:
        await browser.send("Target.setDiscoverTargets", discover=True)
        self._wanted, shown = tab_id, None
        while not browser.ended:
            self._changed.clear()
            if self._wanted not in self._targets:
                pages = sorted(self._targets.values(), key=lambda target: target["url"] != "about:blank")
                self._wanted = pages[-1]["targetId"] if pages else None
            tabs = [
                {"id": key, "title": it["title"][:200], "url": it["url"][:2000]} for key, it in self._targets.items()
            ]
            self._tell("tabs", tabs=tabs, current=self._wanted)
            if shown != self._wanted and (shown := self._wanted):
                with contextlib.suppress(AfhttpError):  # It has closed already.
                    await self._show(browser, shown)
            await self._changed.wait()

    async def _show(self, browser: Session, target_id: str) -> None:
        if self._page:
            browser.post("Target.detachFromTarget", sessionId=self._page.id)
        attached = await browser.send("Target.attachToTarget", targetId=target_id, flatten=True)
        page = self._page = browser.connection.session(attached["sessionId"])
        page.on_event, self._unseen, self._challenge = self._on_page, [], None
        page.post("Page.enable")
        page.post("Page.bringToFront")
        page.post("Emulation.setFocusEmulationEnabled", enabled=True)
        if target_id not in self._context.tabs:
            page.post("Network.setUserAgentOverride", userAgent=self._context.user_agent)
        page.post("Fetch.enable", patterns=[{"resourceType": "Document"}], handleAuthRequests=True)
        page.post(
            "Page.addScriptToEvaluateOnNewDocument", source=_LISTS_IN_PAGE, worldName="panel", runImmediately=True
        )
        page.post("Page.startScreencast", format="jpeg", quality=self._quality)
        if (tab := self._context.tabs.get(target_id)) and (dialog := tab.dialogs.current):
            self._tell("dialog", **dialog)

    def _on_page(self, page: Session, method: str, params: Params) -> None:
        if page is not self._page:
            return
        if method == "Page.screencastFrame":
            self._unseen.append(params["sessionId"])
            size = params["metadata"]
            self._tell("frame", data=params["data"], width=size["deviceWidth"], height=size["deviceHeight"])
        elif method == "Page.javascriptDialogOpening":
            self._tell(
                "dialog", type=params["type"], message=params["message"][:2000], default=params.get("defaultPrompt")
            )
        elif method == "Page.javascriptDialogClosed":
            self._tell("dialog_closed")
        elif method == "Fetch.requestPaused":
            page.post("Fetch.continueRequest", requestId=params["requestId"])
        elif method == "Fetch.authRequired":
            self._challenge = params["requestId"]
            if params["authChallenge"].get("source") == "Proxy":
                self._answer_challenge(page, {"response": "Default"})
            else:
                self._tell("dialog", type="login", message=f"{params['authChallenge']['origin']} asks you to sign in.")

    def _answer_challenge(self, page: Session, answer: Params) -> None:
        page.post("Fetch.continueWithAuth", requestId=self._challenge, authChallengeResponse=answer)

    async def _listen(self) -> None:
        async for message in self._viewer:
            try:
                params = orjson.loads(message.data)
                await self._obey(params.pop("kind"), params)
            except (ValueError, TypeError, KeyError, AttributeError):
                return  # That is no panel of ours.
            except AfhttpError:
                continue

    async def _obey(self, kind: str, params: Params) -> None:
        if kind == "tab":
            self._wanted = str(params["id"])
            self._changed.set()
        elif not (page := self._page):
            return
        elif kind == "seen":
            if self._unseen:
                page.post("Page.screencastFrameAck", sessionId=self._unseen.pop(0))
        elif kind == "reload":
            page.post("Page.reload")
        elif kind in ("back", "forward"):
            history = await page.send("Page.getNavigationHistory")
            index = history["currentIndex"] + (1 if kind == "forward" else -1)
            if 0 <= index < len(history["entries"]):
                page.post("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])
        elif kind == "login":
            given = {"response": "ProvideCredentials", "username": params["user"], "password": params["password"]}
            self._answer_challenge(page, given if params["accept"] else {"response": "CancelAuth"})
        elif kind == "dialog" and (tab := self._context.tabs.get(self._wanted or "")) and tab.dialogs.current:
            await tab.dialogs.answer(
                bool(params["accept"]), params.get("promptText")
            )  # It may be older than the panel.
        else:
            page.post(_COMMANDS[kind], **params)
