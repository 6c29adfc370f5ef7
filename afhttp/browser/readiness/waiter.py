"""Waiting for a page: feeds the readiness machine, and serves the explicit wait modes."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Protocol

from afhttp.browser.frames import Frame
from afhttp.browser.network import Traffic
from afhttp.browser.readiness import classify
from afhttp.browser.readiness.machine import Readiness, Verdict, View, Work
from afhttp.browser.tab import Tab
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.option_types import Wait
from afhttp.protocol.traffic import MAX_REDIRECTS

ERROR_PAGE_PATIENCE_S = 8.0
IDLE_S = 0.5
_RESAMPLE_S = 0.1  # Clocks and streams do not nudge, and neither does a stylesheet.
_FRAME_TIMEOUT_S = 1.0
_UNSEEN_S = 5.0
_MAX_FRAMES = 30
_EMPTY_STATES = ("blank", "loading", "sparse")


@dataclass(frozen=True)
class Expectations:
    min_text_bytes: int = 32
    idle_s: float = 0
    stable_s: float = 0
    with_assets: bool = False
    """Whether images and fonts matter to what will be captured."""
    selectors: tuple[str, ...] = ()
    suspect_wall: bool = False


class TabOwner(Protocol):
    outlives_call: bool
    """Its tabs stay open after the call, so running out of time must leave them as they are."""


@dataclass
class Waiter:
    """Waits for one tab. It lives as long as the tab, so that each wait knows what earlier ones gave up on."""

    tab: Tab
    owner: TabOwner
    expectations: Expectations
    waited_for: dict[str, None] = field(default_factory=dict)
    verdict: Verdict | None = None
    scrollable: list[Frame] = field(default_factory=list)
    """The frames in which a scroll may bring more content."""
    settled_version: int = -1
    timed_out: bool = False
    selector_matched: bool = False
    _acted: bool = False
    _patience_s: float = _FRAME_TIMEOUT_S
    _commits: int = -1
    _commits_before: int = 0
    _job_running: tuple[Traffic | None, bool] = (None, False)

    def __post_init__(self) -> None:
        self._machine = Readiness()
        self._requests = classify.Requests(self.tab.frames.main)
        self.tab.network.on_end.append(lambda traffic: self._requests.ended(traffic, self.tab.frames.main.parsed))

    async def wait(self, wait: Wait, give_up_at: float) -> bool:
        """Whether the condition was met in time."""
        self._commits_before = self.tab.frames.commits
        try:
            async with asyncio.timeout(give_up_at - time.monotonic()):
                await (self._until_ready() if wait.mode == "auto" else self._until_told(wait))
        except TimeoutError:
            self.timed_out = True
            if self.owner.outlives_call:
                self.tab.stop_waiting_for_downloads()
            else:
                await self._interrupt()
        else:
            self.timed_out = False
        self.settled_version = self.tab.frames.version
        return not self.timed_out

    async def settle(self, give_up_at: float) -> bool:
        return await self.wait(Wait(), give_up_at)

    def mark_activity(self, acted: bool = False, since: float | None = None) -> None:
        self._acted = acted
        self._requests.mark_activity(self._open_requests())
        self._machine.mark_activity(since or time.monotonic(), acted)
        if self.owner.outlives_call:
            self.waited_for.clear()

    async def _interrupt(self) -> None:
        """Leave the page in a state in which it can be read: no navigation under way, and no script in a loop."""
        if self.tab.frames.main.leaving_since is not None:
            self.tab.session.post("Page.stopLoading")
        if not await self.tab.responds():
            self.tab.session.post("Emulation.setScriptExecutionDisabled", value=True)
            self.tab.session.post("Runtime.terminateExecution")

    def _check(self) -> bool:
        """Raise if the tab has failed, and say whether there is a document to wait for."""
        self.tab.check()
        if self.tab.frames.commits - self._commits_before > MAX_REDIRECTS:
            raise AfhttpError("too_many_redirects", f"the page replaced itself more than {MAX_REDIRECTS} times")
        return self.tab.has_document

    async def _until_told(self, wait: Wait) -> None:
        tab, started = self.tab, time.monotonic()
        while self._check():
            tab.activity.clear()
            main, now, recheck = tab.frames.main, time.monotonic(), _RESAMPLE_S
            if wait.mode == "ms":
                recheck = started + wait.ms / 1000 - now
                done = recheck <= 0 and main.parsed
            elif wait.mode == "load":
                done = main.loaded
            elif wait.mode == "idle":
                recheck = tab.network.last_activity + (self.expectations.idle_s or IDLE_S) - now
                done = main.loaded and recheck <= 0 and not self._open_requests(streams=False)
            else:
                done = self.selector_matched = await self._matches(wait)
            if done and main.leaving_since is None:
                break
            await tab.pause(now + (recheck if recheck > 0 else _RESAMPLE_S))
        await self._until_downloaded()

    async def _matches(self, wait: Wait) -> bool:
        query = {"selector": wait.selector, "visible": wait.mode == "selector_visible"}
        try:
            return bool(await self.tab.ask_probe("find", query))
        except AfhttpError as error:
            if error.code == "script_failed" and "SyntaxError" in error.message:
                raise AfhttpError("invalid_argument", "--wait: that is not a valid CSS selector") from None
            return False  # The document was being replaced.

    async def _until_downloaded(self) -> None:
        await self.tab.until(lambda: not self.tab.is_downloading)
        if not self.owner.outlives_call:
            self.tab.prefer_download(page_is_empty=self.verdict is not None and self.verdict.state in _EMPTY_STATES)

    def _open_requests(self, streams: bool = True) -> list[Traffic]:
        kinds = () if streams else ("WebSocket", "EventSource")
        return [traffic for traffic in self.tab.network.open.values() if traffic.resource_type not in kinds]

    async def _until_ready(self) -> None:
        tab, last_sample = self.tab, time.monotonic()
        while self._check():
            tab.activity.clear()
            now, version = time.monotonic(), tab.frames.version
            if tab.frames.commits != self._commits:
                self._begin_document()
            if self._surely_busy() and now < last_sample + _RESAMPLE_S:  # Looking now would only slow the page.
                await tab.pause(last_sample + _RESAMPLE_S)
                continue
            verdict, cost = await self._judge()
            last_sample = time.monotonic()
            if version != tab.frames.version or verdict is None:
                await tab.pause(last_sample + 0.01)
                continue
            self.verdict = verdict
            quiet_at = tab.network.last_activity + self.expectations.idle_s if self.expectations.idle_s else -inf
            if verdict.ready and quiet_at <= last_sample:
                break
            if len(self.waited_for) < 500:
                self.waited_for.update(dict.fromkeys(verdict.blocking))
            await tab.pause(min(quiet_at if verdict.ready else verdict.recheck_at, last_sample + _RESAMPLE_S))
            # A page that never stops changing still gets most of its own main thread.
            await asyncio.sleep(max(0, last_sample + max(cost * 2, 0.004) - time.monotonic()))
        await self._until_downloaded()

    def _begin_document(self) -> None:
        request, expected = self.tab.main_request, self.expectations
        refused = (request is not None and (request.status or 0) >= 400) or (
            expected.suspect_wall and self._commits < 0
        )
        self._machine = Readiness(expected.min_text_bytes, expected.stable_s, ERROR_PAGE_PATIENCE_S if refused else inf)
        if self._commits >= 0:
            self._requests = classify.Requests(self.tab.frames.main)
        self._commits, self._acted, self._patience_s = self.tab.frames.commits, False, _FRAME_TIMEOUT_S

    def _surely_busy(self) -> bool:
        main = self.tab.frames.main
        return not main.parsed or main.leaving_since is not None

    async def _judge(self) -> tuple[Verdict | None, float]:
        tab = self.tab
        # A request that ends while the sample travels has not had its effect yet, so it counts for one more round.
        before = self._requests.work(self._open_requests(), time.monotonic(), self.expectations.with_assets)
        frames = [frame for frame in tab.frames.by_id.values() if frame.context_id and not frame.is_tracker]
        frames = [tab.frames.main, *[frame for frame in frames if frame.parent][:_MAX_FRAMES]]
        leaving = tab.frames.main.leaving_since is not None  # Chromium holds commands back until it commits.
        if leaving:
            self.waited_for["a navigation"] = None
            return None, 0
        samples = await asyncio.gather(*map(self._sample, frames)) if frames[1:] else [await self._sample(frames[0])]
        if samples[0] is None:
            return None, 0
        now = time.monotonic()
        work = list(
            {
                item.key: item
                for item in before + self._requests.work(self._open_requests(), now, self.expectations.with_assets)
            }.values()
        )
        if not tab.frames.main.parsed:
            work.append(Work("document", "the rest of the document", "essential"))
        if tab.downloads_expected:
            work.append(Work("download", "a download to start", "essential"))
        view, self.scrollable = View(scripted=False), []
        for frame, sample in zip(frames, samples, strict=True):
            work += classify.navigations(frame)
            if frame.tampered_since:
                unseen = "timers that cannot be seen"
                work.append(Work(f"{frame.id} unseen", unseen, patience=0.3, until=frame.tampered_since + _UNSEEN_S))
            if sample is None:
                work.append(Work(f"{frame.id} silent", "a frame", patience=0.2))
            elif sample and not (frame.parent and sample["view"]["tiny"]):
                work += [classify.from_probe(item, frame, now) for item in sample["work"]]
                view = _merged(view, sample["view"], frame.parent is None)
                if sample["view"]["scrolls"]:
                    self.scrollable.append(frame)
        if not samples[0]:
            view = replace(view, media=1)  # Scripts are off, so nothing but the network can change it.
        elif any(item.nature in ("poll", "clock") or item.due for item in work) and await self._job_is_running():
            view = replace(view, signs=(*view.signs, "a job that its server calls unfinished"))
        cost = sum(sample["view"]["cost"] for sample in samples if sample) / 1000
        return self._machine.observe(now, view, work), cost

    async def _sample(self, frame: Frame) -> dict[str, Any] | None:
        """None if the frame did not answer, and empty if it runs no scripts."""
        asked = {"expected": () if frame.parent else self.expectations.selectors, "acted": self._acted}
        with contextlib.suppress(AfhttpError):
            try:
                async with asyncio.timeout(_FRAME_TIMEOUT_S if frame.parent else self._patience_s):
                    sample = await self.tab.ask_probe("sample", asked, frame)
                if sample is None or _is_sound(sample):
                    return sample or {}
            except TimeoutError:
                # A busy page is slow at everything. One that answers all else, and twice not the probe, has broken it.
                if frame.parent:
                    return None
                self._patience_s *= 2
                if self._patience_s < 4 * _FRAME_TIMEOUT_S or not await self.tab.responds():
                    return None
            frame.tampered_since = frame.tampered_since or time.monotonic()
        return None

    async def _job_is_running(self) -> bool:
        answer = self._requests.latest_answer
        if answer is not self._job_running[0]:
            running = answer is not None and answer.status == 202 and answer.method == "GET"
            if answer is not None and not running:
                with contextlib.suppress(AfhttpError):
                    running = classify.says_still_working(await self.tab.network.body(answer))
            self._job_running = (answer, running)
        return self._job_running[1]


def _is_sound(sample: Any) -> bool:
    """Whether a sample has the right shape. The probe shares its built-ins with the page, which may break them."""
    try:
        seen, work = sample["view"], sample["work"]
        counted = all(
            type(seen[name]) in (int, float) for name in ("text", "prose", "shape", "figures", "media", "cost")
        )
        listed = (
            type(seen["signs"]) is list and type(work) is list and all(item.keys() >= {"id", "label"} for item in work)
        )
        return counted and listed and all(type(sign) is str for sign in seen["signs"])
    except (AttributeError, KeyError, TypeError):
        return False


def _merged(view: View, seen: dict[str, Any], is_main: bool) -> View:
    empty_frame = not is_main and not seen["text"] and not seen["media"]
    return View(
        text=view.text + seen["text"],
        prose=view.prose + seen["prose"],
        shape=hash((view.shape, seen["shape"])) if seen["shape"] else view.shape,
        figures=hash((view.figures, seen["figures"])) if seen["figures"] else view.figures,
        media=view.media + seen["media"],
        signs=(*view.signs, *seen["signs"]),
        gaps=view.gaps or seen["gaps"] or empty_frame,
        slots=view.slots or seen["slots"],
        scripted=view.scripted or seen["scripted"],
    )
