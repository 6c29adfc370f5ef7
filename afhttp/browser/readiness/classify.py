"""Turns a page's requests, timers and navigations into the `Work` items that `machine` reasons about."""

import re
import time
from collections import Counter, deque
from dataclasses import replace
from math import inf
from typing import Any

from afhttp.browser.frames import Frame
from afhttp.browser.network import Traffic
from afhttp.browser.readiness.machine import Nature, Work
from afhttp.protocol.trackers import is_tracker

DATA_TYPES = ("XHR", "Fetch", "EventSource")
_CODE_TYPES = ("Document", "Script", "Stylesheet", "Other")
_STREAM_TYPES = re.compile(r"text/event-stream|.*(?:ndjson|jsonl|json-seq|stream\+json|grpc-web.*|x-mixed-replace)")
_LONG_POLL = re.compile(r"long[_-]?poll|/cometd/|transport=polling|[?&]watch=(?:true|1)")
_CACHE_BUSTER = re.compile(r"\d{9,}|0\.\d{6,}")
_STILL_WORKING = re.compile(
    rb'"(?:status|state|phase)"\s*:\s*"(?:pending|processing|queued|running|working|waiting|started|in.?progress)"'
    rb'|"(?:is_?)?(?:ready|done|finished|completed?)"\s*:\s*false|"pending"\s*:\s*true|^(?:pending|processing|wait)$',
    re.I,
)
MAX_STATUS_BYTES = 400


def says_still_working(body: bytes) -> bool:
    return bool(_STILL_WORKING.search(body))


def _identity(traffic: Traffic) -> str:
    return _CACHE_BUSTER.sub("", f"{traffic.method} {traffic.url} {traffic.post_data or ''}")[:1000]


def _endpoint(traffic: Traffic) -> str:
    return re.sub(r"\d+", "", _identity(traffic))


def _label(traffic: Traffic) -> str:
    return f"{traffic.resource_type} {traffic.url.partition('?')[0][:120]}"


class Requests:
    """The requests of one document. One that repeats an earlier one is a poll."""

    def __init__(self, page: Frame) -> None:
        self._page = page
        self.latest_answer: Traffic | None = None
        """The last small reply, which may be a job's status."""
        self._answered: Counter[str] = Counter()
        self._hanging: set[str] = set()
        self._scripts: deque[Traffic] = deque(maxlen=20)

    def mark_activity(self, open_requests: list[Traffic]) -> None:
        """Note a scroll or a click. A request that it repeats loads a next page; one already hanging is a poll."""
        self._answered.clear()
        self._hanging |= {_endpoint(traffic) for traffic in open_requests if traffic.started < time.monotonic() - 0.3}

    def ended(self, traffic: Traffic, parsed: bool) -> None:
        if traffic.resource_type in DATA_TYPES and not is_tracker(traffic.url, self._page.url):
            if len(self._answered) < 1000:
                self._answered[_identity(traffic)] += 1
            if traffic.state == "finished" and traffic.received_bytes <= MAX_STATUS_BYTES:
                self.latest_answer = traffic
        elif traffic.resource_type == "Script" and parsed and not is_tracker(traffic.url, self._page.url):
            self._scripts.append(traffic)

    def work(self, open_requests: list[Traffic], now: float, with_assets: bool) -> list[Work]:
        # `import()` gives no sign between a module's arrival and its run, while it is compiled on another thread.
        compiling = [
            Work(f"{s.request_id} compile", _label(s), until=until, unless_changed_since=s.ended or inf)
            for s in self._scripts
            if (until := (s.ended or 0) + 0.015 + s.received_bytes / 5e6) > now
        ]
        return compiling + [
            replace(item, began=t.asked or t.started) for t in open_requests for item in self._sort(t, with_assets)
        ]

    def _sort(self, traffic: Traffic, with_assets: bool) -> list[Work]:
        key, label, kind = traffic.request_id, _label(traffic), traffic.resource_type
        if is_tracker(traffic.url, self._page.url) or traffic.url.endswith("/favicon.ico"):
            return [Work(key, label, "background")]
        if kind in ("WebSocket", "EventSource") or (kind in DATA_TYPES and _STREAM_TYPES.fullmatch(traffic.mime_type)):
            return self._stream(traffic, label)
        if kind in DATA_TYPES:
            if self._answered[_identity(traffic)] or _endpoint(traffic) in self._hanging:
                return [Work(key, label, "poll")]
            return [Work(key, label, patience=0.4 if _LONG_POLL.search(traffic.url) else inf)]
        if kind in _CODE_TYPES:
            return [Work(key, label)]
        if kind in ("Image", "Font") and with_assets:
            return [Work(key, label, "essential", until=traffic.started + (1.0 if traffic.state == "pending" else 3.0))]
        return [Work(key, label, "background")]

    def _stream(self, traffic: Traffic, label: str) -> list[Work]:
        key = traffic.request_id
        if traffic.first_message is None:
            return [Work(f"{key} opening", label)]
        found = [Work(key, label, "poll", period=0.125)]
        # The first message may be a mere greeting, and the page's own message a question.
        since = traffic.first_message
        found.append(Work(f"{key} greeting", label, patience=0.4, unless_changed_since=since))
        if traffic.asked:
            found.append(Work(f"{key} asked", label, patience=0.5, unless_changed_since=traffic.asked))
        return found


def from_probe(item: dict[str, Any], frame: Frame, now: float) -> Work:
    nature: Nature = "task"
    if is_tracker(item.get("url", ""), frame.url):
        nature = "background"
    elif item.get("stream"):
        nature = "poll"
    elif "period" in item:
        nature = "clock"
    return Work(
        f"{frame.loader_id} {item['id']}",
        item["label"] if frame.parent is None else f"{item['label']} in a frame",
        nature,
        began=now - item.get("age", 0) / 1000,
        due=now + item["dueIn"] / 1000 if "dueIn" in item else None,
        period=item["period"] / 1000 if "period" in item else None,
        untried=bool(item.get("untried")),
        writes=bool(item.get("writes")),
        replaces=bool(item.get("replaces")),
        navigates=bool(item.get("navigates")) and frame.parent is None,
        patience=0 if item.get("unheeded") else item.get("patience", inf) / 1000,
    )


def navigations(frame: Frame) -> list[Work]:
    is_main, found = frame.parent is None, []
    if frame.leaving_since is not None and is_main:
        found.append(Work(f"{frame.leaving_since} navigation", "a navigation", "essential"))
    if frame.refresh:
        due, url = frame.refresh
        if url.partition("#")[0] == frame.url.partition("#")[0]:  # A finished page reloads to stay current.
            found.append(Work(f"{frame.id} reload", "a reload", "poll", due=due))
        else:
            found.append(Work(f"{frame.id} refresh", "a meta refresh", due=due, navigates=is_main))
    return found
