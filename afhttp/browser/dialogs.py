"""Alerts, confirms and prompts. An open one stops its page, and every command that is sent to the page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.browser.console import ConsoleLog
from afhttp.protocol.errors import AfhttpError

T = TypeVar("T")
_LOOP_DIALOGS = 25


class Dialogs:
    def __init__(self, console: ConsoleLog, changed: Callable[[], None]) -> None:
        self.left_open = False
        """Whether there is a caller who can answer. Otherwise each is dismissed."""
        self.standing_answer: tuple[bool, str | None] = (False, None)
        self.current: dict[str, str] | None = None
        self.dismissed: list[str] = []
        self._count = 0
        self._console = console
        self._changed = changed
        self._session: CdpSession | None = None
        self._watchers: set[asyncio.Timeout] = set()
        self.handlers = {"Page.javascriptDialogOpening": self._opened, "Page.javascriptDialogClosed": self._closed}

    def _opened(self, session: CdpSession, params: Params) -> None:
        kind, message = params["type"], params["message"][:2000]
        self._console.add("info", f"{kind}: {message}")
        if self.left_open and kind != "beforeunload":  # That one asks whether to do what the caller just said.
            self.current, self._session = {"type": kind, "message": message}, session
            self.current |= {"default": params["defaultPrompt"]} if params.get("defaultPrompt") else {}
            for watcher in self._watchers:
                if not watcher.expired():
                    watcher.reschedule(0)
            return
        self._count += 1
        if self._count % _LOOP_DIALOGS == 0:  # Only a loop opens this many, and it would never end.
            session.post("Runtime.terminateExecution")
        accept, text = self.standing_answer
        if len(self.dismissed) < 5 and kind != "beforeunload" and not accept:
            self.dismissed.append(f"{kind}: {message[:500]}")
        session.post(
            "Page.handleJavaScriptDialog", accept=accept or kind in ("alert", "beforeunload"), promptText=text or ""
        )

    def _closed(self, *_: object) -> None:
        self.current = None
        self._changed()

    def answer(self, accept: bool, text: str | None = None) -> Awaitable[None]:
        """Accept or dismiss the open dialog. It counts as closed at once, before the result is awaited."""
        assert self.current and self._session
        reply, self.current = self.current.get("default", "") if text is None else text, None
        session = self._session

        async def answering() -> None:
            await session.send("Page.handleJavaScriptDialog", accept=accept, promptText=reply)

        return answering()

    def refuse(self) -> None:
        if self.current:
            raise AfhttpError(
                "dialog_open", f"the page is waiting on its {self.current['type']}: {self.current['message']}"
            )

    async def unless_opened(self, work: Awaitable[T]) -> T | None:
        """The result of `work`, or None as soon as a dialog would hold it up."""
        try:
            async with asyncio.timeout(0 if self.current else None) as watcher:
                self._watchers.add(watcher)
                try:
                    return await work
                finally:
                    self._watchers.discard(watcher)
        except TimeoutError:
            if watcher.expired():
                return None
            raise
