"""A page's requests and console lines, in the form of their artifacts."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from afhttp.browser import captures
from afhttp.browser.tab import Tab
from afhttp.protocol.artifacts import ConsoleEvent, NetworkEntry, NetworkSummary, Timing
from afhttp.protocol.media_types import is_textual, media_type
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.traffic import Exchange
from afhttp.runtime.run import Run

_GRAPHQL = re.compile(r"\s*(?:(query|mutation|subscription)\b\s*(\w*)|\{)")
_STACK_FRAMES = 5


async def console_events(run: Run, tab: Tab) -> list[ConsoleEvent]:
    for password in await captures.passwords(tab) if tab.console.events else ():
        run.redactor.learn_password(password)
    return [ConsoleEvent(**event._asdict()) for event in tab.console.events]


def entry_of(exchange: Exchange, origin: float) -> NetworkEntry:
    """origin: the time that offsets count from."""
    timing: Timing = {"start_monotonic_ms": round((exchange.started - origin) * 1000)}
    if exchange.ended is not None:
        timing["end_monotonic_ms"] = round((exchange.ended - origin) * 1000)
    failed = exchange.state == "failed"
    return NetworkEntry(
        request_id=exchange.request_id,
        state=exchange.state,
        redirect_from_request_id=exchange.redirect_from,
        frame_id=exchange.frame_id,
        loader_id=exchange.loader_id,
        resource_type=exchange.resource_type,
        initiator=_initiator(exchange.initiator) if exchange.initiator else None,
        request_url=exchange.url[:8192],
        method=exchange.method,
        status=exchange.status,
        mime_type=exchange.mime_type or None,
        request_headers=dict(exchange.request_headers),
        response_headers=dict(exchange.response_headers) or None,
        request_post_data_present=exchange.post_data_size is not None,
        request_post_data_size_bytes=exchange.post_data_size,
        timing=timing,
        failure={"error_text": exchange.error_text or "", "canceled": exchange.canceled} if failed else None,
        hints=_hints(exchange) or None,
    )


def _masked(redactor: Redactor, body: bytes, is_code: bool) -> tuple[bytes, Redactor]:
    return redactor.body(body, is_code), redactor


def _masked_message(redactor: Redactor, text: str, sent: bool) -> tuple[str, Redactor]:
    return redactor.payload(text, sent), redactor


async def shown_body(run: Run, mime_type: str, body: bytes) -> bytes:
    """A captured body as it may be written down."""
    if is_textual(mime_type) and not run.options.no_network_redact:
        body, wiser = await run.compute(
            len(body) * 4, _masked, run.redactor, body, media_type(mime_type).language in ("javascript", "css")
        )
        run.redactor.learn_from(wiser)
        return body
    return run.redactor.answer_file(body, is_json=mime_type.endswith("json")) if is_textual(mime_type) else body


async def shown_message(run: Run, text: str, sent: bool = True) -> str:
    """A request's body or a socket's message, as it may be written down."""
    if run.options.no_network_redact:
        return run.redactor.answer_file(text.encode(), is_json=True).decode(errors="replace")
    shown, wiser = await run.compute(len(text) * 4, _masked_message, run.redactor, text, sent)
    run.redactor.learn_from(wiser)
    return shown


def _initiator(initiator: dict[str, Any]) -> dict[str, Any]:
    brief = {"type": initiator["type"]}
    if "url" in initiator:
        brief["url"] = initiator["url"]
    frames = [frame for frame in initiator.get("stack", {}).get("callFrames", ()) if frame["url"]]
    if frames:
        brief["stack"] = [
            {"function": frame["functionName"], "url": frame["url"], "line_number": frame["lineNumber"] + 1}
            for frame in frames[:_STACK_FRAMES]
        ]
    return brief


def _hints(exchange: Exchange) -> dict[str, Any]:
    hints: dict[str, Any] = {"json": True} if exchange.mime_type.endswith("json") else {}
    try:
        sent = orjson.loads(exchange.post_data) if exchange.post_data and '"query"' in exchange.post_data else None
    except orjson.JSONDecodeError:
        return hints
    if isinstance(sent, dict) and (match := _GRAPHQL.match(str(sent.get("query")))):
        hints["graphql_operation_type"] = match[1] or "query"
        if name := sent.get("operationName") or match[2]:
            hints["graphql_operation_name"] = str(name)[:100]
    return hints


def summary_of(entries: Sequence[NetworkEntry], redacted: bool, dropped: int) -> NetworkSummary:
    states = Counter(entry.state for entry in entries)
    pending = Counter(entry.resource_type for entry in entries if entry.state in ("pending", "responded"))
    return NetworkSummary(
        requests_total=len(entries),
        responses_total=sum(entry.status is not None for entry in entries),
        finished_total=states["finished"],
        failed_total=states["failed"],
        incomplete_total=pending.total(),
        inflight_total_at_capture=pending.total(),
        pending_by_resource_type=dict(pending),
        captured_body_files=sum(entry.body_file is not None for entry in entries),
        redacted=redacted,
        dropped_total=dropped or None,
    )
