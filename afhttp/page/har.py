"""Network entries as an HTTP Archive (HAR 1.2)."""

import base64
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from afhttp import __version__
from afhttp.protocol.artifacts import NetworkEntry
from afhttp.protocol.traffic import Exchange


def archive(entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {"log": {"version": "1.2", "creator": {"name": "afhttp", "version": __version__}, "entries": entries}}


def _pairs(headers: dict[str, str] | None) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, values in (headers or {}).items() for value in values.split("\n")]


def har_entry(exchange: Exchange, entry: NetworkEntry, sent: str | None, body: bytes | None) -> dict[str, Any]:
    """`entry`, `sent` and `body` are already redacted; only times and sizes are taken from `exchange`."""
    elapsed_ms = round(((exchange.ended or time.monotonic()) - exchange.started) * 1000)
    started = datetime.fromtimestamp(time.time() - (time.monotonic() - exchange.started), UTC)
    content: dict[str, Any] = {"size": exchange.received_bytes, "mimeType": entry.mime_type or "x-unknown"}
    if body is not None:
        text = body.decode(errors="replace")
        content |= (
            {"text": text} if text.encode() == body else {"text": base64.b64encode(body).decode(), "encoding": "base64"}
        )
    common = {"httpVersion": "", "cookies": [], "headersSize": -1}
    sent_type = {name.lower(): value for name, value in entry.request_headers.items()}.get("content-type", "")
    return {
        "startedDateTime": started.isoformat(timespec="milliseconds"),
        "time": elapsed_ms,
        "request": {
            "method": entry.method,
            "url": entry.request_url,
            "headers": _pairs(entry.request_headers),
            "queryString": [
                {"name": name, "value": value} for name, value in parse_qsl(urlsplit(entry.request_url).query)
            ],
            "bodySize": entry.request_post_data_size_bytes or 0,
            **({} if sent is None else {"postData": {"mimeType": sent_type, "text": sent}}),
            **common,
        },
        "response": {
            "status": entry.status or 0,
            "statusText": "",
            "headers": _pairs(entry.response_headers),
            "content": content,
            "redirectURL": (entry.response_headers or {}).get("location", ""),
            "bodySize": exchange.received_bytes,
            **common,
        },
        "cache": {},
        "timings": {"send": 0, "wait": elapsed_ms, "receive": 0},
        "_resourceType": entry.resource_type.lower(),
    }
