"""`network.json`, with the bodies and the messages that were asked for beside it."""

import asyncio
import re
from pathlib import Path

import orjson

from afhttp.browser.network import Traffic
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.engine.stage import either, optional, stage
from afhttp.page.network_log import entry_of, shown_body, shown_message, summary_of
from afhttp.protocol.artifacts import NetworkArtifact, NetworkEntry
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import extension_for, is_textual
from afhttp.protocol.traffic import REDIRECT_STATUSES, Response
from afhttp.runtime.browser_entry import BrowserEntry
from afhttp.runtime.run import Run


@stage(
    needs=[
        either("page_response", "response"),
        optional("page_response"),
        optional("whole_page"),
        optional("browser_entry"),
    ],
    gives="network_file",
    on_failure="warn",
)
async def capture_network(
    run: Run, response: Response, by_browser: Response | None, page: Page | None, entry: BrowserEntry | None
) -> Path:
    options = run.options
    tab = page.tab if page and by_browser else None
    # Of the HTTP path's hops, those that the browser did not make again.
    handed_over = entry is not None and isinstance(entry.opening, Response)
    earlier = [
        hop
        for hop in run.exchanges
        if not tab or (handed_over and (hop.status in REDIRECT_STATUSES or hop.method != "GET"))
    ]
    traffic = tab.network.exchanges if tab else []
    await run.learn_secrets()
    entries = {hop: entry_of(hop, run.deadline.started) for hop in (*earlier, *traffic)}

    mode = options.network_bodies or ("xhr" if options.wait.mode == "auto" else "off")
    if tab:
        kept = [hop for hop in traffic if _has_body(hop, mode)]
        bodies = await asyncio.gather(*map(tab.network.body, kept), return_exceptions=True)
        for hop, body in zip(kept, bodies, strict=True):  # In order: one may name a secret that the next repeats.
            await _keep_body(run, hop, entries[hop], body)
        for hop in traffic:
            await _keep_messages(run, hop, entries[hop], tab)
    elif mode == "all" and earlier:
        await _write_body(run, entries[earlier[-1]], response.read(options.network_body_max_bytes + 1))

    main = tab.main_request if tab else next(reversed(earlier), None)
    listed = list(entries.values())
    summary = summary_of(listed, redacted=not options.no_network_redact, dropped=tab.network.dropped if tab else 0)
    artifact = NetworkArtifact(main_request_id=main.request_id if main else None, entries=listed, summary=summary)
    return await run.save_model("network.json", artifact, scrubbed=not options.no_network_redact)


def _has_body(hop: Traffic, mode: str) -> bool:
    if hop.state != "finished" or not hop.received_bytes or hop.resource_type == "EventSource":
        return False
    return mode == "all" or (mode == "xhr" and hop.resource_type in ("XHR", "Fetch") and is_textual(hop.mime_type))


def _file_name(entry: NetworkEntry, extension: str) -> str:
    return f"network-bodies/{re.sub(r'[^A-Za-z0-9.]', '-', entry.request_id)}{extension}"


async def _keep_body(run: Run, hop: Traffic, entry: NetworkEntry, body: bytes | BaseException) -> None:
    if hop.post_data:
        sent = (await shown_message(run, hop.post_data)).encode(errors="replace")
        entry.request_body_file = str(await run.write(_file_name(entry, ".request.txt"), sent))
    if isinstance(body, AfhttpError):
        detail = f"no body for {entry.request_url}: {body.message}"
        run.warn("artifact_capture_failed", detail, "network", hop.request_id)
    elif isinstance(body, BaseException):
        raise body
    else:
        await _write_body(run, entry, body)


async def _write_body(run: Run, entry: NetworkEntry, body: bytes) -> None:
    limit, mime_type = run.options.network_body_max_bytes, entry.mime_type or ""
    if len(body) > limit:
        detail = f"the body of {entry.request_id} was cut at {limit} bytes"
        run.warn("network_body_truncated", detail, "network", entry.request_id)
        body = body[:limit]
    path = await run.write(
        _file_name(entry, extension_for(mime_type)), (await shown_body(run, mime_type, body))[:limit]
    )
    entry.body_file = str(path)


async def _keep_messages(run: Run, hop: Traffic, entry: NetworkEntry, tab: Tab) -> None:
    if hop.resource_type not in tab.network.keep_messages:
        return
    lines = []
    for message in hop.messages:
        data = await shown_message(run, message["data"], sent=message.get("direction") == "sent")
        lines.append(orjson.dumps(message | {"data": data}) + b"\n")
        await asyncio.sleep(0)  # There may be ten thousand.
    is_socket = hop.resource_type == "WebSocket"
    name = _file_name(entry, ".frames.jsonl" if is_socket else ".events.jsonl")
    path = str(await run.write(name, b"".join(lines)))
    entry.websocket_frames_file, entry.sse_events_file = (path, None) if is_socket else (None, path)
