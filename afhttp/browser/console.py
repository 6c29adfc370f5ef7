"""What a page logs and throws, and the dialogs that it opens."""

import json
import re
import time
from collections import deque
from typing import NamedTuple

from afhttp.browser.cdp.connection import CdpSession, Params

MAX_EVENTS = 2000
MAX_TEXT_CHARS = 10_000
_LEVELS = {"warning": "warn", "assert": "error", "verbose": "debug", "trace": "debug"}


class Logged(NamedTuple):
    timestamp_epoch_ms: int
    level: str
    text: str
    source_url: str | None
    line_number: int | None


class ConsoleLog:
    def __init__(self) -> None:
        self.events: deque[Logged] = deque(maxlen=MAX_EVENTS)
        self.dropped = 0
        self.handlers = {
            "Runtime.consoleAPICalled": self._called,
            "Runtime.exceptionThrown": self._thrown,
            "Log.entryAdded": self._browser_said,
        }

    def add(self, level: str, text: str, place: Params | None = None) -> None:
        if len(self.events) == MAX_EVENTS:
            self.dropped += 1
        level = _LEVELS.get(level, level if level in ("error", "info", "debug", "warn") else "log")
        text = text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}… ({len(text)} characters)"
        url, line = (place or {}).get("url") or None, (place or {}).get("lineNumber")
        self.events.append(Logged(int(time.time() * 1000), level, text, url, None if line is None else line + 1))

    def clear(self, only_errors: bool) -> None:
        self.events = deque((event for event in self.events if only_errors and event.level != "error"), MAX_EVENTS)
        if not only_errors:
            self.dropped = 0

    def _called(self, _: CdpSession, params: Params) -> None:
        frames = params.get("stackTrace", {}).get("callFrames") or [None]
        self.add(params["type"], _format([_describe(argument) for argument in params["args"]]), frames[0])

    def _thrown(self, _: CdpSession, params: Params) -> None:
        self.add("error", _describe_exception(params["exceptionDetails"]), params["exceptionDetails"])

    def _browser_said(self, _: CdpSession, params: Params) -> None:
        entry = params["entry"]
        if entry["source"] != "worker":  # Those come from the worker's own session too.
            self.add(entry["level"], entry["text"], entry)


def _describe_exception(details: Params) -> str:
    thrown = _describe(details["exception"]) if "exception" in details else ""
    return thrown if details["text"].endswith(thrown.partition("\n")[0]) and thrown else f"{details['text']} {thrown}"


def _describe(remote: Params) -> str:
    if "value" in remote:
        return remote["value"] if isinstance(remote["value"], str) else json.dumps(remote["value"])
    preview = remote.get("preview")
    if not preview or remote.get("subtype") not in (None, "array"):
        return str(remote.get("description", remote["type"]))
    is_array = remote.get("subtype") == "array"
    parts = []
    for item in preview["properties"]:
        value = json.dumps(item["value"], ensure_ascii=False) if item["type"] == "string" else item.get("value", "…")
        parts.append(value if is_array else f"{item['name']}: {value}")
    if preview["overflow"]:
        parts.append("…")
    inner = ", ".join(parts)
    return f"[{inner}]" if is_array else f"{{{inner}}}"


def _format(arguments: list[str]) -> str:
    """Apply `console.log("%s of %d", …)`. `%c` takes a style, which is no text."""
    first, rest = (arguments or [""])[0], deque(arguments[1:])

    def substitute(match: re.Match[str]) -> str:
        value = rest.popleft() if rest else match[0]
        return "" if match[0] == "%c" else value

    return " ".join([re.sub(r"%[sdifoOc]", substitute, first), *rest])
