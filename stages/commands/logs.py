"""`console`, `errors`, and the `network` commands that look."""

import contextlib
from pathlib import Path

import orjson

from afhttp.browser.network import Traffic
from afhttp.browser.readiness.waiter import Waiter
from afhttp.browser.tab import Tab
from afhttp.engine.stage import stage
from afhttp.page.actions import ActionResult
from afhttp.page.har import archive, har_entry
from afhttp.page.network_log import console_events, entry_of, is_textual, shown_body, shown_message
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.session_commands import Log, OneRequest, Requests, ToFile
from afhttp.runtime.artifact_folder import extension_for
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run


async def _logged(run: Run, tab: Tab, options: Log, only_errors: bool) -> ActionResult:
    events = [event for event in await console_events(run, tab) if event.level == "error" or not only_errors]
    result = await bounded(run, "events", [event.model_dump(exclude_none=True) for event in events], run.max_output)
    result["dropped_total"] = tab.console.dropped or None
    if options.clear:
        tab.console.clear(only_errors)
    return result


@stage(needs=["page"], gives="console_lines", page="shared", options=Log, answers=True)
async def console(run: Run, page: Waiter, options: Log) -> ActionResult:
    """What the page has logged."""
    return await _logged(run, page.tab, options, only_errors=False)


@stage(needs=["page"], gives="error_lines", page="shared", options=Log, answers=True)
async def errors(run: Run, page: Waiter, options: Log) -> ActionResult:
    """What the page has thrown, or logged as an error."""
    return await _logged(run, page.tab, options, only_errors=True)


@stage(needs=["page"], gives="request_list", page="shared", options=Requests, answers=True)
async def network_requests(run: Run, page: Waiter, options: Requests) -> ActionResult:
    """The tab's requests, in brief."""
    log, types = page.tab.network, options.type.lower().replace(",", " ").split()
    exchanges = log.exchanges
    listed = [
        {"id": it.request_id, "method": it.method, "url": it.url[:2000], "type": it.resource_type}
        | ({"status": it.status} if it.status else {})
        | ({} if it.state == "finished" else {"state": it.state})
        for it in exchanges
        if options.filter in it.url and (not types or it.resource_type.lower() in types)
    ]
    result = await bounded(run, "requests", listed, run.max_output) | {"dropped_total": log.dropped or None}
    if options.clear:
        log.clear(keep=[frame.loader_id for frame in page.tab.frames.by_id.values()])
    return result


async def _body_of(run: Run, tab: Tab, traffic: Traffic) -> bytes | None:
    if traffic.state == "finished" and 0 < traffic.received_bytes <= run.options.network_body_max_bytes:
        with contextlib.suppress(AfhttpError):
            return await shown_body(run, traffic.mime_type, await tab.network.body(traffic))
    return None


@stage(needs=["page"], gives="request_details", page="shared", options=OneRequest, answers=True)
async def network_request(run: Run, page: Waiter, options: OneRequest) -> ActionResult:
    """One request, with what it sent and what came back."""
    await run.learn_secrets()
    exchanges = page.tab.network.exchanges
    traffic = next((it for it in exchanges if it.request_id == options.id), None)
    if traffic is None:
        raise AfhttpError("request_not_found", "this tab has no request with that id")
    result: ActionResult = {"request": entry_of(traffic, exchanges[0].started).model_dump(exclude_none=True)}
    if traffic.post_data:
        result |= await bounded(run, "request_body", await shown_message(run, traffic.post_data), run.max_output)
    body = await _body_of(run, page.tab, traffic)
    if body is None and traffic.received_bytes:
        run.warn("artifact_capture_failed", "the body has not ended, is too large, or is no longer held", "network")
    if body is not None and is_textual(traffic.mime_type):
        return result | await bounded(run, "body", body.decode(errors="replace"), run.max_output)
    return result | {"body_file": body and await run.write(f"body{extension_for(traffic.mime_type)}", body)}


@stage(needs=["page"], gives="har_file", page="shared", options=ToFile)
async def har(run: Run, page: Waiter, options: ToFile) -> Path:
    """The tab's requests as an HTTP Archive, with their text bodies."""
    await run.learn_secrets()
    exchanges, entries = page.tab.network.exchanges, []
    listed = [entry_of(traffic, 0) for traffic in exchanges]
    if not run.options.no_network_redact:
        listed = (await run.compute(0, run.redactor.scrub, {"entries": listed}))["entries"]
    for traffic, entry in zip(exchanges, listed, strict=True):
        sent = await shown_message(run, traffic.post_data) if traffic.post_data else None
        body = await _body_of(run, page.tab, traffic) if is_textual(traffic.mime_type) else None
        entries.append(har_entry(traffic, entry, sent, body))
    content = (
        run.redactor.answer_file(orjson.dumps(archive(entries)), is_json=True)
        if run.options.no_network_redact
        else orjson.dumps(archive(entries))
    )
    return await run.save_as(options.path, "network.har", content)
