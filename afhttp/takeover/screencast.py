"""One person's view of a context's tabs, over CDP. The panel can send input, and no other command."""

import asyncio
import contextlib
from typing import Any
from urllib.parse import quote

import orjson

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.cdp.websocket import Outbox
from afhttp.browser.context import Context, is_tab
from afhttp.protocol import urls
from afhttp.protocol.errors import AfhttpError

_COMMANDS = {
    "mouse": "Input.dispatchMouseEvent",
    "key": "Input.dispatchKeyEvent",
    "text": "Input.insertText",
    "compose": "Input.imeSetComposition",
    "dialog": "Page.handleJavaScriptDialog",
}
_RETITLE_S = 0.5
_MAX_WAITING_BYTES = 4 << 20
_IS_CHALLENGE = """performance.getEntriesByType("navigation")[0].responseStatus === 401
  && !document.querySelector("input[type=password]") && location.href"""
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
        self._page: CdpSession | None = None
        self._challenger = ""
        self._unseen: list[int] = []
        """Frames that the panel has yet to draw. The browser sends no more meanwhile."""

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

    def _on_target(self, _: CdpSession, method: str, params: Params) -> None:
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

    async def _follow(self, browser: CdpSession, tab_id: str | None) -> None:
        await browser.send("Target.setDiscoverTargets", discover=True)
        self._wanted, shown = tab_id, None
        told: object = None
        while not browser.ended:
            self._changed.clear()
            if self._wanted not in self._targets:
                pages = sorted(self._targets.values(), key=lambda target: target["url"] != "about:blank")
                self._wanted = pages[-1]["targetId"] if pages else None
            tabs = [
                {"id": key, "title": it["title"][:200], "url": urls.without_userinfo(it["url"])[:2000]}
                for key, it in self._targets.items()
            ]
            if told != (told := (tabs, self._wanted)):
                self._tell("tabs", tabs=tabs, current=self._wanted)
            if shown != self._wanted and (shown := self._wanted):
                with contextlib.suppress(AfhttpError):  # It has closed already.
                    await self._show(browser, shown)
            try:
                await asyncio.wait_for(self._changed.wait(), _RETITLE_S)
            except TimeoutError:  # A new title is not announced.
                targets = (await browser.send("Target.getTargets"))["targetInfos"]
                self._targets |= {it["targetId"]: it for it in targets if it["targetId"] in self._targets}

    async def _show(self, browser: CdpSession, target_id: str) -> None:
        if self._page:
            browser.post("Target.detachFromTarget", sessionId=self._page.id)
        attached = await browser.send("Target.attachToTarget", targetId=target_id, flatten=True)
        page = self._page = browser.connection.session(attached["sessionId"])
        page.on_event, self._unseen = self._on_page, []
        page.post("Page.enable")
        page.post("Page.bringToFront")
        page.post("Emulation.setFocusEmulationEnabled", enabled=True)
        if target_id not in self._context.tabs:
            page.post("Network.setUserAgentOverride", userAgent=self._context.user_agent)
        page.post("Network.enable", maxTotalBufferSize=0)
        page.send("Runtime.evaluate", expression=_IS_CHALLENGE).add_done_callback(self._prompt_if_so)
        page.post(
            "Page.addScriptToEvaluateOnNewDocument", source=_LISTS_IN_PAGE, worldName="panel", runImmediately=True
        )
        page.post("Page.startScreencast", format="jpeg", quality=self._quality)
        if (tab := self._context.tabs.get(target_id)) and (dialog := tab.dialogs.current):
            self._tell("dialog", **dialog)

    def _on_page(self, page: CdpSession, method: str, params: Params) -> None:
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
        elif method == "Network.responseReceived" and params.get("frameId") == self._wanted:
            response = params["response"]
            if params["type"] == "Document" and "www-authenticate" in map(str.lower, response["headers"]):
                self._prompt(response["url"])

    def _prompt_if_so(self, reply: asyncio.Future[Params]) -> None:
        if not reply.exception() and (url := reply.result()["result"].get("value")):
            self._prompt(url)

    def _prompt(self, url: str) -> None:
        self._challenger = urls.without_userinfo(url)
        self._tell("dialog", type="login", message=f"{urls.origin_text(self._challenger)} asks you to sign in.")

    async def _sign_in(self, page: CdpSession, user: str, password: str) -> None:
        """A challenge goes to only one of a tab's sessions. But the browser also remembers a login that is in a URL."""
        url, login = self._challenger, f"{quote(user, safe='')}:{quote(password, safe='')}"
        self._challenger = ""
        await page.send("Page.navigate", url=url.replace("://", f"://{login}@", 1))
        await page.send("Page.navigate", url=url)
        page.post("Page.resetNavigationHistory")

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
        elif kind not in (*_COMMANDS, "seen", "reload", "back", "forward", "login"):
            raise ValueError(kind)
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
            if params["accept"] and self._challenger.startswith("http"):
                await self._sign_in(page, params["user"], params["password"])
        elif kind == "dialog" and (tab := self._context.tabs.get(self._wanted or "")) and tab.dialogs.current:
            await tab.dialogs.answer(
                bool(params["accept"]), params.get("promptText")
            )  # It may be older than the panel.
        else:
            page.post(_COMMANDS[kind], **params)
