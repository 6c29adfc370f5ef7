"""A page's requests and console lines, as they may be written down."""

import asyncio
import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from afhttp.browser import captures
from afhttp.browser.network import Traffic
from afhttp.browser.tab import Tab
from afhttp.protocol.artifacts import ConsoleEvent, NetworkEntry, NetworkSummary, Timing
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.redaction import Redactor
from afhttp.protocol.traffic import Exchange
from afhttp.runtime.run import Run

_GRAPHQL = re.compile(r"\s*(?:(query|mutation|subscription)\b\s*(\w*)|\{)")
_TEXTUAL = re.compile(r"text/.*|.*(?:json|xml|javascript|x-www-form-urlencoded|graphql).*|")
_CODE = re.compile(r".*(?:javascript|css)")
_STACK_FRAMES = 5
_MAX_SEARCHED_BYTES = 32 << 10
"""An answer to a sign-in is small."""


def learn_secrets(exchanges: Sequence[Exchange], redactor: Redactor) -> None:
    """Before anything is written: a credential named in one request may show up unnamed in another, or in a log."""
    for exchange in exchanges:
        redactor.url(exchange.url)
        for name, value in (*exchange.request_headers.items(), *exchange.response_headers.items()):
            redactor.learn_header(name, value)
        if exchange.post_data:
            redactor.payload(exchange.post_data)


async def learn_tabs_secrets(tab: Tab, redactor: Redactor) -> list[Traffic]:
    """Also those in JSON replies, which a page may log or put in a path. Returns the tab's requests."""

    async def search(traffic: Traffic) -> None:
        with contextlib.suppress(AfhttpError):
            redactor.payload((await tab.network.body(traffic)).decode(errors="replace"))
        traffic.searched = True

    learn_secrets(exchanges := tab.network.exchanges, redactor)
    replies = [it for it in exchanges if it.state == "finished" and not it.searched and it.mime_type.endswith("json")]
    if replies and not tab.dialogs.current:
        await asyncio.gather(*(search(it) for it in replies if 0 < it.received_bytes <= _MAX_SEARCHED_BYTES))
    return exchanges


async def console_events(run: Run, tab: Tab) -> list[ConsoleEvent]:
    redactor = run.redactor
    if tab.console.events:
        await learn_tabs_secrets(tab, redactor)
        for password in await captures.passwords(tab):
            redactor.learn_password(password)
    return [
        ConsoleEvent(
            **event._asdict()
            | {"text": redactor.text(event.text), "source_url": redactor.url(event.source_url or "") or None}
        )
        for event in tab.console.events
    ]


def entry_of(exchange: Exchange, origin: float, redactor: Redactor | None) -> NetworkEntry:
    """origin: the time that offsets count from."""
    url, headers = (redactor.url, redactor.headers) if redactor else (str, dict)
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
        initiator=_initiator(exchange.initiator, url) if exchange.initiator else None,
        request_url=url(exchange.url[:8192]),
        method=exchange.method,
        status=exchange.status,
        mime_type=exchange.mime_type or None,
        request_headers=headers(exchange.request_headers),
        response_headers=headers(exchange.response_headers) or None,
        request_post_data_present=exchange.post_data_size is not None,
        request_post_data_size_bytes=exchange.post_data_size,
        timing=timing,
        failure={"error_text": url(exchange.error_text or ""), "canceled": exchange.canceled} if failed else None,
        hints=_hints(exchange) or None,
    )


def is_textual(mime_type: str) -> bool:
    return bool(_TEXTUAL.fullmatch(mime_type))


def _masked(redactor: Redactor, body: bytes, is_code: bool) -> tuple[bytes, Redactor]:
    return redactor.body(body, is_code), redactor


async def shown_body(run: Run, mime_type: str, body: bytes) -> bytes:
    """A captured body as it may be written down."""
    if is_textual(mime_type) and not run.options.no_network_redact:
        body, wiser = await run.compute(len(body) * 4, _masked, run.redactor, body, bool(_CODE.fullmatch(mime_type)))
        run.redactor.learn_from(wiser)
    return run.redactor.declared(body)


def _initiator(initiator: dict[str, Any], url: Any) -> dict[str, Any]:
    brief = {"type": initiator["type"]}
    if "url" in initiator:
        brief["url"] = url(initiator["url"])
    frames = [frame for frame in initiator.get("stack", {}).get("callFrames", ()) if frame["url"]]
    if frames:
        brief["stack"] = [
            {"function": frame["functionName"], "url": url(frame["url"]), "line_number": frame["lineNumber"] + 1}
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
