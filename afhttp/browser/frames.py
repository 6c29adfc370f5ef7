"""A tab's frames, whichever process each lives in, and what each is navigating to."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from afhttp.browser.cdp.connection import CdpSession, Params
from afhttp.protocol.ref_context import Meaning
from afhttp.protocol.trackers import is_tracker
from afhttp.protocol.urls import BLANK, origin_text


@dataclass(eq=False)
class Frame:
    id: str
    session: CdpSession
    parent: "Frame | None" = None
    url: str = BLANK
    loader_id: str = ""
    context_id: int | None = None
    """Its main world, while it has one."""
    error_page: bool = False
    parsed: bool = False
    loaded: bool = False
    leaving_since: float | None = None
    """Set from the request for a navigation until it commits or is dropped."""
    refresh: tuple[float, str] | None = None
    """When, and to where, a meta refresh is due."""
    tampered_since: float | None = None
    """When its scripts were found to have broken the built-ins that the probe needs."""
    meanings: dict[int, Meaning] = field(default_factory=dict)
    """What its controls stood for at the last look, by backend id."""
    acted_on: set[int] = field(default_factory=set)
    """The controls that the caller has acted on since."""
    _own_world: tuple[object, int] = (None, 0)

    @property
    def is_tracker(self) -> bool:
        return self.parent is not None and (self.parent.is_tracker or is_tracker(self.url, self.parent.url))

    async def own_world(self) -> int:
        """The id of an isolated world, whose built-ins the page cannot change."""
        if self._own_world[0] != (document := (self.session, self.loader_id, self.context_id)):
            made = await self.session.send("Page.createIsolatedWorld", frameId=self.id, worldName="afhttp")
            self._own_world = document, made["executionContextId"]
        return self._own_world[1]


class Frames:
    def __init__(self, main: Frame, changed: Callable[[], None], replaced: Callable[[Frame], None]) -> None:
        self.main = main
        self.by_id = {main.id: main}
        self.version = 0
        """Goes up when the main document starts to be replaced, and again when it has been."""
        self.commits = 0
        self.moves = 0
        """Also counts moves within a document, and those that came to nothing."""
        self.origins: set[str] = set()
        """Those of every document that it has shown."""
        self._changed = changed
        self._replaced = replaced
        self.handlers = {
            "Page.frameAttached": self._attached,
            "Page.frameDetached": self._detached,
            "Page.frameRequestedNavigation": self._leaving,
            "Page.frameStartedNavigating": self._leaving,
            "Page.frameNavigated": self._navigated,
            "Page.navigatedWithinDocument": self._moved,
            "Page.frameStoppedLoading": self._stopped,
            "Page.frameScheduledNavigation": self._scheduled,
            "Page.frameClearedScheduledNavigation": self._unscheduled,
            "Page.domContentEventFired": self._parsed,
            "Page.loadEventFired": self._loaded,
            "Runtime.executionContextCreated": self._context_created,
            "Runtime.executionContextsCleared": self._contexts_cleared,
        }

    def adopt(self, frame_id: str, session: CdpSession, parent_id: str | None) -> Frame:
        frame = self.by_id.setdefault(frame_id, Frame(frame_id, session, self.by_id.get(parent_id or "", self.main)))
        if frame.session is not session:
            frame.session, frame.context_id = session, None
        return frame

    def take_up(self, session: CdpSession, tree: Params) -> None:
        """Note the documents that were there before anyone was listening."""
        self._navigated(session, tree)
        frame = self.by_id[tree["frame"]["id"]]
        frame.parsed = frame.loaded = True
        for child in tree.get("childFrames", ()):
            self.take_up(session, child)

    def stay(self, frame_id: str | None) -> None:
        """Record that a frame keeps its document: its navigation was a download, a 204, or cancelled."""
        if frame := self.by_id.get(frame_id or ""):
            frame.leaving_since = None
            if frame is self.main:
                self.moves += 1
            self._changed()

    def _attached(self, session: CdpSession, params: Params) -> None:
        self.adopt(params["frameId"], session, params["parentFrameId"])

    def _detached(self, _: CdpSession, params: Params) -> None:
        if params.get("reason") != "swap" and (frame := self.by_id.pop(params["frameId"], None)):
            self._remove_children(frame)
            self._replaced(frame)
            self._changed()

    def _remove_children(self, frame: Frame) -> None:
        for child in [child for child in self.by_id.values() if child.parent is frame]:
            del self.by_id[child.id]
            self._remove_children(child)
            self._replaced(child)

    def _leaving(self, _: CdpSession, params: Params) -> None:
        elsewhere = params.get("disposition", "currentTab") != "currentTab"
        same_document = "amedocument" in params.get("navigationType", "").lower()
        if (frame := self.by_id.get(params["frameId"])) and not elsewhere and not same_document:
            if params["url"].startswith(("http", "about:", "file:", "data:", "blob:")):  # Not mailto: or an app's.
                frame.leaving_since = time.monotonic()
                if frame is self.main:
                    self.version += 1
                self._changed()

    def _navigated(self, session: CdpSession, params: Params) -> None:
        fields = params["frame"]
        frame = self.adopt(fields["id"], session, fields.get("parentId"))
        frame.url = fields.get("unreachableUrl") or fields["url"] + fields.get("urlFragment", "")
        if frame.url.startswith("http"):
            self.origins.add(origin_text(frame.url))
        frame.loader_id, frame.error_page = fields["loaderId"], "unreachableUrl" in fields
        frame.leaving_since = frame.refresh = frame.tampered_since = None
        frame.parsed = frame.loaded = False
        frame.meanings, frame.acted_on = {}, set()
        self._remove_children(frame)
        if frame is self.main:
            self.version += 1
            self.commits += 1
            self.moves += 1
        self._replaced(frame)
        self._changed()

    def _moved(self, _: CdpSession, params: Params) -> None:
        if frame := self.by_id.get(params["frameId"]):
            frame.url = params["url"]
            self.stay(frame.id)

    def _stopped(self, _: CdpSession, params: Params) -> None:
        if frame := self.by_id.get(params["frameId"]):  # A navigation that came to nothing may have cut its parser off.
            frame.parsed = frame.loaded = True
        self.stay(params["frameId"])

    def _scheduled(self, _: CdpSession, params: Params) -> None:
        if params["reason"] in ("metaTagRefresh", "httpHeaderRefresh") and (frame := self.by_id.get(params["frameId"])):
            frame.refresh = (time.monotonic() + params["delay"], params["url"])

    def _unscheduled(self, _: CdpSession, params: Params) -> None:
        if (frame := self.by_id.get(params["frameId"])) and frame.refresh and frame.refresh[0] < time.monotonic() + 0.1:
            frame.refresh = None

    def _parsed(self, session: CdpSession, _: Params) -> None:
        if session is self.main.session:
            self.main.parsed = True
        self._changed()

    def _loaded(self, session: CdpSession, _: Params) -> None:
        if session is self.main.session:
            self.main.loaded = True
        self._changed()

    def _context_created(self, session: CdpSession, params: Params) -> None:
        details = params["context"].get("auxData", {})
        if details.get("isDefault") and (frame := self.by_id.get(details["frameId"])):
            frame.session, frame.context_id = session, params["context"]["id"]
            self._changed()

    def _contexts_cleared(self, session: CdpSession, _: Params) -> None:
        for frame in self.by_id.values():
            if frame.session is session:
                frame.context_id = None
