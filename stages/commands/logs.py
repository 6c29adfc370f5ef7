"""`console`, `errors`, and the `network` commands that look."""

import contextlib
from pathlib import Path
from typing import Annotated, Any, NotRequired, Required

import orjson

from afhttp.browser.network import Traffic
from afhttp.browser.page import Page
from afhttp.browser.tab import Tab
from afhttp.engine.command import command
from afhttp.page.har import archive, har_entry
from afhttp.page.network_log import console_events, entry_of, shown_body, shown_message
from afhttp.protocol.arguments import ToFile, flag, positional
from afhttp.protocol.command_fields import Truncated
from afhttp.protocol.errors import AfhttpError
from afhttp.protocol.media_types import extension_for, is_textual
from afhttp.protocol.options import Options
from afhttp.runtime.output_limit import bounded
from afhttp.runtime.run import Run


class Log(Options):
    clear: Annotated[bool, flag("Forget the entries once they are shown.")] = False


class Requests(Log):
    filter: Annotated[str, flag("Only URLs that hold this.", "TEXT")] = ""
    type: Annotated[str, flag("Only these types, such as xhr,fetch.", "A,B")] = ""


class OneRequest(Options):
    id: Annotated[str, positional("ID", "From `network requests`.")]


class Events(Truncated):
    events: list[dict[str, Any]]
    events_file: NotRequired[Path]
    dropped_total: int | None


class RequestList(Truncated):
    requests: list[dict[str, Any]]
    requests_file: NotRequired[Path]
    dropped_total: int | None


class RequestDetails(Truncated, total=False):
    request: Required[dict[str, Any]]
    request_body: str
    request_body_file: Path
    body: str
    body_file: Path


async def _logged(run: Run, tab: Tab, options: Log, only_errors: bool) -> Events:
    events = [event for event in await console_events(run, tab) if event.level == "error" or not only_errors]
    result: Events = await bounded(
        run, "events", [event.model_dump(exclude_none=True) for event in events], run.max_output
    )
    result["dropped_total"] = tab.console.dropped or None
    if options.clear:
        tab.console.clear(only_errors)
    return result


@command(changes_page=False, options=Log, works_past="failed_page", in_mcp=False)
async def console(run: Run, page: Page, options: Log) -> Events:
    """Show what the page has logged."""
    return await _logged(run, page.tab, options, only_errors=False)


@command(changes_page=False, options=Log, works_past="failed_page", in_mcp=False)
async def errors(run: Run, page: Page, options: Log) -> Events:
    """Show the page's errors."""
    return await _logged(run, page.tab, options, only_errors=True)


@command(changes_page=False, options=Requests, example="--type xhr,fetch", works_past="dialog", in_mcp=False)
async def network_requests(run: Run, page: Page, options: Requests) -> RequestList:
    """List the tab's requests."""
    log, types = page.tab.network, options.type.lower().replace(",", " ").split()
    exchanges = log.exchanges
    listed = [
        {"id": it.request_id, "method": it.method, "url": it.url[:2000], "type": it.resource_type}
        | ({"status": it.status} if it.status else {})
        | ({} if it.state == "finished" else {"state": it.state})
        for it in exchanges
        if options.filter in it.url and (not types or it.resource_type.lower() in types)
    ]
    result: RequestList = await bounded(run, "requests", listed, run.max_output) | {
        "dropped_total": log.dropped or None
    }
    if options.clear:
        log.clear(keep=[frame.loader_id for frame in page.tab.frames.by_id.values()])
    return result


async def _body_of(run: Run, tab: Tab, traffic: Traffic) -> bytes | None:
    if traffic.state == "finished" and 0 < traffic.received_bytes <= run.options.network_body_max_bytes:
        with contextlib.suppress(AfhttpError):
            return await shown_body(run, traffic.mime_type, await tab.network.body(traffic))
    return None


@command(changes_page=False, options=OneRequest, example="1234.5", works_past="failed_page", in_mcp=False)
async def network_request(run: Run, page: Page, options: OneRequest) -> RequestDetails:
    """Show one request, with its body."""
    await run.learn_secrets()
    exchanges = page.tab.network.exchanges
    traffic = next((it for it in exchanges if it.request_id == options.id), None)
    if traffic is None:
        raise AfhttpError("request_not_found", "this tab has no request with that id")
    result: RequestDetails = {"request": entry_of(traffic, exchanges[0].started).model_dump(exclude_none=True)}
    if traffic.post_data:
        result |= await bounded(run, "request_body", await shown_message(run, traffic.post_data), run.max_output)
    body = await _body_of(run, page.tab, traffic)
    if body is None and traffic.received_bytes:
        run.warn("artifact_capture_failed", "the body has not ended, is too large, or is no longer held", "network")
    if body is not None and is_textual(traffic.mime_type):
        result |= await bounded(run, "body", body.decode(errors="replace"), run.max_output)
        return result
    if body:
        result["body_file"] = await run.write(f"body{extension_for(traffic.mime_type)}", body)
    return result


@command(
    changes_page=False,
    options=ToFile,
    example="page.har",
    name="network har",
    gives="har_file",
    works_past="failed_page",
    in_mcp=False,
)
async def har(run: Run, page: Page, options: ToFile) -> Path:
    """Write the tab's requests as a HAR file."""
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
